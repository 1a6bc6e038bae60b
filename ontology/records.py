"""The records that pass between packages. Those that a store keeps are saved as JSON, so fields are only ever added."""

import datetime
from decimal import Decimal
from typing import Literal

import msgspec

from ontology.terms import Term, Triple

Side = Literal["left", "right"]
Severity = Literal["minor", "moderate", "severe"]
Action = Literal["repair", "replace"]
Medium = Literal["text", "table", "estimate", "code", "photo", "review"]
EntityKind = Literal["CarParts", "Damage", "Place", "Severity", "CarBrand", "CarModel"]
RelationKind = Literal["hasDamage", "hasCarParts", "PlacedIn", "hasSeverity"]


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """An immutable record. `msgspec.structs.replace` makes a changed copy."""


class Origin(Record, frozen=True):
    """Where something was read: characters of the report's text, a box on a page, a cell, or a photo."""

    start: int | None = None
    end: int | None = None
    page: int | None = None  # from 1
    box: tuple[float, float, float, float] | None = None  # left, bottom, right, top, in PDF points
    cell: str | None = None
    photo: str | None = None  # a Photo's digest


class Finding(Record, frozen=True):
    """One damage on one part. `part` and `damage` are classes."""

    part: Term
    damage: Term
    place: str | None = None
    severity: Severity | None = None
    confidence: float = 1.0
    medium: Medium = "text"
    part_origin: Origin = Origin()
    damage_origin: Origin = Origin()
    action: Action | None = None  # only when stated, as are material and cost
    material: str | None = None
    cost: Decimal | None = None
    needs_review: bool = False
    evidence: tuple[str, ...] = ()  # what each medium gave, when several bear on it


class CostLine(Record, frozen=True):
    """A line of an estimate or invoice, in the report's currency."""

    description: str
    amount: Decimal | None = None
    kind: Literal["parts", "labour", "paint", "other"] = "other"
    part: Term | None = None
    place: str | None = None
    damage: Term | None = None
    operation: str | None = None  # repair, replace, refit, blend, paint...
    quantity: Decimal | None = None
    labour_hours: Decimal | None = None
    paint_hours: Decimal | None = None
    origin: Origin = Origin()
    attributes: dict[str, str] = {}


class Stated(Record, frozen=True):
    """What the lines of a table or an estimate state."""

    findings: tuple[Finding, ...] = ()
    cost_lines: tuple[CostLine, ...] = ()


class Photo(Record, frozen=True):
    """A photo of a report. `content` is set on the way in, and the store keeps it apart under its digest."""

    digest: str
    name: str
    media_type: str = "image/jpeg"
    caption: str | None = None
    origin: Origin = Origin()
    content: bytes | None = None


class Report(Record, frozen=True):
    """All that a reader found in one report, from which its triples can be derived again."""

    id: str = ""  # empty until ingest gives it one from its content
    text: str = ""
    source: str = ""  # the file or client that it came from
    lang: str | None = None
    driver_side: Side | None = None
    date: datetime.date | None = None
    brand: str | None = None
    model: str | None = None
    year: int | None = None
    color: str | None = None
    price: Decimal | None = None
    registration: str | None = None
    vin: str | None = None
    fuel: str | None = None
    mileage: Decimal | None = None
    mileage_unit: Literal["km", "mi"] | None = None
    cost: Decimal | None = None
    currency: str | None = None
    tax_basis: Literal["net", "gross"] | None = None
    attributes: dict[str, str] = {}
    field_origins: dict[str, Origin] = {}
    findings: tuple[Finding, ...] = ()  # stated in columns, codes or estimate lines
    cost_lines: tuple[CostLine, ...] = ()
    if_right_hand: Stated | None = None  # those two for a driver on the right, where the store's setting decides
    bare_dollars: bool = False  # its currency is only a guess from "$"
    photos: tuple[Photo, ...] = ()
    prose: tuple[tuple[int, int], ...] | None = None  # the spans of `text` to extract from; None is all of it
    page_starts: tuple[int, ...] = ()  # the offset in `text` of each page
    warnings: tuple[str, ...] = ()  # an unread page, totals that do not reconcile
    triples: tuple[Triple, ...] = ()  # a report that came as RDF
    document: bytes | None = None  # the PDF that it came from, on the way in; the store keeps it apart
    where: str = ""  # its file as the user named it, and its row or line: for messages on the way in, and not kept


class Rejection(Record, frozen=True):
    """A file or row that could not be taken, and why."""

    where: str
    reason: str
    skipped: bool = False  # passed over as no report, which is a warning and no failure


class Mention(Record, frozen=True):
    """Words of the original text that name something, and the class or individual that they were linked to."""

    kind: EntityKind
    start: int
    end: int
    concept: Term | None = None
    confidence: float = 1.0
    asserted: float = 1.0  # for a damage: the probability that the text says the car has it
    paired: bool = False  # for a part: named in the dual


class Candidate(Record, frozen=True):
    """A candidate triple between two mentions, given by their index."""

    subject: int
    relation: RelationKind
    object: int
    confidence: float = 1.0


class Respelling(Record, frozen=True):
    start: int
    end: int
    read_as: str


class Extraction(Record, frozen=True):
    """What the models made of a text, before any reasoning."""

    lang: str | None = None
    mentions: tuple[Mention, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    respellings: tuple[Respelling, ...] = ()


class Decision(Record, frozen=True):
    """Something that reasoning did to the candidate triples."""

    outcome: Literal["dropped", "split", "added", "changed"]
    reasoning: Literal["type", "validation", "implicit"]
    reason: str


class Reading(Record, frozen=True):
    """What a text is taken to say, after type and validation reasoning."""

    findings: tuple[Finding, ...] = ()
    unattached: tuple[Mention, ...] = ()  # asserted damages that could be tied to no part
    brand: Term | None = None
    model: Term | None = None
    decisions: tuple[Decision, ...] = ()
