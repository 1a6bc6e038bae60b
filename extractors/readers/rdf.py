"""Reads individuals in OCD's vocabulary, such as another team's populated ontology: each car is one report."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyoxigraph

from extractors.readers.rdf_fields import report_of
from ontology.formats import FORMATS, read_rdf_file
from ontology.loader import Ontology
from ontology.records import Rejection, Report
from ontology.terms import DCTERMS, DG, OCD, OWL, RDF, RDFS, Term, Triple, abbreviate, literal, text_of, to_ntriples

SUFFIXES = tuple(FORMATS)

_UPWARDS = (OCD.isPartOf, OCD.inPart)  # these point from a node to its owner
_FROM_RULES = (OCD.RepairAction, OCD.CarPartMaterial)
_NOT_FOLLOWED = (RDF.type, OWL.sameAs, OWL.differentFrom)
_OF_SCHEMAS = tuple(f"<http://www.w3.org/{path}" for path in ("2002/07/owl#", "ns/shacl#", "2003/11/swrl#"))
_OF_INDIVIDUALS = (OWL.NamedIndividual, OWL.Thing, OWL.sameAs, OWL.differentFrom)
_DEFINING = (RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range, OWL.equivalentClass, OWL.equivalentProperty)


def read_rdf(path: Path, ontology: Ontology) -> Iterator[Report | Rejection]:
    """Give a report for each car, and a rejection if some individuals belong to none."""
    triples = _canonical(read_rdf_file(path))
    merged = Ontology(ontology.triples + triples)
    data = _individuals(triples, ontology)
    cars = _members(data, merged, OCD.Car)
    reported = {car for _, predicate, car in data if predicate == DG.car}
    roots = [s for s, p, o in data if (p, o) == (RDF.type, DG.Report)] + [car for car in cars if car not in reported]
    if not roots:
        yield Rejection(str(path), "it describes no ocd:Car. To add classes or axioms, use `damagegraph extension add`")
        return
    pieces = _members(data, merged, OCD.CarParts) | _members(data, merged, OCD.Damage)
    owners = _Owners(data, {*roots, *cars}, {*roots, *cars, *pieces})
    shares = {root: owners.claim(root) for root in roots}
    unknown = _defined_here_only(triples, ontology)
    left = [
        node for node in dict.fromkeys([*pieces, *(s for s, _, _ in data if s[0] == "<")]) if node not in owners.claimed
    ]
    for root, own in shares.items():
        own += [(root, RDF.type, OCD.Car)] * (root in cars and (root, RDF.type, OCD.Car) not in own)
        names = _names_for_blank_nodes(root, own)
        named = [(names.get(s, s), p, names.get(o, o)) for s, p, o in _without_inferred(own)]
        identifier = merged.value(root, DCTERMS.identifier) or (root if root[0] == "<" else '""')
        yield report_of(text_of(identifier), str(path), named, merged, tuple(_warnings(own, unknown, merged)))
    if left:
        yield Rejection(
            str(path), f"individuals tied to no car were left out: {len(left):,}, such as {abbreviate(left[0])}"
        )


def _canonical(triples: list[Triple]) -> list[Triple]:
    """Spell each literal as the store will ("1"^^xsd:boolean is true), so that rules see the same value."""
    spelling = {o: literal(text_of(o)) for _, _, o in triples if o[-1] == '"' and "\\" in o}
    typed = list({o for _, _, o in triples if o[0] == '"' and o[-1] == ">"})
    store = pyoxigraph.Store()
    store.load(to_ntriples((f"<n:{n}>", RDF.value, o) for n, o in enumerate(typed)), pyoxigraph.RdfFormat.N_TRIPLES)
    spelling |= {typed[int(str(quad.subject)[3:-1])]: str(quad.object) for quad in store}
    return list(dict.fromkeys((s, p, spelling.get(o, o)) for s, p, o in triples))


def _individuals(triples: list[Triple], ontology: Ontology) -> list[Triple]:
    """Leave out the file's schema, and what the ontology says already."""
    schema = {
        subject
        for subject, predicate, value in triples
        if predicate in _DEFINING
        or (
            (term := value if predicate == RDF.type else predicate).startswith(_OF_SCHEMAS)
            and term not in _OF_INDIVIDUALS
        )
    }
    return [(s, p, o) for s, p, o in triples if s not in schema and o not in ontology.objects(s, p)]


def _members(data: list[Triple], ontology: Ontology, cls: Term) -> dict[Term, None]:
    """Find the individuals of a class, by their type or by the domain or range of a property."""
    classes = {*ontology.subclasses(cls), *ontology.subjects(OWL.equivalentClass, cls)}
    from_it, to_it = (set(ontology.subjects(side, cls)) for side in (RDFS.domain, RDFS.range))
    found = [s for s, p, o in data if p in from_it or (p == RDF.type and o in classes)]
    return dict.fromkeys(found + [o for _, p, o in data if p in to_it and o[0] != '"'])


class _Owners:
    """Shares out the triples. A report has all that it leads to, and whatever names its car, parts or damages."""

    def __init__(self, data: list[Triple], borders: set[Term], owned: set[Term]) -> None:
        self._filed: dict[Term, list[Triple]] = defaultdict(list)
        self._next: dict[Term, list[Term]] = defaultdict(list)
        for triple in data:
            subject, predicate, value = triple
            # A fleet that lists its cars must not bring them all into each other's reports.
            holder, other = (value, subject) if value in owned and subject not in owned else (subject, value)
            self._filed[holder].append(triple)
            if predicate in _UPWARDS:
                self._next[value].append(subject)
            elif predicate == DG.car or (predicate not in _NOT_FOLLOWED and other not in borders and other[0] != '"'):
                self._next[holder].append(other)
        self.claimed: set[Term] = set()

    def claim(self, root: Term) -> list[Triple]:
        nodes, seen = [root], {root}
        for node in nodes:  # which grows
            nodes += [neighbour for neighbour in dict.fromkeys(self._next.get(node, ())) if neighbour not in seen]
            seen.update(self._next.get(node, ()))
        self.claimed |= seen
        return [triple for node in nodes for triple in self._filed.get(node, ())]


def _without_inferred(triples: list[Triple]) -> list[Triple]:
    """Leave out the actions and materials that rules gave in an export, or no later rule could change them."""
    graph = Ontology(triples)
    extracted = {node for node, link, _ in triples if link == DG.confidence} if graph.instances(DG.Report) else ()
    return [
        (node, link, value)
        for node, link, value in triples
        if link not in _FROM_RULES or node not in extracted or link in graph.objects(node, DG.stated)
    ]


def _names_for_blank_nodes(root: Term, triples: list[Triple]) -> dict[Term, Term]:
    """Name blank nodes after their car, or its content, so that reading a file twice gives the same report."""
    blanks = dict.fromkeys(term for triple in triples for term in triple if term[0] == "_")
    numbers = {blank: str(number) for number, blank in enumerate(blanks)}
    content = root if root[0] == "<" else " ".join(numbers.get(term, term) for triple in triples for term in triple)
    digest = hashlib.sha256(content.encode()).hexdigest()[:16]
    return {blank: f"<https://w3id.org/damagegraph/.well-known/genid/{digest}-{n}>" for blank, n in numbers.items()}


def _defined_here_only(triples: list[Triple], ontology: Ontology) -> set[Term]:
    return {
        s
        for s, p, o in triples
        if p in _DEFINING and s[0] == "<" and not any(ontology.objects(s, link) for link in _DEFINING)
    } - {OCD.Car, OCD.CarParts, OCD.Damage}


def _warnings(triples: list[Triple], unknown: set[Term], ontology: Ontology) -> Iterator[str]:
    if used := unknown.intersection(term for triple in triples for term in triple):
        yield (
            f"the file's own axioms about {abbreviate(min(used))} are not applied: "
            "add the file with `damagegraph extension add` too"
        )
    terms = {value if link == RDF.type else link for _, link, value in triples}
    if misspelt := sorted(term for term in terms if term.startswith(OCD[""][:-1]) and ontology.is_undeclared(term)):
        yield f"OCD has no {' or '.join(map(abbreviate, misspelt[:5]))}: is it misspelt?"
