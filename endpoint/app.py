"""The Flask application."""

import copy
import importlib
import pkgutil
import secrets
from dataclasses import replace

from flask import Flask, has_request_context, request
from werkzeug.routing import PathConverter

from endpoint import routes
from endpoint.failures import answer_failure
from endpoint.guard import Guard
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from kg.querying.engine import QueryEngine
from kg.querying.gateway import without_credentials
from kg.querying.jobs import MEGABYTE, Limits


class _AnyText(PathConverter):
    """`<text:name>` in a route takes any text, such as an id that begins with a slash."""

    regex = ".+?"
    part_isolating = False


def create_app(graph: KnowledgeGraph, settings: ServerSettings | None = None) -> Flask:
    """Make the application for a graph. With no token in the settings, nobody can write."""
    settings = settings or ServerSettings()
    settings = replace(settings, token=settings.token or secrets.token_urlsafe())
    app = Flask("endpoint")
    app.config["MAX_CONTENT_LENGTH"] = app.config["MAX_FORM_MEMORY_SIZE"] = settings.request_size * MEGABYTE
    app.url_map.merge_slashes = False  # a report's id may hold "//"
    app.url_map.converters["text"] = _AnyText
    graph = copy.copy(graph)  # the limits hold for every route, and leave the caller's graph as it was
    graph.engine = app.extensions["engine"] = QueryEngine(graph.store, _limits(settings), _client_has_gone)
    Guard(app, settings)
    app.register_error_handler(Exception, answer_failure)
    for module in pkgutil.iter_modules(routes.__path__):
        app.register_blueprint(importlib.import_module(f"{routes.__name__}.{module.name}").blueprint(graph, settings))
    return app


def _limits(settings: ServerSettings) -> Limits:
    for url in settings.allow_service:
        without_credentials(url)  # refuses what is not a URL
    return Limits(
        settings.timeout, settings.query_memory, settings.result_size, settings.max_queries, settings.allow_service
    )


def _client_has_gone() -> bool:
    return has_request_context() and bool(request.environ.get("waitress.client_disconnected", bool)())
