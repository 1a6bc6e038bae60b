"""Shows why a triple of a report holds. Proofs are worked out on demand, so ingest stores none."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from ontology.loader import reachable
from ontology.records import Record
from ontology.terms import RDF, SH, Term, Triple, text_of
from reasoning.owl.closure import storable
from reasoning.owl.wording import meaning
from reasoning.reasoner import Reasoner
from reasoning.shacl.engine import Engine
from reasoning.shacl.syntax import shape_triples


class Proof(Record, frozen=True):
    """A triple, the ground on which it holds, and the proofs of its premises."""

    triple: Triple
    ground: Literal["asserted", "ontology", "axiom", "rule", "violation", "outdated"]
    reason: str = ""
    rule: str | None = None  # an OWL 2 RL rule's name, or a SHACL rule or shape
    premises: tuple["Proof", ...] = ()


class Prover:
    """Proves the triples of one report. `source` says in words where an asserted triple came from."""

    def __init__(self, reasoner: Reasoner, asserted: Sequence[Triple], source: Callable[[Triple], str]) -> None:
        self._reasoner = reasoner
        self._graph = reasoner.shapes.engine.graph
        self._asserted = set(asserted)
        self._source = source
        self._engines: dict[tuple[Term, bool], Engine] = {}
        ((closure, self._violations),) = reasoner.derive([asserted])
        assert reasoner.schema.background
        self._facts = closure.facts
        self._derivations = reasoner.schema.background.facts | closure.facts

    def prove(self, triple: Triple, goals: tuple[Triple, ...] = ()) -> Proof:
        """`goals` are the triples whose proofs need this one, and so cannot be its premises."""
        goals = (*goals, triple)
        if triple in self._asserted:
            return Proof(triple, "asserted", self._source(triple))
        if derivation := self._derivations.get(triple):
            rule, premises = derivation
            proofs = [self.prove(premise, goals) for premise in premises if premise not in goals]
            axioms = [Proof(rule.axiom, "ontology")] if rule.axiom else []
            return Proof(triple, "axiom", meaning(rule.name), rule.name, (*proofs, *axioms))
        if triple in self._facts:
            return self._by_rule(triple, goals)
        if broken := [violation for violation in self._violations if self._reasoner.mark(violation) == triple]:
            return Proof(triple, "violation", " ".join(map(str, broken)), triple[2])
        if triple in self._derivations or triple[2] in self._graph.objects(*triple[:2]):
            return Proof(triple, "ontology")
        return Proof(triple, "outdated", "It was inferred under an earlier ontology: run `damagegraph rederive`.")

    def made_by_rules(self) -> list[Triple]:
        """List what the SHACL rules added."""
        return [triple for triple, derivation in self._facts.items() if not derivation and triple not in self._asserted]

    def _by_rule(self, triple: Triple, goals: tuple[Triple, ...]) -> Proof:
        facts = self._independent_of(goals)
        for rule in self._rules_for(triple[1]):
            # With the ontology's relevant triples among the data, those that the rule needs show as premises too.
            for data, whole_ontology in ((self._ontology_behind(facts) + facts, False), (facts, True)):
                engine = self._engine_of(rule, whole_ontology)

                def fires(given: list[Triple], engine: Engine = engine) -> bool:
                    return triple in engine.screen(given)[0]

                if fires(data):
                    premises = tuple(self.prove(premise, goals) for premise in _fewest(data, fires)[::-1])
                    description = self._graph.value(rule, SH.description)
                    reason = text_of(description) if description else "A SHACL rule gives it."
                    return Proof(triple, "rule", reason, self._name_of(rule), premises)
        return Proof(triple, "rule", "Several SHACL rules together give it.")

    def _independent_of(self, goals: tuple[Triple, ...]) -> list[Triple]:
        tainted = set(goals)
        for fact, derivation in self._facts.items():  # premises come before their conclusions
            if derivation and not tainted.isdisjoint(derivation[1]):
                tainted.add(fact)
        return storable(fact for fact in self._facts if fact not in tainted and self._reasoner.shapes.can_see(fact))

    def _rules_for(self, predicate: Term) -> list[Term]:
        rules = [rule for _, link, rule in self._shapes if link == SH.rule]
        possible = [rule for rule in rules if self._graph.value(rule, SH.predicate) in (None, predicate)]
        return sorted(possible, key=lambda rule: float(text_of(self._graph.value(rule, SH.order) or '"0"')))

    def _name_of(self, rule: Term) -> Term:
        return rule if rule[0] == "<" else self._graph.subjects(SH.rule, rule)[0]

    def _engine_of(self, rule: Term, whole_ontology: bool) -> Engine:
        if (rule, whole_ontology) not in self._engines:
            triples = self._graph.triples if whole_ontology else self._shapes
            self._engines[rule, whole_ontology] = Engine([t for t in triples if t[1] != SH.rule or t[2] == rule])
        return self._engines[rule, whole_ontology]

    @cached_property
    def _shapes(self) -> list[Triple]:
        triples = shape_triples(self._graph)
        nodes = dict.fromkeys(subject for subject, _, _ in triples)
        return triples + [(node, RDF.type, cls) for node in nodes for cls in self._graph.objects(node, RDF.type)]

    @cached_property
    def _about(self) -> dict[Term, list[Triple]]:
        about: dict[Term, list[Triple]] = {}
        for triple in filter(self._reasoner.shapes.can_see, self._graph.triples):
            about.setdefault(triple[0], []).append(triple)
        return about

    def _ontology_behind(self, facts: list[Triple]) -> list[Triple]:
        def values(term: Term) -> Iterator[Term]:
            return (value for _, _, value in (self._about.get(term, ()) if term else facts))

        return [triple for term in reachable("", values) for triple in self._about.get(term, ())]


def _fewest(triples: list[Triple], suffice: Callable[[list[Triple]], bool]) -> list[Triple]:
    """Drop ever smaller runs of triples, first to last, as long as the rest suffice."""
    size = len(triples)
    while size > 1:
        size, start = (size + 1) // 2, 0
        while start < len(triples):
            if suffice(rest := triples[:start] + triples[start + size :]):
                triples = rest
            else:
                start += size
    return triples
