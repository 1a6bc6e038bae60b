"""A corrected report as a test: what its reviewer holds right and wrong, and how a reading of it falls short."""

from collections.abc import Iterator
from typing import NamedTuple

from kg.corrections.examples import marked_words
from kg.corrections.fields import FIELDS, field_text
from kg.corrections.log import in_force, key_of, overlap, read_log, share_words
from kg.corrections.triples import name_finding
from kg.store.catalog import CORRECTIONS, Catalog
from kg.store.entries import Derivation
from ontology.loader import Ontology
from ontology.records import Finding, Origin, Report


class Mistake(NamedTuple):
    description: str
    origins: tuple[Origin, ...]


class Case:
    """In a report that was not approved, only what the reviewer touched is known. So it is for any empty field."""

    def __init__(self, original: Report, corrected: Derivation, document: bytes) -> None:
        corrections = in_force(read_log(document))
        self.original, self.corrected = original, corrected
        self.id, self.text, self.lang = original.id, original.text, corrected.fields.lang
        self.marks = list(marked_words(corrected, corrections))
        self._complete = corrected.review == "reviewed"
        stated = {key_of(finding) for each in corrections for finding in each.after}
        self.right = {key_of(found): found for found in corrected.findings if key_of(found) in stated}
        self._rejected = [each.before for each in corrections if each.before and key_of(each.before) not in self.right]
        touched = {each.field for each in corrections}
        values = {name: field_text(corrected.fields, name) for name in FIELDS}
        self.fields = {name: value for name, value in values.items() if name in touched or (value and self._complete)}

    def missed(self, read: Derivation) -> list[Finding]:
        found = set(map(key_of, read.findings))
        return [finding for key, finding in self.right.items() if key not in found]

    def false(self, read: Derivation) -> list[Finding]:
        return [
            found
            for found in read.findings
            if key_of(found) not in self.right
            and (self._complete or any(key_of(found) == key_of(each) for each in self._rejected))
        ]

    def misread(self, read: Derivation) -> list[str]:
        return [name for name, value in self.fields.items() if field_text(read.fields, name) != value]

    def errors(self, read: Derivation) -> int:
        return len(self.missed(read)) + len(self.false(read)) + len(self.misread(read))

    def harms(self, before: Derivation, after: Derivation, ontology: Ontology) -> Iterator[Mistake]:
        """Give the mistakes that `after` makes and `before` did not. Half reading what was missed is none."""
        missed, false = self.missed(before), self.false(before)
        for finding in self.missed(after):
            if finding not in missed:
                yield Mistake(f"lose the {name_finding(finding, ontology)}", _origins(finding))
        for finding in self.false(after):
            was_wrong = any(key_of(finding) == key_of(each) or share_words(finding, each) for each in false)
            if not was_wrong and not any(_is_towards(finding, each) for each in missed):
                yield Mistake(f"add a false {name_finding(finding, ontology)}", _origins(finding))
        for name in self.misread(after):
            if field_text(after.fields, name) != field_text(before.fields, name):
                origins = (read.fields.field_origins.get(name, Origin()) for read in (before, after))
                yield Mistake(f"misread the {name.replace('_', ' ')}", tuple(origins))


def read_cases(catalog: Catalog) -> list[Case]:
    """Give the corrected reports, but for the flagged ones, whose corrections may no longer hold."""
    cases = []
    for report_id, document in catalog.documents(CORRECTIONS).items():
        derivation = catalog.report(report_id).derivation
        if derivation.review in ("corrected", "reviewed"):
            cases.append(Case(catalog.original(report_id), derivation, document))
    return cases


def _origins(finding: Finding) -> tuple[Origin, ...]:
    return finding.part_origin, finding.damage_origin


def _is_towards(found: Finding, wanted: Finding) -> bool:
    """Say whether a finding reads at least one of a missed finding's words as the reviewer does."""
    return (found.part == wanted.part and overlap(found.part_origin, wanted.part_origin)) or (
        found.damage == wanted.damage and overlap(found.damage_origin, wanted.damage_origin)
    )
