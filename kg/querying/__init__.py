"""Runs SPARQL on a snapshot."""

import pyoxigraph

from kg.store.folder import StoreFolder
from ontology.errors import QueryError
from ontology.terms import PREFIXES


def run_query(store: StoreFolder, text: str, results_type: str, graph_type: str) -> tuple[bytes, str]:
    """Give a query's serialised answer and its media type: `results_type` for SELECT and ASK, else `graph_type`."""
    with store.snapshot() as snapshot:
        try:
            result = snapshot.open().query(text, prefixes=PREFIXES)
            if isinstance(result, pyoxigraph.QueryTriples):
                return result.serialize(format=pyoxigraph.RdfFormat.from_media_type(graph_type)) or b"", graph_type
            return result.serialize(
                format=pyoxigraph.QueryResultsFormat.from_media_type(results_type)
            ) or b"", results_type
        except (SyntaxError, OSError, RuntimeError) as error:
            raise QueryError(f"The query failed: {error}") from error
