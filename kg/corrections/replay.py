"""Applies a report's corrections to what the models made of it. Every derivation passes through here."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kg.corrections.fields import field_text, with_field
from kg.corrections.log import Correction, basis_of, in_force, key_of, overlap, read_log, share_words
from kg.corrections.triples import correction_triples
from kg.learning.patterns import apply_patterns
from kg.store.entries import Derivation
from ontology.loader import Ontology
from ontology.records import Finding, Origin, Report
from ontology.terms import RDF, Triple

TEXT_CHANGED = "The report has changed since."
FIELD_CHANGED = "The report now gives another value."
CLASS_GONE = "The ontology no longer has its class."


class Amended(NamedTuple):
    derivation: Derivation
    triples: list[Triple]  # who corrected what, and when


def amend(derivation: Derivation, document: bytes | None, ontology: Ontology) -> Amended:
    """Read fields by the patterns that were learned, then replay the corrections in the store's `document`."""
    if derivation.report.triples:
        return Amended(derivation, [])
    if (fields := apply_patterns(derivation.fields, ontology)) is not derivation.fields:
        derivation = replace(derivation, amended=fields)
    if not (corrections := in_force(read_log(document))):
        return Amended(derivation, [])
    flags = flags_of(corrections, derivation.report, ontology)
    basis = basis_of(derivation.report)
    findings, reading = list(derivation.findings), derivation.reading
    for correction in corrections:
        moved = correction.basis != basis
        correction = _anchored(correction, fields.text) if moved else correction
        if correction.field:
            fields = with_field(fields, correction.field, correction.value, correction.origin)
            if correction.field in ("brand", "model") and not correction.value:  # or the text would supply it again
                reading = replace(reading, model=None, brand=reading.brand if correction.field == "model" else None)
        else:
            findings = _replayed(correction, findings, moved=moved, flagged=correction.number in flags)
    reviewed = not flags and any(correction.kind == "approve" for correction in corrections)
    unattached = tuple(
        mention
        for mention in reading.unattached
        if not reviewed and not any(overlap(Origin(mention.start, mention.end), f.damage_origin) for f in findings)
    )
    doubtful = flags or unattached or fields.warnings or any(finding.needs_review for finding in findings)
    amended = replace(
        derivation,
        findings=tuple(findings),
        amended=fields,
        reading=replace(reading, unattached=unattached),
        needs_review=bool(doubtful) and not reviewed,
        review="flagged" if flags else "reviewed" if reviewed else "corrected",
    )
    return Amended(amended, correction_triples(amended, corrections, flags, ontology))


def flags_of(corrections: Sequence[Correction], report: Report, ontology: Ontology) -> dict[int, str]:
    """Say why each correction that needs another look does. `report` is as it was read. An approval is that look."""
    basis = basis_of(report)
    flags: dict[int, str] = {}
    for correction in corrections:
        if correction.kind == "approve" and correction.basis == basis:
            flags = {number: why for number, why in flags.items() if why == FIELD_CHANGED}
        if correction.field:
            flags = {n: why for n, why in flags.items() if _numbered(corrections, n).field != correction.field}
        classes = [cls for finding in correction.after for cls in (finding.part, finding.damage)]
        if correction.field and field_text(report, correction.field) not in (correction.read, correction.value):
            flags[correction.number] = FIELD_CHANGED
        elif correction.basis != basis:
            flags[correction.number] = TEXT_CHANGED
        elif not all(ontology.objects(cls, RDF.type) or ontology.superclasses(cls)[1:] for cls in classes):
            flags[correction.number] = CLASS_GONE
    return flags


def _numbered(corrections: Sequence[Correction], number: int) -> Correction:
    return next(correction for correction in corrections if correction.number == number)


def _replayed(correction: Correction, findings: list[Finding], *, moved: bool, flagged: bool) -> list[Finding]:
    stated = [replace(finding, confidence=1.0, needs_review=flagged) for finding in correction.after]
    if correction.kind == "approve" and not moved:
        return stated  # the reviewer saw the whole report, so no later model adds to it
    keys = {key_of(finding) for finding in stated}
    replaced = [key_of(finding) in keys or _is_meant(correction, finding) for finding in findings]
    priced = {key_of(finding): finding.cost for finding in findings if finding.cost is not None}
    stated = [replace(finding, cost=priced.get(key_of(finding), finding.cost)) for finding in stated]
    at = replaced.index(True) if any(replaced) else len(findings)
    kept = [finding for finding, gone in zip(findings, replaced, strict=True) if not gone]
    return [*kept[:at], *stated, *kept[at:]]


def _is_meant(correction: Correction, finding: Finding) -> bool:
    """Say whether a correction was about this finding, although a newer model may read its words otherwise."""
    meant = correction.before or (correction.after[0] if correction.kind == "add" else None)
    if meant is None:
        return False
    if key_of(finding) == key_of(meant):
        return True
    return share_words(finding, meant) and key_of(finding) not in correction.beside


def _anchored(correction: Correction, text: str) -> Correction:
    """Point a correction at its words in a changed text, the nearest if they are there twice, or at nothing."""

    def origin(old: Origin) -> Origin:
        words, was = dict(correction.words).get(old), old.start or 0
        found = [match.span() for match in re.finditer(re.escape(words), text)] if words else []
        return Origin(*min(found, key=lambda span: abs(span[0] - was))) if found else Origin(photo=old.photo)

    def finding(old: Finding) -> Finding:
        return replace(old, part_origin=origin(old.part_origin), damage_origin=origin(old.damage_origin))

    before = correction.before
    return replace(
        correction,
        # The same words may now say something new, which the reviewer has not judged: match by meaning alone.
        before=before and replace(before, part_origin=Origin(), damage_origin=Origin()),
        kind="accept" if correction.kind == "add" else correction.kind,
        after=tuple(map(finding, correction.after)),
        origin=correction.origin and origin(correction.origin),
    )
