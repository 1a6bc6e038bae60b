"""The reports that await review: flagged ones first, then the least certain."""

from typing import NamedTuple

from kg.store.catalog import Catalog
from kg.store.entries import unpack_derivation
from kg.store.search import Page

_WAITING = "FROM reports WHERE review != 'reviewed'"
_ORDER = "ORDER BY review != 'flagged', needs_review DESC, confidence, number"


class Progress(NamedTuple):
    reports: int
    reviewed: int
    flagged: int
    doubtful: int  # marked as needing review, the flagged ones included


def progress(catalog: Catalog) -> Progress:
    # The conditions are written as the queue's index has them, so that no report's row is read.
    conditions = ("1", "(review != 'flagged') = 0", "(review != 'flagged') IN (0, 1) AND needs_review = 1")
    waiting, flagged, doubtful = (catalog.scalar(f"SELECT count(*) {_WAITING} AND {each}") for each in conditions)
    reports = len(catalog)
    return Progress(reports, reports - waiting, flagged, doubtful)


def queue(catalog: Catalog, offset: int = 0, limit: int = 50) -> Page:
    total = catalog.scalar(f"SELECT count(*) {_WAITING}")
    rows = catalog.sql.execute(f"SELECT number {_WAITING} {_ORDER} LIMIT ? OFFSET ?", (limit, min(offset, total)))
    contents = "SELECT derivation FROM contents WHERE number = ?"
    return Page(total, [unpack_derivation(catalog.scalar(contents, number)) for (number,) in rows.fetchall()])


def next_in_queue(catalog: Catalog, after: str | None = None) -> str | None:
    """Give the report that follows one in the queue, or the first if that one is last or has left it."""
    ids = (report_id for (report_id,) in catalog.sql.execute(f"SELECT id {_WAITING} {_ORDER}"))
    first: str | None = next(ids, None)
    if catalog.scalar(f"SELECT 1 {_WAITING} AND id = ?", after) and (first == after or after in ids):
        return next(ids, None if first == after else first)
    return first
