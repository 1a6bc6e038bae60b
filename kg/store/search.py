"""Finds reports by their words and findings, from the catalog's indexes."""

import re
import sys
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import msgspec

from extractors.text.folding import fold, is_arabic
from kg.naming import compact_key, vehicle_node
from kg.store.catalog import Catalog
from kg.store.entries import Derivation, unpack_derivation
from ontology.categories import category_of
from ontology.errors import InputError
from ontology.loader import reachable
from ontology.records import Record, Report, Severity
from ontology.terms import DG, RDFS, Term

Order = Literal["newest", "oldest", "id", "confidence"]
_ORDERS = {"newest": "number DESC", "oldest": "number", "id": "id", "confidence": "confidence, number"}
_ATTACHED = ("", "ال", "و", "وال", "بال", "فال", "لل", "عال")
_SHORTEST_PLATE = 3
_WORD = re.compile(r"[^\W_]+")


class Filter(Record, frozen=True):
    """Which reports to list. Part, damage, place and severity must all hold for one finding."""

    words: str = ""  # each must begin a word of the text, id, registration, VIN, brand or model
    part: Term | None = None  # a class, which takes in its subclasses and components
    category: Term | None = None  # a part's category, exactly; see ontology.categories
    damage: Term | None = None  # a class, which takes in its subclasses
    place: str | None = None  # "front" takes in "front left"
    severity: Severity | None = None
    needs_review: bool | None = None
    review: str | None = None  # see Derivation.review
    has_violations: bool | None = None
    vehicle: Annotated[Term, msgspec.Meta(pattern="^<")] | None = None  # see kg.naming.vehicle_node

    @staticmethod
    def of(**given: object) -> "Filter":
        """Make a filter of a caller's keywords, naming any that is wrong."""
        if unknown := given.keys() - set(Filter.__struct_fields__):
            raise InputError(f"There is no filter {min(unknown)!r}. There are {', '.join(Filter.__struct_fields__)}.")
        try:
            return msgspec.convert(given, Filter)
        except msgspec.ValidationError as error:
            raise InputError(f"A filter has a wrong value: {error}") from error


class Page(NamedTuple):
    total: int
    reports: list[Derivation]


class Tally(NamedTuple):
    part: Term
    damage: Term
    place: str | None
    severity: str | None
    findings: int


def searchable_words(report: Report) -> str:
    """Give the text under which a report is found."""
    numbers = [compact_key(number) for number in (report.registration, report.vin) if number]
    fields = (report.id, report.registration, report.brand, report.model, *numbers, report.text)
    return fold(" ".join(filter(None, fields)))


def search(catalog: Catalog, wanted: Filter, order: Order, offset: int, limit: int) -> Page:
    """Give one page of the reports that pass a filter, and count them all."""
    if order not in _ORDERS:
        raise InputError(f"The order is one of {', '.join(_ORDERS)}, and not {order!r}.")
    if not all(isinstance(number, int) and number >= 0 for number in (offset, limit)):
        raise InputError("The offset and the limit are whole numbers, from 0.")
    where, values = _where(catalog, wanted)
    # A filter is applied once, for both the count and the page. Without one, the indexes give both.
    query = f"""WITH passed AS {"" if values else "NOT"} MATERIALIZED (
            SELECT number, id, confidence FROM reports WHERE {where})
        SELECT count(*) FROM passed
        UNION ALL SELECT * FROM (SELECT number FROM passed ORDER BY {_ORDERS[order]} LIMIT ? OFFSET ?)"""
    (total,), *numbers = catalog.sql.execute(query, (*values, min(limit, sys.maxsize), min(offset, sys.maxsize)))
    packed = (catalog.scalar("SELECT derivation FROM contents WHERE number = ?", number) for (number,) in numbers)
    return Page(total, [unpack_derivation(content) for content in packed])


def ids_bearing(catalog: Catalog, number: str) -> list[str]:
    """List the reports with this VIN or registration, however it is spaced."""
    key, nodes = compact_key(number), (vehicle_node(Report(vin=number)), vehicle_node(Report(registration=number)))
    ids = [report_id for (report_id,) in catalog.sql.execute("SELECT id FROM reports WHERE vehicle IN (?, ?)", nodes)]
    if nodes[1] and len(key) >= _SHORTEST_PLATE:  # a report that also has a VIN is filed under that
        query = """SELECT derivation FROM reports JOIN contents USING (number)
            WHERE number IN (SELECT rowid FROM words WHERE words MATCH ?) AND vehicle LIKE '%/vin/%'"""
        reports = (unpack_derivation(packed).fields for (packed,) in catalog.sql.execute(query, (f'"{fold(key)}"',)))
        ids += [report.id for report in reports if compact_key(report.registration or "") == key]
    return ids


def tally(catalog: Catalog) -> list[Tally]:
    """Count the findings of each kind, commonest first."""
    rows = catalog.sql.execute("SELECT part, damage, place, severity, findings FROM kinds ORDER BY findings DESC")
    return [
        Tally(part, damage, place or None, severity or None, count) for part, damage, place, severity, count in rows
    ]


def _where(catalog: Catalog, wanted: Filter) -> tuple[str, list[object]]:
    match = " AND ".join(map(_beginning_with, _WORD.findall(fold(wanted.words))))
    where, values = _all_of(
        {
            "number IN (SELECT rowid FROM words WHERE words MATCH ?)": match or None,
            "needs_review = ?": wanted.needs_review,
            "(violations > 0) = ?": wanted.has_violations,
            "review = ?": wanted.review,
            "vehicle = ?": wanted.vehicle,
        }
    )
    finding, finding_values = _all_of(
        {
            "part IN (SELECT value FROM json_each(?))": _below(catalog, wanted.part, (RDFS.subClassOf, DG.componentOf)),
            "damage IN (SELECT value FROM json_each(?))": _below(catalog, wanted.damage, (RDFS.subClassOf,)),
            "part IN (SELECT atom FROM json_each(?))": _in_category(catalog, wanted.category),
            "instr(place, ?)": wanted.place or None,
            "severity = ?": wanted.severity or None,
        }
    )
    if finding_values:
        where += f" AND number IN (SELECT number FROM findings WHERE kind IN (SELECT kind FROM kinds WHERE {finding}))"
    return where, values + finding_values


def _beginning_with(word: str) -> str:
    """Match a word's beginning, also behind the article or particle that Arabic attaches to it."""
    bare = word.removeprefix("ال") if len(word) > 4 else word
    forms = [word, *(prefix + bare for prefix in _ATTACHED)] if is_arabic(word) else [word]
    return "(" + " OR ".join(f'"{form}"*' for form in forms) + ")"


def _all_of(conditions: dict[str, object]) -> tuple[str, list[object]]:
    """Join the SQL conditions that have a value."""
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return " AND ".join(given) or "1", list(given.values())


def _below(catalog: Catalog, cls: Term | None, links: Sequence[Term]) -> str | None:
    """List a class and all below it, as JSON."""
    if not cls:
        return None
    ontology = catalog.recipe().ontology()
    classes = reachable(cls, lambda above: [below for link in links for below in ontology.subjects(link, above)])
    return msgspec.json.encode(classes).decode()


def _in_category(catalog: Catalog, category: Term | None) -> str | None:
    """List the stored classes of part that fall in a category, as JSON."""
    if not category:
        return None
    ontology, parts = catalog.recipe().ontology(), catalog.sql.execute("SELECT DISTINCT part FROM kinds")
    return msgspec.json.encode([part for (part,) in parts if category_of(ontology, part) == category]).decode()
