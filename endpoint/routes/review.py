"""The review queue, and the forms with which a report is corrected."""

import re
import threading
from functools import cache
from typing import Any, Literal
from urllib.parse import quote, unquote

from flask import Blueprint, Response, render_template, request
from werkzeug.utils import redirect
from werkzeug.wrappers import Response as AnyResponse

from endpoint.failures import explain_failure
from endpoint.guard import can_write
from endpoint.pages.frame import A_YEAR, Tab, label, label_language, link, ontology, page_blueprint, paging, report_link
from endpoint.pages.report import report_view, words_at
from endpoint.pages.terms import NOUNS, class_named, place_named
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from kg.corrections.log import Mark
from kg.corrections.queue import next_in_queue, progress, queue
from kg.corrections.review import LONGEST_NAME, Review
from ontology.errors import ConflictError, InputError
from ontology.records import Finding, Origin

_MARKED: tuple[Literal["Place", "Severity"], ...] = ("Place", "Severity")


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    pages = page_blueprint(graph, "review_page", Tab(30, "Review", "/review"))
    # The models take seconds to load, which the reviewer spends reading the first report.
    load_models = cache(lambda: threading.Thread(target=graph.extract, args=("hood dented",)).start())

    @pages.get("/review")
    def listing() -> str:
        with graph.read() as catalog:
            waiting, done = queue(catalog, paging().offset, paging().size), progress(catalog)
        return render_template("queue.html", reports=waiting.reports, paging=paging(waiting.total), progress=done)

    @pages.get("/review/")
    @pages.get("/review/<path:report_id>")
    def show(report_id: str | None = None) -> str | AnyResponse:
        if not (report_id := report_id or request.args.get("id")):
            return redirect(_following(graph, request.args.get("after")), 303)
        if can_write():
            load_models()
        return _page(Review(graph, report_id))

    @pages.post("/review/")
    @pages.post("/review/<path:report_id>")
    def correct(report_id: str | None = None) -> AnyResponse:
        report_id = report_id or request.args.get("id", "")
        action, _, subject = request.form.get("do", "").partition(" ")
        back = report_link(report_id, "review")
        if action == "name":
            return _name_reviewer(redirect(back, 303))
        review = Review(graph, report_id, _reviewer(), request.form.get("version") or "none")
        following = _following(graph, report_id) if action == "approve" else ""
        try:
            anchor = _act(review, action, subject)
        except (InputError, ConflictError) as error:
            status, problem = explain_failure(error)
            return Response(_page(Review(graph, report_id), problem, retry=action if status == 400 else ""), status)
        if following:
            return redirect(f"{following}{'&' if '?' in following else '?'}approved={quote(report_id, safe='')}", 303)
        return redirect(f"{back}#{anchor}", 303)

    return pages


def _page(review: Review, problem: str | None = None, retry: str = "") -> str:
    """Show the report. After a refused form, show that form again with what was typed in it."""
    findings = review.stored.findings
    editing = request.args.get("edit", type=int)
    editing = editing if editing is not None and 0 <= editing < len(findings) else None
    typed = _form_of(findings[editing], review) if editing is not None else {}
    return render_template(
        "report.html",
        view=report_view(review.stored),
        review=review,
        reviewing=True,
        reviewer="" if "rename" in request.args else _reviewer(),
        editing=editing,
        typed=request.form if retry in ("add", "edit", "field") else typed,
        retry=retry,
        problem=problem,
    )


def _act(review: Review, action: str, subject: str) -> str:
    """Do what the form asks, and give the id of the element to go on from."""
    index = int(subject) if subject.isdecimal() and len(subject) < 9 else -1
    match action:
        case "accept":
            review.accept(index)
            index += 1
        case "reject":
            review.reject(index)
        case "edit":
            current = review.stored.findings[index] if 0 <= index < len(review.stored.findings) else None
            review.edit(index, _marks(review), **_finding_fields(review, current))
        case "add":
            review.add(Finding(**_finding_fields(review, None)), _marks(review))
            index = len(review.stored.findings)
        case "field":
            name, value = request.form.get("field", ""), request.form.get("value") or request.form.get("value_words")
            origin = _origin(review, "value")
            review.set_field(name, None if subject == "clear" else value, origin if origin.start is not None else None)
            return "fields"
        case "approve":
            review.approve()
        case "undo":
            review.undo(index if subject else None)
        case _:
            raise InputError("The form names no correction.")
    return f"finding-{min(max(index, 0), len(review.stored.findings) - 1)}"


def _finding_fields(review: Review, current: Finding | None) -> dict[str, Any]:
    fields: dict[str, Any] = {name: request.form.get(name) or None for name in ("place", "severity")}
    shown = _form_of(current, review) if current else {}
    for kind, noun in NOUNS.items():
        typed, words = request.form.get(noun, "").strip(), request.form.get(f"{noun}_words", "").strip()
        if typed != shown.get(noun):
            fields[noun] = class_named(ontology(), typed or words, kind, label_language())
        if any(request.form.get(name, "") != shown.get(name) for name in (f"{noun}_words", f"{noun}_start")):
            fields[f"{noun}_origin"] = _origin(review, noun)
    if (fields["place"] or "") == shown.get("place", ""):  # else the reviewer has chosen one
        fields["place"] = place_named(ontology(), request.form.get("part", ""), review.driver_side) or fields["place"]
    return fields


def _form_of(finding: Finding, review: Review) -> dict[str, str]:
    form = {"place": finding.place or "", "severity": finding.severity or ""}
    for noun in NOUNS.values():
        origin = getattr(finding, f"{noun}_origin")
        form[noun] = label(getattr(finding, noun))
        form[f"{noun}_words"] = words_at(review.stored.report, origin)
        form[f"{noun}_start"] = str(origin.start or "")
    return form


def _marks(review: Review) -> list[Mark]:
    marks = [Mark(kind, _origin(review, kind.lower())) for kind in _MARKED]
    return [mark for mark in marks if mark.origin.start is not None]


def _origin(review: Review, name: str) -> Origin:
    """Find words that were selected or typed. The position only chooses among repeats, as browsers count otherwise."""
    words = request.form.get(f"{name}_words", "").split()
    if not words:
        return Origin()
    near = request.form.get(f"{name}_start", 0, type=int)
    matches = re.finditer(r"\s+".join(map(re.escape, words)), review.stored.report.text, re.IGNORECASE)
    if match := min(matches, key=lambda each: abs(each.start() - near), default=None):
        return Origin(*match.span())
    raise InputError(f"The words “{' '.join(words)}” are not in the report's text.")


def _following(graph: KnowledgeGraph, after: str | None) -> str:
    with graph.read() as catalog:
        report_id = next_in_queue(catalog, after)
    return report_link(report_id, "review") if report_id else link("/review")


def _reviewer() -> str:
    return unquote(request.cookies.get("reviewer", ""))


def _name_reviewer(response: AnyResponse) -> AnyResponse:
    name = quote(request.form.get("reviewer", "").strip()[:LONGEST_NAME])
    response.set_cookie("reviewer", name, max_age=A_YEAR, httponly=True, samesite="Strict")
    return response
