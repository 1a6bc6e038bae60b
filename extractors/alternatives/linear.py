"""A logistic regression over named features, kept as arrays."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

_NEVER = -30.0  # the score of a class that the lessons lack


class LinearModel:
    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self._counter = CountVectorizer(analyzer=list, vocabulary=stored["names"].tolist(), binary=True)
            self._weights, self._bias = stored["weights"], stored["bias"]

    def scores(self, rows: Iterable[Sequence[str]]) -> NDArray[np.float32]:
        """Give each row's unnormalised log-probability of each class."""
        return np.asarray(self._counter.transform(rows) @ self._weights + self._bias, np.float32)

    def weights_of(self, names: Sequence[str]) -> NDArray[np.float32]:
        return np.asarray(self.scores([name] for name in names) - self._bias, np.float32)


def fit_linear(rows: Iterable[Sequence[str]], answers: Sequence[int], classes: int, path: Path, **options: Any) -> None:
    """Learn from the features that two rows or more have. Answers are numbers below `classes`."""
    counter = CountVectorizer(analyzer=list, binary=True, min_df=2, dtype=np.float32)
    matrix, seen = counter.fit_transform(rows), sorted(set(answers))
    weights, bias = np.zeros((matrix.shape[1], classes), np.float32), np.full(classes, _NEVER, np.float32)
    bias[seen] = 0
    if len(seen) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(**options).fit(matrix, answers)
        scored = seen[1:] if len(seen) == 2 else seen  # of two classes, the first is the zero
        weights[:, scored], bias[scored] = model.coef_.T, model.intercept_
    np.savez_compressed(path, names=counter.get_feature_names_out().astype(str), weights=weights, bias=bias)
