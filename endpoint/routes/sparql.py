"""The SPARQL 1.1 Protocol."""

from flask import Blueprint, Response, request

from endpoint.guard import reads
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    routes = Blueprint("sparql", __name__)

    @routes.route("/sparql", methods=["GET", "POST"])
    @reads
    def query() -> Response:
        text = request.values.get("query") or request.get_data(as_text=True)
        offers = ["application/sparql-results+json", "text/csv", "text/tab-separated-values"]
        content, media_type = graph.query_bytes(
            text, request.accept_mimetypes.best_match(offers, offers[0]), "text/turtle"
        )
        return Response(content, mimetype=media_type)

    return routes
