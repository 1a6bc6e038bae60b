"""Reads JSON requests and writes JSON answers, for any route."""

import gzip
from collections.abc import Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec
from flask import Response, request
from werkzeug.exceptions import UnsupportedMediaType

from ontology.errors import InputError

_WORTH_COMPRESSING = 1400

Parameters = TypeVar("Parameters", bound=msgspec.Struct)


def json_answer(value: object, status: int = 200) -> Response:
    """Send plain values, records or dataclasses. A decimal is written as text, so that no digit is lost."""
    content, headers = msgspec.json.encode(value), {"Vary": "Accept-Encoding"}
    if len(content) > _WORTH_COMPRESSING and request.accept_encodings["gzip"]:
        content, headers["Content-Encoding"] = gzip.compress(content, 1), "gzip"
    return Response(content, status, headers, mimetype="application/json")


def json_body(kind: Any) -> Any:
    """Read the request's body as a type that msgspec knows, or name the field that does not fit."""
    if not request.is_json:
        raise UnsupportedMediaType("Send the body as JSON, with `Content-Type: application/json`.")
    try:
        return msgspec.json.decode(request.get_data().decode("utf-8-sig"), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The body cannot be read: {error}") from error


def url_parameters(kind: type[Parameters], given: Mapping[str, str] | None = None) -> Parameters:
    """Read the parameters of the request's URL, or those `given`, as the fields of a struct."""
    given = request.args.to_dict() if given is None else given
    fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    for name, value in given.items():
        if name not in fields:  # or a misspelt filter would give everything
            raise InputError(f"There is no parameter {name!r}. This URL takes {', '.join(fields)}.")
        if (choices := _choices(fields[name])) and value not in choices:
            raise InputError(f"{name} cannot be {value!r}. It is one of: {', '.join(choices)}.")
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The URL's parameters cannot be read: {error}") from error


def _choices(kind: Any) -> list[str]:
    """List the values of a `Literal`, also where it is optional or annotated."""
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [choice for inner in get_args(kind) for choice in _choices(inner)]
