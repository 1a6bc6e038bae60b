"""Writes the cars in another vocabulary, by the CONSTRUCT templates in ontology/vocabularies."""

from collections.abc import Iterator
from itertools import islice

import pyoxigraph
from pyoxigraph import RdfFormat

from kg.naming import REPORTS
from kg.store.catalog import Catalog
from kg.store.entries import join_lines, lines_of
from ontology.alignments import FOREIGN_PREFIXES, alignments
from ontology.errors import InputError
from ontology.loader import TURTLE_FOLDER
from ontology.terms import PREFIXES, to_ntriples

__all__ = ["FOREIGN_PREFIXES", "VOCABULARIES", "cars_in"]

VOCABULARIES = ("schema", "vso", "auto")

_TEMPLATES = TURTLE_FOLDER.with_name("vocabularies")
_BATCH = 200


def cars_in(catalog: Catalog, vocabulary: str) -> Iterator[bytes]:
    """Go through the cars of all reports as pieces of N-Triples, giving each triple once."""
    if vocabulary not in VOCABULARIES:
        raise InputError(f"There is no vocabulary {vocabulary!r}. The vocabularies are {', '.join(VOCABULARIES)}.")
    query = "".join((_TEMPLATES / f"{name}.rq").read_text(encoding="utf-8") for name in (vocabulary, "cars"))
    return _convert(catalog, query)


def _convert(catalog: Catalog, query: str) -> Iterator[bytes]:
    mappings, reports = alignments(catalog.recipe().ontology()), catalog.reports()
    shared: set[str] = set()
    while batch := list(islice(reports, _BATCH)):
        store = pyoxigraph.Store()
        triples = mappings + [triple for stored in batch for triple in stored.asserted + stored.inferred]
        store.extend(pyoxigraph.parse(to_ntriples(triples), RdfFormat.N_TRIPLES, lenient=True))
        cars = store.query(query, prefixes=PREFIXES | FOREIGN_PREFIXES)
        assert isinstance(cars, pyoxigraph.QueryTriples)
        lines = set(lines_of(cars.serialize(format=RdfFormat.N_TRIPLES) or b"")) - shared
        shared.update(line for line in lines if not line.startswith(REPORTS))
        yield join_lines(sorted(lines))
