"""Derives a batch of reports: extraction, resolution, triples and reasoning. Every way in runs this code."""

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from msgspec.structs import replace

from kg.corrections.replay import amend
from kg.identity import blob_digest, content_digest
from kg.naming import REPORTS, vehicle_node
from kg.recipe import Recipe
from kg.store.entries import Derivation, Entry, StoredReport, pack, shared_lines
from kg.store.search import searchable_words
from kg.triples import ReportTriples
from ontology.errors import DamageGraphError, InputError
from ontology.records import Extraction, Reading, Rejection, Report, Side
from ontology.terms import DG, Triple, to_ntriples
from queries.datasets.listing import listing
from reasoning.fusion.estimates import join_estimate

if TYPE_CHECKING:
    from extractors.text.extractor import TextExtractor
    from reasoning.resolution.resolver import Resolver


class Job(NamedTuple):
    """A report to derive. It has its id, and the bytes of its photos."""

    report: Report
    corrections: bytes | None = None  # the store's document of kind "corrections" under the report's id
    digest: str | None = None  # of its content, if that has been worked out


class Deriver:
    """The ontology, models and reasoner of one recipe. It is slow to build, so get it from `deriver_for`."""

    def __init__(self, recipe: Recipe) -> None:
        from extractors.text.lexicon import Lexicon
        from reasoning.reasoner import Reasoner

        self.recipe = recipe
        self.ontology = recipe.ontology()
        self._link_name = lru_cache(4096)(Lexicon.of(self.ontology).link)
        self._reasoner = Reasoner(self.ontology)
        self._busy = threading.Lock()  # the models keep state while they work

    @cached_property
    def _extractor(self) -> "TextExtractor":
        from extractors.text.extractor import TextExtractor

        folder = self.recipe.settings.model_folder
        return TextExtractor(self.ontology, Path(folder) if folder else None)

    @cached_property
    def _resolver(self) -> "Resolver":
        from reasoning.resolution.resolver import Resolver

        return Resolver(self.ontology)

    def derive(self, jobs: Sequence[Job]) -> list[StoredReport]:
        """Derive reports, each as if it were alone."""
        with self._busy:
            extractions = self._extract([job.report for job in jobs])
            derivations = [
                self._weigh_photos(job.report, self._read(job.report, extraction))
                for job, extraction in zip(jobs, extractions, strict=True)
            ]
            written = [self._write(job, derivation) for job, derivation in zip(jobs, derivations, strict=True)]
            outcomes = self._reasoner.reason([triples for _, triples in written])
        return [
            StoredReport(replace(derivation, violations=tuple(outcome.violations)), triples, outcome.inferred)
            for (derivation, triples), outcome in zip(written, outcomes, strict=True)
        ]

    def try_out(self) -> None:
        """Load all that a text in any language needs, and raise if something is wrong with it."""
        self.derive([Job(Report(id="trial", text="dented door, capot rayé, باب مخدوش"))])

    def _extract(self, reports: Sequence[Report]) -> list[Extraction]:
        texts = {index: text for index, report in enumerate(reports) if (text := prose_of(report)).strip()}
        found = dict(zip(texts, self._extractor.extract(list(texts.values())), strict=True)) if texts else {}
        return [found.get(index, Extraction()) for index in range(len(reports))]

    def _read(self, report: Report, extraction: Extraction) -> Derivation:
        side = self._driver_side(report)
        reading = self._resolver.resolve(prose_of(report), extraction, side) if extraction.mentions else Reading()
        photos = tuple(replace(photo, content=None) for photo in report.photos)
        bare = replace(report, document=None, photos=photos, where="")
        amended = self._completed(bare, extraction.lang)
        stated, read = join_estimate(self.ontology, amended.findings, reading.findings)
        # What a column or an estimate line states is not counted again when the text repeats it.
        known = {(finding.part, finding.damage, finding.place) for finding in stated}
        findings = stated + tuple(found for found in read if (found.part, found.damage, found.place) not in known)
        document = blob_digest(report.document) if report.document else None
        return Derivation(bare, extraction, reading, findings, None if amended is bare else amended, document=document)

    def _completed(self, report: Report, lang: str | None) -> Report:
        """Settle what the report left to its text or to the store's settings."""
        settings, changes = self.recipe.settings, {}
        if report.if_right_hand and settings.driver_side == "right":
            changes = msgspec.structs.asdict(report.if_right_hand)
        if report.bare_dollars and settings.currency:
            from extractors.readers.fields import is_dollar

            if is_dollar(settings.currency):
                changes["currency"] = settings.currency
        if lang and not report.lang:
            changes["lang"] = lang
        return replace(report, **changes) if changes else report

    def _weigh_photos(self, report: Report, derivation: Derivation) -> Derivation:
        if not (self.recipe.photo_model and report.photos) or report.triples:
            return derivation
        from kg.photos import weigh_photos

        return weigh_photos(self.recipe.photo_model, self.ontology, report, derivation, self._driver_side(report))

    def _driver_side(self, report: Report) -> Side:
        return report.driver_side or self.recipe.settings.driver_side

    def _write(self, job: Job, derivation: Derivation) -> tuple[Derivation, list[Triple]]:
        """Give reviewers the last word, and write the asserted triples."""
        derivation, corrections = amend(_settled(derivation), job.corrections, self.ontology)
        report = derivation.fields
        reading = self._with_make(report, derivation.reading)
        writer = ReportTriples(report, self.ontology, self.recipe.settings)
        return derivation, [
            *writer.write(derivation.findings, reading, needs_review=derivation.needs_review),
            *corrections,
        ]

    def _with_make(self, report: Report, reading: Reading) -> Reading:
        """Settle the brand and model: a field beats the text, and a model that is known names its brand."""
        brand = self._link_name(report.brand, "CarBrand") if report.brand else reading.brand
        model = self._link_name(report.model, "CarModel") if report.model else reading.model
        maker = self.ontology.value(model, DG.madeBy) if model else None
        if (brand or report.brand) and maker != brand:
            model = None
        return replace(reading, brand=brand or (maker if model else None), model=model)


def prose_of(report: Report) -> str:
    """Give the text to extract from, with all else blanked so that offsets hold."""
    if report.triples:
        return ""
    if report.prose is None:
        return report.text
    text = ""
    for start, end in sorted(report.prose):
        text = text.ljust(start, "\n") + report.text[max(start, len(text)) : end]
    return text


def _settled(derivation: Derivation) -> Derivation:
    doubtful = derivation.reading.unattached or derivation.fields.warnings
    needs_review = derivation.needs_review or bool(doubtful) or any(found.needs_review for found in derivation.findings)
    return replace(derivation, needs_review=needs_review)


_derivers: dict[str, Deriver] = {}
_building = threading.Lock()


def deriver_for(recipe: Recipe) -> Deriver:
    """Give this process's deriver for a recipe. The last two are kept."""
    with _building:
        deriver = _derivers.pop(recipe.digest) if recipe.digest in _derivers else Deriver(recipe)
        _derivers[recipe.digest] = deriver
        for digest in list(_derivers)[:-2]:
            del _derivers[digest]
        return deriver


def derive_entries(recipe: Recipe, jobs: Sequence[Job]) -> list[Entry | Rejection]:
    """Derive reports and pack them for the store. This is what a worker runs. One that fails spoils no other."""
    deriver = deriver_for(recipe)
    try:
        return [_entry(stored, job, recipe) for stored, job in zip(deriver.derive(jobs), jobs, strict=True)]
    except Exception as error:
        deriver.try_out()  # raises if the fault lies not with a report
        if len(jobs) == 1:
            reason = str(error) if isinstance(error, DamageGraphError) else f"it could not be derived: {error!r}"
            return [Rejection(where_is(jobs[0].report), reason)]
    half = len(jobs) // 2
    return derive_entries(recipe, jobs[:half]) + derive_entries(recipe, jobs[half:])


def _entry(stored: StoredReport, job: Job, recipe: Recipe) -> Entry | Rejection:
    report, derivation = stored.report, stored.derivation
    ntriples = f"{to_ntriples(stored.asserted)}\n{to_ntriples(stored.inferred)}"
    shared = shared_lines(report.id, filter(None, ntriples.split("\n")))
    if foreign := next((line for line in shared if line.startswith(REPORTS)), None):
        return Rejection(where_is(report), f"it describes {foreign.split()[0]}, which belongs to another report")
    return Entry(
        id=report.id,
        digest=job.digest or content_digest(job.report),
        source=report.source,
        recipe=recipe.digest,
        vehicle=vehicle_node(report),
        confidence=min((finding.confidence for finding in stored.findings), default=1.0),
        needs_review=derivation.needs_review,
        violations=len(derivation.violations),
        review=derivation.review,
        derivation=pack(msgspec.json.encode(derivation)),
        triples=pack(ntriples.encode()),
        listing=pack(listing(stored.asserted, stored.inferred)),
        shared=shared,
        findings=[(found.part, found.damage, found.place or "", found.severity or "") for found in stored.findings],
        words=searchable_words(report),
    )


def where_is(report: Report) -> str:
    """Name a report in a message."""
    return ", ".join(filter(None, (report.where or report.source, f"report {report.id}")))


def preview(recipe: Recipe, given: str | Mapping[str, Any] | Report) -> StoredReport:
    """Derive one report that is not to be stored."""
    from extractors.readers.dispatch import report_from_fields

    if not isinstance(given, str | Mapping | Report):
        raise InputError(f"A report is a text, a dictionary of fields or a Report, and not {given!r:.40}.")
    given = {"text": given} if isinstance(given, str) else given
    report = given if isinstance(given, Report) else report_from_fields(given, recipe.ontology())
    return deriver_for(recipe).derive([Job(replace(report, id=report.id or content_digest(report)[:16]))])[0]
