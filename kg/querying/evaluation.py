"""Evaluates one query, inside a worker."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pyoxigraph
from pyoxigraph import DefaultGraph, NamedNode, Quad, QueryResultsFormat, RdfFormat, Store

from kg.querying.errors import FormatError, TooLargeError
from kg.querying.jobs import MEGABYTE, Conversion, Dataset, Limits, Query
from kg.querying.syntax import explain_syntax, merged_dataset, service_calls
from ontology.errors import InputError, QueryError
from ontology.terms import PREFIXES

_PIECE = 256 * 1024
# What Oxigraph writes though no XML parser reads it: control characters, and a property whose IRI ends in no name.
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]|<oxprefix: ")


def evaluate(store: Store, query: Query, limits: Limits, send: Callable[[bytes], None]) -> str:
    """Send a query's answer piece by piece, and give its media type."""
    try:
        with _with_services(query, limits) as text:
            store, dataset = _choose_graphs(store, query.dataset or merged_dataset(query))
            result = store.query(text, prefixes=PREFIXES, base_iri=query.base, **dataset)
            return _write(result, query, limits, send)
    except SyntaxError:
        raise explain_syntax(query) from None
    except (ValueError, RuntimeError) as error:
        raise QueryError(f"The query cannot be run: {error}") from None


def convert(document: Conversion, limits: Limits, send: Callable[[bytes], None]) -> str:
    """Send a graph in another syntax, and give its media type."""
    source, target = map(RdfFormat.from_media_type, (document.from_type, document.to_type))
    output: Any = _Output(send, limits.result_size, is_xml=target == RdfFormat.RDF_XML)
    try:
        quads = pyoxigraph.parse(
            document.content.removeprefix(b"\xef\xbb\xbf"),
            source,
            base_iri=document.base,
            without_named_graphs=True,
            rename_blank_nodes=document.new_blank_nodes,
        )
        pyoxigraph.serialize(map(_plain, quads), output, target, prefixes=PREFIXES)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"The graph is not valid {document.from_type}: {getattr(error, 'msg', error)}") from None
    output.flush()
    return document.to_type


def _plain(quad: Quad) -> Quad:
    if isinstance(quad.object, pyoxigraph.Triple):
        raise InputError("The graph holds an RDF 1.2 triple term, which SPARQL 1.1 results cannot carry.")
    return quad


def _with_services(query: Query, limits: Limits) -> AbstractContextManager[str]:
    if not (calls := service_calls(query)):
        return nullcontext(query.text)
    from kg.querying.gateway import through_gateway

    return through_gateway(query.text, calls, limits.services)


def _choose_graphs(store: Store, dataset: Dataset | None) -> tuple[Store, dict[str, Any]]:
    """Give the store to query, and the arguments that select the dataset in it."""
    if dataset is None:
        return store, {}
    default, named = ([NamedNode(iri) for iri in dict.fromkeys(iris)] for iris in dataset)
    if len(default) < 2:
        return store, {"default_graph": default, "named_graphs": named}
    # Oxigraph would give a triple once for each graph that has it, which inflates counts and sums.
    merged = Store()
    for graph in default:
        merged.extend(Quad(*quad.triple) for quad in store.quads_for_pattern(None, None, None, graph))
    for graph in named:
        merged.extend(store.quads_for_pattern(None, None, None, graph))
    return merged, {"default_graph": DefaultGraph(), "named_graphs": named}


def _write(result: Any, query: Query, limits: Limits, send: Callable[[bytes], None]) -> str:
    is_graph = isinstance(result, pyoxigraph.QueryTriples)
    media_type = query.graph_type if is_graph else query.results_type
    if media_type is None:
        kind = "RDF, such as text/turtle" if is_graph else "a table, such as application/sparql-results+json"
        raise FormatError(f"The answer to this query is {kind}, and no such format was accepted.")
    output: Any = _Output(send, limits.result_size, is_xml=media_type.endswith("xml"))
    if not is_graph:
        result.serialize(output, QueryResultsFormat.from_media_type(media_type))
    elif (syntax := RdfFormat.from_media_type(media_type)) == RdfFormat.TURTLE:
        pyoxigraph.serialize(result, output, syntax, prefixes=PREFIXES)
    else:
        result.serialize(output, syntax)
    output.flush()
    return media_type


class _Output:
    """A file that passes on what is written to it, up to a size."""

    def __init__(self, send: Callable[[bytes], None], megabytes: int | None, *, is_xml: bool) -> None:
        self._send, self._megabytes, self._is_xml = send, megabytes, is_xml
        self._waiting = bytearray()
        self._size = 0
        self._tail = b""

    def write(self, content: bytes) -> int:
        self._waiting += content
        if len(self._waiting) >= _PIECE:
            self.flush()
        return len(content)

    def flush(self) -> None:
        piece, self._waiting = bytes(self._waiting), bytearray()
        self._size += len(piece)
        if self._megabytes and self._size > self._megabytes * MEGABYTE:
            raise TooLargeError(
                f"The answer is larger than {self._megabytes:,} MB. Ask for less, or use `damagegraph export`."
            )
        if self._is_xml:
            if _NOT_XML.search(self._tail + piece):
                raise FormatError("The answer holds a character or a property that XML cannot carry. Ask for JSON.")
            self._tail = piece[-16:]
            piece = piece.replace(b"\r", b"&#13;")  # a parser would read a bare one as a line feed
        if piece:
            self._send(piece)
