"""A maximum-entropy Markov model: a logistic regression for each token, given the tag before."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from scipy.special import log_softmax

from extractors.alternatives.chains import best_spans
from extractors.alternatives.linear import LinearModel, fit_linear
from extractors.alternatives.windows import window_features
from extractors.text.interfaces import TAGS, Span, tags_of
from extractors.text.passages import Passage
from extractors.training.plan import Lessons, Plan
from ontology.loader import Ontology

_WEIGHTS_FILE, _PIPELINE_FILE = "memm.npz", "memm.json"
_ITERATIONS = 60


class MemmTagger:
    def __init__(self, folder: Path, ontology: Ontology) -> None:
        self._ontology = ontology
        self._pipeline = msgspec.json.decode((folder / _PIPELINE_FILE).read_bytes())["pipeline"]
        self._model = LinearModel(folder / _WEIGHTS_FILE)
        self._after = self._model.weights_of([f"after={tag}" for tag in TAGS])

    def tag(self, passages: Sequence[Passage]) -> list[list[Span]]:
        return [
            best_spans(log_softmax(self._model.scores(own)[:, None] + self._after, axis=2))
            for own in window_features(self._ontology, self._pipeline, passages)
        ]


load = MemmTagger


def train(lessons: Lessons, folder: Path, plan: Plan) -> None:
    tags = [tags_of(each.spans, len(each.passage.words)) for each in lessons.fixed]
    features = window_features(lessons.ontology, plan.pipeline, [each.passage for each in lessons.fixed])
    rows = (
        [*names, f"after={before}"]
        for own, right in zip(features, tags, strict=True)
        for names, before in zip(own, ["O", *right], strict=False)
    )
    answers = [TAGS.index(tag) for own in tags for tag in own]
    fit_linear(rows, answers, len(TAGS), folder / _WEIGHTS_FILE, max_iter=plan.epochs or _ITERATIONS)
    (folder / _PIPELINE_FILE).write_bytes(msgspec.json.encode({"pipeline": plan.pipeline}))
