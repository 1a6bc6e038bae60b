"""The Flask application."""

import importlib
import pkgutil
import secrets
from dataclasses import replace

from flask import Flask

from endpoint import routes
from endpoint.failures import answer_failure
from endpoint.guard import Guard
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph

MEGABYTE = 1_000_000


def create_app(graph: KnowledgeGraph, settings: ServerSettings | None = None) -> Flask:
    """Make the application for a graph. With no token in the settings, nobody can write."""
    settings = settings or ServerSettings()
    settings = replace(settings, token=settings.token or secrets.token_urlsafe())
    app = Flask("endpoint")
    app.config["MAX_CONTENT_LENGTH"] = app.config["MAX_FORM_MEMORY_SIZE"] = settings.request_size * MEGABYTE
    app.url_map.merge_slashes = False  # a report's id may hold "//"
    Guard(app, settings)
    app.register_error_handler(Exception, answer_failure)
    for module in pkgutil.iter_modules(routes.__path__):
        app.register_blueprint(importlib.import_module(f"{routes.__name__}.{module.name}").blueprint(graph, settings))
    return app
