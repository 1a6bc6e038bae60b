"""The broad classes under which fine ones are counted: a mirror cover under mirrors, a turbo under the engine."""

from functools import lru_cache

from ontology.loader import Ontology
from ontology.terms import DG, OCD, Term, literal


def categories(ontology: Ontology) -> list[Term]:
    """List the classes that are marked `dg:isCategory`."""
    return list(ontology.subjects(DG.isCategory, literal(True)))


@lru_cache(maxsize=8192)
def category_of(ontology: Ontology, cls: Term) -> Term | None:
    """Give the nearest category: through superclasses first, then through the part that the class is a component of."""
    visited = [cls]
    for current in visited:
        kin = ontology.superclasses(current)
        for above in kin:
            # Nearly everything is a component of the body, so that link says nothing.
            if ontology.value(above, DG.isCategory) and (current == cls or above != OCD.CarBody):
                return above
        visited += [whole for above in kin for whole in ontology.objects(above, DG.componentOf) if whole not in visited]
    return None
