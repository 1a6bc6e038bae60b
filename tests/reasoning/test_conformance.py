"""Schneider and Mainzer's OWL 2 RL test suite. Each premise is split into an ontology and one report."""

import pytest

from ontology.loader import Ontology, read_turtle
from ontology.terms import OWL, RDF, XSD
from reasoning.owl.closure import Schema
from reasoning.owl.handover import close_with_owlrl
from reasoning.owl.rules import is_axiom

pytestmark = pytest.mark.slow

DIFFERENT = "dt-diff: owl:differentFrom is not derived for every pair of unequal literals"
SAME = "dt-eq: owl:sameAs is not derived between spellings of one value; the store gives them one spelling"
NUMBERS = """byte decimal double float int integer long negativeinteger nonnegativeinteger nonpositiveinteger
    positiveinteger short unsignedbyte unsignedint unsignedlong unsignedshort"""
RESPELT = f"{NUMBERS} datetime datetimestamp plainliteral"
OTHERS = "anyuri base64binary boolean hexbinary language name ncname nmtoken normalizedstring string token xmlliteral"
EXCLUDED = {
    **{f"dat-dtype-{name}-diff": DIFFERENT for name in f"{RESPELT} {OTHERS}".split()},
    **{f"dat-dtype-{name}-eq": SAME for name in RESPELT.split()},
    "dat-crossdtype-diff": DIFFERENT,
    "dat-crossdtype-eq": SAME,
    "dat-crossdtype-instance-rdfsliteral": "literals are not typed as rdfs:Literal",
    "dat-dtype-hexbinary-illtyped": "owlrl, which judges unusual literals, accepts an odd number of digits",
    "dat-dtype-token-illtyped": "owlrl, which judges unusual literals, accepts spaces around a token",
}


def is_about_individuals(triple, premise):
    subject, predicate, value = triple
    if any((subject, RDF.type, kind) in premise for kind in (OWL.Class, OWL.ObjectProperty, RDF.Property)):
        return False
    if subject.startswith("<http://www.w3.org/") or is_axiom(triple) or predicate in (RDF.first, RDF.rest):
        return False
    return predicate != RDF.type or not value.startswith("<http://www.w3.org/") or value.startswith(XSD[""][:-1])


def ours(premise):
    """Facts about individuals come from the report's closure only; owlrl sees the ontology without the report."""
    axioms = [triple for triple in premise if not is_about_individuals(triple, premise)]
    schema = Schema(Ontology(axioms))
    closure = schema.close(triple for triple in premise if triple not in axioms)
    closed_schema, errors = close_with_owlrl(axioms)
    facts = {*closure.facts, *schema.background.facts, *closed_schema}
    trivial = {(term, OWL.sameAs, term) for triple in facts for term in triple}
    return facts | trivial, errors or closure.clashes or schema.background.clashes


def entails(facts, conclusion):
    """A blank node of the conclusion stands for any term."""
    if not conclusion:
        return True
    for fact in facts:
        bound = {}
        if all((bound.setdefault(a, b) if a[0] == "_" else a) == b for a, b in zip(conclusion[0], fact, strict=True)):
            rest = [tuple(bound.get(term, term) for term in triple) for triple in conclusion[1:]]
            if entails(facts, rest):
                return True
    return False


def passes(folder, close):
    if graphs := list(folder.glob("*.premisegraph.ttl")):
        conclusion = read_turtle(next(folder.glob("*.conclusiongraph.ttl")))
        facts = {tuple(term.replace("_:", "=:") for term in fact) for fact in close(read_turtle(graphs[0]))[0]}
        return entails(facts, conclusion)
    return bool(close(read_turtle(next(folder.glob("*.graph.ttl"))))[1])


def test_the_suite_passes_but_for_the_named_exclusions(shared_data):
    folders = sorted((shared_data / "suites" / "owl2rl-rdfbased").iterdir())
    assert len(folders) == 273
    failing = [folder for folder in folders if not passes(folder, ours)]
    assert {folder.name.removeprefix("rdfbased-") for folder in failing} == set(EXCLUDED)
    assert not [folder.name for folder in failing if passes(folder, close_with_owlrl)]
