"""What has been learned, and the extension of the ontology that puts it to work."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal

import msgspec

from extractors.text.folding import fold
from extractors.text.tokens import PHRASE_PIECE
from kg.learning.patterns import FieldPattern
from kg.store.catalog import EXTENSION, Catalog
from kg.store.transaction import Transaction
from ontology.loader import Ontology
from ontology.records import EntityKind, Origin, Record
from ontology.terms import DG, RDF, SKOS, Term, Triple, literal

EXTENSION_NAME = "learned-from-corrections"
_DOCUMENT = ("learning", "lessons")

Phrase = tuple[str, ...]


class Lesson(Record, frozen=True, omit_defaults=False):
    """One change that corrections suggest."""

    id: str
    kind: Literal["synonym", "suppression", "pattern"]
    words: str  # for a pattern, the key that stands beside the value
    reports: tuple[str, ...]  # those that it was learned from
    concept: Term | None = None
    entity: EntityKind | None = None
    lang: str | None = None
    replaces: Term | None = None  # what a synonym's words named until now
    pattern: FieldPattern | None = None
    status: Literal["adopted", "held back", "withdrawn"] = "adopted"
    reason: str = ""  # why it is held back

    def describe(self, ontology: Ontology, lang: str = "en") -> str:
        """Say what the lesson's words are taken to be."""
        if self.pattern:
            verb = "does not give" if self.pattern.excludes else "gives"
            return f"{verb} the {self.pattern.field.replace('_', ' ')}"
        return f"{'means' if self.kind == 'synonym' else 'does not mean'} {ontology.label(self.concept or '', lang)}"

    def places_in(self, text: str) -> list[Origin]:
        if self.pattern:
            return [Origin(*match.span(1)) for match in re.finditer(self.pattern.expression, text)]
        return places_of(phrase_of(self.words), text)


def lesson_id(*identity: object) -> str:
    """Give an id that stays when a lesson is learned again from more reports, so that a withdrawal holds."""
    return hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:8]


@lru_cache(maxsize=16_384)
def words_of(text: str) -> tuple[Phrase, list[tuple[int, int]]]:
    """Give a text's folded words and numbers, and their spans."""
    found = [(word, match.span()) for match in PHRASE_PIECE.finditer(text) if (word := fold(match[0])).isalnum()]
    return tuple(word for word, _ in found), [span for _, span in found]


def phrase_of(words: str) -> Phrase:
    return words_of(words)[0]


def places_of(phrase: Phrase, text: str) -> list[Origin]:
    words, spans = words_of(text)
    starts = (at for at, word in enumerate(words) if word == phrase[0]) if phrase and phrase[0] in words else ()
    return [
        Origin(spans[at][0], spans[at + len(phrase) - 1][1]) for at in starts if words[at : at + len(phrase)] == phrase
    ]


def read_lessons(catalog: Catalog) -> list[Lesson]:
    lessons = msgspec.json.decode(catalog.document(*_DOCUMENT) or b"[]", type=list[Lesson])
    at_work = catalog.document(EXTENSION, EXTENSION_NAME) is not None  # `extension remove` may have taken it out
    return [lesson for lesson in lessons if at_work or lesson.status != "adopted"]


def store_lessons(writer: Transaction, lessons: list[Lesson]) -> None:
    writer.put_document(*_DOCUMENT, msgspec.json.encode(lessons) if lessons else None)
    writer.put_extension(EXTENSION_NAME, extension_of(each for each in lessons if each.status == "adopted") or None)


def extension_of(lessons: Iterable[Lesson]) -> list[Triple]:
    return sorted({triple for lesson in lessons for triple in _triples(lesson)})


def _triples(lesson: Lesson) -> Iterator[Triple]:
    if pattern := lesson.pattern:
        node = DG[f"pattern/{lesson.id}"]
        yield from [(node, RDF.type, DG.FieldPattern), (node, DG.patternField, literal(pattern.field))]
        yield node, DG.expression, literal(pattern.expression)
        if pattern.notation:
            yield node, DG.valueNotation, literal(pattern.notation)
        if pattern.excludes:
            yield node, DG.excludesValue, literal(True)
    elif lesson.concept:
        label = literal(lesson.words) + (f"@{lesson.lang}" if lesson.lang else "")
        yield lesson.concept, SKOS.altLabel if lesson.kind == "synonym" else DG.notLabel, label
        if lesson.replaces:
            yield lesson.replaces, DG.notLabel, label
