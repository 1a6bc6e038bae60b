"""The user's own named graphs. They lie outside the default graph, so they never change what is known of a report."""

import pyoxigraph

from kg.graph import KnowledgeGraph
from kg.querying.jobs import Conversion
from kg.store.catalog import GRAPH
from kg.store.entries import join_lines, lines_of
from ontology.errors import InputError, NotFoundError

RDFLIB_DEFAULT = "urn:x-rdflib:default"


def read_graph(graph: KnowledgeGraph, iri: str) -> bytes:
    """Give a named graph as N-Triples, with its literals as they were written."""
    with graph.read() as catalog:
        ntriples = catalog.document(GRAPH, iri)
    if ntriples is None:
        raise _missing(iri)
    return ntriples


def store_graph(graph: KnowledgeGraph, iri: str, documents: list[tuple[bytes, str]], *, merge: bool = False) -> bool:
    """Replace a named graph with documents, each given with its media type, or add them. Say whether it is new."""
    check_iri(iri)
    conversions = (Conversion(*document, "application/n-triples", iri, new_blank_nodes=True) for document in documents)
    ntriples = b"".join(graph.engine.answer(conversion)[0] for conversion in conversions)
    with graph.write() as writer:
        stored = writer.document(GRAPH, iri)
        kept = stored if stored and merge else b""
        writer.put_graph(iri, join_lines(dict.fromkeys(lines_of(kept + ntriples))))
    return stored is None


def drop_graph(graph: KnowledgeGraph, iri: str) -> None:
    with graph.write() as writer:
        if writer.document(GRAPH, iri) is None:
            raise _missing(iri)
        writer.put_graph(iri, None)


def check_iri(iri: str) -> str:
    """Give an absolute IRI as a term, which is then safe to put in a query."""
    try:
        return str(pyoxigraph.NamedNode(iri))
    except ValueError as error:
        raise InputError(f"{iri!r} is not an absolute IRI: {error}") from error


def _missing(iri: str) -> NotFoundError:
    return NotFoundError(f"There is no graph <{iri}> in the store.")
