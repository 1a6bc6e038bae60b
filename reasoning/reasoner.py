"""Implicit reasoning and validation: from a report's asserted triples to all that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ontology.errors import OntologyError
from ontology.loader import Ontology
from ontology.terms import DG, RDF, Triple, abbreviate
from reasoning.owl.closure import Closure, Derivation, Schema, storable
from reasoning.owl.wording import describe_clash
from reasoning.shacl.batches import Shapes
from reasoning.shacl.stages import earlier_stages
from reasoning.shacl.violations import Violation

_MAX_ROUNDS = 20  # for a loop through an axiom that `termination` does not follow, such as a property chain


@dataclass(frozen=True, slots=True)
class Outcome:
    """What follows from one report. `inferred` repeats no asserted triple, and marks each node that breaks a shape."""

    inferred: list[Triple]
    violations: list[Violation]


class Reasoner:
    """Applies OWL 2 RL and the SHACL rules in turn until neither adds anything, then validates.

    >>> from ontology.loader import load_ontology
    >>> from ontology.terms import OCD
    >>> (outcome,) = Reasoner(load_ontology()).reason([[("<urn:door>", OCD.hasDamage, "<urn:dent>")]])
    >>> ("<urn:dent>", OCD.inPart, "<urn:door>") in outcome.inferred
    True
    """

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.schema = Schema(ontology)
        self.shapes = Shapes(ontology)
        self._stages = [*map(Shapes, earlier_stages(ontology)), self.shapes]

    def reason(self, reports: Sequence[Sequence[Triple]]) -> list[Outcome]:
        """Reason over each report alone. Batches of some hundreds are fastest."""
        outcomes = []
        for asserted, (closure, violations) in zip(reports, self.derive(reports), strict=True):
            inferred = storable(islice(closure.facts, len(set(asserted)), None))
            marks = dict.fromkeys(self.mark(violation) for violation in violations if violation.focus[0] != '"')
            outcomes.append(Outcome(inferred + [mark for mark in marks if mark not in closure.facts], violations))
        return outcomes

    def derive(self, reports: Sequence[Sequence[Triple]]) -> list[tuple[Closure, list[Violation]]]:
        """Give each report's facts, asserted ones first, and what they break."""
        closures = [self.schema.close(report) for report in reports]
        for shapes in self._stages:
            violations = self._settle(closures, shapes)
        return [(closure, [*violations[closure], *map(_as_violation, closure.clashes)]) for closure in closures]

    def _settle(self, closures: list[Closure], shapes: Shapes) -> dict[Closure, list[Violation]]:
        violations: dict[Closure, list[Violation]] = {}
        unsettled = closures
        for _ in range(_MAX_ROUNDS):
            verdicts = shapes.apply([closure.facts for closure in unsettled])
            violations.update(zip(unsettled, (verdict.violations for verdict in verdicts), strict=True))
            unsettled = [c for c, v in zip(unsettled, verdicts, strict=True) if self._feed_back(c, v.inferred)]
            if not unsettled:
                return violations
        last = abbreviate(next(reversed(unsettled[0].facts))[1])
        raise OntologyError(f"Rules and axioms feed each other without end: {last} keeps getting new values.")

    def mark(self, violation: Violation) -> Triple:
        """Give the triple that marks the node at fault."""
        return (violation.focus, DG.breaksShape, self.shapes.engine.named_shape(violation.shape))

    def _feed_back(self, closure: Closure, from_rules: list[Triple]) -> bool:
        """Add what the rules gave, and tell whether the axioms then add anything that the shapes have not seen."""
        if not from_rules:
            return False
        before = len(closure.facts)
        classes = [triple for triple in from_rules if triple[1] == RDF.type]
        above = {(node, link, each) for node, link, cls in classes for each in self.ontology.superclasses(cls)[1:]}
        if above:  # these are left to the axioms, whose proof is plainer
            closure.add(triple for triple in classes if triple not in above)
        closure.add(from_rules)
        added = set(islice(closure.facts, before, None)).difference(from_rules)
        return any(triple[0][0] != '"' and self.shapes.can_see(triple) for triple in added)


def _as_violation(clash: Derivation) -> Violation:
    nodes = [subject for subject, _, _ in clash[1] if subject[0] != '"']
    return Violation(nodes[0] if nodes else clash[1][0][0], DG.ConsistencyShape, describe_clash(clash), DG.OwlAxiom)
