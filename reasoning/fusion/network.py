"""A Bayesian network over one damaged part.

    part -> damage -> severity        (damage, severity) -> the estimate's action

The ontology gives the states and which damage can affect which part. The tables are counted from cases. A photo is
virtual evidence on the damage and the severity: its classifier's probability divided by that classifier's prior.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, get_args

from ontology.categories import category_of
from ontology.loader import Ontology
from ontology.records import Action, Severity
from ontology.terms import Term
from reasoning.resolution.knowledge import can_affect

Belief = Mapping[str, float]

# A table's row is drawn towards the more general row with the weight of this many cases.
_SMOOTHING = 5


class Case(NamedTuple):
    """What is known of one damaged part."""

    part: Term | None = None
    damage: Term | None = None
    severity: str | None = None
    action: str | None = None


class Network:
    """Holds the tables, and infers exactly by enumeration."""

    def __init__(self, ontology: Ontology, cases: Iterable[tuple[Case, int]]) -> None:
        self._ontology = ontology
        self._rows: dict[tuple[str | None, ...], Counter[str]] = defaultdict(Counter)
        for case, number in cases:
            for node, parents in self._parents(case).items():
                for known in range(len(parents) + 1):
                    if (state := getattr(case, node)) and all(parents[:known]):
                        self._rows[node, *parents[:known]][state] += number

    def infer(self, stated: Case, damage_ratios: Belief, severity_ratios: Belief) -> tuple[Belief, Belief]:
        """Give the posteriors of the damage and of the severity. Whatever is missing is summed out."""
        kinds = [stated.damage] if stated.damage else self._possible(damage_ratios, stated.part)
        damages, severities = defaultdict[str, float](float), defaultdict[str, float](float)
        for damage in kinds or [""]:
            for severity in [stated.severity] if stated.severity else get_args(Severity):
                case = stated._replace(damage=damage, severity=severity)
                weight = damage_ratios.get(damage, 1) * severity_ratios.get(severity, 1)
                for node, states in (("damage", kinds), ("severity", get_args(Severity)), ("action", get_args(Action))):
                    weight *= self._probability(node, states, case)
                damages[damage] += weight
                severities[severity] += weight
        return normalised(damages) if kinds else {}, normalised(severities)

    def _possible(self, damages: Iterable[Term], part: Term | None) -> list[Term]:
        return [damage for damage in damages if not part or can_affect(self._ontology, damage, part)]

    def _parents(self, case: Case) -> dict[str, tuple[str | None, ...]]:
        """Give the states of each node's parents, the weightiest first."""
        part = case.part and (category_of(self._ontology, case.part) or case.part)
        return {"damage": (part,), "severity": (case.damage,), "action": (case.damage, case.severity)}

    def _probability(self, node: str, states: Sequence[str], case: Case) -> float:
        if not (state := getattr(case, node)):
            return 1.0
        probability, parents = 1 / len(states), self._parents(case)[node]
        for known in range(len(parents) + 1):
            row = self._rows.get((node, *parents[:known]), Counter())
            probability = (row[state] + _SMOOTHING * probability) / (sum(row[each] for each in states) + _SMOOTHING)
        return probability


def normalised(weights: Belief) -> Belief:
    total = sum(weights.values())
    return {state: weight / total for state, weight in weights.items()}
