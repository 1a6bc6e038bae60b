"""Loads the Turtle files, with a store's extensions, into an index."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from sys import intern

import pyoxigraph

from ontology.errors import OntologyError
from ontology.terms import DG, OCD, RDF, RDFS, SKOS, Term, Triple, from_quads, language_of, local_name, text_of

TURTLE_FOLDER = Path(__file__).with_name("turtle")
LANGUAGES = ("en", "fr", "ar")
NAMING_PROPERTIES = (RDFS.label, SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel, DG.ambiguousLabel)
OUR_NAMESPACES = (OCD[""][:-1], DG[""][:-1])


class Ontology:
    """The ontology as written, not closed, with look-ups by subject and by object."""

    def __init__(self, triples: Iterable[Triple]) -> None:
        self.triples = list(dict.fromkeys(triples))
        self._objects: dict[tuple[Term, Term], list[Term]] = defaultdict(list)
        self._subjects: dict[tuple[Term, Term], list[Term]] = defaultdict(list)
        for subject, predicate, value in self.triples:
            self._objects[subject, predicate].append(value)
            self._subjects[predicate, value].append(subject)
        self._superclasses: dict[Term, tuple[Term, ...]] = {}
        self._labels: dict[tuple[Term, str], str] = {}

    def objects(self, subject: Term, predicate: Term) -> Sequence[Term]:
        return self._objects.get((subject, predicate), ())

    def subjects(self, predicate: Term, value: Term) -> Sequence[Term]:
        return self._subjects.get((predicate, value), ())

    def value(self, subject: Term, predicate: Term) -> Term | None:
        return next(iter(self.objects(subject, predicate)), None)

    def instances(self, cls: Term) -> Sequence[Term]:
        return self.subjects(RDF.type, cls)

    def members(self, head: Term | None) -> list[Term]:
        """Read an RDF list."""
        cells: dict[Term, Term] = {}
        while head and head not in cells and (first := self.value(head, RDF.first)):
            cells[head] = first
            head = self.value(head, RDF.rest)
        return list(cells.values())

    def is_undeclared(self, term: Term) -> bool:
        """Say whether a term is in our namespace or OCD's and is not described: nearly always a typing mistake."""
        return term.startswith(OUR_NAMESPACES) and not (self.value(term, RDF.type) or self.value(term, RDFS.comment))

    def superclasses(self, cls: Term) -> tuple[Term, ...]:
        """List the class and all above it, nearest first."""
        if cls not in self._superclasses:
            self._superclasses[cls] = reachable(cls, lambda below: self.objects(below, RDFS.subClassOf))
        return self._superclasses[cls]

    def subclasses(self, cls: Term) -> tuple[Term, ...]:
        """List the class and all below it, nearest first."""
        return reachable(cls, lambda above: self.subjects(RDFS.subClassOf, above))

    def inherited(self, cls: Term, predicate: Term) -> Sequence[Term]:
        """Give the annotation's values on the nearest class, from this one upwards, that has any."""
        return next((values for above in self.superclasses(cls) if (values := self.objects(above, predicate))), ())

    def label(self, term: Term, lang: str = "en") -> str:
        """Give the term's label in that language, else in English, else any label, else its local name."""
        if (term, lang) not in self._labels:
            labels = {language_of(label): label for label in reversed(self.objects(term, RDFS.label))}
            if not labels:
                return local_name(term)
            if lang not in labels and lang != "en":
                return self.label(term)
            self._labels[term, lang] = text_of(labels.get(lang) or next(iter(labels.values())))
        return self._labels[term, lang]

    def names(self, term: Term) -> list[str]:
        """List every label and synonym of the term, in all languages."""
        return [text_of(name) for predicate in NAMING_PROPERTIES for name in self.objects(term, predicate)]


def reachable(start: Term, neighbours: Callable[[Term], Iterable[Term]]) -> tuple[Term, ...]:
    """List the named terms that can be reached from `start`, itself first, breadth first."""
    found = {start: None}
    queue = [start]
    for term in queue:
        for neighbour in neighbours(term):
            if neighbour not in found and neighbour[0] == "<":
                found[neighbour] = None
                queue.append(neighbour)
    return tuple(found)


def read_turtle(path: Path) -> list[Triple]:
    """Parse a Turtle file. Blank nodes are numbered in order, so the same file always gives the same triples."""
    content = path.read_bytes()
    try:
        triples = from_quads(pyoxigraph.parse(content, pyoxigraph.RdfFormat.TURTLE))
    except SyntaxError as error:
        raise OntologyError(f"{path.name} is not valid Turtle: {error.msg}") from error
    stem = hashlib.sha256(content).hexdigest()[:8]
    blanks: dict[Term, Term] = {}

    def numbered(term: Term) -> Term:
        return blanks.setdefault(term, f"_:b{stem}n{len(blanks)}") if term[0] == "_" else intern(term)

    return [(numbered(subject), intern(predicate), numbered(value)) for subject, predicate, value in triples]


@cache
def _bundled() -> Ontology:
    return Ontology(triple for path in sorted(TURTLE_FOLDER.glob("*.ttl")) for triple in read_turtle(path))


def load_ontology(extensions: Sequence[Path] = ()) -> Ontology:
    """Load the bundled ontology, and any Turtle files that extend it."""
    added = [triple for path in extensions for triple in read_turtle(path)]
    return Ontology(_bundled().triples + added) if added else _bundled()
