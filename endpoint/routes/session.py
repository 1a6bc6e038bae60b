"""Signs a browser in and out."""

import re

from flask import Blueprint, Response, render_template, request

from endpoint.guard import current_guard, public
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph

# Browsers read "//host" and "/\host" as other sites, and skip tabs and line ends when they do.
_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    routes = Blueprint("session", __name__)

    @routes.route("/sign-in", methods=["GET", "POST"])
    @public
    def sign_in() -> Response:
        guard, code, problem = current_guard(), request.args.get("code"), None
        if guard.is_token(request.form.get("token", "").strip()) or guard.is_link_code(code or ""):
            response = _go_on()
            guard.start_session(response)
            return response
        if request.method == "POST" or code:
            problem = "This link has expired. Enter the token instead." if code else "That is not the token."
        return Response(render_template("sign_in.html", next=_next_path(), problem=problem), 403 if problem else 200)

    @routes.post("/sign-out")
    @public
    def sign_out() -> Response:
        response = _go_on()
        current_guard().end_session(response)
        return response

    return routes


def _next_path() -> str:
    path = request.values.get("next", "")
    return path if _OWN_PATH.fullmatch(path) else "/"


def _go_on() -> Response:
    return Response(status=303, headers={"Location": _next_path()})
