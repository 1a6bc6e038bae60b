"""Fits and calibrates the classifiers, and scores them by cross-validation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.cluster import DBSCAN
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from threadpoolctl import threadpool_limits

from extractors.photos.classifier import Classifier, Classifiers, directions, packed, unit
from extractors.photos.encoder import Vector
from ontology.errors import InputError
from ontology.records import Record

FOLDS = 5  # and so the fewest photos of a class
CONFIDENT = 0.8
_SAME_SHOT = 0.05  # photos within this cosine distance stay in one fold
_UNLIKE = 0.01  # the share of the training photos that would abstain

Array = NDArray[Any]


class Score(Record, frozen=True, omit_defaults=False):
    """How one aspect's classifier did on photos that it was not trained on."""

    photos: int = 0
    classes: int = 0
    accuracy: float = 0
    confident: float = 0  # the share of photos that got a probability of CONFIDENT or more
    confident_accuracy: float = 0
    left_out: tuple[str, ...] = ()  # classes that could not be learned


@threadpool_limits.wrap(limits=1)  # type: ignore[untyped-decorator]
def fit_classifiers(
    vectors: Vector, labels: Mapping[str, Sequence[str | None]]
) -> tuple[Classifiers, dict[str, Score]]:
    """Fit a classifier for each aspect that has enough labels. A photo may lack any of them."""
    shots = DBSCAN(_SAME_SHOT, min_samples=1, metric="cosine").fit_predict(directions(vectors))
    fitted, scores, groups = {}, {}, []
    for aspect, column in labels.items():
        counts = Counter(label for label, _ in set(zip(column, shots, strict=True)) if label)
        classes = sorted(label for label, number in counts.items() if number >= FOLDS)
        classes = classes if len(classes) > 1 else []
        left_out = tuple(sorted(counts.keys() - classes))
        if rows := [at for at, label in enumerate(column) if label in classes]:
            truth = np.array([classes.index(column[at] or "") for at in rows])
            fitted[aspect], (accuracy, sure, right) = _calibrated(vectors[rows], truth, shots[rows], classes)
            scores[aspect] = Score(len(rows), len(classes), accuracy, sure, right, left_out)
            groups += [np.array(rows)[truth == index] for index in range(len(classes))]
        elif left_out:
            scores[aspect] = Score(left_out=left_out)
    if not fitted:
        raise InputError(
            f"There are too few photos: it takes two parts, damages or severities with {FOLDS} different photos each."
        )
    return Classifiers(fitted, *_known_ground(directions(vectors), groups)), scores


def _calibrated(vectors: Vector, truth: Array, shots: Array, classes: list[str]) -> tuple[Classifier, list[float]]:
    """Scale the logits so that they are as sure as they proved right on held-out photos."""
    logits = np.zeros((len(truth), len(classes)))
    for train, test in StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(vectors, truth, shots):
        weights = _weights(vectors[train], truth[train], len(classes))
        logits[test] = vectors[test] @ weights[:, :-1].T + weights[:, -1]
    # Platt's soft targets keep a few photos that all came out right from giving certainty.
    targets = (np.eye(len(classes))[truth] * len(truth) + 1) / (len(truth) + len(classes))
    scale = minimize_scalar(lambda by: -(targets * log_softmax(by * logits, axis=1)).sum(), bounds=(0, 10)).x
    right, sure = logits.argmax(1) == truth, softmax(scale * logits, axis=1).max(1) >= CONFIDENT
    priors = dict(zip(classes, (np.bincount(truth) / len(truth)).tolist(), strict=True))
    figures = [right.mean(), sure.mean(), right[sure].sum() / max(sure.sum(), 1)]
    classifier = Classifier(priors, packed(scale * _weights(vectors, truth, len(classes))))
    return classifier, [round(float(figure), 4) for figure in figures]


def _weights(vectors: Vector, truth: Array, classes: int) -> Array:
    """Fit on standardised vectors, and give weights, with the bias last, that apply to raw ones."""
    mean, spread = vectors.mean(0), (vectors.std(0) + 1e-6) * vectors.shape[1] ** 0.5
    model = LogisticRegression(C=10, max_iter=1000).fit((vectors - mean) / spread, truth)
    weights = np.zeros((classes, vectors.shape[1] + 1))
    rows = model.classes_[-len(model.coef_) :]  # of two classes, only the second has weights
    weights[rows] = np.column_stack([model.coef_ / spread, model.intercept_ - (model.coef_ / spread) @ mean])
    return weights


def _known_ground(units: Vector, groups: list[Array]) -> tuple[bytes, float]:
    """Give each class's mean direction, and how near to one a photo must be. Each is judged as if left out."""
    sums = np.stack([units[group].sum(0) for group in groups])
    likeness = np.empty((len(groups), len(units)))
    for index, group in enumerate(groups):
        likeness[index] = units @ unit(sums[index])
        likeness[index, group] = (units[group] * unit(sums[index] - units[group])).sum(1)
    return packed(unit(sums)), float(np.quantile(likeness.max(0)[np.unique(np.concatenate(groups))], _UNLIKE))
