"""The ingest pipeline: skip what is stored, derive the rest, and publish it batch by batch."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

from msgspec.structs import replace

from kg.derive import Job, derive_entries, where_is
from kg.identity import blobs_of, content_digest
from kg.store.catalog import CORRECTIONS, Catalog
from kg.store.folder import StoreFolder
from kg.workers import Derived, Workers, weight
from kg.writer import Writer
from ontology.records import Rejection, Report

# A batch is published when it reaches any of these. Larger ones load faster; smaller ones let other writers in sooner.
PUBLISH_REPORTS = 1000  # or a twelfth of the store, as each batch adds a layer that must be merged with all of it
PUBLISH_BYTES = 40_000_000
PUBLISH_SECONDS = 15
MAX_ID_LENGTH = 500


@dataclass
class Summary:
    """What an ingest did. A report is counted as added or replaced once it is safely on disk."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    warnings: list[Rejection] = field(default_factory=list)  # such as an unread page, or a file that is no report
    ids: list[str] = field(default_factory=list, repr=False)  # of all reports that were not rejected
    conflicts: int = 0  # how many of the rejections were for an id that is taken
    photos: int = 0  # in the reports that were stored
    read: int = 0  # reports and rejections seen so far


class Ingest:
    """One run over a stream of reports."""

    def __init__(
        self,
        store: StoreFolder,
        *,
        id_prefix: str = "",
        overwrite: bool = False,
        progress: Callable[[Summary], object] | None = None,
    ) -> None:
        self._store = store
        self._id_prefix = id_prefix
        self._overwrite = overwrite
        self._progress = progress or (lambda _: None)
        self._summary = Summary()
        self._stored = 0
        self._all_read = False
        self._files_without_ids: set[str] = set()

    def run(self, items: Iterable[Report | Rejection], workers: Workers) -> Summary:
        waiting: Derived = []
        size, since, tidied = 0, time.monotonic(), False
        for batch in workers.derive(self._jobs(iter(items))):
            waiting += batch
            size += sum(weight(job) for job, _ in batch)
            full = len(waiting) >= max(PUBLISH_REPORTS, self._stored // 12)
            if full or size >= PUBLISH_BYTES or time.monotonic() - since >= PUBLISH_SECONDS:
                self._publish(waiting)
                waiting, size, since = [], 0, time.monotonic()
            if self._all_read and not tidied:  # it takes one core, and the others still have their last batches
                self._tidy()
                tidied = True
        if waiting:
            self._publish(waiting)
        self._tidy()
        if self._files_without_ids:
            self._warn_of_earlier_versions()
        return self._summary

    def _tidy(self) -> None:
        if self._summary.added + self._summary.replaced > max(PUBLISH_REPORTS, self._stored // 4):
            with self._store.write(Writer) as writer:
                writer.tidy()

    def _jobs(self, items: Iterator[Report | Rejection]) -> Iterator[Job]:
        """Give the reports that need deriving."""
        with closing(sqlite3.connect("")) as seen:  # spills to disk, however many reports there are
            seen.execute("CREATE TABLE seen (id TEXT PRIMARY KEY, digest TEXT, place TEXT) WITHOUT ROWID")
            while chunk := list(islice(items, 50)):
                with self._store.read() as catalog:
                    jobs = [job for item in chunk if (job := self._admit(item, seen, catalog))]
                self._summary.read += len(chunk)
                self._progress(self._summary)
                yield from jobs
        self._all_read = True

    def _admit(self, item: Report | Rejection, seen: sqlite3.Connection, catalog: Catalog) -> Job | None:
        if isinstance(item, Rejection):
            (self._summary.warnings if item.skipped else self._summary.rejected).append(item)
            return None
        try:
            digest = content_digest(item)
        except UnicodeEncodeError:
            self._summary.rejected.append(Rejection(where_is(item), "it holds half of a Unicode surrogate pair"))
            return None
        report = replace(item, id=self._id_prefix + (item.id or digest[:16]))
        if len(report.id) > MAX_ID_LENGTH or not report.id.isprintable():
            reason = f"the id {report.id[:40]!r} has control characters or is longer than {MAX_ID_LENGTH}"
            self._summary.rejected.append(Rejection(report.where or report.source, reason))
        elif earlier := seen.execute("SELECT digest, place FROM seen WHERE id = ?", (report.id,)).fetchone():
            if earlier[0] == digest:
                self._summary.unchanged += 1
            else:
                self._conflict(report, f"an earlier, different report has this id ({earlier[1]})")
        else:
            seen.execute("INSERT INTO seen VALUES (?, ?, ?)", (report.id, digest, report.where or report.source))
            job = Job(report, catalog.document(CORRECTIONS, report.id), digest)
            if self._is_due(job, catalog):
                if not item.id and report.source.startswith("/"):
                    self._files_without_ids.add(report.source)
                return job
        return None

    def _is_due(self, job: Job, catalog: Catalog) -> bool:
        """Say whether a report is to be stored. If not, count it as unchanged or in conflict."""
        report = job.report
        stored = catalog.sql.execute("SELECT digest, source FROM reports WHERE id = ?", (report.id,)).fetchone()
        if stored and stored[0] == job.digest and not self._has_moved(stored[1], report.source):
            self._summary.unchanged += 1
            self._summary.ids.append(report.id)
            return False
        if stored and stored[1] != report.source and not self._overwrite:
            source = stored[1].removeprefix(f"{Path.cwd()}/") or "another source"
            self._conflict(
                report,
                f"the store has a different report with this id, from {source}; "
                "use --replace to overwrite it, or --id-prefix to keep both",
            )
            return False
        return True

    def _has_moved(self, old: str, new: str) -> bool:
        """With `overwrite`, an unchanged report takes its new file as its source, so that later edits there count."""
        return self._overwrite and old != new and Path(old).is_absolute() and Path(new).is_absolute()

    def _warn_of_earlier_versions(self) -> None:
        """A report with no id gets another when it is edited, and the old version stays."""
        query = """SELECT source, id FROM reports
            WHERE source IN (SELECT value FROM json_each(?)) AND id = ? || substr(digest, 1, 16)"""
        with self._store.read() as catalog:
            rows = catalog.sql.execute(query, (json.dumps(list(self._files_without_ids)), self._id_prefix)).fetchall()
        present = set(self._summary.ids)
        for source, own in groupby(sorted(row for row in rows if row[1] not in present), itemgetter(0)):
            ids = [report_id for _, report_id in own]
            reason = f"the store has {len(ids):,} more from this file, with no id, which may be earlier versions"
            self._summary.warnings.append(Rejection(source, f"{reason}: `remove {' '.join(ids[:20])}`", skipped=True))

    def _conflict(self, report: Report, reason: str) -> None:
        self._summary.conflicts += 1
        self._summary.rejected.append(Rejection(where_is(report), reason))

    def _publish(self, derived: Derived) -> None:
        summary = self._summary
        with self._store.write(Writer) as writer:
            # Another writer may have stored these ids, corrected them or changed the recipe since they were derived.
            recipe, before, stored = writer.recipe(), len(writer), []
            for job, entry in derived:
                if not self._is_due(job, writer):
                    continue
                corrections = writer.document(CORRECTIONS, job.report.id)
                if not isinstance(entry, Rejection) and (entry.recipe, job.corrections) != (recipe.digest, corrections):
                    (entry,) = derive_entries(recipe, [job._replace(corrections=corrections)])
                if isinstance(entry, Rejection):
                    summary.rejected.append(entry)
                else:
                    writer.put_entry(entry, blobs_of(job.report))
                    stored.append(job.report)
            self._stored = len(writer)
        added = self._stored - before
        summary.added += added
        summary.replaced += len(stored) - added
        summary.photos += sum(len(report.photos) for report in stored)
        summary.ids += [report.id for report in stored]
        summary.warnings += [Rejection(where_is(report), warning) for report in stored for warning in report.warnings]
        self._progress(summary)
