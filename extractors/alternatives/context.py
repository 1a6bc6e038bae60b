"""The words and cues around an entity, as feature names."""

from collections.abc import Iterator

from extractors.alternatives.windows import WINDOW
from extractors.text.features import lemma_of
from extractors.text.interfaces import Span
from extractors.text.passages import Passage
from ontology.terms import local_name

SENTENCE_ENDS = frozenset({".", "!", "?", "؟", "\n"})
CLAUSE_ENDS = SENTENCE_ENDS | {",", ";", "،", "؛"}
_REACH = 16  # tokens


def neighbours(passage: Passage, span: Span) -> Iterator[tuple[int, int]]:
    """Give the step to each token of the window that the passage has, and its index."""
    for step in WINDOW:
        at = span.first + step if step < 0 else span.end - 1 + step
        if 0 <= at < len(passage.words):
            yield step, at


def window_words(passage: Passage, span: Span) -> list[str]:
    return [f"{step}={lemma_of(passage.words[at])}" for step, at in neighbours(passage, span)]


def cues_around(passage: Passage, span: Span) -> Iterator[str]:
    """Name the cues, such as a negation, on either side of the span: in its clause, or further off in its sentence."""
    sides = {"before": passage.words[: span.first][::-1], "after": passage.words[span.end :]}
    for side, words in sides.items():
        reach = "clause"
        for word in words[:_REACH]:
            if word.folded in SENTENCE_ENDS:
                break
            reach = "sentence" if word.folded in CLAUSE_ENDS else reach
            if word.cue:
                yield f"{local_name(word.cue)} {side} in {reach}"
