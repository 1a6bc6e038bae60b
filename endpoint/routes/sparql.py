"""The SPARQL 1.1 Protocol, for queries."""

from pathlib import Path
from urllib.parse import parse_qsl

import msgspec
from flask import Blueprint, Response, request
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import BadRequest, NotAcceptable, UnsupportedMediaType

from endpoint.guard import reads
from endpoint.negotiation import GRAPH_TYPES, RESULT_TYPES, graph_type, negotiate, send_answer, wants_page
from endpoint.openapi import described
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from kg.graphs import RDFLIB_DEFAULT
from kg.querying.errors import RefusedError
from kg.querying.jobs import Dataset, Query
from kg.querying.syntax import UPDATES_REFUSED
from queries.questions import bind

FORM, DIRECT = "application/x-www-form-urlencoded", "application/sparql-query"

_DESCRIPTION = Path(__file__).with_name("description.rq")
_MOST_PARAMETERS = 10_000


class Protocol(msgspec.Struct, rename="kebab"):
    query: str | None = None
    default_graph_uri: list[str] = []
    named_graph_uri: list[str] = []


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    routes = Blueprint("sparql", __name__)

    @routes.route("/sparql", methods=["GET", "POST"], strict_slashes=False)
    @reads
    @described({200: (*RESULT_TYPES, *GRAPH_TYPES)}, body=(FORM, DIRECT), query=Protocol)
    def query() -> Response:
        """Run a query by the SPARQL 1.1 Protocol.

        A GET has it in the parameter `query`, and without one gives the service description.
        """
        given = _parameters()
        if "update" in given:
            raise RefusedError(UPDATES_REFUSED)
        if not given and request.method != "POST":
            if wants_page():
                return Response(status=303, headers={"Location": "/query", "Vary": "Accept"})
            return send_answer(graph, _description(federates=bool(settings.allow_service)))
        if len(given.getlist("query")) != 1:
            raise BadRequest("A request needs exactly one `query`.")
        types = negotiate(RESULT_TYPES), negotiate(GRAPH_TYPES)
        if not any(types):
            raise NotAcceptable(f"Answers are sent as one of {', '.join((*RESULT_TYPES, *GRAPH_TYPES))}.")
        return send_answer(
            graph, Query(given["query"].removeprefix("\ufeff"), *types, _dataset(given), request.base_url)
        )

    return routes


def _parameters() -> MultiDict[str, str]:
    """Read the URL and the body strictly: Flask would replace what is not UTF-8, and so answer another query."""
    try:
        given = MultiDict(_pairs(request.query_string))
        if request.method != "POST":
            return given
        if request.mimetype == FORM:
            given.update(_pairs(request.get_data()))
        elif request.mimetype == DIRECT:
            given.add("query", request.get_data().decode())
        elif request.mimetype == "application/sparql-update":
            raise RefusedError(UPDATES_REFUSED)
        else:
            raise UnsupportedMediaType(f"A POST needs the Content-Type {DIRECT} or {FORM}.")
    except UnicodeDecodeError:
        raise BadRequest("The request is not in UTF-8.") from None
    except ValueError:
        raise BadRequest(f"The request has over {_MOST_PARAMETERS:,} parameters.") from None
    return given


def _pairs(encoded: bytes) -> list[tuple[str, str]]:
    return parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MOST_PARAMETERS)


def _dataset(given: MultiDict[str, str]) -> Dataset | None:
    # A form's empty field and rdflib's name for the default graph both mean that no graph was chosen.
    default, named = (
        tuple(iri for iri in given.getlist(name) if iri not in ("", RDFLIB_DEFAULT))
        for name in ("default-graph-uri", "named-graph-uri")
    )
    return Dataset(default, named) if default or named else None


def _description(*, federates: bool) -> Query:
    return Query(
        bind(_DESCRIPTION.read_text("utf-8"), {"federates": federates}), None, graph_type(), base=request.base_url
    )
