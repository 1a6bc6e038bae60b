"""What discovery gives."""

from typing import Literal

from ontology.records import Record
from ontology.terms import Term


class Quotation(Record, frozen=True, omit_defaults=False):
    """A sentence of a report, cut around the term."""

    report: str
    before: str
    words: str
    after: str


class Sense(Record, frozen=True, omit_defaults=False):
    """What a dictionary says of a term."""

    source: str  # such as "WordNet 03530910-n" or "Wikidata Q1234"
    definition: str
    synonyms: tuple[str, ...]  # and translations, each with its language: "capot@fr"
    broader: str = ""  # the words of the senses above it, which help to choose
    similarity: float = 0


class Proposal(Record, frozen=True, omit_defaults=False):
    """A term that the ontology lacks."""

    term: str
    suggested_class: Term  # the class that it may name, or its parent
    suggested_outcome: str
    kind: Literal["part", "damage"]
    lang: str
    score: float
    count: int
    reports: int
    reason: str  # why that class
    found_by: tuple[str, ...]
    spellings: tuple[str, ...]
    examples: tuple[Quotation, ...]
    senses: tuple[Sense, ...] = ()


class Rule(Record, frozen=True, omit_defaults=False):
    """Sentences that hold `given` tend to hold `then`."""

    given: str
    then: str
    support: float
    confidence: float
    subject: str
    relation: Literal["is-a", "part-of", "affects"]
    object: str
    new: bool  # it bears on a proposal, or links two parts that the ontology does not


class VerbClass(Record, frozen=True, omit_defaults=False):
    verb: str
    count: int
    frames: dict[str, int]  # a preposition and the class of its argument


class Node(Record, frozen=True, omit_defaults=False):
    """A formal topical concept: all the phrases that some topics share."""

    topics: tuple[int, ...]
    phrases: tuple[str, ...]
    above: tuple[int, ...]  # the nodes directly above, by index


class Structure(Record, frozen=True, omit_defaults=False):
    """How the terms of one language hang together."""

    topics: list[list[str]]
    lattice: list[Node]
    rules: list[Rule]
    verbs: list[VerbClass]


class Discovery(Record, frozen=True, omit_defaults=False):
    proposals: list[Proposal]
    structure: dict[str, Structure]
    notes: list[str]
