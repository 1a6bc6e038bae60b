"""The frame of every page: navigation, error pages, the language of labels, links and paging.

A new page is a module in endpoint/routes/ that calls `page_blueprint`, with a template that extends base.html.
"""

from typing import NamedTuple
from urllib.parse import quote, urlencode

from flask import Blueprint, Response, g, render_template, request
from flask.sansio.app import App

from endpoint.console import count
from endpoint.failures import answer_failure, explain_failure
from kg import KnowledgeGraph
from ontology.loader import LANGUAGES, Ontology
from ontology.terms import RDF, Term, abbreviate, literal, text_of

PAGE_SIZE = 25
A_YEAR = 365 * 24 * 3600


class Tab(NamedTuple):
    order: int
    title: str
    path: str


class Paging(NamedTuple):
    """The page that the URL asks for, of a list of `total` items."""

    total: int
    number: int
    size: int = PAGE_SIZE

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size


def page_blueprint(graph: KnowledgeGraph, name: str, tab: Tab | None = None) -> Blueprint:
    """Make a blueprint whose errors are pages, with a tab in the navigation. Tabs are ordered from 10 to 70."""
    pages = Blueprint(name, __name__)
    pages.record_once(lambda state: _install(state.app, tab))
    pages.register_error_handler(Exception, _error_page)
    pages.after_request(_remember_language)

    @pages.before_request
    def load_ontology() -> None:
        g.ontology = graph.ontology

    @pages.context_processor
    def name_tab() -> dict[str, Tab | None]:
        return {"tab": tab}

    return pages


def ontology() -> Ontology:
    """Give the store's ontology, as it was when this request began."""
    loaded: Ontology = g.ontology
    return loaded


def label_language() -> str:
    wanted = request.args.get("labels") or request.cookies.get("labels")
    return wanted if wanted in LANGUAGES else "en"


def label(term: Term) -> str:
    return ontology().label(term, label_language())


def word(value: str | None) -> str:
    """Give a place or a severity in the language of labels."""
    terms = ontology().subjects(RDF.value, literal(value)) if value and label_language() != "en" else ()
    return label(terms[0]) if terms else value or ""


def link(path: str, **parameters: object) -> str:
    """Give the URL of one of this server's paths. Parameters with no value are left out."""
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return request.script_root + path + (f"?{query}" if query else "")


def here(**changes: object) -> str:
    """Give this page's URL with other parameters."""
    return link(quote(request.path), **(request.args.to_dict() | changes))


def report_link(report_id: str, section: str = "reports", **parameters: object) -> str:
    # Browsers and proxies rewrite slashes and dots in a path, even escaped ones.
    if "/" in report_id or "\\" in report_id or not report_id.strip("."):
        return link(f"/{section}/", id=report_id, **parameters)
    return link(f"/{section}/{quote(report_id, safe='')}", **parameters)


def paging(total: int = 0, size: int = PAGE_SIZE) -> Paging:
    return Paging(total, max(1, request.args.get("page", 1, type=int)), size)


def _install(app: App, tab: Tab | None) -> None:
    shared = app.jinja_env.globals
    tabs = app.extensions.setdefault("tabs", [])
    tabs[:] = sorted([*tabs, tab] if tab else tabs)
    shared.update({each.__name__: each for each in (label_language, link, here, report_link, count)}, tabs=tabs)
    app.jinja_env.filters.update(label=label, word=word, iri=text_of, prefixed=abbreviate, number="{:,}".format)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True


def _error_page(error: Exception) -> Response:
    status, message = explain_failure(error)
    if status in (401, 403, 421):  # the guard's refusals show nothing of the workbench
        return answer_failure(error)
    return Response(render_template("error.html", status=status, message=message), status)


def _remember_language(response: Response) -> Response:
    if "labels" in request.args:
        response.set_cookie("labels", label_language(), max_age=A_YEAR, samesite="Lax")
    return response
