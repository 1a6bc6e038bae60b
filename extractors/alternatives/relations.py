"""Relation classifiers: one for each relation, after recursive feature elimination and a grid search."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV

from extractors.alternatives.estimators import ESTIMATORS, Array, Arrays
from extractors.alternatives.pairs import Features, PairFeatures
from extractors.alternatives.speech import parts_of_speech
from extractors.text.interfaces import Span, candidate_pairs
from extractors.text.passages import Passage
from extractors.training.plan import Lessons, Plan
from ontology.loader import Ontology
from ontology.records import Candidate, RelationKind

_DESCRIPTION_FILE = "relations.json"
_COMMONEST_FEATURES, _KEPT_FEATURES = 320, 80
_SEARCH_ROWS, _FEWEST_TO_SEARCH = 4000, 20
_ROWS_AT_ONCE = 4096
_NEGLIGIBLE = 0.05
_Pair = tuple[int, int, int]  # the passage, the subject and the object, by index


class _Fitted(msgspec.Struct):
    features: list[str] = []
    parameters: dict[str, Any] = {}
    always: float | None = None  # the answer, where the lessons had only one


class _Description(msgspec.Struct):
    estimator: str
    groups: tuple[str, ...]
    pipeline: str | None
    relations: dict[RelationKind, _Fitted] = {}

    def pairs(
        self, passages: Sequence[Passage], spans: Sequence[Sequence[Span]]
    ) -> Iterator[tuple[RelationKind, list[_Pair], list[Features]]]:
        """Give the candidate pairs of each relation, with their features."""
        found: dict[RelationKind, list[_Pair]] = defaultdict(list)
        for index, own in enumerate(spans):
            for one, relation, other in candidate_pairs(own):
                found[relation].append((index, one, other))
        speech = parts_of_speech(self.pipeline, passages)
        describers = [PairFeatures(self.groups, *each) for each in zip(passages, spans, speech, strict=True)]
        for relation, pairs in found.items():
            yield relation, pairs, [describers[index](one, other) for index, one, other in pairs]


class PairClassifier:
    def __init__(self, folder: Path, _ontology: Ontology) -> None:
        self._description = msgspec.json.decode((folder / _DESCRIPTION_FILE).read_bytes(), type=_Description)
        self._estimator = ESTIMATORS[self._description.estimator]
        self._kept: dict[RelationKind, Arrays] = {}
        for relation in self._description.relations:
            with np.load(folder / f"{relation}.npz") as stored:
                self._kept[relation] = dict(stored)

    def relate(self, passages: Sequence[Passage], spans: Sequence[Sequence[Span]]) -> list[list[Candidate]]:
        candidates: list[list[Candidate]] = [[] for _ in passages]
        for relation, pairs, features in self._description.pairs(passages, spans):
            for (index, one, other), chance in zip(pairs, self._chances(relation, features), strict=True):
                if chance > _NEGLIGIBLE:
                    candidates[index].append(Candidate(one, relation, other, chance))
        return candidates

    def _chances(self, relation: RelationKind, features: Sequence[Features]) -> Iterator[float]:
        fitted = self._description.relations.get(relation, _Fitted(always=0))
        if fitted.always is not None:
            yield from [fitted.always] * len(features)
            return
        for at in range(0, len(features), _ROWS_AT_ONCE):
            rows = _matrix(features[at : at + _ROWS_AT_ONCE], fitted.features)
            yield from self._estimator.chances(self._kept[relation], rows).tolist()


load = PairClassifier


def train(lessons: Lessons, folder: Path, plan: Plan) -> None:
    description = _Description(plan.relations, plan.features, plan.pipeline if "pos" in plan.features else None)
    annotated = lessons.fixed
    linked = {(index, link.subject, link.object) for index, each in enumerate(annotated) for link in each.links}
    passages, spans = [each.passage for each in annotated], [each.spans for each in annotated]
    for relation, pairs, features in description.pairs(passages, spans):
        most = ESTIMATORS[plan.relations].most_rows
        fitted, kept = _fit(features[:most], np.array([pair in linked for pair in pairs[:most]]), plan)
        description.relations[relation] = fitted
        np.savez_compressed(folder / f"{relation}.npz", allow_pickle=False, **kept)
        chosen = "".join(f", {name} {value}" for name, value in fitted.parameters.items())
        lessons.say(f"{relation}: {min(most, len(pairs)):,} pairs, {len(fitted.features)} features{chosen}")
    (folder / _DESCRIPTION_FILE).write_bytes(msgspec.json.encode(description))


def _fit(features: Sequence[Features], answers: Array, plan: Plan) -> tuple[_Fitted, Arrays]:
    if answers.all() or not answers.any():
        return _Fitted(always=float(answers[0])), {}
    estimator = ESTIMATORS[plan.relations]
    model, sample, sampled = estimator.make(plan.seed), features[:_SEARCH_ROWS], answers[:_SEARCH_ROWS]
    counts = Counter(name for each in sample for name in each)
    fitted = _Fitted([name for name, _ in counts.most_common(_COMMONEST_FEATURES)])
    if plan.search and min(sampled.sum(), (~sampled).sum()) >= _FEWEST_TO_SEARCH:
        fitted.features = _eliminate(sample, sampled, fitted.features, plan.seed)
        search = GridSearchCV(model, estimator.grid, scoring="f1", cv=3, refit=False)
        fitted.parameters = search.fit(_matrix(sample, fitted.features), sampled).best_params_
    rows = _matrix(features, fitted.features)
    return fitted, estimator.keep(model.set_params(**fitted.parameters).fit(rows, answers), rows, answers)


def _eliminate(features: Sequence[Features], answers: Array, names: list[str], seed: int) -> list[str]:
    """Drop the weakest features in rounds. A forest judges them, since an SVM's kernel and k-NN give no weights."""
    if len(names) <= _KEPT_FEATURES:
        return names
    judge = RandomForestClassifier(15, min_samples_leaf=3, random_state=seed)
    kept = RFE(judge, n_features_to_select=_KEPT_FEATURES, step=0.25).fit(_matrix(features, names), answers)
    return [names[index] for index in kept.get_support(indices=True)]


def _matrix(features: Sequence[Features], names: Sequence[str]) -> Array:
    column_of = {name: column for column, name in enumerate(names)}
    rows = np.zeros((len(features), len(names)), np.float32)
    for row, own in zip(rows, features, strict=True):
        for name in own.keys() & column_of.keys():
            row[column_of[name]] = own[name]
    return rows
