"""Joins extensions to an ontology, in the plain form that reading and rules look for."""

from collections.abc import Iterator, Sequence

from ontology.loader import Ontology
from ontology.terms import DG, OCD, OWL, RDFS, Term, Triple, literal, text_of


def extended(base: Ontology, added: Sequence[Triple]) -> Ontology:
    """A class has one usual material, so the last one given stands."""
    triples = [*base.triples, *added]
    materials = {cls: literal(text_of(value)) for cls, link, value in triples if link == DG.usualMaterial}
    joined = Ontology((s, p, materials[s] if p == DG.usualMaterial else o) for s, p, o in triples)
    while entailed := list(_entailed_subclasses(joined)):
        joined = Ontology([*joined.triples, *entailed])
    return joined


def _entailed_subclasses(ontology: Ontology) -> Iterator[Triple]:
    """Place the classes that an equivalence or an intersection makes a part or a damage, as Protégé writes them."""
    placed = {*ontology.subclasses(OCD.CarParts), *ontology.subclasses(OCD.Damage)}
    for subject, link, value in ontology.triples:
        if link not in (RDFS.subClassOf, OWL.equivalentClass):
            continue
        for cls, above in [(subject, value), (value, subject)][: 1 + (link == OWL.equivalentClass)]:
            if cls[0] == "<" and cls not in placed:
                yield from ((cls, RDFS.subClassOf, each) for each in conjuncts(ontology, above) if each in placed)


def conjuncts(ontology: Ontology, cls: Term) -> list[Term]:
    """Give a class and, if it is an intersection, its members."""
    return [cls, *ontology.members(ontology.value(cls, OWL.intersectionOf))]
