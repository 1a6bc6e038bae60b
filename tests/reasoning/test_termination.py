import pyoxigraph
import pytest

from ontology.errors import OntologyError
from ontology.loader import Ontology
from ontology.terms import OCD, PREFIXES, RDF, from_quads
from reasoning.reasoner import Reasoner

NAMES = "".join(f"PREFIX {name}: <{base}> " for name, base in {**PREFIXES, "ex": "urn:ex:"}.items())
REPORT = [
    ("<urn:d>", RDF.type, OCD.Damage),
    ("<urn:d>", "<urn:ex:a>", '"1"^^<http://www.w3.org/2001/XMLSchema#integer>'),
]
MINT = 'BIND(IRI(CONCAT(STR($this), "/q")) AS ?y)'


def rule(template, where):
    query = f"{NAMES} CONSTRUCT {{ {template} }} WHERE {{ {where} }}"
    return f"ex:S sh:targetClass ocd:Damage ; sh:rule [ a sh:SPARQLRule ; sh:construct '''{query}''' ] ."


def step(source, target, condition=""):
    return rule(f"$this ex:{target} ?y", f"$this ex:{source} ?x BIND(?x + 1 AS ?y) {condition}")


def reasoner(turtle):
    return Reasoner(Ontology(from_quads(pyoxigraph.parse(NAMES + turtle, pyoxigraph.RdfFormat.TURTLE))))


ENDLESS = {
    "itself": step("a", "a"),
    "two rules": step("a", "b") + step("b", "a"),
    "three rules": step("a", "b") + step("b", "c") + step("c", "a"),
    "a filter that bounds nothing": step("a", "a", "FILTER(?x > 0)"),
    "a guard on the new value": step("a", "a", "FILTER NOT EXISTS { $this ex:a ?y }"),
    "a guard on another property": step("a", "a", "FILTER NOT EXISTS { $this ex:b ?any }"),
    "a copy": step("a", "b") + rule("$this ex:a ?x", "$this ex:b ?x"),
    "a path": step("a", "b") + rule("$this ex:a ?x", "$this ex:b|ex:c ?x"),
    "any property": rule("$this ex:b ?y", "$this ?p ?x BIND(?x + 1 AS ?y)"),
    "a triple rule": step("a", "b")
    + "ex:S sh:rule [ a sh:TripleRule ; sh:subject sh:this ; sh:predicate ex:a ; sh:object [ sh:path ex:b ] ] .",
    "an axiom": step("a", "b") + "ex:b rdfs:subPropertyOf ex:a .",
    "a sum": rule("$this ex:a ?y", "{ SELECT $this (SUM(?x) + 1 AS ?y) { $this ex:a ?x } GROUP BY $this }"),
    "new nodes": rule("?y a ocd:Damage", MINT),
    "new nodes by a range": rule("$this ex:b ?y", MINT) + "ex:b rdfs:range ocd:Damage .",
    "chance": rule("$this ex:b ?y", "BIND(RAND() AS ?y)"),
}
FINITE = {
    "a chain": (step("a", "b") + step("b", "c"), 2),
    "a way back that is guarded": (step("a", "b") + step("b", "a", "FILTER NOT EXISTS { $this ex:a ?any }"), 1),
    "two conditions": (step("a", "b") + step("b", "a", "FILTER(?x > 0) FILTER NOT EXISTS { $this ex:a [] }"), 1),
    "a way back with a constant": (step("a", "b") + rule("$this ex:a 5", "$this ex:b ?x"), 3),
    "copies both ways": (
        rule("$this ex:b ?y", "$this ex:a ?x BIND(?x AS ?y)") + rule("$this ex:a ?x", "$this ex:b ?x"),
        1,
    ),
    "one new node each": (rule("$this ex:b ?y . ?y a ex:Quote", MINT), 2),
    "turned off": (step("a", "a") + "ex:S sh:deactivated true .", 0),
}


@pytest.mark.parametrize("turtle", ENDLESS.values(), ids=ENDLESS)
def test_rules_that_might_never_end_are_refused_before_they_run(turtle):
    with pytest.raises(OntologyError, match=r"A rule of <urn:ex:S> computes .* might never end"):
        reasoner(turtle)


@pytest.mark.parametrize(("turtle", "added"), FINITE.values(), ids=FINITE)
def test_rules_that_end_may_compute(turtle, added):
    (outcome,) = reasoner(turtle).reason([REPORT])
    assert len(outcome.inferred) == added


def test_a_loop_through_a_property_chain_is_cut_short():
    turtle = step("a", "b") + rule("$this ex:self $this", "") + "ex:a owl:propertyChainAxiom (ex:self ex:b) ."
    with pytest.raises(OntologyError, match="without end"):
        reasoner(turtle).reason([REPORT])
