"""Classes as people type them in a form."""

from functools import lru_cache

from extractors.text.folding import fold
from extractors.text.labels import concepts_by_kind
from extractors.text.lexicon import Lexicon
from ontology.errors import InputError
from ontology.loader import LANGUAGES, Ontology
from ontology.records import EntityKind, Side
from ontology.terms import Term, abbreviate

NOUNS: dict[EntityKind, str] = {"CarParts": "part", "Damage": "damage"}


@lru_cache(maxsize=12)
def choices(ontology: Ontology, kind: EntityKind, lang: str) -> list[str]:
    """List the labels to offer for parts or for damages."""
    return sorted({ontology.label(cls, lang) for cls in concepts_by_kind(ontology)[kind]}, key=fold)


def class_named(ontology: Ontology, typed: str, kind: EntityKind, lang: str) -> Term:
    """Give the class with that label, prefixed name or synonym."""
    found = _by_name(ontology, kind, lang).get(fold(typed.strip())) or Lexicon.of(ontology).link(typed[:200], kind)
    if not found:
        noun = NOUNS[kind]
        raise InputError(f"No {noun} is called “{typed}”. Choose one from the list." if typed else f"Name the {noun}.")
    return found


def place_named(ontology: Ontology, typed: str, driver_side: Side) -> str | None:
    """Give the place in a part's name such as "rear bumper". One that is part of a label is no place."""
    is_label = fold(typed.strip()) in _by_name(ontology, "CarParts", "en")
    return None if is_label else Lexicon.of(ontology).place(typed[:200], driver_side)


@lru_cache(maxsize=12)
def _by_name(ontology: Ontology, kind: EntityKind, lang: str) -> dict[str, Term]:
    classes = concepts_by_kind(ontology)[kind]
    labels = {fold(ontology.label(cls, each)): cls for each in (*LANGUAGES, lang) for cls in classes}
    return labels | {fold(abbreviate(cls)): cls for cls in classes}
