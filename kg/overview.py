"""Totals over a store, from its catalog."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kg.corrections.queue import Progress, progress
from kg.store.catalog import Catalog
from kg.store.search import Tally, tally
from ontology.categories import category_of
from ontology.loader import Ontology, reachable
from ontology.terms import DG, RDFS, Term


class Overview(NamedTuple):
    review: Progress
    vehicles: int
    tallies: list[Tally]
    parts: Counter[Term]  # findings by broad class
    damages: Counter[Term]


def overview(catalog: Catalog, ontology: Ontology) -> Overview:
    vehicles = catalog.scalar("SELECT count(DISTINCT vehicle) FROM reports WHERE vehicle IS NOT NULL")
    result = Overview(progress(catalog), vehicles, tally(catalog), Counter(), Counter())
    for each in result.tallies:
        result.parts[category_of(ontology, each.part) or each.part] += each.findings
        result.damages[category_of(ontology, each.damage) or each.damage] += each.findings
    return result


def findings_by_class(tallies: Sequence[Tally], ontology: Ontology) -> Counter[Term]:
    """Count the findings on each class of part or damage, with those on its subclasses and components."""
    own: Counter[Term] = Counter()
    for each in tallies:
        own[each.part] += each.findings
        own[each.damage] += each.findings
    totals: Counter[Term] = Counter()
    for cls, findings in own.items():
        totals.update(dict.fromkeys(reachable(cls, lambda below: classes_above(ontology, below)), findings))
    return totals


def classes_above(ontology: Ontology, cls: Term) -> list[Term]:
    return [*ontology.objects(cls, RDFS.subClassOf), *ontology.objects(cls, DG.componentOf)]
