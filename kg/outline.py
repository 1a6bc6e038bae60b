"""A report's findings with readable labels and what was inferred about them, for people and for JSON."""

from decimal import Decimal

import msgspec

from kg.naming import report_node
from kg.store.entries import StoredReport
from ontology.loader import Ontology
from ontology.records import Finding, Origin
from ontology.terms import OCD, RDF, Term, literal, text_of


class FindingOutline(msgspec.Struct, frozen=True):
    part: str
    place: str | None
    damage: str
    severity: str | None
    action: str | None
    cost: Decimal | None
    confidence: float
    needs_review: bool
    medium: str
    words: str
    part_class: str
    damage_class: str
    part_origin: Origin
    damage_origin: Origin


class Outline(msgspec.Struct, frozen=True):
    id: str
    iri: str
    lang: str | None
    brand: str | None
    model: str | None
    findings: list[FindingOutline]
    unattached: list[str]  # the words of damages that could be tied to no part
    violations: list[str]
    needs_review: bool


def outline(stored: StoredReport, ontology: Ontology, lang: str = "en") -> Outline:
    """Sum up a report, with labels in the given language."""
    report, derivation = stored.report, stored.derivation
    values = {(s, p): text_of(o) for s, p, o in stored.inferred + stored.asserted if p in _READ_FROM_TRIPLES}
    car = report_node(report.id, "car")

    def translated(value: str | None) -> str | None:
        terms = ontology.subjects(RDF.value, literal(value)) if value and lang != "en" else ()
        return ontology.label(terms[0], lang) if terms else value

    def describe(damage: Term, finding: Finding) -> FindingOutline:
        origins = (finding.part_origin, finding.damage_origin)
        return FindingOutline(
            part=ontology.label(finding.part, lang),
            place=translated(finding.place),
            damage=ontology.label(finding.damage, lang),
            severity=translated(finding.severity),
            action=values.get((damage, OCD.RepairAction)),
            cost=finding.cost,
            confidence=round(finding.confidence, 2),
            needs_review=finding.needs_review,
            medium=finding.medium,
            words=" / ".join(report.text[origin.start : origin.end] for origin in origins if origin.start is not None),
            part_class=text_of(finding.part),
            damage_class=text_of(finding.damage),
            part_origin=finding.part_origin,
            damage_origin=finding.damage_origin,
        )

    return Outline(
        id=report.id,
        iri=text_of(report_node(report.id)),
        lang=report.lang,
        brand=values.get((car, OCD.CarBrand)),
        model=values.get((car, OCD.CarModel)),
        findings=[describe(report_node(report.id, f"damage/{n}"), found) for n, found in enumerate(stored.findings, 1)],
        unattached=[report.text[mention.start : mention.end] for mention in derivation.reading.unattached],
        violations=[str(violation) for violation in derivation.violations],
        needs_review=derivation.needs_review,
    )


_READ_FROM_TRIPLES = frozenset({OCD.RepairAction, OCD.CarBrand, OCD.CarModel})
