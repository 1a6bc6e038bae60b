from collections import defaultdict

import pytest

from ontology.loader import LANGUAGES, load_ontology, reachable
from ontology.terms import DG, OCD, OWL, RDF, RDFS, SKOS, language_of, local_name, text_of

ONTOLOGY = load_ontology()
PARTS = ONTOLOGY.subclasses(OCD.CarParts)[1:]


def members(node):
    while node != RDF.nil:
        yield ONTOLOGY.value(node, RDF.first)
        node = ONTOLOGY.value(node, RDF.rest)


def disjoint_groups():
    return [set(members(ONTOLOGY.value(axiom, OWL.members))) for axiom in ONTOLOGY.instances(OWL.AllDisjointClasses)]


def wholes(part):
    return [whole for above in ONTOLOGY.superclasses(part) for whole in ONTOLOGY.objects(above, DG.componentOf)]


def classes_by_plain_label():
    named = defaultdict(set)
    for part in PARTS:
        for predicate in (RDFS.label, SKOS.altLabel, SKOS.hiddenLabel):
            for label in ONTOLOGY.objects(part, predicate):
                named[text_of(label).casefold().replace("-", " ")].add(part)
    return named


def test_each_part_has_one_label_per_language_and_a_definition():
    assert len(PARTS) >= 350
    for part in PARTS:
        assert sorted(map(language_of, ONTOLOGY.objects(part, RDFS.label))) == sorted(LANGUAGES), part
        assert ONTOLOGY.value(part, SKOS.definition), part


def test_no_plain_label_names_two_parts():
    assert {label: parts for label, parts in classes_by_plain_label().items() if len(parts) > 1} == {}


def test_no_part_is_below_two_disjoint_classes():
    groups = disjoint_groups()
    assert groups
    assert [part for part in PARTS for group in groups if len(group & set(ONTOLOGY.superclasses(part))) > 1] == []


def test_components_belong_to_declared_parts_and_never_to_themselves():
    for part in PARTS:
        for whole in wholes(part):
            assert whole in PARTS
            assert part not in reachable(whole, wholes)


@pytest.mark.parametrize(
    ("label", "whole"),
    [
        ("floor pan", OCD.Chassis),
        ("hood lining", DG.InteriorTrim),
        ("ciel de toit", DG.InteriorTrim),
        ("wing mirror", OCD.Mirrors),
        ("volant moteur", OCD.Transmission),
        ("brake light", DG.TailLight),
        ("radiator grille", DG.Grille),
        ("fuel door", DG.FuelFlap),
        ("heater core", DG.Radiator),
        ("فتحة السقف", OCD.SunRoof),
    ],
)
def test_a_compound_name_belongs_to_the_part_that_it_means(label, whole):
    (part,) = classes_by_plain_label()[label]
    assert whole in (*ONTOLOGY.superclasses(part), *wholes(part))


def test_the_published_parts_keep_their_iris_superclasses_and_disjointness(shared_data):
    import owlready2

    published = owlready2.World().get_ontology(str(shared_data / "ocd" / "ocd-1.1.owl")).load()
    (root,) = published.search(iri="*/CarParts")
    parts = root.descendants(include_self=False)
    assert {f"<{part.iri}>" for part in parts} == {part for part in PARTS if part.startswith(OCD.Car[:-4])}
    for part in parts:
        named = {f"<{above.iri}>" for above in part.is_a if isinstance(above, owlready2.ThingClass)}
        assert named <= set(ONTOLOGY.objects(f"<{part.iri}>", RDFS.subClassOf)), part
    ours = [set(map(local_name, group)) for group in disjoint_groups()]
    for axiom in published.disjoint_classes():
        assert {cls.name for cls in axiom.entities} in ours
