"""The ridge model: a base price plus a price for each damage, all times a factor for the car."""

from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from queries.costs.features import Array, Design

Groups = NDArray[np.int64]

POWER = 1.5  # of the Tweedie deviance: errors grow with the cost, but more slowly than it does
_PENALTIES = (0.1, 1.0, 4.0, 16.0)
_INNER_FOLDS = 4


def assign_folds(groups: Groups, count: int, seed: int = 0) -> Groups:
    """Deal whole groups into at most `count` folds at random."""
    distinct, which = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[which] % count


def _deviance(costs: Array, fitted: Array) -> float:
    return float((fitted ** (2 - POWER) / (2 - POWER) - costs * fitted ** (1 - POWER) / (1 - POWER)).sum())


class Terms(NamedTuple):
    """A ridge estimate taken apart."""

    estimate: Array
    amount: Array  # the term that depends on damage
    effects: Array  # the logarithm of the factor that each other input contributes, and their sum


class Ridge(msgspec.Struct, frozen=True, tag=True):
    scale: float
    factors: np.ndarray
    prices: np.ndarray  # never negative
    base: float

    @classmethod
    def tuned(cls, design: Design, costs: Array, groups: Groups) -> tuple[Self, Terms]:
        """Fit with the penalty and level that cross-validate best within these rows, and give the held-out terms."""
        folds = assign_folds(groups, _INNER_FOLDS)
        splits = [(design.take(folds != k), costs[folds != k], design.take(folds == k)) for k in np.unique(folds)]
        order = np.argsort(np.argsort(folds, kind="stable"))

        def held_out(penalty: float) -> Terms:
            pieces = [cls.fit(known, paid, penalty).terms(unknown) for known, paid, unknown in splits]
            return Terms(*(np.concatenate(each)[order] for each in zip(*pieces, strict=True)))

        trials = {penalty: held_out(penalty) for penalty in _PENALTIES}
        best = min(trials, key=lambda penalty: _deviance(costs, trials[penalty].estimate))
        # Shrinking on a logarithmic scale lowers the total, most of all for rare and dear parts.
        level = float(costs.sum() / trials[best].estimate.sum())
        model = cls.fit(design, costs, best)
        terms = trials[best]._replace(estimate=trials[best].estimate * level)
        return msgspec.structs.replace(model, scale=model.scale * level), terms

    @classmethod
    def fit(cls, design: Design, costs: Array, penalty: float) -> Self:
        context, damage = design.context, design.damage
        context_columns, damage_columns = context.T.tocsr(), damage.T.tocsr()
        width, rows = context.shape[1], len(costs)
        target = costs / costs.mean()
        # Steps are sized by how often each feature occurs, which saves most of the iterations.
        step = (np.r_[context.power(2).sum(0), damage.power(2).sum(0), rows, rows] + penalty) ** -0.5

        def loss(at: Array) -> tuple[float, Array]:
            weights = at * step
            factors, prices, base, level = weights[:width], weights[width:-2], weights[-2], weights[-1]
            amount = base + damage @ prices
            fitted = np.exp(np.clip(context @ factors + level, -30, 30)) * amount
            slope = fitted ** (1 - POWER) * (fitted - target)
            # The damage term is held near 1, or it would shrink to dodge the penalty while the level rose.
            drift = amount.mean() - 1
            per_amount = slope / amount + drift
            value = _deviance(target, fitted) + (penalty * weights[:-2] @ weights[:-2] + rows * drift**2) / 2
            shrunk = np.r_[context_columns @ slope, damage_columns @ per_amount] + penalty * weights[:-2]
            return value, np.r_[shrunk, per_amount.sum(), slope.sum()] * step

        lowest = [*[None] * width, *[0] * damage.shape[1], 0.01 / step[-2], None]
        start = np.r_[np.zeros(len(step) - 2), 1 / step[-2], 0]
        limits = {"maxiter": 200, "ftol": 1e-7}
        found = minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=[(low, None) for low in lowest], options=limits
        )
        weights = found.x * step
        return cls(float(costs.mean() * np.exp(weights[-1])), weights[:width], weights[width:-2], float(weights[-2]))

    def terms(self, design: Design) -> Terms:
        amount = self.base + design.damage @ self.prices
        effects = (design.context.multiply(self.factors) @ design.sources).toarray()
        factor = effects.sum(1)
        return Terms(self.scale * np.exp(factor) * amount, amount, np.column_stack([effects, factor]))

    def predict(self, design: Design) -> Array:
        return self.terms(design).estimate
