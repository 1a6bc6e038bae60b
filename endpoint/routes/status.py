"""What the server says of itself."""

from typing import Any, Literal

import msgspec
from flask import Blueprint, Response, current_app

from endpoint.guard import public
from endpoint.messages import json_answer
from endpoint.openapi import described, openapi_document
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from ontology.errors import StoreError


class Health(msgspec.Struct):
    status: Literal["ok", "failing"]


class Status(msgspec.Struct):
    reports: int
    generation: int
    outdated: int
    in_memory: bool


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    routes = Blueprint("status", __name__, url_prefix="/api")

    @routes.get("/health")
    @public
    @described({200: Health, 503: Health})
    def health() -> Response:
        """Say whether the store can be read. This needs no token, and tells nothing else."""
        try:
            graph.snapshot().close()
        except StoreError:
            return json_answer(Health("failing"), 503)
        return json_answer(Health("ok"))

    @routes.get("/status")
    @described({200: Status})
    def status() -> Response:
        """Count the reports, and say whether queries are answered from memory."""
        return json_answer(Status(len(graph), graph.generation, graph.outdated, graph.engine.is_in_memory()))

    @routes.get("/openapi.json")
    @public
    @described({200: dict[str, Any]})
    def openapi() -> Response:
        """Give this document."""
        return json_answer(openapi_document(current_app))

    return routes
