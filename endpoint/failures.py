"""Turns an exception into a truthful status and a message: JSON under /api, plain text elsewhere."""

import json
import logging

from flask import Response, render_template, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from endpoint.negotiation import wants_page
from kg.querying import errors as queries
from ontology.errors import ConflictError, DamageGraphError, MissingExtraError, NotFoundError, StoreError

_STATUSES: dict[type[Exception], int] = {
    queries.RefusedError: 403,
    NotFoundError: 404,
    queries.FormatError: 406,
    ConflictError: 409,
    queries.TooLargeError: 422,
    queries.CancelledError: 499,
    queries.CrashError: 500,
    MissingExtraError: 501,
    queries.RemoteError: 502,
    queries.BusyError: 503,
    StoreError: 503,
    queries.TimeLimitError: 504,
    DamageGraphError: 400,
}


def explain_failure(error: Exception) -> tuple[int, str]:
    """Give the status and the message for any exception. A bug is logged, and its details stay in the log."""
    if isinstance(error, RequestEntityTooLarge) and error.description == RequestEntityTooLarge.description:
        return 413, "The request is larger than this server takes. See --request-size."
    if isinstance(error, HTTPException):
        return error.code or 500, error.description or error.name
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, str(error)
    logging.getLogger("damagegraph").error("A request failed", exc_info=error)
    return 500, "This is a bug in damagegraph. The server's log shows where it arose."


def answer_failure(error: Exception) -> Response:
    status, message = explain_failure(error)
    if status == 401 and wants_page():
        back = request.full_path.rstrip("?") if request.method == "GET" else "/"
        response = Response(render_template("sign_in.html", next=back), status)
    elif request.path.startswith("/api"):
        response = Response(json.dumps({"error": message}), status, mimetype="application/json")
    else:
        response = Response(f"{message}\n".encode(errors="replace"), status, mimetype="text/plain")
    if isinstance(error, HTTPException):
        response.headers.extend([header for header in error.get_headers() if header[0] != "Content-Type"])
    if status == 503:
        response.headers["Retry-After"] = "5"
    return response
