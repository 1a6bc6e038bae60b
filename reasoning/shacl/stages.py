"""Parts the rules by their order, so that OWL can take its turn before and after an extension's."""

from itertools import pairwise

from ontology.loader import Ontology, load_ontology
from ontology.terms import SH, Term, text_of


def earlier_stages(ontology: Ontology) -> list[Ontology]:
    """Give the ontology with only its earlier rules, once for each step in order to or from a rule that was added."""
    orders = {(shape, rule): _order(ontology, shape, rule) for shape, link, rule in ontology.triples if link == SH.rule}
    added = {order for (shape, rule), order in orders.items() if rule not in load_ontology().objects(shape, SH.rule)}
    lasts = [last for last, following in pairwise(sorted(set(orders.values()))) if {last, following} & added]
    return [
        Ontology((s, p, o) for s, p, o in ontology.triples if p != SH.rule or orders[s, o] <= last) for last in lasts
    ]


def _order(ontology: Ontology, shape: Term, rule: Term) -> float:
    return float(text_of(ontology.value(rule, SH.order) or ontology.value(shape, SH.order) or '"0"'))
