"""The first page: totals, the car drawing, and a box in which to try or add reports."""

from collections.abc import Iterator
from itertools import islice

from flask import Blueprint, Response, render_template, request
from werkzeug.utils import redirect
from werkzeug.wrappers import Response as AnyResponse

from endpoint.conventions import AS_FORM, Conventions, reworded
from endpoint.guard import reads
from endpoint.messages import url_parameters
from endpoint.pages.car import draw
from endpoint.pages.frame import Tab, ontology, page_blueprint, report_link
from endpoint.pages.report import report_view
from endpoint.pages.uploads import uploaded_reports
from endpoint.settings import ServerSettings
from extractors.readers.dispatch import report_from_fields
from kg import KnowledgeGraph
from kg.overview import overview
from ontology.errors import InputError
from ontology.records import Rejection, Report

PREVIEWED = 10


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    pages = page_blueprint(graph, "overview_page", Tab(10, "Overview", "/"))

    @pages.get("/")
    def home() -> str:
        with graph.read() as catalog:
            totals, outdated = overview(catalog, ontology()), catalog.count_outdated()
        drawing = draw(ontology(), ((each.part, each.place, each.findings) for each in totals.tallies))
        return render_template("overview.html", totals=totals, drawing=drawing, outdated=outdated)

    @pages.post("/try")
    @reads
    def preview() -> str:
        items = list(islice(_submitted(), PREVIEWED + 1))
        views = [report_view(graph.extract(item)) for item in items[:PREVIEWED] if isinstance(item, Report)]
        rejected = [reworded(item, AS_FORM) for item in items if isinstance(item, Rejection)]
        return render_template("preview.html", views=views, rejected=rejected, more=len(items) > PREVIEWED)

    @pages.post("/add")
    def add() -> AnyResponse:
        summary = graph.ingest(_submitted(), source="workbench", replace="replace" in request.form)
        if len(summary.ids) == 1 and not summary.rejected:
            return redirect(report_link(summary.ids[0]), 303)
        summary.rejected = [reworded(each, AS_FORM) for each in summary.rejected]
        return Response(render_template("added.html", summary=summary), 200 if summary.ids else 400)

    return pages


def _submitted() -> Iterator[Report | Rejection]:
    text = request.form.get("text", "")
    files = [file for file in request.files.getlist("files") if file.filename]
    if not text.strip() and not files:
        raise InputError("Paste a report's text, or choose a file.")
    if text.strip():
        yield report_from_fields({"text": text}, ontology())
    if files:
        chosen = {name: value for name in Conventions.__struct_fields__ if (value := request.form.get(name))}
        yield from uploaded_reports(files, url_parameters(Conventions, chosen).options(), ontology())
