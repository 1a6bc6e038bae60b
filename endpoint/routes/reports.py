"""The list of reports, one report, and its files."""

import io
from typing import get_args

from flask import Blueprint, Response, render_template, request, send_file
from werkzeug.utils import secure_filename

from endpoint.failures import explain_failure
from endpoint.pages.frame import Tab, label_language, ontology, page_blueprint, paging
from endpoint.pages.report import report_view, vehicle_history
from endpoint.pages.terms import NOUNS, choices, class_named, place_named
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from kg.corrections.review import PLACES, Review
from kg.corrections.triples import describe
from kg.explain import brief, explain
from kg.store.search import Order, Page
from ontology.errors import InputError, NotFoundError
from ontology.records import Severity

STATUSES: dict[str, tuple[str, dict[str, object]]] = {
    "doubtful": ("Needs review", {"needs_review": True}),
    "reviewed": ("Reviewed", {"review": "reviewed"}),
    "flagged": ("Changed since review", {"review": "flagged"}),
    "invalid": ("Fails validation", {"has_violations": True}),
}
ORDERS: dict[Order, str] = {"newest": "Newest", "oldest": "Oldest", "id": "Id", "confidence": "Least certain"}
# Any other type could run as a page of this server.
_PICTURES = ("image/jpeg", "image/png", "image/webp", "image/gif", "image/avif")


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    pages = page_blueprint(graph, "reports_page", Tab(20, "Reports", "/reports"))

    @pages.app_context_processor
    def form_choices() -> dict[str, object]:
        return {
            "places": PLACES,
            "reads_photos": lambda: bool(graph.recipe.photo_model),
            "severities": get_args(Severity),
            "choices": lambda kind: choices(ontology(), kind, label_language()),
            "describe": lambda correction: describe(correction, ontology()),
        }

    @pages.get("/reports")
    def listing() -> tuple[str, int]:
        found, status, problem = Page(0, []), 200, None
        try:
            found = _search(graph)
        except InputError as error:
            status, problem = explain_failure(error)
        shown = {"statuses": STATUSES, "orders": ORDERS, "problem": problem}
        return render_template("reports.html", reports=found.reports, paging=paging(found.total), **shown), status

    @pages.get("/reports/")
    @pages.get("/reports/<path:report_id>")
    def report(report_id: str | None = None) -> str | tuple[str, int]:
        if not (report_id := report_id or request.args.get("id")):
            return listing()
        review = Review(graph, report_id)
        why = request.args.get("why", 0, type=int)
        proofs = explain(graph, report_id, f"damage/{why}").proofs if 0 < why <= len(review.stored.findings) else []
        return render_template(
            "report.html",
            view=report_view(review.stored),
            review=review,
            history=vehicle_history(graph, review.stored.report),
            why=why,
            proofs=[proof for proof in proofs if proof.ground == "rule"],
            brief=lambda term: brief(term, report_id),
        )

    @pages.get("/files/pdf")
    def pdf() -> Response:
        from kg.annotated_pdf import annotated_pdf

        report_id = request.args.get("report", "")
        content = io.BytesIO(annotated_pdf(graph, report_id))
        return send_file(content, "application/pdf", True, f"{secure_filename(report_id) or 'report'}-annotated.pdf")

    @pages.get("/files/photo")
    def photo() -> Response:
        with graph.read() as catalog:
            for each in catalog.report(request.args.get("report", "")).report.photos:
                if each.digest == request.args.get("digest") and (content := catalog.blob(each.digest)):
                    shown = each.media_type in _PICTURES
                    return Response(content, mimetype=each.media_type if shown else "application/octet-stream")
        raise NotFoundError("The report has no such photo.")

    return pages


def _search(graph: KnowledgeGraph) -> Page:
    asked = request.args
    classes = {
        noun: class_named(ontology(), asked[noun], kind, label_language())
        for kind, noun in NOUNS.items()
        if asked.get(noun, "").strip()
    }
    if asked.get("category"):
        classes["category"] = class_named(ontology(), asked["category"], "CarParts", label_language())
    _, by_status = STATUSES.get(asked.get("status", ""), ("", {}))
    return graph.search(
        asked.get("q", ""),
        order=next((order for order in ORDERS if order == asked.get("order")), "newest"),
        offset=paging().offset,
        limit=paging().size,
        place=asked.get("place") or place_named(ontology(), asked.get("part", ""), graph.settings.driver_side),
        severity=asked.get("severity") or None,
        **classes,
        **by_status,
    )
