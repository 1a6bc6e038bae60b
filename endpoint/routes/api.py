"""The JSON API for reports."""

import threading
import uuid
from typing import Annotated, Any, Literal

import msgspec
from flask import Blueprint, Response, request
from werkzeug.exceptions import BadRequest

from endpoint.conventions import AS_PARAMETERS, Conventions, reworded
from endpoint.guard import reads
from endpoint.messages import json_answer, json_body, url_parameters
from endpoint.openapi import described
from endpoint.settings import ServerSettings
from extractors.readers.dispatch import unwrapped
from kg import KnowledgeGraph
from kg.naming import report_node, segment
from kg.outline import Outline, outline
from kg.querying.errors import BusyError
from kg.querying.jobs import MEGABYTE
from kg.store.entries import StoredReport
from kg.store.search import Order
from ontology.records import Rejection, Report
from ontology.terms import text_of

# Extraction needs no token on loopback and cannot be killed, so it is kept small and few.
_EXTRACT_BYTES = MEGABYTE
_EXTRACTING = threading.BoundedSemaphore(2)

Fields = Annotated[
    dict[str, Any],
    msgspec.Meta(
        description="A report, with the keys of a line of JSON Lines. Other keys are kept as attributes.",
        examples=[{"id": "56", "text": "Front bumper scratched", "brand": "Volvo", "cost": 420, "currency": "EUR"}],
    ),
]


class Submission(Conventions):
    replace: Annotated[bool, msgspec.Meta(description="Overwrite a different report that has the same id.")] = False
    id_prefix: Annotated[str, msgspec.Meta(description="Put this before each id.")] = ""


class Receipt(msgspec.Struct):
    """What became of the reports that were submitted."""

    added: int
    replaced: int
    unchanged: int
    ids: list[str]
    rejected: list[Rejection]
    warnings: list[Rejection]


class Labels(msgspec.Struct):
    lang: Literal["en", "fr", "ar"] = "en"


class ReportDetail(Outline, frozen=True):
    """A report's findings, and its fields as they were read."""

    fields: Report


class Search(msgspec.Struct):
    q: Annotated[str, msgspec.Meta(description="Words of the text, id, registration, VIN, brand or model.")] = ""
    part: Annotated[str, msgspec.Meta(description="A part's name in any of the languages.")] = ""
    damage: str = ""
    place: Literal["front", "rear", "left", "right", "front left", "front right", "rear left", "rear right"] | None = (
        None
    )
    severity: Literal["minor", "moderate", "severe"] | None = None
    needs_review: bool | None = None
    order: Order = "newest"
    offset: Annotated[int, msgspec.Meta(ge=0)] = 0
    limit: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 50


class ListedReport(msgspec.Struct):
    id: str
    iri: str
    text: str
    registration: str | None
    findings: int
    needs_review: bool


class ReportList(msgspec.Struct):
    total: int
    reports: list[ListedReport]


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    routes = Blueprint("api", __name__, url_prefix="/api")

    @routes.post("/reports")
    @described(dict.fromkeys((200, 201, 207, 409, 422), Receipt), body=Fields | list[Fields], query=Submission)
    def submit_reports() -> Response:
        """Store a report, or a list of them.

        201: something was added. 207: some were stored and some rejected. 409 and 422: all were rejected.
        """
        reports = unwrapped(json_body(Fields | list[Fields]), graph.ontology)
        return _store(graph, reports, url_parameters(Submission))

    @routes.get("/reports")
    @described({200: ReportList}, query=Search)
    def list_reports() -> Response:
        """List reports. Part, damage, place and severity must hold for one finding."""
        return json_answer(_list(graph, url_parameters(Search)))

    @routes.get("/reports/<text:id>")
    @described({200: ReportDetail}, query=Labels)
    def get_report(id: str) -> Response:
        """Fetch a report with its findings."""
        return _detail(graph, graph.report(id))

    @routes.put("/reports/<text:id>")
    @described(dict.fromkeys((200, 201, 422), Receipt), body=Fields, query=Conventions)
    def put_report(id: str) -> Response:
        """Store a report under this id, in place of any that has it."""
        fields, how = json_body(Fields), url_parameters(Conventions)
        if str(fields.get("id", id)) != id:
            raise BadRequest("The id in the body is not the one in the URL.")
        return _store(graph, [fields | {"id": id}], Submission(**msgspec.structs.asdict(how), replace=True))

    @routes.delete("/reports/<text:id>")
    @described({204: None})
    def delete_report(id: str) -> Response:
        """Remove a report, and all that was inferred from it."""
        graph.remove(id)
        return Response(status=204)

    @routes.post("/extract")
    @reads
    @described({200: ReportDetail}, body=Fields, query=Labels)
    def extract() -> Response:
        """Give the findings of one report, of up to 1 MB, and store nothing."""
        request.max_content_length = _EXTRACT_BYTES
        fields = json_body(Fields)
        if not _EXTRACTING.acquire(timeout=settings.timeout):
            raise BusyError("Too many texts are waiting. Try again shortly.")
        try:
            return _detail(graph, graph.extract(fields))
        finally:
            _EXTRACTING.release()

    return routes


def _store(graph: KnowledgeGraph, reports: list[Fields], how: Submission) -> Response:
    # Each request is a source of its own, so that one client's report 56 never silently replaces another's.
    source = f"API request {uuid.uuid4().hex[:12]}"
    done = graph.ingest(reports, options=how.options(), source=source, replace=how.replace, id_prefix=how.id_prefix)
    if not done.rejected:
        status = 201 if done.added else 200
    elif done.ids:
        status = 207
    else:
        status = 409 if done.conflicts else 422
    rejected = [reworded(each, AS_PARAMETERS) for each in done.rejected]
    response = json_answer(
        Receipt(done.added, done.replaced, done.unchanged, done.ids, rejected, done.warnings), status
    )
    if status == 201 and len(done.ids) == 1:
        response.location = f"/api/reports/{segment(done.ids[0])}"
    return response


def _detail(graph: KnowledgeGraph, stored: StoredReport) -> Response:
    summary = outline(stored, graph.ontology, url_parameters(Labels).lang)
    return json_answer(ReportDetail(**msgspec.structs.asdict(summary), fields=stored.report))


def _list(graph: KnowledgeGraph, wanted: Search) -> ReportList:
    filters = msgspec.structs.asdict(wanted)
    page = graph.search(filters.pop("q"), **filters)
    listed = [
        ListedReport(
            id=found.fields.id,
            iri=text_of(report_node(found.fields.id)),
            text=found.fields.text,
            registration=found.fields.registration,
            findings=len(found.findings),
            needs_review=found.needs_review,
        )
        for found in page.reports
    ]
    return ReportList(page.total, listed)
