"""The words of a report that something was read from, for its page and its annotated PDF."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from kg.corrections.fields import field_text
from kg.corrections.triples import name_finding
from kg.store.entries import Derivation
from ontology.loader import Ontology
from ontology.records import Origin

_LIKELY = 0.5
_KINDS = {"Place": "place", "Severity": "severity", "CarBrand": "field", "CarModel": "field"}


class Highlight(NamedTuple):
    kind: str  # part, damage, place, severity, field, respelled, or unused for a mention that gave no finding
    origin: Origin
    note: str
    finding: int | None = None  # its index


class Piece(NamedTuple):
    """A run of text, and the highlights that cover it, the most important first."""

    text: str
    highlights: list[Highlight]


def highlights(derivation: Derivation, ontology: Ontology) -> Iterator[Highlight]:
    """Give what was read and where, the most important first."""
    report = derivation.fields
    for index, finding in enumerate(derivation.findings):
        note = name_finding(finding, ontology)
        yield Highlight("part", finding.part_origin, note, index)
        yield Highlight("damage", finding.damage_origin, note, index)
    for name, origin in report.field_origins.items():
        value = field_text(report, name) if hasattr(report, name) else report.attributes.get(name)
        yield Highlight("field", origin, ": ".join(filter(None, (name.replace("_", " "), value))))
    for mention in derivation.extraction.mentions:
        if mention.concept and mention.confidence >= _LIKELY:
            kind = _KINDS.get(mention.kind, "unused")
            denied = ", not asserted" * (mention.asserted < _LIKELY)
            yield Highlight(kind, Origin(mention.start, mention.end), ontology.label(mention.concept) + denied)
    for respelling in derivation.extraction.respellings:
        yield Highlight("respelled", Origin(respelling.start, respelling.end), f"read as “{respelling.read_as}”")


def pieces(derivation: Derivation, ontology: Ontology) -> Iterator[Piece]:
    """Cut the text wherever a highlight begins or ends."""
    text = derivation.report.text
    ranked = list(enumerate(highlights(derivation, ontology)))
    starting: dict[int, list[tuple[int, Highlight]]] = {}
    cuts = {0, len(text)}
    for rank, each in ranked:
        if each.origin.start is not None and each.origin.end is not None:
            starting.setdefault(each.origin.start, []).append((rank, each))
            cuts |= {each.origin.start, each.origin.end}
    covering: list[tuple[int, Highlight]] = []
    for start, end in pairwise(sorted(cuts)):
        covering = sorted(each for each in covering + starting.get(start, []) if (each[1].origin.end or 0) > start)
        yield Piece(text[start:end], [highlight for _, highlight in covering])
