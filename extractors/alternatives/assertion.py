"""Tells whether a tagged damage is asserted, for the taggers that only find words.

Without it "no damage to the front" could be a finding on the body, and "no rust" a damage that awaits its part.
"""

from collections.abc import Sequence
from pathlib import Path

from scipy.special import softmax

from extractors.alternatives.context import cues_around, window_words
from extractors.alternatives.linear import LinearModel, fit_linear
from extractors.text.features import lemma_of
from extractors.text.interfaces import Span, Tagger
from extractors.text.passages import Passage
from extractors.training.plan import Lessons

_WEIGHTS_FILE = "assertion.npz"


class AssertingTagger:
    def __init__(self, tagger: Tagger, folder: Path) -> None:
        self._tagger, self._model = tagger, LinearModel(folder / _WEIGHTS_FILE)

    def tag(self, passages: Sequence[Passage]) -> list[list[Span]]:
        tagged = self._tagger.tag(passages)
        if damages := _damages(passages, tagged):
            chances = softmax(self._model.scores(_features(*each) for each in damages), axis=1)[:, 1]
            for (_, span), chance in zip(damages, chances.tolist(), strict=True):
                span.asserted = chance
        return tagged


def train(lessons: Lessons, folder: Path) -> None:
    damages = _damages([each.passage for each in lessons.fixed], [each.spans for each in lessons.fixed])
    answers = [round(span.asserted) for _, span in damages]
    fit_linear((_features(*each) for each in damages), answers, 2, folder / _WEIGHTS_FILE)


def _damages(passages: Sequence[Passage], spans: Sequence[Sequence[Span]]) -> list[tuple[Passage, Span]]:
    pairs = zip(passages, spans, strict=True)
    return [(passage, span) for passage, own in pairs for span in own if span.kind == "Damage"]


def _features(passage: Passage, span: Span) -> list[str]:
    own = (f"word={lemma_of(word)}" for word in passage.words[span.first : span.end])
    return ["damage", *own, *window_words(passage, span), *cues_around(passage, span)]
