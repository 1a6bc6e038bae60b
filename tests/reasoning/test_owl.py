"""The rule engine against owlrl, which is the oracle."""

import random

import pytest

from ontology.loader import Ontology
from ontology.terms import OWL, RDF, RDFS, XSD, literal
from reasoning.owl.closure import Schema, storable
from reasoning.owl.handover import close_with_owlrl

A = RDF.type
CLASSES = [f"<urn:C{n}>" for n in range(6)]
LINKS = [f"<urn:p{n}>" for n in range(4)]
NODES = [f"<urn:x{n}>" for n in range(5)]
SHARED = ["<urn:shared0>", "<urn:shared1>"]
NAME = "<urn:name>"


class RandomSchema:
    """Draws from every construct of OWL 2 RL but keys, where owlrl ignores the last property."""

    def __init__(self, rng):
        self.rng = rng
        self.triples = [(cls, A, OWL.Class) for cls in CLASSES] + [(link, A, OWL.ObjectProperty) for link in LINKS]
        self.triples.append((NAME, A, OWL.DatatypeProperty))
        for _ in range(rng.randint(5, 12)):
            self.triples.append(self.axiom())

    def blank(self, *statements):
        node = f"_:n{len(self.triples)}"
        self.triples += [(node, *statement) for statement in statements]
        return node

    def listed(self, items):
        return self.blank((RDF.rest, self.listed(items[1:])), (RDF.first, items[0])) if items else RDF.nil

    def restriction(self, link, *statements):
        return self.blank((A, OWL.Restriction), (OWL.onProperty, link), *statements)

    def cls(self):
        pick, link = self.rng.choice, self.rng.choice(LINKS)
        if self.rng.random() < 0.6:
            return pick(CLASSES)
        count = f'"{pick([0, 1, 1, 1])}"^^{XSD.nonNegativeInteger}'
        return pick(
            [
                lambda: self.restriction(link, (OWL.someValuesFrom, self.cls())),
                lambda: self.restriction(LINKS[0], (OWL.someValuesFrom, pick([*CLASSES, OWL.Thing]))),
                lambda: self.restriction(link, (OWL.allValuesFrom, self.cls())),
                lambda: self.restriction(LINKS[0], (OWL.allValuesFrom, pick(CLASSES))),
                lambda: self.restriction(link, (OWL.hasValue, pick(SHARED))),
                lambda: self.restriction(NAME, (OWL.hasValue, literal("a"))),
                lambda: self.restriction(NAME, (OWL.someValuesFrom, XSD.string)),
                lambda: self.restriction(link, (OWL.maxCardinality, count)),
                lambda: self.restriction(link, (OWL.maxQualifiedCardinality, count), (OWL.onClass, pick(CLASSES))),
                lambda: self.blank((OWL.intersectionOf, self.listed([self.cls(), self.cls()]))),
                lambda: self.blank((OWL.unionOf, self.listed([self.cls(), self.cls()]))),
                lambda: self.blank((OWL.complementOf, pick(CLASSES))),
                lambda: self.blank((OWL.oneOf, self.listed(SHARED))),
            ]
        )()

    def axiom(self):
        pick = self.rng.choice
        link, other = self.rng.sample(LINKS, 2)
        traits = ["Symmetric", "Transitive", "Functional", "InverseFunctional", "Asymmetric", "Irreflexive"]
        common = [
            lambda: (self.cls(), RDFS.subClassOf, self.cls()),
            lambda: (pick(CLASSES), OWL.equivalentClass, self.cls()),
            lambda: (link, pick([RDFS.domain, RDFS.range]), self.cls()),
            lambda: (link, pick([RDFS.subPropertyOf, OWL.inverseOf, OWL.equivalentProperty]), other),
        ]
        rare = [
            lambda: (link, A, OWL[f"{pick(traits)}Property"]),
            lambda: (link, A, OWL[f"{pick(traits[:4])}Property"]),
            lambda: (link, OWL.propertyChainAxiom, self.listed([other, pick(LINKS)])),
            lambda: (pick(CLASSES), OWL.disjointWith, pick(CLASSES)),
            lambda: (link, OWL.propertyDisjointWith, other),
            lambda: (pick(SHARED), A, pick(CLASSES)),
            lambda: (SHARED[0], pick([link, link, OWL.sameAs]), SHARED[1]),
            lambda: pick([(CLASSES[0], OWL.sameAs, CLASSES[1]), (OWL.Thing, RDFS.subClassOf, CLASSES[0])]),
        ]
        return pick(common * 5 + rare)()


def random_data(rng):
    return [
        *((rng.choice(NODES), A, rng.choice(CLASSES)) for _ in range(4)),
        *((rng.choice(NODES), rng.choice(LINKS), rng.choice(NODES + SHARED)) for _ in range(5)),
        (rng.choice(NODES), NAME, literal(rng.choice("ab"))),
    ]


def about_individuals(triples):
    facts = [(s, p, o) for s, p, o in storable(triples) if s[0] != "_" and (p, s) != (OWL.sameAs, o)]
    return {(s, p, o) for s, p, o in facts if s in NODES or o in NODES}


def check_against_owlrl(seed):
    rng = random.Random(seed)
    axioms, data = RandomSchema(rng).triples, random_data(rng)
    schema = Schema(Ontology(axioms))
    closure = schema.close(data)
    expected, errors = close_with_owlrl(axioms + data)
    assert about_individuals(closure.facts) == about_individuals(expected), seed
    assert bool(closure.clashes or schema.background.clashes) == bool(errors), seed
    return schema.beyond_rules or closure.needs_owlrl


def test_random_schemas_give_owlrls_facts():
    handed_over = [check_against_owlrl(seed) for seed in range(40)]
    assert 0 < sum(handed_over) < len(handed_over) / 4


@pytest.mark.slow
def test_many_random_schemas_give_owlrls_facts():
    for seed in range(40, 500):
        check_against_owlrl(seed)


def test_a_key_equates_only_individuals_that_share_it():
    axioms = [(CLASSES[0], OWL.hasKey, "_:l"), ("_:l", RDF.first, NAME), ("_:l", RDF.rest, RDF.nil)]
    data = [
        t
        for node, name in zip(NODES, "aab", strict=False)
        for t in [(node, A, CLASSES[0]), (node, NAME, literal(name))]
    ]
    same = {triple for triple in Schema(Ontology(axioms)).close(data).facts if triple[1] == OWL.sameAs}
    assert same == {(NODES[0], OWL.sameAs, NODES[1]), (NODES[1], OWL.sameAs, NODES[0])}


def test_two_values_of_a_functional_property_clash_and_do_not_spread():
    data = [(NODES[0], NAME, '"a"'), (NODES[0], NAME, '"b"'), (NODES[1], NAME, '"a"')]
    closure = Schema(Ontology([(NAME, A, OWL.FunctionalProperty)])).close(data)
    assert [premises for _, premises in closure.clashes] == [tuple(data[:2])]
    assert (NODES[1], NAME, '"b"') not in closure.facts


@pytest.mark.parametrize(
    ("value", "clashes"),
    [(literal(3), False), (f'"3"^^{XSD.int}', False), ('"three"', True), (f'"three"^^{XSD.integer}', True)],
)
def test_a_value_outside_the_range_is_a_clash(value, clashes):
    closure = Schema(Ontology([(NAME, RDFS.range, XSD.integer)])).close([(NODES[0], NAME, value)])
    assert bool(closure.clashes) == clashes


def test_an_axiom_inside_a_report_is_applied_to_it_alone():
    schema = Schema(Ontology([]))
    fact = (NODES[0], A, CLASSES[0])
    assert (NODES[0], A, CLASSES[1]) in schema.close([fact, (CLASSES[0], RDFS.subClassOf, CLASSES[1])]).facts
    assert list(schema.close([fact]).facts) == [fact]
