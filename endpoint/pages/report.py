"""What a page shows of one report."""

from typing import NamedTuple

from endpoint.pages.car import Drawing, draw
from endpoint.pages.frame import label_language, ontology
from kg import KnowledgeGraph
from kg.corrections.fields import FIELDS, field_text
from kg.highlights import Piece, pieces
from kg.history import History
from kg.naming import vehicle_node
from kg.outline import Outline, outline
from kg.store.entries import Derivation, StoredReport
from ontology.errors import InputError
from ontology.records import Finding, Origin, Report

_FIELD_TITLES = {"vin": "VIN", "color": "Colour", "cost": "Repair cost", "price": "Car's value"}


class Field(NamedTuple):
    name: str
    title: str
    value: str | None


class ReportView(NamedTuple):
    report: Report
    derivation: Derivation
    outline: Outline
    pieces: list[Piece]
    reasons: list[str]  # one for each finding
    fields: list[Field]
    drawing: Drawing


def report_view(stored: StoredReport) -> ReportView:
    report = stored.report
    summary = outline(stored, ontology(), label_language())
    implied = {"brand": summary.brand, "model": summary.model}
    return ReportView(
        report,
        stored.derivation,
        summary,
        list(pieces(stored.derivation, ontology())),
        [_reason(finding, report) for finding in stored.findings],
        [Field(name, _title(name), field_text(report, name) or implied.get(name)) for name in FIELDS],
        draw(ontology(), ((finding.part, finding.place, 1) for finding in stored.findings)),
    )


def vehicle_history(graph: KnowledgeGraph, report: Report) -> History | None:
    """Give the inspections of the report's vehicle, if there are others, or the reason why they cannot be compared."""
    try:
        history = graph.history(report.id, label_language()) if vehicle_node(report) else None
    except InputError as error:
        return History([], [str(error)])
    return history if history and len(history.inspections) > 1 else None


def words_at(report: Report, origin: Origin) -> str:
    return " ".join(report.text[origin.start : origin.end].split()) if origin.start is not None else ""


def _title(field: str) -> str:
    return _FIELD_TITLES.get(field) or field.replace("_", " ").capitalize()


def _reason(finding: Finding, report: Report) -> str:
    origins = (finding.part_origin, finding.damage_origin)
    # The isolates keep Arabic words from reordering the sentence around them.
    quotes = dict.fromkeys(f"“\u2068{words}\u2069”" for origin in origins if (words := words_at(report, origin)))
    places = dict.fromkeys(
        place for origin in origins for place in (origin.cell, origin.page and f"page {origin.page}") if place
    )
    source = {
        "text": "Read in the text",
        "table": "Stated in a table",
        "estimate": "Stated by a line of the estimate",
        "code": "Stated as a damage code",
        "photo": "Seen in a photo",
        "review": "Stated by a reviewer",
    }[finding.medium]
    where = ", ".join(filter(None, (" and ".join(quotes), *places)))
    return " ".join([f"{source}: {where}." if where else f"{source}.", *finding.evidence])
