"""Refuses rules that might never end, since the engine runs them to a fixed point and cannot be interrupted.

Rules that only copy values always end. One that computes a value is safe unless that value can come back to it, by any
chain of rules and axioms. This is the "weak acyclicity" test, on the places where a value can stand.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ontology.errors import OntologyError
from ontology.loader import Ontology, reachable
from ontology.terms import OWL, RDF, RDFS, SH, Term, abbreviate, text_of

# A slot is where a value stands: a property and "s" or "o", for its subjects or objects, or a class and "a".
Slot = str
_ANY: Slot = "<any property>"
_CHANCE: Slot = "<the clock or chance>"
_VOLATILE = {f"Builtin_{name}" for name in ("NOW", "RAND", "UUID", "STRUUID")}
_MAKES_NODES = {f"Builtin_{name}" for name in ("IRI", "URI", "UUID")}
_TARGETS = {SH.targetClass: "a", SH.targetSubjectsOf: "s", SH.targetObjectsOf: "o"}
# For each axiom, which slot of its subject feeds which slot of its object.
_AXIOMS = {RDFS.subClassOf: ["aa"], RDFS.subPropertyOf: ["ss", "oo"], RDFS.domain: ["sa"], RDFS.range: ["oa"]}
_SYMMETRIC_AXIOMS = {OWL.equivalentClass: ["aa"], OWL.equivalentProperty: ["ss", "oo"], OWL.inverseOf: ["so", "os"]}


class _Flow(NamedTuple):
    source: Slot
    target: Slot
    computed: bool = False


def require_termination(ontology: Ontology) -> None:
    """Raise OntologyError if a rule could compute new values from its own results, or from those of a rule it feeds."""
    rules = [(shape, rule) for shape, link, rule in ontology.triples if link == SH.rule]
    rules = [pair for pair in rules if not any(_is_off(ontology, node) for node in pair)]
    if not any(_may_compute(ontology, rule) for _, rule in rules):
        return  # which spares the usual ontology the loading of a SPARQL parser
    flows = {shape: list[_Flow]() for shape, _ in rules}
    for shape, rule in rules:
        flows[shape] += _flows_of_rule(ontology, shape, rule)
    onward = _onward([*_flows_of_axioms(ontology), *(flow for own in flows.values() for flow in own)])
    for shape, own in flows.items():
        for source, target, computed in own:
            if computed and (source == _CHANCE or source in reachable(target, onward.__getitem__)):
                back = "" if source in (target, _CHANCE) else ", which that result feeds in turn"
                raise OntologyError(
                    f"A rule{'' if shape[0] == '_' else f' of {abbreviate(shape)}'} computes {_name(target)} from "
                    f"{_name(source)}{back}, so it might never end. Write to another property, or let it run once "
                    "for each node with FILTER NOT EXISTS { $this PROPERTY ?any }."
                )


def _is_off(ontology: Ontology, node: Term) -> bool:
    return any(text_of(value) == "true" for value in ontology.objects(node, SH.deactivated))


def _may_compute(ontology: Ontology, rule: Term) -> bool:
    return any(re.search(r"AS\b", text_of(query), re.IGNORECASE) for query in ontology.objects(rule, SH.construct))


def _name(slot: Slot) -> str:
    return slot[1:-1] if slot in (_ANY, _CHANCE) else abbreviate(slot[:-1])


def _onward(flows: list[_Flow]) -> dict[Slot, set[Slot]]:
    onward: dict[Slot, set[Slot]] = defaultdict(set)
    for source, target, _ in flows:
        onward[source].add(target)
    if _ANY in onward or any(flow.target == _ANY for flow in flows):
        for source, target, _ in flows:
            onward[_ANY].add(source)
            onward[target].add(_ANY)
    return onward


def _flows_of_axioms(ontology: Ontology) -> Iterator[_Flow]:
    for subject, link, value in ontology.triples:
        for first, second in map(tuple, _AXIOMS.get(link, []) + _SYMMETRIC_AXIOMS.get(link, [])):
            yield _Flow(subject + first, value + second)
            if link in _SYMMETRIC_AXIOMS:
                yield _Flow(value + second, subject + first)


def _slots(predicate: Term, value: Term | None) -> tuple[Slot, Slot]:
    """Give the slots of a triple's subject and object. `value` is its object, if that is a constant."""
    return (f"{value}a" if predicate == RDF.type and value else f"{predicate}s"), f"{predicate}o"


def _flows_of_rule(ontology: Ontology, shape: Term, rule: Term) -> Iterator[_Flow]:
    focus = {term + side for link, side in _TARGETS.items() for term in ontology.objects(shape, link)} or {f"{shape}a"}
    if query := ontology.value(rule, SH.construct):
        yield from _Query(text_of(query), _prefixes(ontology), focus).flows()
        return
    subject, predicate, value = (ontology.value(rule, part) or "" for part in (SH.subject, SH.predicate, SH.object))
    slots = (_ANY, _ANY) if predicate[0] == "_" else _slots(predicate, value if value[0] == "<" else None)
    for expression, target in zip((subject, value), slots, strict=True):
        sources = focus if expression == SH.this else _read_by(ontology, expression)
        yield from (_Flow(source, target) for source in sources)


def _read_by(ontology: Ontology, expression: Term) -> set[Slot]:
    """Give the slots from which a node expression can take its values."""
    if expression[0] != "_":
        return set()
    path = ontology.value(expression, SH.path) or "_"
    if path[0] == "<":
        return {f"{path}o"}
    nodes = [expression]
    for node in nodes:  # which grows
        nodes += [o for s, _, o in ontology.triples if s == node and node[0] == "_" and o not in nodes]
    return {node + side for node in nodes if node[0] == "<" for side in "so"}


def _prefixes(ontology: Ontology) -> dict[str, str]:
    declared = ((node, prefix) for node, link, prefix in ontology.triples if link == SH.prefix)
    return {text_of(prefix): text_of(iri) for node, prefix in declared for iri in ontology.objects(node, SH.namespace)}


class _Query:
    """How values pass through a CONSTRUCT."""

    def __init__(self, text: str, prefixes: dict[str, str], focus: set[Slot]) -> None:
        from rdflib import Variable
        from rdflib.plugins.sparql import prepareQuery

        try:
            algebra = prepareQuery(text, initNs=prefixes).algebra
        except Exception as error:  # rdflib raises the base class
            raise OntologyError(f"A rule is not valid SPARQL: {error}") from error
        self._patterns = [t for node in _within(algebra.p) if _kind(node) == "BGP" for t in node.triples]
        self._template = algebra.template or self._patterns
        self._sources: dict[Any, set[Slot]] = defaultdict(set)
        for triple in self._patterns:
            for term, slots in _placed(triple):
                self._sources[term] |= slots
        self._sources[Variable("this")] = focus
        self._formulas: dict[Any, list[Any]] = defaultdict(list)
        for node in _within(algebra.p):
            if _kind(node) == "Extend":
                self._formulas[node.var].append(node.expr)
            elif _kind(node).startswith("Aggregate_"):
                self._formulas[node.res].append([node.name, list(self._sources) if node.vars == "*" else node.vars])
        calls = set(map(_kind, _within(algebra.p)))
        guards = _conditions(algebra.p.p) if calls.isdisjoint(_MAKES_NODES) else []
        self._filled_once = set(filter(None, map(self._guarded_slot, guards)))

    def flows(self) -> Iterator[_Flow]:
        once = self._filled_once
        for term, targets in (placed for triple in self._template for placed in _placed(triple)):
            for source, computed in self._origins(term, frozenset()):
                yield from (_Flow(source, target, computed and not once) for target in targets - once)

    def _origins(self, term: Any, seen: frozenset[Any]) -> Iterator[tuple[Slot, bool]]:
        """Give the slots that a variable's value comes from, and whether it is changed on the way."""
        if _kind(term) != "Variable" or term in seen:
            return
        yield from ((source, False) for source in self._sources.get(term, ()))
        for formula in self._formulas.get(term, ()):
            for node in _within(formula):
                if _kind(node) in _VOLATILE:
                    yield _CHANCE, True
                for source, computed in self._origins(node, seen | {term}):
                    yield source, computed or node is not formula

    def _guarded_slot(self, condition: Any) -> Slot | None:
        """Give the slot of `NOT EXISTS { ?node property ?any }`, if the rule writes that property of that node."""
        if _kind(condition) != "Builtin_NOTEXISTS":
            return None
        inside = [node for node in _within(condition.graph) if _kind(node) in ("BGP", "Filter", "Extend")]
        if any(_kind(node) != "BGP" for node in inside) or len(triples := [t for n in inside for t in n.triples]) != 1:
            return None
        subject, predicate, value = triples[0]
        is_free = _kind(value) in ("Variable", "BNode") and value not in self._sources and value not in self._formulas
        is_written = any(triple[:2] == (subject, predicate) for triple in self._template)
        return f"{predicate.n3()}o" if is_free and is_written else None


def _kind(node: Any) -> str:
    return str(vars(node)["name"]) if isinstance(node, dict) and hasattr(node, "name") else type(node).__name__


def _within(node: Any) -> Iterator[Any]:
    """Walk rdflib's algebra, but not into EXISTS, which binds nothing."""
    yield node
    if isinstance(node, dict | list) and not _kind(node).endswith("EXISTS"):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _within(child)


def _conditions(pattern: Any) -> Iterable[Any]:
    """List the conditions that every solution of the pattern meets."""
    if _kind(pattern) != "Filter":
        return []
    return (
        [pattern.expr.expr, *pattern.expr.other]
        if _kind(pattern.expr) == "ConditionalAndExpression"
        else [pattern.expr]
    )


def _placed(triple: tuple[Any, Any, Any]) -> Iterable[tuple[Any, set[Slot]]]:
    """Pair a pattern's subject and object with their slots. The end of a path may be at either side of any step."""
    subject, predicate, value = triple
    if _kind(predicate) == "URIRef":
        first, second = _slots(predicate.n3(), value.n3() if _kind(value) == "URIRef" else None)
        return (subject, {first}), (value, {second})
    slots = {step + side for step in re.findall("<[^>]*>", predicate.n3()) for side in "so"} or {_ANY}
    return (subject, slots), (value, slots)
