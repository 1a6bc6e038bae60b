"""Precision, recall and F1 of a tagger and of a relation classifier, on labelled passages."""

from collections.abc import Collection, Hashable, Sequence, Set
from typing import Literal, TypeVar, get_args

import msgspec

from extractors.text.interfaces import KINDS, Annotated, RelationClassifier, Span, Tagger
from extractors.text.passages import Passage
from ontology.records import Candidate, RelationKind

ALL = "all"
LIKELY = 0.5
_Item = TypeVar("_Item", bound=Hashable)
Outcome = Literal["missed", "extra"]
Mistake = tuple[int, Outcome, str]  # the passage's index, and what was missed or wrongly found


class Score(msgspec.Struct):
    """Micro-averaged counts. A ratio of nothing is None."""

    right: int = 0
    extra: int = 0
    missed: int = 0
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None

    def add(self, wanted: Set[_Item], found: Set[_Item]) -> None:
        self.right += len(wanted & found)
        self.extra += len(found - wanted)
        self.missed += len(wanted - found)
        self.precision = ratio(self.right, self.right + self.extra)
        self.recall = ratio(self.right, self.right + self.missed)
        self.f1 = ratio(2 * self.right, 2 * self.right + self.extra + self.missed)


def ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 6) if whole else None


def score_entities(tagger: Tagger, annotated: Sequence[Annotated]) -> tuple[dict[str, Score], list[Mistake]]:
    """An entity is right when its kind and both its ends are."""

    def named(passage: Passage, spans: Sequence[Span]) -> set[tuple[str, str]]:
        return {(span.kind, _quote(passage, span)) for span in spans if span.end > passage.context}

    tagged = tagger.tag([each.passage for each in annotated])
    pairs = zip(annotated, tagged, strict=True)
    return _compare(KINDS, [(named(each.passage, each.spans), named(each.passage, found)) for each, found in pairs])


def score_relations(
    classifier: RelationClassifier, annotated: Sequence[Annotated], unscored: Collection[RelationKind] = ()
) -> tuple[dict[str, Score], list[Mistake]]:
    """The classifier is given the right entities, so that a tagger's errors do not count against it."""
    kinds = [kind for kind in get_args(RelationKind) if kind not in unscored]

    def named(each: Annotated, links: Sequence[Candidate]) -> set[tuple[str, str]]:
        ends = [(link, each.spans[link.subject], each.spans[link.object]) for link in links]
        return {
            (link.relation, f"{_quote(each.passage, one)} to {_quote(each.passage, other)}")
            for link, one, other in ends
            if link.confidence >= LIKELY and link.relation in kinds and max(one.end, other.end) > each.passage.context
        }

    related = classifier.relate([each.passage for each in annotated], [each.spans for each in annotated])
    pairs = zip(annotated, related, strict=True)
    return _compare(kinds, [(named(each, each.links), named(each, found)) for each, found in pairs])


def differences(wanted: Set[_Item], found: Set[_Item]) -> list[tuple[Outcome, _Item]]:
    sides: dict[Outcome, Set[_Item]] = {"missed": wanted - found, "extra": found - wanted}
    return [(outcome, item) for outcome, items in sides.items() for item in sorted(items, key=str)]


def _compare(
    kinds: Sequence[str], pairs: Sequence[tuple[set[tuple[str, str]], set[tuple[str, str]]]]
) -> tuple[dict[str, Score], list[Mistake]]:
    scores = {kind: Score() for kind in (*kinds, ALL)}
    mistakes: list[Mistake] = []
    for index, (wanted, found) in enumerate(pairs):
        for kind, score in scores.items():
            score.add(*({item for item in items if kind in (item[0], ALL)} for items in (wanted, found)))
        mistakes += [(index, outcome, " ".join(item)) for outcome, item in differences(wanted, found)]
    return scores, mistakes


def _quote(passage: Passage, span: Span) -> str:
    words = " ".join(word.written for word in passage.words[span.first : span.end])
    return f'"{words}" at {passage.starts[span.first]}'
