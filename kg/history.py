"""A vehicle's damage from one inspection to the next. The comparison itself is the stored query `history`."""

import datetime
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Literal

import msgspec
import pyoxigraph

from kg.answers import python_value
from kg.naming import vehicle_node
from kg.store.catalog import Catalog
from kg.store.entries import StoredReport
from kg.store.search import Filter, ids_bearing, search
from ontology.errors import InputError, NotFoundError
from ontology.loader import Ontology
from ontology.records import Report
from ontology.terms import DG, OCD, RDF, Term, text_of, to_ntriples
from queries.questions import bind, load_questions

if TYPE_CHECKING:
    from kg.graph import KnowledgeGraph

Status = Literal["first", "new", "worse", "existing", "unclear", "gone", "undated"]

MOST_INSPECTIONS = 500  # more than that share a placeholder plate, not a car


class Change(msgspec.Struct, frozen=True):
    status: Status
    part: str
    place: str | None
    damage: str
    severity: str | None


class Inspection(msgspec.Struct, frozen=True):
    report: str
    date: datetime.date | None
    previous: str | None  # the report that it is compared with
    changes: list[Change]


class History(msgspec.Struct, frozen=True):
    inspections: list[Inspection]
    warnings: list[str]


def history(graph: "KnowledgeGraph", key: str, lang: str = "en") -> History:
    """Compare each inspection of a vehicle with the one before. `key` is a plate, a VIN or a report's id."""
    with graph.read() as catalog:
        reports = {report_id: catalog.report(report_id) for report_id in _reports_on(catalog, key)}
        labels = _labels(catalog.recipe().ontology(), lang)
    # Putting only these reports to the query keeps it quick in a store of any size.
    store = pyoxigraph.Store()
    for stored in reports.values():
        triples = [triple for triple in stored.asserted + stored.inferred if triple[1] != DG.vehicle]
        triples += [(car, DG.vehicle, DG.this) for _, predicate, car in triples if predicate == DG.car]
        store.load(to_ntriples(triples), pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
    answer = store.query(bind(load_questions()["history"].sparql, {"key": next(iter(reports))}))
    assert isinstance(answer, pyoxigraph.QuerySolutions)
    inspections = []
    for (report, date, previous), rows in groupby(([*map(python_value, row)] for row in answer), lambda row: row[:3]):
        changes = [Change(row[3], *(labels.get(word, word) for word in row[4:])) for row in rows if row[4]]
        inspections.append(Inspection(report, date, previous, changes))
    return History(inspections, list(_warnings(inspections, reports)))


def _reports_on(catalog: Catalog, key: str) -> list[str]:
    """Find a vehicle's reports. One with a plate alone joins those with that plate and a VIN, if they have one VIN."""
    found = _bearing(catalog, key)
    if len({vin for report in found if (vin := _vin(report))}) > 1:
        vins = ", ".join(sorted({str(report.vin) for report in found if _vin(report)}))
        raise InputError(f"{key} was on several vehicles. Ask for one by its VIN: {vins}.")
    if not found and key not in catalog:
        raise NotFoundError(f"No report has {key!r} as its registration, VIN or id.")
    found = found or [catalog.report(key).report]
    vehicles = {vehicle_node(report) for report in found}
    for _ in range(2):  # from a plate to its VIN, then to that vehicle's other plates
        for plate in {report.registration for report in found if _plate(report)}:
            bearers = {(_vin(report), vehicle_node(report)) for report in _bearing(catalog, plate or "")}
            if len({vin for vin, _ in bearers if vin}) < 2:
                vehicles |= {vehicle for _, vehicle in bearers}
        found = [
            report for vehicle in filter(None, vehicles) for report in _find(catalog, Filter(vehicle=vehicle))
        ] or found
    return [report.id for report in found]


def _plate(report: Report) -> Term | None:
    return vehicle_node(Report(registration=report.registration))


def _vin(report: Report) -> Term | None:
    return vehicle_node(Report(vin=report.vin))


def _bearing(catalog: Catalog, number: str) -> list[Report]:
    ids = ids_bearing(catalog, number)
    _check_count(len(ids))
    return [catalog.report(report_id).report for report_id in ids]


def _find(catalog: Catalog, wanted: Filter) -> list[Report]:
    page = search(catalog, wanted, "oldest", 0, MOST_INSPECTIONS)
    _check_count(page.total)
    return [derivation.fields for derivation in page.reports]


def _check_count(reports: int) -> None:
    if reports > MOST_INSPECTIONS:
        raise InputError(f"{reports:,} reports have that number, and a history takes {MOST_INSPECTIONS} at most.")


def _labels(ontology: Ontology, lang: str) -> dict[str, str]:
    """Translate the graph's English values."""
    if lang == "en":
        return {}
    classes = (*ontology.subclasses(OCD.CarParts), *ontology.subclasses(OCD.Damage))
    labels = {ontology.label(cls): ontology.label(cls, lang) for cls in classes}
    for term in reversed([*ontology.instances(DG.Position), *ontology.instances(DG.SeverityLevel)]):
        labels[text_of(ontology.value(term, RDF.value) or '""')] = ontology.label(term, lang)
    return labels


def _warnings(inspections: list[Inspection], reports: dict[str, StoredReport]) -> Iterator[str]:
    for before, after in pairwise(inspections):
        if after.date and after.date == before.date:
            yield f"Reports {before.report} and {after.report} have one date, so their ids decided their order."
    for each in inspections:
        if not each.date and len(inspections) > 1:
            yield f"Report {each.report} has no date, so it is compared with no other."
        if reports[each.report].report.cost and all(change.status == "gone" for change in each.changes):
            yield f"Report {each.report} has a cost and names no damage, so what it leaves out may not be gone."
        if reports[each.report].derivation.needs_review:
            yield f"Report {each.report} needs review: some of its damage may be missing or misread."
