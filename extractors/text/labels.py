"""The ontology's labels, as entries for the lexicon."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from ontology.loader import NAMING_PROPERTIES, Ontology, load_ontology
from ontology.records import EntityKind
from ontology.terms import DG, OCD, SKOS, Term, language_of, text_of

NAMES: tuple[EntityKind, ...] = ("CarBrand", "CarModel")


class Fit(IntEnum):
    """How surely some words are a label, the surest first."""

    EXACT = 0
    RESPELLED = 1
    AMBIGUOUS = 2  # a label that usually means something else
    DOUBTFUL = 3  # an everyday word one letter away from a label


class Entry(NamedTuple):
    kind: EntityKind
    concept: Term
    lang: str | None
    fit: Fit
    label: str
    naming: Term  # the property that gave the label
    added: bool  # by an extension

    @property
    def is_denial(self) -> bool:
        return self.naming == DG.notLabel

    @property
    def is_misspelling(self) -> bool:
        return self.naming == SKOS.hiddenLabel


def concepts_by_kind(ontology: Ontology) -> dict[EntityKind, Sequence[Term]]:
    """List the classes and individuals that a mention of each kind can be linked to."""
    return {
        "CarParts": ontology.subclasses(OCD.CarParts)[1:],
        "Damage": ontology.subclasses(OCD.Damage)[1:],
        "Place": ontology.instances(DG.Position),
        "Severity": ontology.instances(DG.SeverityLevel),
        "CarBrand": ontology.instances(DG.Brand),
        "CarModel": ontology.instances(DG.Model),
    }


def entries_of(ontology: Ontology) -> Iterator[Entry]:
    """Give an entry for each label, and for each `dg:notLabel`."""
    bundled = load_ontology()
    for kind, concepts in concepts_by_kind(ontology).items():
        for concept in concepts:
            ambiguous = {text_of(label) for label in ontology.objects(concept, DG.ambiguousLabel)}
            for naming in (*NAMING_PROPERTIES, DG.notLabel):
                known = set(bundled.objects(concept, naming))
                for label in ontology.objects(concept, naming):
                    text, added = text_of(label), label not in known
                    doubted = naming == DG.ambiguousLabel or (text in ambiguous and not added)
                    fit = Fit.AMBIGUOUS if doubted else Fit.EXACT
                    yield Entry(kind, concept, language_of(label), fit, text, naming, added)
