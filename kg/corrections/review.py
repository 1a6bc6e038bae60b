"""What a reviewer can do to a report. Each step is published at once, and refused if the report has moved on."""

import datetime
import hashlib
from collections.abc import Callable, Sequence
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from kg.corrections.fields import FIELDS, field_text
from kg.corrections.log import Correction, Mark, basis_of, in_force, is_alike, key_of, read_log, share_words
from kg.corrections.replay import FIELD_CHANGED, flags_of
from kg.corrections.triples import describe
from kg.graph import KnowledgeGraph
from kg.store.catalog import CORRECTIONS, Catalog
from kg.store.entries import StoredReport
from ontology.errors import ConflictError, InputError, NotFoundError
from ontology.loader import Ontology
from ontology.records import Finding, Origin, Report, Severity, Side
from ontology.terms import OCD, abbreviate

PLACES = ("front", "rear", "left", "right", "front left", "front right", "rear left", "rear right")
LONGEST_NAME = 80
LONGEST_VALUE = 200


class Review:
    """A report as one reviewer sees it.

    `Review(graph, "56", "Sam").reject(0)` rejects the first finding. Each step raises ConflictError, and stores
    nothing, if the report or its corrections are no longer those of `version`: by default, those last seen here.
    """

    stored: StoredReport
    log: list[Correction]
    ontology: Ontology
    driver_side: Side

    def __init__(self, graph: KnowledgeGraph, report_id: str, reviewer: str = "", version: str | None = None) -> None:
        self._graph, self._id, self._reviewer = graph, report_id, " ".join(reviewer.split())
        with graph.read() as catalog:
            self._load(catalog)
        self.version = version or self._present_version()

    @property
    def in_force(self) -> list[Correction]:
        return in_force(self.log)

    @property
    def flags(self) -> dict[int, str]:
        """Why each correction that needs another look does, by its number."""
        return flags_of(self.in_force, self.stored.derivation.report, self.ontology)

    def is_confirmed(self, finding: Finding) -> bool:
        return any(key_of(finding) == key_of(stated) for each in self.in_force for stated in each.after)

    def accept(self, index: int) -> None:
        """Confirm a finding, by its index from 0."""
        self._record(lambda: [replace(self._about(index), kind="accept", after=(self._finding(index),))])

    def reject(self, index: int) -> None:
        self._record(lambda: [replace(self._about(index), kind="reject")])

    def edit(self, index: int, marks: Sequence[Mark] = (), **changes: Any) -> None:
        """Change a finding's `part`, `damage`, `place`, `severity`, or the origins of its words."""

        def edited() -> list[Correction]:
            after = self._checked(replace(self._finding(index), **changes), marks)
            return [replace(self._about(index), after=(after,), marks=tuple(marks))]

        self._record(edited)

    def add(self, finding: Finding, marks: Sequence[Mark] = ()) -> None:
        def added() -> list[Correction]:
            after = self._checked(finding, marks)
            beside = tuple(key_of(other) for other in self.stored.findings if share_words(other, after))
            return [Correction("add", after=(after,), beside=beside, marks=tuple(marks))]

        self._record(added)

    def set_field(self, name: str, typed: str | None, origin: Origin | None = None) -> None:
        """Confirm, change or, with None, clear a field. `origin` is where the text states the value."""
        values = self._parsed(name, typed).items()
        self._record(lambda: [self._field(each, value, origin if each == name else None) for each, value in values])

    def approve(self) -> None:
        """Declare the report right and complete as it now stands."""

        def approval() -> list[Correction]:
            flags = self.flags
            disputed = [each for each in self.in_force if flags.get(each.number) == FIELD_CHANGED]
            again = [self._field(each.field or "", each.value, None) for each in disputed]
            return [*again, Correction("approve", after=self.stored.findings)]

        self._record(approval)

    def undo(self, number: int | None = None) -> None:
        """Undo a correction (by default the last), and the later ones that were built on it, approvals included."""

        def undoing() -> list[Correction]:
            later = [each for each in self.in_force if each.number >= number] if number else self.in_force[-1:]
            if not later or later[0].number != (number or later[0].number):
                raise NotFoundError("There is no such correction to undo.")
            undone = later[:1]
            for each in later[1:]:
                made = {key_of(found) for done in undone if done.kind != "approve" for found in done.after}
                if (each.kind == "approve" and undone[0].kind != "approve") or (
                    each.before and key_of(each.before) in made
                ):
                    undone.append(each)
            return [Correction("undo", undoes=tuple(each.number for each in undone))]

        self._record(undoing)

    def _record(self, make: Callable[[], list[Correction]]) -> None:
        if not self._reviewer or len(self._reviewer) > LONGEST_NAME or not self._reviewer.isprintable():
            raise InputError(f"A correction needs the reviewer's name, of up to {LONGEST_NAME} characters.")
        with self._graph.write() as writer:
            self._load(writer)
            if self.version != self._present_version():
                raise ConflictError(self._conflict())
            if self.stored.report.triples:
                raise InputError("This report came as RDF. Correct it at its source, and ingest it again.")
            stamped = [self._stamped(each, len(self.log) + at) for at, each in enumerate(make(), 1)]
            writer.put_document(CORRECTIONS, self._id, msgspec.json.encode(self.log + stamped))
            writer.rederive([self._id], workers=1)
            self._load(writer)
        self.version = self._present_version()

    def _load(self, catalog: Catalog) -> None:
        self.stored = catalog.report(self._id)
        self.log = read_log(catalog.document(CORRECTIONS, self._id))
        self.ontology = catalog.recipe().ontology()
        self.driver_side = self.stored.report.driver_side or catalog.settings.driver_side

    def _present_version(self) -> str:
        """A digest of all that the reviewer judges. Deriving the report again to the same result keeps it."""
        report = self.stored.report
        findings = [key_of(finding) for finding in self.stored.findings]
        seen = [len(self.log), basis_of(report), findings, [field_text(report, name) for name in FIELDS]]
        return hashlib.sha256(msgspec.json.encode(seen)).hexdigest()[:16]

    def _conflict(self) -> str:
        message = "This report changed while you had it open, so your correction was not saved."
        if not self.log:
            return message
        last = self.log[-1]
        what = describe(last, self.ontology)
        return f"{message} Its last correction is by {last.reviewer}, at {last.time:%H:%M} UTC: {what}."

    def _stamped(self, correction: Correction, number: int) -> Correction:
        report = self.stored.derivation.report
        origins = [origin for found in correction.after for origin in (found.part_origin, found.damage_origin)]
        return replace(
            correction,
            number=number,
            reviewer=self._reviewer,
            time=datetime.datetime.now(datetime.UTC).replace(microsecond=0),
            basis=basis_of(report),
            words=tuple(
                (origin, report.text[origin.start : origin.end])
                for origin in (*origins, correction.origin)
                if origin and origin.start is not None
            ),
        )

    def _finding(self, index: int) -> Finding:
        if not 0 <= index < len(self.stored.findings):
            raise NotFoundError(f"Report {self._id!r} has no finding {index + 1}.")
        return self.stored.findings[index]

    def _about(self, index: int) -> Correction:
        before = self._finding(index)
        others = (other for other in self.stored.findings if share_words(other, before) or is_alike(other, before))
        return Correction("edit", before=before, beside=tuple(key_of(other) for other in others if other is not before))

    def _checked(self, finding: Finding, marks: Sequence[Mark]) -> Finding:
        for cls, root, noun in ((finding.part, OCD.CarParts, "part"), (finding.damage, OCD.Damage, "damage")):
            if root not in self.ontology.superclasses(cls):
                raise InputError(f"The ontology has no {noun} {abbreviate(cls)}.")
        if finding.place not in (None, *PLACES):
            raise InputError(f"A place is one of: {', '.join(PLACES)}.")
        if finding.severity not in (None, *get_args(Severity)):
            raise InputError(f"A severity is one of: {', '.join(get_args(Severity))}.")
        for origin in (finding.part_origin, finding.damage_origin, *(mark.origin for mark in marks)):
            self._check_span(origin)
        return replace(finding, medium="review", evidence=())

    def _check_span(self, origin: Origin | None) -> None:
        if origin and origin.start is not None and not 0 <= origin.start < (origin.end or 0) <= len(self._text):
            raise InputError("The selected words lie outside the report's text.")

    @property
    def _text(self) -> str:
        return self.stored.report.text

    def _field(self, name: str, value: str | None, origin: Origin | None) -> Correction:
        self._check_span(origin)
        if not origin and value == field_text(self.stored.report, name):
            origin = self.stored.report.field_origins.get(name)
        read = field_text(self.stored.derivation.report, name)
        return Correction("field", field=name, read=read, value=value, origin=origin if value else None)

    def _parsed(self, name: str, typed: str | None) -> dict[str, str | None]:
        """Read a typed value as a column of that name would be read: "12,000 miles" also sets the unit."""
        from extractors.readers.conventions import AmbiguousError
        from extractors.readers.fields import read_field

        if name not in FIELDS:
            raise InputError(f"There is no field {name!r}. The fields are {', '.join(FIELDS)}.")
        if not (typed := (typed or "").strip()) or typed == field_text(self.stored.report, name):
            return {name: typed or None}
        if len(typed) > LONGEST_VALUE:
            raise InputError(f"A field holds up to {LONGEST_VALUE} characters.")
        try:
            read = Report(**read_field(name, typed, self.ontology))
        except AmbiguousError as error:
            raise InputError(f"{str(error).rpartition(': ')[0]}. Type the one that you mean.") from error
        return {each: value for each in FIELDS if (value := field_text(read, each))}
