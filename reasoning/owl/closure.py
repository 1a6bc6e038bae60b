"""Closes one report against the ontology, and remembers why each fact holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ontology.loader import Ontology
from ontology.terms import OWL, PREFIXES, RDF, RDFS, Term, Triple
from reasoning.owl.literals import datatype_of, fits, is_datatype
from reasoning.owl.rules import AXIOM_PREDICATES, CHARACTERISTICS, SAME, A, Rule, X, Y, compile_rules, is_axiom

Derivation = tuple[Rule, tuple[Triple, ...]]  # a rule and the facts that matched its body
Bindings = dict[Term, Term]

_BUILT_IN = tuple(f"<{PREFIXES[prefix]}" for prefix in ("rdf", "rdfs", "owl"))
_HARMLESS = {RDFS.label, RDFS.comment, RDFS.seeAlso, RDFS.Literal, OWL.Nothing, OWL.differentFrom}
EQUALITY, DATATYPE = Rule("eq-rep", (), None), Rule("dt-not-type", (), None)
OWLRL = "owlrl"


@dataclass(slots=True)
class _Trigger:
    """What follows from a triple with a given predicate or class. The first three are short cuts for common rules."""

    steps: list[tuple[int, Term, Term | None, Rule]] = field(default_factory=list)
    datatypes: list[tuple[Term, Rule]] = field(default_factory=list)
    disjoint: dict[Term, Rule] = field(default_factory=dict)
    joins: list[tuple[int, Rule]] = field(default_factory=list)
    special: bool = False  # an axiom, an equality or a datatype


class Schema:
    """The ontology's axioms as rules, with the closed facts about its own individuals."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.rules = compile_rules(ontology)
        self.by_class: dict[Term, _Trigger] = defaultdict(_Trigger)
        self.by_predicate: dict[Term, _Trigger] = defaultdict(_Trigger)
        classes = {value for rule in self.rules for _, predicate, value in rule.body if predicate == A}
        self.reads_datatypes = any(map(is_datatype, classes))
        for rule in self.rules:
            self._file(rule)
        concluded = {rule.head[2] for rule in self.rules if rule.head and is_datatype(rule.head[2])}
        for cls in CHARACTERISTICS | concluded:
            self.by_class[cls].special = True
        for predicate in AXIOM_PREDICATES | {SAME}:
            self.by_predicate[predicate].special = True
        self.restricted = any(rule.name in ("cls-svf", "cls-avf") for rule in self.rules)
        self.logical = [triple for triple in ontology.triples if self._matters(triple)]
        self.beyond_rules = any(map(_reads_built_in, self.rules))
        self.background: Closure | None = None
        self.background = self._close_individuals()
        self.beyond_rules |= self.background.needs_owlrl

    def _file(self, rule: Rule) -> None:
        for position, (subject, predicate, value) in enumerate(rule.body):
            trigger = self.by_class[value] if predicate == A else self.by_predicate[predicate]
            if rule.name == "cax-dw":
                trigger.disjoint[rule.body[1 - position][2]] = rule
            elif rule.name == "prp-rng" and rule.head and is_datatype(rule.head[2]) and not self.reads_datatypes:
                trigger.datatypes.append((rule.head[2], rule))
            elif rule.head and len(rule.body) == 1 and subject == X and (value == Y or predicate == A):
                constant = None if rule.head[2] in (X, Y) else rule.head[2]
                trigger.steps.append((0 if rule.head[0] == X else 2, rule.head[1], constant, rule))
            else:
                trigger.joins.append((position, rule))

    def _matters(self, triple: Triple) -> bool:
        return triple[1] in self.by_predicate or triple[1] in (A, RDF.first, RDF.rest)

    def _close_individuals(self) -> "Closure":
        background = Closure(self)
        facts = [triple for triple in self.logical if not is_axiom(triple)]
        if any(rule.head and rule.head[1] == SAME for rule in self.rules) or any(p == SAME for _, p, _ in facts):
            facts = [triple for triple in self.ontology.triples if not is_axiom(triple)]  # aliases share labels too
        background.chain(facts + [rule.head for rule in self.rules if rule.head and not rule.body])
        return background

    def close(self, triples: Iterable[Triple]) -> "Closure":
        closure = Closure(self)
        closure.add(triples)
        return closure


def _reads_built_in(rule: Rule) -> bool:
    """Tell whether the rule can match what only a closed schema holds, such as every `rdfs:subClassOf`."""
    read = [value if predicate == A else predicate for _, predicate, value in rule.body]
    odd = [term for term in read if term[0] == "?" or (term.startswith(_BUILT_IN) and term not in _HARMLESS)]
    return bool(odd) and rule.name != "eq-diff"


class Closure:
    """The facts of one report. `facts` maps each to its derivation, or to None if it was given."""

    def __init__(self, schema: Schema) -> None:
        self.facts: dict[Triple, Derivation | None] = {}
        self.clashes: list[Derivation] = []
        self.needs_owlrl = False
        self._schema = schema
        self._known = schema.background.facts if schema.background else {}
        self._agenda: list[Triple] = []
        self._index: dict[tuple[Term | None, Term, Term | None], list[Triple]] = defaultdict(list)
        self._classes: dict[Term, list[Term]] = {}  # only those that are disjoint with something
        self._known_classes: dict[Term, list[Term]] = schema.background._classes if schema.background else {}
        self._aliases: dict[Term, tuple[Term, ...]] = dict(schema.background._aliases) if schema.background else {}

    @property
    def _layers(self) -> "tuple[Closure, ...]":
        return (self, self._schema.background) if self._schema.background else (self,)

    def add(self, triples: Iterable[Triple]) -> None:
        """Take these as given, with all that follows."""
        self.chain(triples)
        if self.needs_owlrl or self._schema.beyond_rules:
            self._hand_over()

    def chain(self, triples: Iterable[Triple]) -> None:
        facts, known, aliases = self.facts, self._known, self._aliases
        by_class, by_predicate = self._schema.by_class.get, self._schema.by_predicate.get
        agenda = self._agenda = [triple for triple in dict.fromkeys(triples) if triple not in facts]
        facts.update(dict.fromkeys(agenda))
        self._check_literals()
        for triple in agenda:  # which grows
            _, predicate, value = triple
            if aliases:
                self._rename(triple)
            trigger = by_class(value) if predicate == A else by_predicate(predicate)
            if trigger is None:
                continue
            for end, link, constant, rule in trigger.steps:
                new = (triple[end], link, constant or triple[2 - end])
                if new not in facts and new not in known:
                    facts[new] = (rule, (triple,))
                    agenda.append(new)
            for datatype, rule in trigger.datatypes:  # a literal's type is kept only when it is the wrong one
                if value[0] != '"' or not fits(value, datatype):
                    self._conclude((value, A, datatype), rule, (triple,))
            if trigger.disjoint:
                self._check_disjoint(triple, trigger.disjoint)
            if trigger.joins:
                self._join(triple, trigger.joins)
            if trigger.special:
                self._treat_specially(triple)

    def _conclude(self, fact: Triple | None, rule: Rule, premises: tuple[Triple, ...]) -> None:
        if fact is None:
            if (rule, premises) not in self.clashes:
                self.clashes.append((rule, premises))
        elif fact not in self.facts and fact not in self._known and (fact[1] != SAME or fact[0] != fact[2]):
            self.facts[fact] = (rule, premises)
            self._agenda.append(fact)

    def _check_disjoint(self, membership: Triple, disjoint: dict[Term, Rule]) -> None:
        node, _, cls = membership
        if node not in self._classes:
            self._classes[node] = [*self._known_classes.get(node, ())]
        self._classes[node].append(cls)
        for other in self._classes[node]:
            if other in disjoint:
                self._conclude(None, disjoint[other], tuple(sorted((membership, (node, A, other)))))

    def _check_literals(self) -> None:
        for triple in [triple for triple in self._agenda if triple[2][-1] == ">" and triple[2][0] == '"']:
            if not fits(triple[2]):
                self._conclude(None, DATATYPE, (triple,))
        if self._schema.reads_datatypes:
            from reasoning.owl.handover import wider_datatypes

            for triple in [triple for triple in self._agenda if triple[2][0] == '"']:
                for datatype in (own := datatype_of(triple[2]), *wider_datatypes(own)):
                    self._conclude((triple[2], A, datatype), Rule("dt-type2", (), None), (triple,))

    def _join(self, triple: Triple, joins: list[tuple[int, Rule]]) -> None:
        self._index[triple[0], triple[1], None].append(triple)
        self._index[None, triple[1], triple[2]].append(triple)
        for position, rule in joins:
            if (start := _unify(rule.body[position], triple, {})) is None:
                continue
            for bindings in list(self._matches([*rule.body[:position], *rule.body[position + 1 :]], start)):
                premises = tuple(dict.fromkeys(_fill(pattern, bindings) for pattern in rule.body))
                self._conclude(rule.head and _fill(rule.head, bindings), rule, premises)

    def _matches(self, patterns: list[Triple], bindings: Bindings) -> Iterator[Bindings]:
        if not patterns:
            yield bindings
            return
        pattern = max(patterns, key=lambda each: (each[0] in bindings) + (each[2] in bindings))
        rest = [other for other in patterns if other != pattern]
        subject, predicate, value = _fill(pattern, bindings)
        key = (None, predicate, value) if subject[0] == "?" else (subject, predicate, None)
        for layer in self._layers:
            for triple in layer._index.get(key, ()):
                if (extended := _unify(pattern, triple, bindings)) is not None:
                    yield from self._matches(rest, extended)

    def _treat_specially(self, triple: Triple) -> None:
        subject, predicate, value = triple
        if predicate == SAME:
            self._equate(triple)
        elif predicate != A or value in CHARACTERISTICS:
            self.needs_owlrl |= value not in self._schema.ontology.objects(subject, predicate)
        elif subject[0] == '"' and not fits(subject, value):
            derivation = self.facts[triple]
            self._conclude(None, DATATYPE, (*(derivation[1] if derivation else ()), triple))

    def _equate(self, equality: Triple) -> None:
        one, _, another = equality
        if one[0] == another[0] == '"':
            from reasoning.owl.handover import differ

            if differ(one, another):  # merging them would spread the wrong value over the report
                derivation = self.facts.get(equality)
                self._conclude(
                    None, Rule("dt-diff", (), None), tuple(sorted(derivation[1] if derivation else [equality]))
                )
                return
        schema = self._schema
        in_axioms = one in schema.by_class or one in schema.by_predicate
        self.needs_owlrl |= one.startswith(_BUILT_IN) or (in_axioms and (schema.restricted or one[0] == "_"))
        self.needs_owlrl |= (one[0] == '"') != (another[0] == '"')
        self._aliases[one] = (*self._aliases.get(one, ()), another)
        self._conclude((another, SAME, one), Rule("eq-sym", (), None), (equality,))
        for triple in [triple for layer in self._layers for triple in layer.facts if one in triple]:
            self._rename(triple)

    def _rename(self, triple: Triple) -> None:
        for position, term in enumerate(triple):
            for alias in self._aliases.get(term, ()):
                subject, predicate, value = [alias if at == position else old for at, old in enumerate(triple)]
                self._conclude((subject, predicate, value), EQUALITY, (triple, (term, SAME, alias)))

    def _hand_over(self) -> None:
        from reasoning.owl.handover import close_with_owlrl

        given = [triple for triple, derivation in self.facts.items() if derivation is None]
        closed, errors = close_with_owlrl(self._schema.logical + given)
        nodes = {term for triple in given for term in (triple[0], triple[2])}
        individuals = nodes - {term for triple in self._schema.logical for term in triple}
        for triple in sorted(closed):
            if triple[0] in individuals or triple[2] in individuals:
                self._conclude(triple, Rule(OWLRL, (), None), ())
        for error in [] if self.clashes else errors:
            self._conclude(None, Rule(f"{OWLRL}: {error}", (), None), tuple(given[:1]))


def storable(triples: Iterable[Triple]) -> list[Triple]:
    """Leave out what is not RDF (a literal as subject), trivial (`owl:Thing`) or about a nameless class."""
    return [
        (subject, predicate, value)
        for subject, predicate, value in triples
        if subject[0] == predicate[0] == "<" and (predicate != A or (value[0] == "<" and value != OWL.Thing))
    ]


def _unify(pattern: Triple, triple: Triple, bindings: Bindings) -> Bindings | None:
    extended = dict(bindings)
    for wanted, term in zip(pattern, triple, strict=True):
        if (extended.setdefault(wanted, term) if wanted[0] == "?" else wanted) != term:
            return None
    return extended


def _fill(pattern: Triple, bindings: Bindings) -> Triple:
    return (bindings.get(pattern[0], pattern[0]), pattern[1], bindings.get(pattern[2], pattern[2]))
