"""The SPARQL 1.1 Graph Store Protocol, for the user's own named graphs."""

import uuid

import msgspec
from flask import Blueprint, Response, request
from werkzeug.exceptions import BadRequest, Forbidden, PreconditionFailed, UnsupportedMediaType
from werkzeug.urls import iri_to_uri

from endpoint.messages import url_parameters
from endpoint.negotiation import GRAPH_TYPES, N_TRIPLES, graph_type, send_answer
from endpoint.openapi import described
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from kg.graphs import RDFLIB_DEFAULT, drop_graph, read_graph, store_graph
from kg.querying.jobs import Conversion, Query

_METHODS = ["GET", "PUT", "POST", "DELETE"]
_READ_AS = {name: standard for standard, others in GRAPH_TYPES.items() for name in (standard, *others)}


class Target(msgspec.Struct):
    graph: str | None = None
    default: str | None = None


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    routes = Blueprint("graphs", __name__)

    @routes.route("/graphs", methods=_METHODS, strict_slashes=False)
    @described({200: tuple(GRAPH_TYPES), 201: None, 204: None}, body=tuple(GRAPH_TYPES), query=Target)
    def by_parameter() -> Response:
        """Read, replace, add to or drop the graph that the parameter `graph` names.

        `?default` reads the reports and the ontology. A POST with neither makes a new graph.
        """
        names = request.args.getlist("graph") + [RDFLIB_DEFAULT] * (url_parameters(Target).default is not None)
        if not names and request.method == "POST":
            return _act(graph, f"{request.url_root}graphs/{uuid.uuid4()}")
        if len(names) != 1:
            raise BadRequest("Name one graph, with ?graph=IRI or ?default.")
        return _act(graph, names[0])

    @routes.route("/graphs/<path:name>", methods=_METHODS)
    def by_url(name: str) -> Response:
        return _act(graph, iri_to_uri(request.base_url))

    return routes


def _act(graph: KnowledgeGraph, iri: str) -> Response:
    if request.method in ("GET", "HEAD"):
        if iri == RDFLIB_DEFAULT:
            return send_answer(graph, Query("CONSTRUCT WHERE { ?s ?p ?o }", None, graph_type()))
        return send_answer(graph, Conversion(read_graph(graph, iri), N_TRIPLES, graph_type()))
    if iri == RDFLIB_DEFAULT:
        raise Forbidden(
            "The default graph holds the reports and the ontology, and facts about reports change only through "
            "reports: see /api/reports. Keep your own triples in a named graph, with ?graph=IRI."
        )
    if request.if_match and not request.if_match.star_tag:  # a weak tag never matches, by RFC 9110
        raise PreconditionFailed("A graph's ETag is weak, so a change cannot depend on If-Match.")
    if request.method == "DELETE":
        drop_graph(graph, iri)
    elif store_graph(graph, iri, _documents(), merge=request.method == "POST"):
        return Response(status=201, headers={} if request.args else {"Location": iri})
    return Response(status=204)


def _documents() -> list[tuple[bytes, str]]:
    if request.mimetype != "multipart/form-data":
        return [(request.get_data(), _syntax(request.mimetype))]
    if request.form or not request.files:
        raise BadRequest("Each part of the form must be a file, with a file name and a Content-Type.")
    return [(file.read(), _syntax(file.mimetype)) for _, file in request.files.items(multi=True)]


def _syntax(media_type: str) -> str:
    if media_type not in _READ_AS:
        raise UnsupportedMediaType(f"A graph needs one of these as its Content-Type: {', '.join(GRAPH_TYPES)}.")
    return _READ_AS[media_type]
