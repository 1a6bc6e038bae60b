"""Applies a report's corrections to what the models made of it. Every derivation passes through here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from kg.corrections.fields import field_text, with_field
from kg.corrections.following import followed
from kg.corrections.log import Correction, basis_of, in_force, key_of, overlap, read_log, share_words
from kg.corrections.triples import correction_triples
from kg.learning.patterns import apply_patterns
from kg.store.entries import Derivation
from ontology.loader import Ontology
from ontology.records import Finding, Mention, Origin, Report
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
        correction = followed(correction, fields.text, findings) if moved else correction
        if correction.field:
            fields = with_field(fields, correction.field, correction.value, correction.origin)
            if correction.field in ("brand", "model") and not correction.value:  # or the text would supply it again
                reading = replace(reading, model=None, brand=reading.brand if correction.field == "model" else None)
        else:
            findings = _replayed(correction, findings, moved=moved, flagged=correction.number in flags)
            fields = _with_lines_moved(fields, correction)
    reviewed = not flags and any(correction.kind == "approve" for correction in corrections)
    unattached = () if reviewed else tuple(_still_unattached(reading.unattached, findings))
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
    meant = [finding for finding in findings if _is_meant(correction, finding) and key_of(finding) not in keys]
    stated = [_as_sourced(each, [*(f for f in findings if key_of(f) == key_of(each)), *meant]) for each in stated]
    at = replaced.index(True) if any(replaced) else len(findings)
    kept = [finding for finding, gone in zip(findings, replaced, strict=True) if not gone]
    return [*kept[:at], *stated, *kept[at:]]


def _as_sourced(stated: Finding, sources: Sequence[Finding]) -> Finding:
    """A reviewer judges no cost, action or material, so these follow the findings that the stated one stands for."""
    if not sources:
        return stated
    costs = [each.cost for each in sources if each.cost is not None]
    return replace(
        stated,
        cost=sum(costs, Decimal(0)) if costs else None,
        action=next((each.action for each in sources if each.action), None),
        material=next((each.material for each in sources if each.material), None),
    )


def _with_lines_moved(report: Report, correction: Correction) -> Report:
    """Keep the cost lines of a finding with it when its part, damage or place is corrected."""
    if not (correction.before and correction.after):
        return report
    old, (part, damage, place, _) = key_of(correction.before)[:3], key_of(correction.after[0])
    lines = (
        replace(line, part=part, damage=damage, place=place) if (line.part, line.damage, line.place) == old else line
        for line in report.cost_lines
    )
    return replace(report, cost_lines=tuple(lines))


def _still_unattached(mentions: Sequence[Mention], findings: Sequence[Finding]) -> Iterator[Mention]:
    """Leave out the damages that now have a part: by their words, or by their class if the reviewer marked none."""
    wordless = Counter(each.damage for each in findings if each.medium == "review" and each.damage_origin.start is None)
    for mention in mentions:
        if any(overlap(Origin(mention.start, mention.end), each.damage_origin) for each in findings):
            continue
        wordless[mention.concept or ""] -= 1
        if wordless[mention.concept or ""] < 0:
            yield mention


def _is_meant(correction: Correction, finding: Finding) -> bool:
    """Say whether a correction was about this finding, although a newer model may read its words otherwise."""
    meant = correction.before or (correction.after[0] if correction.kind == "add" else None)
    if meant is None:
        return False
    if key_of(finding) == key_of(meant):
        return True
    return share_words(finding, meant) and key_of(finding) not in correction.beside
