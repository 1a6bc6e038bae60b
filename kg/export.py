"""Writes the graph out, as a stream."""

from collections.abc import Iterable
from typing import IO

import pyoxigraph
from pyoxigraph import RdfFormat

from kg.store.catalog import GRAPH, Catalog
from kg.store.entries import quads_of
from ontology.errors import InputError
from ontology.terms import PREFIXES, Triple, to_ntriples

FORMATS = {
    "ntriples": RdfFormat.N_TRIPLES,
    "nquads": RdfFormat.N_QUADS,
    "turtle": RdfFormat.TURTLE,
    "jsonld": RdfFormat.JSON_LD,
    "rdfxml": RdfFormat.RDF_XML,
}
SUFFIXES = {"": "turtle", ".ttl": "turtle", ".nt": "ntriples", ".nq": "nquads", ".json": "jsonld", ".jsonld": "jsonld"}
SUFFIXES |= dict.fromkeys((".rdf", ".owl", ".xml"), "rdfxml")


def export(
    catalog: Catalog, output: IO[bytes], format: str, *, asserted: bool, ontology: bool, vocabulary: str | None
) -> None:
    """Write the default graph and, in N-Quads, the user's named graphs too."""
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. The formats are {', '.join(FORMATS)}.")
    pieces, prefixes = catalog.ntriples(inferred=not asserted, ontology=ontology), PREFIXES
    if vocabulary:
        from kg.vocabularies import FOREIGN_PREFIXES, cars_in

        pieces, prefixes = cars_in(catalog, vocabulary), PREFIXES | FOREIGN_PREFIXES
    if format in ("ntriples", "nquads"):
        output.writelines(pieces)
    else:
        triples = (quad for piece in pieces for quad in sorted(quads_of(piece), key=lambda quad: str(quad.subject)))
        pyoxigraph.serialize(triples, output, FORMATS[format], prefixes=prefixes)
    for iri, ntriples in catalog.documents(GRAPH).items() if format == "nquads" and not vocabulary else ():
        pyoxigraph.serialize(quads_of(ntriples, pyoxigraph.NamedNode(iri)), output, RdfFormat.N_QUADS)


def write_triples(triples: Iterable[Triple], output: IO[bytes], format: str) -> None:
    """Write a few triples, those of one subject together."""
    pyoxigraph.serialize(quads_of(to_ntriples(sorted(triples)).encode()), output, FORMATS[format], prefixes=PREFIXES)
