"""The models that are compared. Each is plain arrays, and none can fall when a damage count rises."""

from typing import Self

import msgspec
import numpy as np
from scipy.spatial import KDTree

from queries.costs.features import Array, Design
from queries.costs.ridge import POWER, Groups, Ridge, Terms

_TREE_COUNTS = 40  # the trees see the most frequent damage counts; the ridge term carries the rest
_FOREST = {"max_iter": 100, "learning_rate": 0.05, "max_leaf_nodes": 12, "min_samples_leaf": 40, "max_features": 0.5}


class Median(msgspec.Struct, frozen=True, tag=True):
    cost: float

    def predict(self, design: Design) -> Array:
        return np.full(len(design.numbers), self.cost)


class Neighbours(msgspec.Struct, frozen=True, tag=True):
    """What the most comparable cars cost, adjusted for how much more or less damage they had.

    Choosing neighbours by their damage would let one more scratch switch to cheaper ones.
    """

    ridge: Ridge
    points: np.ndarray
    rows: np.ndarray  # at each point, with the sums of their costs and damage terms
    costs: np.ndarray
    amounts: np.ndarray

    @classmethod
    def fit(cls, design: Design, costs: Array, ridge: Ridge) -> Self:
        terms = ridge.terms(design)
        # Cars that tie count together, or a few of them would be an arbitrary sample.
        points, which = np.unique(terms.effects, axis=0, return_inverse=True)
        return cls(ridge, points, *(np.bincount(which, each) for each in (None, costs, terms.amount)))

    def predict(self, design: Design) -> Array:
        terms = self.ridge.terms(design)
        count = int(np.clip(self.rows.sum() ** 0.5 / 3, 2, 40))
        _, near = KDTree(self.points).query(terms.effects, list(range(1, min(count, len(self.points)) + 1)))
        needed = np.cumsum(self.rows[near], axis=1) - self.rows[near] < count
        rate = (self.costs[near] * needed).sum(1) / (self.amounts[near] * needed).sum(1)
        return np.asarray(rate * terms.amount)


class Boosting(msgspec.Struct, frozen=True, tag=True):
    """Gradient-boosted trees that correct the ridge model, for what depends on several inputs at once."""

    ridge: Ridge
    baseline: float
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # left and right; a leaf leads to itself
    value: np.ndarray

    @classmethod
    def fit(cls, design: Design, costs: Array, ridge: Ridge, held_out: Terms) -> Self:
        """Learn from the errors that ridge makes on rows it has not seen, which are those it will make in use."""
        from sklearn.ensemble import HistGradientBoostingRegressor

        inputs, rising = _tree_inputs(design, held_out)
        weights = (held_out.estimate / held_out.estimate.mean()) ** (2 - POWER)
        forest = HistGradientBoostingRegressor(
            loss="gamma", monotonic_cst=rising, early_stopping=False, random_state=0, **_FOREST
        ).fit(inputs, costs / held_out.estimate, sample_weight=weights)
        # scikit-learn has no public form of these trees but a pickle. A test compares the copy with the original.
        trees = [tree.nodes for (tree,) in forest._predictors]
        sizes = [len(tree) for tree in trees]
        roots, nodes = np.cumsum([0, *sizes[:-1]]), np.concatenate(trees)
        children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
        children = np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children)
        baseline = float(forest._baseline_prediction.item())
        return cls(ridge, baseline, roots, nodes["feature_idx"], nodes["num_threshold"], children, nodes["value"])

    def predict(self, design: Design) -> Array:
        terms = self.ridge.terms(design)
        return terms.estimate * self.correction(_tree_inputs(design, terms)[0])

    def correction(self, inputs: Array) -> Array:
        rows = np.arange(len(inputs))[:, None]
        before, at = None, np.tile(self.roots, (len(inputs), 1))
        while before is None or (at != before).any():
            goes_right = inputs[rows, self.feature[at]] > self.threshold[at]
            before, at = at, self.children[at, goes_right.astype(int)]
        return np.asarray(np.exp(self.baseline + self.value[at].sum(1)))


def _tree_inputs(design: Design, terms: Terms) -> tuple[Array, list[int]]:
    free = np.column_stack([design.numbers, terms.effects])
    rising = np.column_stack([terms.amount, design.damage[:, :_TREE_COUNTS].toarray()])
    return np.hstack([free, rising]), [0] * free.shape[1] + [1] * rising.shape[1]


Model = Median | Ridge | Neighbours | Boosting


def fit_models(design: Design, costs: Array, groups: Groups) -> dict[str, Model]:
    """Fit each kind of model to the same rows."""
    ridge, held_out = Ridge.tuned(design, costs, groups)
    return {
        "median": Median(float(np.median(costs))),
        "ridge": ridge,
        "k-NN": Neighbours.fit(design, costs, ridge),
        "gradient boosting": Boosting.fit(design, costs, ridge, held_out),
    }
