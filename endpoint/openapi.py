"""Builds the OpenAPI document from the views that are marked with `described`."""

import inspect
import re
from collections.abc import Callable, Mapping
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, NamedTuple

import msgspec
from flask import Flask
from werkzeug.routing import Rule

from endpoint.guard import View, access_of

_VARIABLE = re.compile(r"<(?:[^:<>]+:)?(\w+)>")


class Failure(msgspec.Struct):
    """Why a request was not carried out."""

    error: str


class _Operation(NamedTuple):
    body: Any
    query: type[msgspec.Struct] | None
    answers: Mapping[int, Any]


def described(
    answers: Mapping[int, Any], *, body: Any = None, query: type[msgspec.Struct] | None = None
) -> Callable[[View], View]:
    """Put a view in the OpenAPI document, with its docstring as the summary.

    `answers` maps each status to what is sent with it. That, and `body`, is a type that msgspec can describe (sent as
    JSON), a tuple of media types, or None. The fields of `query` are the parameters of the URL.
    """

    def mark(view: View) -> View:
        view.__dict__["operation"] = _Operation(body, query, answers)
        return view

    return mark


def openapi_document(app: Flask) -> dict[str, Any]:
    """Describe every marked view of an application."""
    schemas: dict[str, Any] = {}
    paths: dict[str, dict[str, Any]] = {}
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        methods = sorted((rule.methods or set()) - {"HEAD", "OPTIONS"})
        for method in methods if hasattr(view, "operation") else ():
            name = rule.endpoint.replace(".", "_") + (f"_{method.lower()}" if len(methods) > 1 else "")
            operation = {"operationId": name, **_describe(rule, view, method, schemas)}
            paths.setdefault(_VARIABLE.sub(r"{\1}", rule.rule), {})[method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "damagegraph", "version": version("damagegraph")},
        "paths": dict(sorted(paths.items())),
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _describe(rule: Rule, view: Any, method: str, schemas: dict[str, Any]) -> dict[str, Any]:
    body, query, answers = view.operation
    summary, _, details = (inspect.getdoc(view) or "").partition("\n\n")
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in sorted(rule.arguments)
    ]
    for field in msgspec.structs.fields(query) if query else ():
        schema = _schema(field.type, schemas)
        parameters.append({"name": field.encode_name, "in": "query", "required": field.required, "schema": schema})
    responses = {
        str(status): {"description": HTTPStatus(status).phrase, **_content(kind, schemas)}
        for status, kind in answers.items()
    }
    has_body = body and method in ("POST", "PUT")
    failure = Failure if rule.rule.startswith("/api") else ("text/plain",)
    security: dict[str, list[object]] = {"public": [], "read": [{}, {"token": []}], "write": [{"token": []}]}
    return {
        "summary": summary,
        "description": details,
        "parameters": parameters,
        **({"requestBody": {"required": True, **_content(body, schemas)}} if has_body else {}),
        "responses": responses | {"default": {"description": "A failure", **_content(failure, schemas)}},
        "security": security[access_of(view, method)],
    }


def _content(kind: Any, schemas: dict[str, Any]) -> dict[str, Any]:
    if isinstance(kind, tuple):
        return {"content": {media_type: {} for media_type in kind}}
    return {"content": {"application/json": {"schema": _schema(kind, schemas)}}} if kind else {}


def _schema(kind: Any, schemas: dict[str, Any]) -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
    schemas.update(components)
    return schema
