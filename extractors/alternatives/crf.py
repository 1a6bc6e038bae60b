"""A linear-chain conditional random field, by CRFsuite."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import pycrfsuite

from extractors.alternatives.windows import window_features
from extractors.text.interfaces import Span, spans_of, tags_of
from extractors.text.passages import Passage
from extractors.training.plan import Lessons, Plan
from ontology.loader import Ontology

_WEIGHTS_FILE, _PIPELINE_FILE = "crf.crfsuite", "crf.json"
_ITERATIONS = 60


class CrfTagger:
    def __init__(self, folder: Path, ontology: Ontology) -> None:
        self._ontology = ontology
        self._pipeline = msgspec.json.decode((folder / _PIPELINE_FILE).read_bytes())["pipeline"]
        self._crf = pycrfsuite.Tagger()
        self._crf.open(str(folder / _WEIGHTS_FILE))

    def tag(self, passages: Sequence[Passage]) -> list[list[Span]]:
        return list(map(self._spans, window_features(self._ontology, self._pipeline, passages)))

    def _spans(self, features: list[list[str]]) -> list[Span]:
        tags = self._crf.tag(features)
        return spans_of(tags, [self._crf.marginal(tag, at) for at, tag in enumerate(tags)])


load = CrfTagger


def train(lessons: Lessons, folder: Path, plan: Plan) -> None:
    options = {"c1": 0.1, "c2": 0.1, "max_iterations": plan.epochs or _ITERATIONS, "feature.minfreq": 2}
    trainer = pycrfsuite.Trainer("lbfgs", options, verbose=False)
    features = window_features(lessons.ontology, plan.pipeline, [each.passage for each in lessons.fixed])
    for each, own in zip(lessons.fixed, features, strict=True):
        trainer.append(own, tags_of(each.spans, len(own)))
    trainer.train(str(folder / _WEIGHTS_FILE))
    (folder / _PIPELINE_FILE).write_bytes(msgspec.json.encode({"pipeline": plan.pipeline}))
