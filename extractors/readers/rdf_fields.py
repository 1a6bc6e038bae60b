"""Reads the fields and findings of a report that came as RDF, so that search, pages and data sets see it too."""

import datetime
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, get_args

from ontology.loader import Ontology
from ontology.records import Action, Finding, Medium, Origin, Report, Severity
from ontology.terms import DCTERMS, DG, OCD, RDF, Term, Triple, literal, text_of


def _amount(text: str) -> Decimal | None:
    return number if (number := Decimal(text)).is_finite() else None


_OF_REPORT: dict[str, tuple[Term, Callable[[str], Any]]] = {
    "text": (DG.text, str),
    "lang": (DCTERMS.language, str),
    "date": (DCTERMS.date, datetime.date.fromisoformat),
    "cost": (DG.totalCost, _amount),
    "currency": (DG.currency, str),
}
_OF_CAR: dict[str, tuple[Term, Callable[[str], Any]]] = {
    "brand": (OCD.CarBrand, str),
    "model": (OCD.CarModel, str),
    "year": (OCD.CarYear, int),
    "color": (OCD.CarColor, str),
    "price": (OCD.CarPrice, _amount),
    "registration": (OCD.CarRegistration, str),
    "vin": (DG.vin, str),
    "fuel": (OCD.FuelType, str),
    "mileage": (OCD.CarMileage, _amount),
}


def report_of(
    report_id: str, source: str, triples: list[Triple], ontology: Ontology, warnings: tuple[str, ...]
) -> Report:
    """Make the report. Its graph holds all of `triples`, so a value that fits no field is not lost."""
    graph = Ontology(triples)
    fields: dict[str, Any] = {
        name: value
        for cls, names in ((DG.Report, _OF_REPORT), (OCD.Car, _OF_CAR))
        for node in graph.instances(cls)[:1]
        for name, (predicate, convert) in names.items()
        if (value := _read(graph, node, predicate, convert)) is not None
    }
    fields |= {"mileage_unit": "mi"} if "mileage" in fields else {}
    found = dict(_findings(graph, ontology))
    triples = triples + list(dict.fromkeys([*_missing_names(found, graph, ontology), *_missing_links(found, graph)]))
    findings = tuple(found.values())
    return Report(id=report_id, source=source, triples=tuple(triples), findings=findings, warnings=warnings, **fields)


def _missing_names(found: dict[tuple[Term, Term], Finding], graph: Ontology, ontology: Ontology) -> Iterator[Triple]:
    """Name parts and damages after their class, as for any other report: OCD's queries group by these names."""
    for (part, damage), finding in found.items():
        for node, predicate, cls in ((part, OCD.PartName, finding.part), (damage, OCD.DamageType, finding.damage)):
            if node[0] == "<" and not graph.value(node, predicate):
                yield node, predicate, literal(ontology.label(cls))


def _missing_links(found: dict[tuple[Term, Term], Finding], graph: Ontology) -> Iterator[Triple]:
    """A damaged component of a part is a part of the car too, which is where the questions look for it."""
    for car in graph.instances(OCD.Car)[:1]:
        linked = {*graph.objects(car, OCD.hasCarPart), *graph.subjects(OCD.isPartOf, car)}
        yield from ((car, OCD.hasCarPart, part) for part, _ in found if part not in linked)


def _read(graph: Ontology, node: Term, predicate: Term, convert: Callable[[str], Any] = str) -> Any:
    with suppress(ValueError, ArithmeticError):
        return convert(text_of(value)) if (value := graph.value(node, predicate)) else None


def _findings(graph: Ontology, ontology: Ontology) -> Iterator[tuple[tuple[Term, Term], Finding]]:
    def finest(node: Term, top: Term) -> Term:
        classes = [cls for cls in graph.objects(node, RDF.type) if top in ontology.superclasses(cls)]
        return max(classes, key=lambda cls: len(ontology.superclasses(cls)), default=top)

    def one_of(node: Term, predicate: Term, allowed: object) -> Any:
        return value if (value := _read(graph, node, predicate)) in get_args(allowed) else None

    def origin(node: Term) -> Origin:
        return Origin(*(_read(graph, node, predicate, int) for predicate in (DG.start, DG.end, DG.page)))

    links = ((s, o) if p == OCD.hasDamage else (o, s) for s, p, o in graph.triples if p in (OCD.hasDamage, OCD.inPart))
    # By damage/1, damage/2... so that a finding of an exported report keeps its number.
    for part, damage in sorted(set(links), key=lambda link: (len(link[1]), link[1], link[0])):
        yield (
            (part, damage),
            Finding(
                part=finest(part, OCD.CarParts),
                damage=finest(damage, OCD.Damage),
                place=_read(graph, part, OCD.Place),
                severity=one_of(damage, OCD.Severity, Severity),
                confidence=float(_read(graph, damage, DG.confidence, _amount) or 1),
                medium=one_of(damage, DG.medium, Medium) or "table",
                part_origin=origin(part),
                damage_origin=origin(damage),
                action=one_of(damage, OCD.RepairAction, Action),
                material=_read(graph, part, OCD.CarPartMaterial),
                cost=_read(graph, damage, OCD.RepairCost, _amount),
            ),
        )
