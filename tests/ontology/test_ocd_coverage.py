"""Every term of the published OCD 1.1 is here, with its named superclasses, domains and ranges."""

import pytest

from ontology.formats import read_rdf_file
from ontology.loader import Ontology, load_ontology
from ontology.terms import OCD, OWL, RDF, RDFS
from reasoning.owl.rules import compile_rules

NAMESPACE = OCD[""][:-1]


@pytest.fixture
def published(shared_data):
    return Ontology(read_rdf_file(shared_data / "ocd" / "ocd-1.1.owl"))


@pytest.mark.parametrize(("kind", "count"), [(OWL.Class, 150), (OWL.DatatypeProperty, 17), (OWL.ObjectProperty, 5)])
def test_the_terms_in_ocds_namespace_are_exactly_ocds(published, kind, count):
    theirs, ours = (
        {term for term in each.instances(kind) if term.startswith(NAMESPACE)} for each in (published, load_ontology())
    )
    assert len(theirs) == count
    assert ours == theirs


def test_named_superclasses_domains_ranges_and_inverses_are_kept(published):
    ours = load_ontology()
    named = [(s, p, o) for s, p, o in published.triples if s.startswith(NAMESPACE) and o[0] == "<" and p != RDF.type]
    assert {p for _, p, _ in named} >= {RDFS.subClassOf, RDFS.domain, RDFS.range, OWL.inverseOf}
    for subject, predicate, value in named:
        if predicate == RDFS.subClassOf:
            assert value in (*ours.superclasses(subject), OWL.Thing), subject
        elif predicate in (RDFS.domain, RDFS.range):
            assert list(ours.objects(subject, predicate)) == [value], subject
        elif predicate == OWL.inverseOf:
            assert value in (*ours.objects(subject, predicate), *ours.subjects(predicate, subject)), subject


def test_the_same_classes_are_disjoint(published):
    def pairs(ontology):
        return {frozenset(cls for _, _, cls in rule.body) for rule in compile_rules(ontology) if rule.name == "cax-dw"}

    assert pairs(published) == pairs(load_ontology())
