"""Tries words on the training corpus, which stands in for all the reports that nobody has reviewed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from extractors.text.features import meaning_of
from extractors.text.inflection import arabic_stem
from extractors.text.labels import Fit
from extractors.text.lexicon import Lexicon
from extractors.text.passages import PassageReader
from extractors.training.corpus import read_corpus
from extractors.training.examples import Example, Label
from kg.learning.lessons import Lesson, extension_of, phrase_of
from ontology.loader import Ontology

# A lesson may misread this many texts for each report that supports it, and never more than this share of them.
TOLERATED_FOR_A_REPORT = 3
TOLERATED_SHARE = 0.002


def screened(lessons: Sequence[Lesson], ontology: Ontology) -> list[Lesson]:
    """Hold back the lessons that misread ordinary text. With no language, words are not inflected, which may do."""
    refused = _refused(lessons, ontology)
    lessons = [replace(lesson, lang=None) if lesson.id in refused else lesson for lesson in lessons]
    refused = _refused([lesson for lesson in lessons if lesson.id in refused], ontology)
    reason = "These words have another meaning in {:,} texts of the training corpus."
    return [
        replace(lesson, status="held back", reason=reason.format(refused[lesson.id]))
        if lesson.id in refused
        else lesson
        for lesson in lessons
    ]


def _refused(lessons: Sequence[Lesson], ontology: Ontology) -> dict[str, int]:
    """Count the misread texts of each lesson that has too many. Matching is the lexicon's, inflections included."""
    tried = {
        (each.entity, each.words, each.kind == "suppression"): each for each in lessons if each.status == "adopted"
    }
    if not tried:
        return {}
    read = PassageReader(Lexicon(Ontology(ontology.triples + extension_of(tried.values()))))
    # Every form of a word holds its stem but for the last letters, which spares reading most of the corpus.
    stems = [arabic_stem(max(phrase_of(lesson.words), key=len)) for lesson in tried.values()]
    roots = {stem[: max(3, len(stem) - 2)] for stem in stems}
    misread: dict[Lesson, set[str]] = defaultdict(set)
    for folded, example in _corpus():
        for passage in read(example.text) if any(root in folded for root in roots) else ():
            for hit in passage.hits + passage.denials:
                entry, (start, end) = hit.entries[0], passage.offsets(hit.first, hit.end)
                lesson = tried.get((hit.kind, entry.label, entry.is_denial))
                labels = [each for each in example.labels if each.start < end and start < each.end]
                if lesson and entry.added and hit.fit == Fit.EXACT and _contradicts(lesson, labels, ontology):
                    misread[lesson].add(example.text)
    return {
        lesson.id: len(texts)
        for lesson, texts in misread.items()
        if len(texts) > min(TOLERATED_FOR_A_REPORT * len(lesson.reports), TOLERATED_SHARE * len(_corpus()))
    }


def _contradicts(lesson: Lesson, labels: Sequence[Label], ontology: Ontology) -> bool:
    assert lesson.entity and lesson.concept
    if lesson.kind == "suppression":
        return any(label.kind == lesson.entity and label.asserted for label in labels)
    meaning = set(meaning_of(ontology, lesson.entity, lesson.concept).split())
    return bool(lesson.replaces) or not any(meaning <= set((label.meaning or "").split()) for label in labels)


@cache
def _corpus() -> list[tuple[str, Example]]:
    return [(" ".join(phrase_of(example.text)), example) for example in read_corpus()]
