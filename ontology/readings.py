"""Words whose class depends on what they are said of (`dg:reading`)."""

from collections.abc import Sequence
from functools import lru_cache

from ontology.categories import category_of
from ontology.loader import Ontology
from ontology.places import position_words
from ontology.terms import DG, Term


@lru_cache(maxsize=65_536)
def damage_read_on(ontology: Ontology, damage: Term, part: Term) -> Term:
    """Give the class that a damage word names on this part: an impact is a chip on glass and a dent on a panel."""
    category = category_of(ontology, part)
    return read_as(ontology, damage, [*([category] if category else []), *ontology.superclasses(part)])


@lru_cache(maxsize=65_536)
def part_read_at(ontology: Ontology, part: Term, place: str | None, damage: Term) -> Term:
    """Give the class that a part word names here: a rear windscreen is the rear window, a flat wheel a tyre."""
    words = (place or "").split()
    positions = [
        each for each in ontology.instances(DG.Position) if position_words(ontology, each) in (words, words[:1])
    ]
    return read_as(ontology, part, [*positions, damage])


def read_as(ontology: Ontology, cls: Term, circumstances: Sequence[Term]) -> Term:
    """Apply the class's reading for the first circumstance that has one."""
    for circumstance in circumstances:
        for reading in ontology.objects(cls, DG.reading):
            if circumstance in ontology.objects(reading, DG.when):
                return ontology.value(reading, DG.readAs) or cls
    return cls
