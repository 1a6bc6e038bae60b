"""What the ontology says about a relation or a pair of classes, looked up once for each."""

from collections.abc import Sequence
from functools import lru_cache

from ontology.loader import Ontology
from ontology.records import Mention, RelationKind
from ontology.terms import DG, OCD, RDF, RDFS, Term

# The ends of the relations that join mentions only, and so have no property in the graph to take them from.
_ENDS: dict[RelationKind, tuple[tuple[Term, ...], tuple[Term, ...]]] = {
    "hasCarParts": ((DG.Brand,), (OCD.CarParts,)),
    "PlacedIn": ((OCD.CarParts, OCD.Damage), (DG.Position,)),
    "hasSeverity": ((OCD.Damage,), (DG.SeverityLevel,)),
}


@lru_cache(maxsize=65_536)
def fits(ontology: Ontology, subject: Term | None, relation: RelationKind, value: Term | None) -> bool:
    """Tell whether the two concepts lie in the relation's domain and range."""
    domain, allowed = _ENDS.get(relation) or (
        ontology.objects(OCD[relation], RDFS.domain),
        ontology.objects(OCD[relation], RDFS.range),
    )
    return _is_any(ontology, subject, domain) and _is_any(ontology, value, allowed)


@lru_cache(maxsize=65_536)
def can_affect(ontology: Ontology, damage: Term, part: Term) -> bool:
    barred = [each for above in ontology.superclasses(damage) for each in ontology.objects(above, DG.cannotAffect)]
    return not _is_any(ontology, part, barred)


def is_unspecified(ontology: Ontology, damage: Term) -> bool:
    return DG.UnspecifiedDamage in ontology.superclasses(damage)


def concept_of(mention: Mention) -> Term:
    assert mention.concept, "type reasoning drops the relations of a mention with no concept"
    return mention.concept


def _is_any(ontology: Ontology, concept: Term | None, classes: Sequence[Term]) -> bool:
    if concept is None:
        return False
    own = (concept, *ontology.objects(concept, RDF.type))
    return any(above in classes for each in own for above in ontology.superclasses(each))
