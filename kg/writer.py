"""The public write transaction: the store's own, with the steps that need derivation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from kg.derive import Job, derive_entries
from kg.identity import blobs_of
from kg.store.catalog import CORRECTIONS
from kg.store.entries import Entry, triples_of
from kg.store.transaction import Transaction
from kg.workers import Workers
from ontology.errors import InputError
from ontology.records import Rejection, Report
from ontology.terms import Triple

DETAILED_CHANGES = 1000


class Change(NamedTuple):
    """How one report's triples changed."""

    id: str
    removed: list[Triple]
    added: list[Triple]


@dataclass
class Rederived:
    """What `rederive` did."""

    reports: int = 0
    changed: list[str] = field(default_factory=list)  # the ids of the reports whose triples changed
    triples_removed: int = 0
    triples_added: int = 0
    changes: list[Change] = field(default_factory=list)  # in full for the first DETAILED_CHANGES reports

    def count(self, report_id: str, lost: list[str], gained: list[str]) -> None:
        self.reports += 1
        self.triples_removed += len(lost)
        self.triples_added += len(gained)
        if lost or gained:
            self.changed.append(report_id)
            if len(self.changes) < DETAILED_CHANGES:
                self.changes.append(Change(report_id, triples_of(lost), triples_of(gained)))


class Writer(Transaction):
    """Changes to reports, settings, extensions, documents and named graphs, published together or not at all."""

    def job(self, report: Report) -> Job:
        return Job(report, self.document(CORRECTIONS, report.id))

    def put(self, report: Report) -> None:
        """Derive a report that has its id, and store it in place of any other with that id."""
        job = self.job(report)
        self._put(job, derive_entries(self.recipe(), [job])[0])

    def rederive(
        self,
        ids: Iterable[str] | None = None,
        *,
        workers: int | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Rederived:
        """Derive reports again (by default all) with this transaction's settings, extensions and corrections."""
        self._update_ontology()
        result = Rederived()
        jobs = (self.job(self.original(report_id)) for report_id in (self.ids() if ids is None else ids))
        with Workers(self.recipe(), workers) as pool:
            for batch in pool.derive(jobs):
                for job, entry in batch:
                    result.count(job.report.id, *self._put(job, entry))
                if progress:
                    progress(result.reports)
        return result

    def _put(self, job: Job, entry: Entry | Rejection) -> tuple[list[str], list[str]]:
        if isinstance(entry, Rejection):
            raise InputError(f"{entry.where}: {entry.reason}")
        return self.put_entry(entry, blobs_of(job.report))
