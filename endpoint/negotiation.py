"""Chooses the format of an answer, and sends what a worker writes, compressed and with an ETag."""

import gzip
import hashlib
import re
from collections.abc import Mapping
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile

from flask import Response, request
from werkzeug.datastructures import MIMEAccept
from werkzeug.exceptions import NotAcceptable
from werkzeug.http import parse_accept_header
from werkzeug.wsgi import wrap_file

from kg import KnowledgeGraph
from kg.querying.jobs import Conversion, Query

N_TRIPLES = "application/n-triples"
# Each media type, the preferred one first, with the other names under which it is asked for. An answer always has the
# standard name, as some engines refuse results that are labelled application/json.
RESULT_TYPES = {
    "application/sparql-results+json": ("application/json",),
    "application/sparql-results+xml": ("application/xml", "text/xml"),
    "text/csv": (),
    "text/tab-separated-values": (),
}
GRAPH_TYPES = {
    "text/turtle": ("application/x-turtle", "application/turtle"),
    N_TRIPLES: ("text/plain",),
    "application/rdf+xml": ("application/xml", "text/xml"),
    "application/ld+json": ("application/json",),
}

_KEPT_IN_MEMORY = 4_000_000
_VOLATILE = re.compile(r"(?:now|rand|uuid|bnode)\s*[(#]", re.IGNORECASE)


def negotiate(offers: Mapping[str, tuple[str, ...]]) -> str | None:
    """Give the offer that the request's Accept header likes best, or None if it takes none."""
    # Java writes "q=.2", which werkzeug would drop; and it would not match a type that has a charset or a profile.
    listed = parse_accept_header(request.headers.get("Accept", "").replace("q=.", "q=0.") or "*/*")
    accepted = MIMEAccept([(name.partition(";")[0], quality) for name, quality in listed])
    named = {name.lower() for name in accepted.values()}
    others = {other: offer for offer, names in offers.items() for other in names if other in named}
    best = accepted.best_match([*offers, *others])
    return best and others.get(best, best)


def graph_type() -> str:
    """Choose a syntax for RDF, or refuse the request."""
    if not (chosen := negotiate(GRAPH_TYPES)):
        raise NotAcceptable(f"This is RDF, and is sent as one of {', '.join(GRAPH_TYPES)}.")
    return chosen


def wants_page() -> bool:
    """Say whether a person's browser is asking. Java's default Accept header also begins with text/html."""
    return request.accept_mimetypes.best == "text/html" and "application/xhtml+xml" in request.accept_mimetypes.values()


def send_answer(graph: KnowledgeGraph, task: Query | Conversion) -> Response:
    """Run a task to its end before the first byte is sent, so that a failure has a status and no partial answer."""
    etag = _etag(graph, task)
    if etag and request.if_none_match.contains_weak(etag):
        response = Response(status=304)
    else:
        response = _complete_answer(graph, task)
    if etag:
        response.set_etag(etag, weak=True)
    response.vary.update(("Accept", "Accept-Encoding"))
    return response


def _etag(graph: KnowledgeGraph, task: Query | Conversion) -> str | None:
    """Name the answer without working it out, unless it can change while the store does not."""
    if request.method not in ("GET", "HEAD"):
        return None
    if isinstance(task, Conversion):
        return _digest(task)
    if _VOLATILE.search(task.text) or (graph.engine.limits.services and "service" in task.text.lower()):
        return None
    with graph.read() as catalog:
        return _digest((catalog.state("identity"), catalog.generation, task))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def _complete_answer(graph: KnowledgeGraph, task: Query | Conversion) -> Response:
    with ExitStack() as on_failure:
        file = on_failure.enter_context(SpooledTemporaryFile(_KEPT_IN_MEMORY))
        headers = {}
        if request.accept_encodings["gzip"]:
            headers["Content-Encoding"] = "gzip"
            with gzip.GzipFile("", "wb", 1, file, mtime=0) as compressed:
                media_type = graph.engine.run(task, compressed.write)
        else:
            media_type = graph.engine.run(task, file.write)
        headers["Content-Length"] = str(file.tell())
        file.seek(0)
        on_failure.pop_all()
    content_type = f"{media_type}; charset=utf-8" if media_type.startswith("text/") else media_type
    return Response(wrap_file(request.environ, file), 200, headers, content_type=content_type, direct_passthrough=True)
