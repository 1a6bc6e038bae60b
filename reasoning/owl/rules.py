"""Turns OWL axioms into rules about individuals. Rule names are those of the OWL 2 RL profile's tables."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

from ontology.loader import Ontology
from ontology.terms import OWL, RDF, RDFS, Term, Triple, text_of

A, SAME = RDF.type, OWL.sameAs
X, Y, Z = "?x", "?y", "?z"
CLASH = None  # the head of a rule whose body cannot be true

AXIOM_PREDICATES: frozenset[Term] = frozenset().union(
    [RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range],
    [OWL.equivalentClass, OWL.disjointWith, OWL.complementOf, OWL.intersectionOf, OWL.unionOf, OWL.oneOf],
    [OWL.equivalentProperty, OWL.inverseOf, OWL.propertyChainAxiom, OWL.propertyDisjointWith, OWL.hasKey],
    [OWL.onProperty, OWL.onClass, OWL.hasValue, OWL.someValuesFrom, OWL.allValuesFrom],
    [OWL.maxCardinality, OWL.maxQualifiedCardinality, OWL.members, OWL.distinctMembers],
    [OWL.sourceIndividual, OWL.assertionProperty, OWL.targetIndividual, OWL.targetValue],
)
CHARACTERISTICS = frozenset(
    OWL[f"{name}Property"]
    for name in ("Functional", "InverseFunctional", "Symmetric", "Asymmetric", "Transitive", "Irreflexive")
)


class Rule(NamedTuple):
    """When triples match the body, the head holds. Variables begin with `?`; predicates and classes are constants."""

    name: str
    body: tuple[Triple, ...]
    head: Triple | None
    axiom: Triple | None = None


Form = tuple[str, Sequence[Triple], Triple | None]


def is_axiom(triple: Triple) -> bool:
    """Tell whether the triple says something of classes or properties that OWL 2 RL acts on."""
    return triple[1] in AXIOM_PREDICATES or (triple[1] == A and triple[2] in CHARACTERISTICS)


def compile_rules(ontology: Ontology) -> list[Rule]:
    """List the rules that the ontology's axioms stand for."""
    rules = [
        Rule("cls-nothing2", ((X, A, OWL.Nothing),), CLASH),
        Rule("eq-diff", ((X, OWL.differentFrom, X),), CLASH),
    ]
    for axiom in filter(is_axiom, ontology.triples):
        for forms in (_class_rules, _property_rules, _restriction_rules, _group_rules):
            rules += [Rule(name, tuple(body), head, axiom) for name, body, head in forms(ontology, *axiom)]
    return rules + _subsumed_restrictions(ontology, rules)


def _class_rules(ontology: Ontology, cls: Term, predicate: Term, other: Term) -> Iterator[Form]:
    if predicate == RDFS.subClassOf:
        yield "cax-sco", [(X, A, cls)], (X, A, other)
    elif predicate == OWL.equivalentClass:
        yield "cax-eqc", [(X, A, cls)], (X, A, other)
        yield "cax-eqc", [(X, A, other)], (X, A, cls)
    elif predicate in (OWL.disjointWith, OWL.complementOf):
        yield "cax-dw", [(X, A, cls), (X, A, other)], CLASH
    elif predicate == OWL.intersectionOf and (classes := ontology.members(other)):
        yield "cls-int1", [(X, A, each) for each in classes], (X, A, cls)
        yield from (("cls-int2", [(X, A, cls)], (X, A, each)) for each in classes)
    elif predicate == OWL.unionOf:
        yield from (("cls-uni", [(X, A, each)], (X, A, cls)) for each in ontology.members(other))
    elif predicate == OWL.oneOf:
        yield from (("cls-oo", [], (each, A, cls)) for each in ontology.members(other))
    elif predicate == OWL.hasKey and (keys := ontology.members(other)):
        shared = [(node, key, f"?v{index}") for index, key in enumerate(keys) for node in (X, Y)]
        yield "prp-key", [*shared, (X, A, cls), (Y, A, cls)], (X, SAME, Y)


def _property_rules(ontology: Ontology, prop: Term, predicate: Term, other: Term) -> Iterator[Form]:
    link = (X, prop, Y)
    if predicate == RDFS.domain:
        yield "prp-dom", [link], (X, A, other)
    elif predicate == RDFS.range:
        yield "prp-rng", [link], (Y, A, other)
    elif predicate == RDFS.subPropertyOf:
        yield "prp-spo1", [link], (X, other, Y)
    elif predicate == OWL.equivalentProperty:
        yield "prp-eqp", [link], (X, other, Y)
        yield "prp-eqp", [(X, other, Y)], link
    elif predicate == OWL.inverseOf:
        yield "prp-inv", [link], (Y, other, X)
        yield "prp-inv", [(X, other, Y)], (Y, prop, X)
    elif predicate == OWL.propertyDisjointWith:
        yield "prp-pdw", [link, (X, other, Y)], CLASH
    elif predicate == OWL.propertyChainAxiom and (chain := ontology.members(other)):
        steps = [(f"?v{index}", step, f"?v{index + 1}") for index, step in enumerate(chain)]
        yield "prp-spo2", steps, ("?v0", prop, f"?v{len(chain)}")
    elif predicate == A:
        characteristics: dict[Term, Form] = {
            OWL.FunctionalProperty: ("prp-fp", [link, (X, prop, Z)], (Y, SAME, Z)),
            OWL.InverseFunctionalProperty: ("prp-ifp", [link, (Z, prop, Y)], (X, SAME, Z)),
            OWL.SymmetricProperty: ("prp-symp", [link], (Y, prop, X)),
            OWL.AsymmetricProperty: ("prp-asyp", [link, (Y, prop, X)], CLASH),
            OWL.TransitiveProperty: ("prp-trp", [link, (Y, prop, Z)], (X, prop, Z)),
            OWL.IrreflexiveProperty: ("prp-irp", [(X, prop, X)], CLASH),
        }
        yield characteristics[other]


def _restriction_rules(ontology: Ontology, cls: Term, predicate: Term, other: Term) -> Iterator[Form]:
    for prop in ontology.objects(cls, OWL.onProperty):
        member, link = (X, A, cls), (X, prop, Y)
        if predicate == OWL.hasValue:
            yield "cls-hv1", [member], (X, prop, other)
            yield "cls-hv2", [(X, prop, other)], member
        elif predicate == OWL.someValuesFrom:
            yield "cls-svf", [link, *_typed(Y, other)], member
        elif predicate == OWL.allValuesFrom:
            yield "cls-avf", [member, link], (Y, A, other)
        elif predicate in (OWL.maxCardinality, OWL.maxQualifiedCardinality):
            fillers = [OWL.Thing] if predicate == OWL.maxCardinality else ontology.objects(cls, OWL.onClass)
            for filler in fillers:
                one = [member, link, *_typed(Y, filler)]
                if text_of(other) == "0":
                    yield "cls-maxc1", one, CLASH
                elif text_of(other) == "1":
                    yield "cls-maxc2", [*one, (X, prop, Z), *_typed(Z, filler)], (Y, SAME, Z)


def _typed(node: Term, cls: Term) -> list[Triple]:
    return [] if cls == OWL.Thing else [(node, A, cls)]


def _group_rules(ontology: Ontology, node: Term, predicate: Term, other: Term) -> Iterator[Form]:
    if predicate in (OWL.members, OWL.distinctMembers):
        kinds = ontology.objects(node, A)
        for one, another in combinations(ontology.members(other), 2):
            if OWL.AllDisjointClasses in kinds:
                yield "cax-dw", [(X, A, one), (X, A, another)], CLASH
            if OWL.AllDisjointProperties in kinds:
                yield "prp-pdw", [(X, one, Y), (X, another, Y)], CLASH
            if OWL.AllDifferent in kinds:
                yield "eq-diff", [(one, SAME, another)], CLASH
    elif predicate in (OWL.targetIndividual, OWL.targetValue):
        for source in ontology.objects(node, OWL.sourceIndividual):
            for prop in ontology.objects(node, OWL.assertionProperty):
                yield "prp-npa", [(source, prop, other)], CLASH


def _subsumed_restrictions(ontology: Ontology, rules: list[Rule]) -> list[Rule]:
    """Order restrictions as scm-svf and scm-avf do: the only schema rules that say anything new of individuals."""
    restrictions = [
        (cls, kind, prop, filler)
        for cls, kind, filler in ontology.triples
        if kind in (OWL.someValuesFrom, OWL.allValuesFrom)
        for prop in ontology.objects(cls, OWL.onProperty)
    ]
    if len(restrictions) < 2:
        return []
    order = _Order(rules)
    found: dict[Triple, Rule] = {}
    while fresh := [
        (cls, RDFS.subClassOf, other)
        for (cls, kind, prop, filler), (other, other_kind, other_prop, other_filler) in permutations(restrictions, 2)
        if kind == other_kind
        and (cls, RDFS.subClassOf, other) not in found
        and order.holds(filler, other_filler, A)
        and order.holds(*((prop, other_prop) if kind == OWL.someValuesFrom else (other_prop, prop)), RDF.Property)
        and (filler == other_filler or prop == other_prop)
    ]:
        found |= {axiom: Rule("scm-svf/avf", ((X, A, axiom[0]),), (X, A, axiom[2]), axiom) for axiom in fresh}
        order = _Order([*rules, *found.values()])
    return list(found.values())


class _Order:
    """Which classes, and which properties, are below which."""

    def __init__(self, rules: list[Rule]) -> None:
        self._above: dict[tuple[Term, Term], list[Term]] = {}
        self._reached: dict[tuple[Term, Term], list[Term]] = {}
        for name, body, head, _ in rules:
            if head and name in ("cax-sco", "cax-eqc", "cls-int2", "cls-uni", "scm-svf/avf"):
                self._above.setdefault((body[0][2], A), []).append(head[2])
            elif head and name in ("prp-spo1", "prp-eqp"):
                self._above.setdefault((body[0][1], RDF.Property), []).append(head[1])

    def holds(self, lower: Term, upper: Term, kind: Term) -> bool:
        if (lower, kind) not in self._reached:
            reached = self._reached[lower, kind] = [lower]
            for term in reached:
                reached += [above for above in self._above.get((term, kind), ()) if above not in reached]
        return upper == OWL.Thing or OWL.Nothing in self._reached[lower, kind] or upper in self._reached[lower, kind]
