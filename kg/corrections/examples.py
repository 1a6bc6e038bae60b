"""Reviewed reports as labelled texts, for training and for export to an annotation tool."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from extractors.text.features import meaning_of
from extractors.training.examples import Example, Label
from kg.corrections.log import Correction, basis_of, in_force, key_of, overlap, read_log
from kg.derive import prose_of
from kg.graph import KnowledgeGraph
from kg.store.catalog import CORRECTIONS
from kg.store.entries import Derivation
from ontology.loader import Ontology
from ontology.records import Candidate, EntityKind, Finding, Mention, Origin, RelationKind
from ontology.terms import OCD

_LIKELY = 0.5


def reviewed_examples(graph: KnowledgeGraph) -> dict[str, Example]:
    """Give each approved report, by its id, with the words of its findings labelled and linked.

    A report that is flagged or only partly corrected is left out, and so is one with a finding that a reviewer added
    without selecting its words: either would teach a model that true words are false.
    """
    examples = {}
    with graph.read() as catalog:
        ontology = catalog.recipe().ontology()
        for report_id, document in catalog.documents(CORRECTIONS).items():
            derivation = catalog.report(report_id).derivation
            misleading = any(map(_misleads, derivation.findings))
            if derivation.review == "reviewed" and not misleading and prose_of(derivation.report).strip():
                examples[report_id] = _Labelling(derivation, in_force(read_log(document)), ontology).example()
    return examples


def marked_words(derivation: Derivation, corrections: Sequence[Correction]) -> Iterator[tuple[Finding, Label]]:
    """Give the words that reviewers selected as the place or severity of a finding that still stands."""
    standing = {key_of(finding): finding for finding in derivation.findings}
    basis = basis_of(derivation.report)
    for correction in corrections:
        for mark in correction.marks if correction.basis == basis else ():
            finding = standing.get(key_of(correction.after[0]))
            if finding and (meaning := finding.place if mark.kind == "Place" else finding.severity):
                yield finding, Label(mark.kind, mark.origin.start or 0, mark.origin.end or 0, meaning)


def _misleads(finding: Finding) -> bool:
    """Say whether a finding's words are unknown, or a photo gave them a meaning that they do not have."""
    return bool(finding.damage_origin.photo) if _has_words(finding) else finding.medium == "review"


def _has_words(finding: Finding) -> bool:
    return finding.part_origin.start is not None and finding.damage_origin.start is not None


class _Labelling:
    """Labels the reviewer's findings first, then whatever else the model read that does not contradict them."""

    def __init__(self, derivation: Derivation, corrections: Sequence[Correction], ontology: Ontology) -> None:
        self._derivation, self._ontology = derivation, ontology
        self._marks = list(marked_words(derivation, corrections))
        self._labels: list[Label] = []
        self._links: set[tuple[Label, RelationKind, Label]] = set()

    def example(self) -> Example:
        for finding in filter(_has_words, self._derivation.findings):
            self._finding(finding)
        for mention in self._derivation.extraction.mentions:
            if mention.confidence >= _LIKELY:
                self._keep(replace(self._label_of(mention), asserted=mention.kind != "Damage"))
        labels = sorted(self._labels, key=lambda label: label.start)
        links = sorted((labels.index(one), relation, labels.index(other)) for one, relation, other in self._links)
        report = self._derivation.fields
        candidates = tuple(Candidate(*link) for link in links)
        return Example(prose_of(report), tuple(labels), candidates, report.lang, "reviewed")

    def _finding(self, finding: Finding) -> None:
        damage = self._keep(self._label("Damage", finding.damage_origin, finding.damage))
        # A zone with no part ("impact at the front") is read as the body, and its words are a place.
        is_zone = finding.part == OCD.CarBody and any(
            mention.kind == "Place" and mention.start == finding.part_origin.start
            for mention in self._derivation.extraction.mentions
        )
        part = None if is_zone else self._keep(self._label("CarParts", finding.part_origin, finding.part))
        self._link(part, "hasDamage", damage)
        marks = [label for marked, label in self._marks if marked is finding]
        for label in marks + list(self._qualifiers(finding)):
            if label.kind == "Place":
                self._link(part or damage, "PlacedIn", self._keep(label))
            else:
                self._link(damage, "hasSeverity", self._keep(label))

    def _qualifiers(self, finding: Finding) -> Iterator[Label]:
        """Give the places and severities that the model read for this finding, or near it, and that agree with it."""
        extraction = self._derivation.extraction
        origins = (finding.part_origin, finding.damage_origin)
        tied = {
            link.object
            for link in extraction.candidates
            if link.confidence >= _LIKELY
            and any(overlap(_origin(extraction.mentions[link.subject]), o) for o in origins)
        }
        for kind, stated, near in (("Place", finding.place, origins[0]), ("Severity", finding.severity, origins[1])):
            labels = {at: self._label_of(each) for at, each in enumerate(extraction.mentions) if each.kind == kind}
            agreeing = {at: label for at, label in labels.items() if stated and _agrees(label, stated)}
            if own := [label for at, label in agreeing.items() if at in tied]:
                yield from own
            elif agreeing:
                yield min(agreeing.values(), key=lambda label: abs(label.start - (near.start or 0)))

    def _label_of(self, mention: Mention) -> Label:
        return self._label(mention.kind, _origin(mention), mention.concept)

    def _label(self, kind: EntityKind, origin: Origin, concept: str | None) -> Label:
        return Label(kind, origin.start or 0, origin.end or 0, concept and meaning_of(self._ontology, kind, concept))

    def _keep(self, label: Label) -> Label | None:
        """Add a label, unless its words are taken. Give the label of that kind which has them."""
        for other in self._labels:
            if other.start < label.end and label.start < other.end:
                return other if other.kind == label.kind else None
        self._labels.append(label)
        return label

    def _link(self, subject: Label | None, relation: RelationKind, value: Label | None) -> None:
        if subject and value:
            self._links.add((subject, relation, value))


def _origin(mention: Mention) -> Origin:
    return Origin(mention.start, mention.end)


def _agrees(label: Label, stated: str) -> bool:
    """Words such as "driver" and "both" name no side of their own, so they contradict no place."""
    words = set((label.meaning or "").split())
    if label.kind == "Place":
        words &= {"front", "rear", "left", "right"}
    return words <= set(stated.split())
