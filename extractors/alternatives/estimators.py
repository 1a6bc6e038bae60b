"""The four classifiers. scikit-learn fits each, and it is kept as plain arrays, which no later release can break."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

Array = NDArray[Any]
Arrays = Mapping[str, Array]
_MARGIN_ODDS = 2.5  # the log-odds of a pair on the SVM's margin


class Estimator(NamedTuple):
    make: Callable[[int], Any]  # from a seed
    grid: Mapping[str, Sequence[Any]]
    most_rows: int  # beyond which it is too slow to fit or to use
    keep: Callable[[Any, Array, Array], Arrays]  # from the fitted model, its rows and their answers
    chances: Callable[[Arrays, Array], Array]


def _keep_svm(model: SVC, _rows: Array, _answers: Array) -> Arrays:
    weights, gamma = model.dual_coef_[0], np.array(model.gamma)
    return {"rows": model.support_vectors_, "weights": weights, "bias": model.intercept_, "gamma": gamma}


def _svm_chances(kept: Arrays, rows: Array) -> Array:
    margins = rbf_kernel(rows, kept["rows"], float(kept["gamma"])) @ kept["weights"] + kept["bias"]
    return np.asarray(expit(_MARGIN_ODDS * margins))


def _keep_knn(model: KNeighborsClassifier, rows: Array, answers: Array) -> Arrays:
    return {"rows": rows, "answers": answers, "neighbours": np.array(min(model.n_neighbors, len(rows)))}


def _knn_chances(kept: Arrays, rows: Array) -> Array:
    model = KNeighborsClassifier(int(kept["neighbours"]), algorithm="brute").fit(kept["rows"], kept["answers"])
    return np.asarray(model.predict_proba(rows)[:, 1])


def _keep_trees(model: Any, _rows: Array, _answers: Array) -> Arrays:
    """Lay the nodes of all trees end to end. A leaf has a negative feature."""
    trees = [each.tree_ for each in getattr(model, "estimators_", [model])]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [np.c_[tree.children_left, tree.children_right] + root for tree, root in zip(trees, roots, strict=True)]
    return {
        "roots": roots,
        "children": np.concatenate(children),
        "feature": np.concatenate([tree.feature for tree in trees]),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "chance": np.concatenate([tree.value[:, 0, 1] for tree in trees]),
    }


def _tree_chances(kept: Arrays, rows: Array) -> Array:
    nodes = np.tile(kept["roots"], len(rows))
    walking = np.arange(len(nodes))
    while len(walking := walking[kept["feature"][nodes[walking]] >= 0]):
        at = nodes[walking]
        above = rows[walking // len(kept["roots"]), kept["feature"][at]] > kept["threshold"][at]
        nodes[walking] = kept["children"][at, above.astype(int)]
    return np.asarray(kept["chance"][nodes].reshape(len(rows), -1).mean(1))


ESTIMATORS = {
    "svm": Estimator(
        lambda _: SVC(C=10, gamma=0.1), {"C": [0.1, 1, 10], "gamma": [0.03, 0.1]}, 10_000, _keep_svm, _svm_chances
    ),
    "knn": Estimator(
        lambda _: KNeighborsClassifier(algorithm="brute"), {"n_neighbors": [2, 5, 9]}, 20_000, _keep_knn, _knn_chances
    ),
    "tree": Estimator(
        lambda seed: DecisionTreeClassifier(max_depth=12, min_samples_leaf=5, random_state=seed),
        {"max_depth": [6, 12, 18], "min_samples_leaf": [2, 8]},
        200_000,
        _keep_trees,
        _tree_chances,
    ),
    "forest": Estimator(
        lambda seed: RandomForestClassifier(30, max_depth=20, min_samples_leaf=2, random_state=seed),
        {"max_depth": [10, 20], "max_features": ["sqrt", 0.3]},
        200_000,
        _keep_trees,
        _tree_chances,
    ),
}
