"""The log of a report's corrections, which the store keeps as JSON. Entries are only ever appended."""

import datetime
import hashlib
from collections.abc import Sequence
from typing import Literal

import msgspec

from ontology.records import Finding, Origin, Record, Report
from ontology.terms import Term

Kind = Literal["accept", "reject", "edit", "add", "field", "approve", "undo"]
Key = tuple[Term, Term, str | None, str | None]


class Mark(Record, frozen=True):
    """Words that a reviewer selected as stating a finding's place or severity."""

    kind: Literal["Place", "Severity"]
    origin: Origin


class Correction(Record, frozen=True):
    """One thing that a reviewer did."""

    kind: Kind
    number: int = 0  # from 1
    reviewer: str = ""
    time: datetime.datetime | None = None
    basis: str = ""  # see `basis_of`
    before: Finding | None = None
    after: tuple[Finding, ...] = ()  # one finding, or all of them for an approval
    beside: tuple[Key, ...] = ()  # the other findings that share the words of `before`, or are like it
    marks: tuple[Mark, ...] = ()
    field: str | None = None
    read: str | None = None  # the field's value as it was read, before any correction
    value: str | None = None
    origin: Origin | None = None  # of the field's value
    words: tuple[tuple[Origin, str], ...] = ()  # what stood at each origin, to find it again in a changed text
    undoes: tuple[int, ...] = ()


def read_log(document: bytes | None) -> list[Correction]:
    return msgspec.json.decode(document, type=list[Correction]) if document else []


def in_force(log: Sequence[Correction]) -> list[Correction]:
    """List the corrections that have not been undone."""
    undone = {number for entry in log for number in entry.undoes}
    return [entry for entry in log if entry.kind != "undo" and entry.number not in undone]


def basis_of(report: Report) -> str:
    """Give a digest of what findings are read from. A correction made on another basis may no longer be right."""
    stated = [(key_of(found), found.action, found.material, float(found.cost or 0)) for found in report.findings]
    evidence = [report.text, stated, [photo.digest for photo in report.photos]]
    return hashlib.sha256(msgspec.json.encode(evidence)).hexdigest()[:16]


def key_of(finding: Finding) -> Key:
    return finding.part, finding.damage, finding.place, finding.severity


def is_alike(one: Finding, other: Finding) -> bool:
    """Say whether two findings may be one damage, told with more or less detail."""
    places = sorted((set((each.place or "").split()) for each in (one, other)), key=len)
    return (one.part, one.damage) == (other.part, other.damage) and places[0] <= places[1]


def overlap(one: Origin, other: Origin) -> bool:
    if one.start is None or one.end is None or other.start is None or other.end is None:
        return False
    return one.start < other.end and other.start < one.end


def share_words(one: Finding, other: Finding) -> bool:
    return overlap(one.part_origin, other.part_origin) and overlap(one.damage_origin, other.damage_origin)
