"""Scores the text models against labelled reports: entities, relations, findings and confidences."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec

from extractors.text.catalogue import load_models
from extractors.text.extractor import TextExtractor
from extractors.text.features import OTHER_PART, meaning_of
from extractors.text.lexicon import Lexicon
from extractors.text.passages import PassageReader
from extractors.text.vectors import BUNDLED_MODELS
from extractors.training.completion import with_assertions
from extractors.training.doccano import Line, read_export, read_lines
from extractors.training.examples import Example, annotate
from extractors.training.scores import Outcome, Score, differences, ratio, score_entities, score_relations
from kg.recipe import Recipe
from ontology.errors import InputError
from ontology.loader import Ontology
from ontology.records import EntityKind, Finding, Mention, RelationKind, Severity, Side
from ontology.terms import DG, OCD, Term, local_name
from reasoning.resolution.resolver import Resolver

_BANDS = (0, 0.6, 0.8, 0.9, 1)


class Stated(msgspec.Struct, frozen=True):
    """A finding as it is labelled and counted: its part and damage are the names of categories."""

    part: str
    damage: str
    place: str | None = None
    severity: Severity | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, (self.severity, self.damage, "on", self.place, self.part)))


class LabelledReport(msgspec.Struct):
    text: str
    findings: list[Stated]
    id: str | int | None = None
    driver_side: Side | None = None


class Band(msgspec.Struct):
    """The findings whose confidence is from `low` up to `high`, and the share of them that is right."""

    low: float
    high: float
    findings: int
    mean_confidence: float | None
    right: float | None


class Error(msgspec.Struct):
    report: str
    level: str  # entity, relation or finding
    outcome: Outcome
    what: str
    text: str


class Evaluation(msgspec.Struct):
    """What the labels do not allow to be scored is empty or None."""

    reports: int
    entities: dict[str, Score] = {}
    relations: dict[str, Score] = {}
    pairs: Score | None = None
    findings: Score | None = None
    calibration: list[Band] = []
    errors: list[Error] = []
    notes: list[str] = []


class _Case(NamedTuple):
    name: str
    text: str
    wanted: set[Stated]
    found: Sequence[Finding]


def evaluate(path: Path, recipe: Recipe | None = None, labels: Mapping[str, str] | None = None) -> Evaluation:
    """Score a recipe's models (by default the bundled ones) on a doccano export, or on reports with `findings`."""
    lines = read_lines(path)
    evaluator = Evaluator(recipe or Recipe())
    if any("findings" in fields for _, fields in lines):
        return evaluator.on_reports(labelled_reports(lines, evaluator.ontology))
    export = read_export(lines, labels)
    evaluation = evaluator.on_examples(export.examples, export.unlabelled)
    evaluation.notes += [f"Left out {what}: {number:,}." for what, number in export.left_out.items()]
    if export.unlabelled:
        unscored = "those" if evaluation.findings else "those, and findings,"
        evaluation.notes.append(
            f"The export has no {' or '.join(export.unlabelled)} relation: {unscored} are not scored."
        )
    return evaluation


def labelled_reports(lines: Sequence[Line], ontology: Ontology) -> list[LabelledReport]:
    """Check reports with `findings`, since a misspelt label would count as the model's error."""
    parts = {OTHER_PART.lower(): OTHER_PART}
    damages: dict[str, str] = {}
    for cls in (*ontology.subclasses(OCD.CarParts), *ontology.subclasses(OCD.Damage)):
        is_damage = OCD.Damage in ontology.superclasses(cls)
        (damages if is_damage else parts)[local_name(cls).lower()] = _counted_as(ontology, cls)
    sides = [f"{end} {side}".strip() for end in ("", "front", "rear") for side in ("", "left", "right")]
    places = {" ".join(words): place for place in sides for words in (place.split(), place.split()[::-1])}

    def known(written: str, names: Mapping[str, str]) -> str:
        if (name := names.get(" ".join(written.lower().split()))) is None:
            raise InputError(f"{written!r} is none of {', '.join(sorted(set(filter(None, names.values()))))}")
        return name

    reports = []
    for where, fields in lines:
        try:
            report = msgspec.convert(fields, LabelledReport)
            findings = [
                Stated(known(f.part, parts), known(f.damage, damages), known(f.place or "", places) or None, f.severity)
                for f in report.findings
            ]
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"{where}: {error}.") from None
        name = where if report.id is None else report.id
        reports.append(LabelledReport(report.text, findings, name, report.driver_side))
    return reports


class Evaluator:
    def __init__(self, recipe: Recipe) -> None:
        self.ontology, self._side = recipe.ontology(), recipe.settings.driver_side
        self._folder = recipe.settings.folders().get("model_folder", BUNDLED_MODELS)
        self.extractor, self._resolver = TextExtractor(self.ontology, self._folder), Resolver(self.ontology)

    def on_reports(self, reports: Sequence[LabelledReport]) -> Evaluation:
        extractions = self.extractor.extract([report.text for report in reports])
        found = [
            self._resolver.resolve(report.text, extraction, report.driver_side or self._side).findings
            for report, extraction in zip(reports, extractions, strict=True)
        ]
        return self.compare(reports, found)

    def compare(self, reports: Sequence[LabelledReport], found: Sequence[Sequence[Finding]]) -> Evaluation:
        pairs = zip(reports, found, strict=True)
        cases = [_Case(str(report.id), report.text, set(report.findings), own) for report, own in pairs]
        return self._with_findings(Evaluation(len(reports)), cases)

    def on_examples(self, examples: Sequence[Example], unlabelled: Sequence[RelationKind] = ()) -> Evaluation:
        """The right findings are those that reasoning makes of the labelled entities and relations."""
        read = PassageReader(Lexicon.of(self.ontology))
        by_example = [list(annotate(with_assertions(example), read)) for example in examples]
        owners = [index for index, own in enumerate(by_example) for _ in own]
        annotated = [each for own in by_example for each in own]
        tagger, classifier = load_models(self._folder, self.ontology)
        evaluation, mistakes = Evaluation(len(examples)), {}
        evaluation.entities, mistakes["entity"] = score_entities(tagger, annotated)
        if any(example.links for example in examples):
            evaluation.relations, mistakes["relation"] = score_relations(classifier, annotated, unlabelled)
        evaluation.errors = [
            Error(f"text {owners[at] + 1}", level, outcome, what, examples[owners[at]].text)
            for level, own in mistakes.items()
            for at, outcome, what in own
        ]
        if not evaluation.relations or set(unlabelled) - {"hasCarParts"}:
            return evaluation
        cases = []
        extractions = self.extractor.extract([example.text for example in examples])
        for number, (example, own, extraction) in enumerate(zip(examples, by_example, extractions, strict=True), 1):
            right = self.extractor.merge([(each.passage, each.spans, each.links) for each in own])
            wanted, found = (self._resolver.resolve(example.text, e, self._side).findings for e in (right, extraction))
            judged = _on_known_words(found, right.mentions)
            cases.append(_Case(f"text {number}", example.text, set(map(self._stated, wanted)), judged))
        return self._with_findings(evaluation, cases)

    def _with_findings(self, evaluation: Evaluation, cases: Iterable[_Case]) -> Evaluation:
        evaluation.pairs, evaluation.findings = Score(), Score()
        verdicts: list[tuple[float, bool]] = []
        for case in cases:
            wanted = {stated for stated in case.wanted if stated.part != OTHER_PART}
            by_confidence = sorted(case.found, key=lambda finding: finding.confidence)
            found = {s: each.confidence for each in by_confidence if (s := self._stated(each)).part != OTHER_PART}
            evaluation.findings.add(wanted, found.keys())
            evaluation.pairs.add(*({(each.part, each.damage) for each in side} for side in (wanted, found)))
            verdicts += [(confidence, stated in wanted) for stated, confidence in found.items()]
            evaluation.errors += [
                Error(case.name, "finding", outcome, str(stated), case.text)
                for outcome, stated in differences(wanted, found.keys())
            ]
        evaluation.calibration = [_band(low, high, verdicts) for low, high in pairwise(_BANDS)]
        return evaluation

    def _stated(self, finding: Finding) -> Stated:
        part, damage = (_counted_as(self.ontology, cls) for cls in (finding.part, finding.damage))
        return Stated(part, damage, finding.place, finding.severity)


def _counted_as(ontology: Ontology, cls: Term) -> str:
    kind: EntityKind = "Damage" if OCD.Damage in ontology.superclasses(cls) else "CarParts"
    return meaning_of(ontology, kind, OCD.CarBody if cls == DG.Paintwork else cls)


def _on_known_words(findings: Sequence[Finding], right: Sequence[Mention]) -> list[Finding]:
    """A label gives no class to words that the ontology lacks, so a finding on them is neither right nor wrong."""
    unknown = {each.start for each in right if each.kind in ("CarParts", "Damage") and not each.concept}
    return [each for each in findings if unknown.isdisjoint((each.part_origin.start, each.damage_origin.start))]


def _band(low: float, high: float, verdicts: Sequence[tuple[float, bool]]) -> Band:
    inside = [(chance, right) for chance, right in verdicts if low <= chance < high or chance == high == 1]
    chances, rights = sum(chance for chance, _ in inside), sum(right for _, right in inside)
    return Band(low, high, len(inside), ratio(chances, len(inside)), ratio(rights, len(inside)))
