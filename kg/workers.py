"""Runs derivation over a stream of reports: here, in a pool of processes, or on any other executor."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from itertools import chain, islice
from typing import NamedTuple

from kg.derive import Job, derive_entries
from kg.recipe import Recipe
from kg.store.entries import Entry
from ontology.errors import DamageGraphError
from ontology.records import Rejection

BATCH_REPORTS = 250
BATCH_BYTES = 8_000_000
# Starting a worker takes as long as deriving about this many batches, so fewer are derived here.
BATCHES_WORTH_A_POOL = 8

Derived = list[tuple[Job, Entry | Rejection]]


class Pool(NamedTuple):
    executor: Executor
    size: int


def derive_stream(recipe: Recipe, jobs: Iterable[Job], workers: int | Pool | None = None) -> Iterator[Derived]:
    """Derive jobs in order, batch by batch, in bounded memory. By default a large input uses every core."""
    batches = _batches(jobs)
    first = list(islice(batches, BATCHES_WORTH_A_POOL)) if workers is None else []
    if workers == 1 or (workers is None and len(first) < BATCHES_WORTH_A_POOL):
        for batch in chain(first, batches):
            yield list(zip(batch, derive_entries(recipe, batch), strict=True))
    elif isinstance(workers, Pool):
        yield from _derive_on(workers, recipe, batches)
    else:
        with _local_pool(workers) as pool:
            yield from _derive_on(pool, recipe, chain(first, batches))


def _derive_on(pool: Pool, recipe: Recipe, batches: Iterator[list[Job]]) -> Iterator[Derived]:
    running: deque[tuple[list[Job], Future[list[Entry | Rejection]]]] = deque()
    try:
        while True:
            # Enough is queued to keep the workers busy while the writer loads a batch.
            for batch in islice(batches, 6 * pool.size - len(running)):
                running.append((batch, pool.executor.submit(derive_entries, recipe, batch)))
            if not running:
                return
            batch, future = running.popleft()
            yield list(zip(batch, future.result(), strict=True))
    except BrokenExecutor as error:
        raise DamageGraphError(
            "A worker process was killed, perhaps for lack of memory. Try fewer --workers."
        ) from error


@contextmanager
def _local_pool(workers: int | None) -> Iterator[Pool]:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor, cpu_count

    size = workers or cpu_count()
    executor = ProcessPoolExecutor(size, env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    try:
        yield Pool(executor, size)
    finally:
        executor.shutdown(kill_workers=True)


def _batches(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    batch: list[Job] = []
    size = 0
    for job in jobs:
        batch.append(job)
        size += weight(job)
        if len(batch) >= BATCH_REPORTS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def weight(job: Job) -> int:
    """Estimate the bytes that a report takes while it is derived."""
    report = job.report
    files = len(report.document or b"") + sum(len(photo.content or b"") for photo in report.photos)
    return files + 20 * len(report.text) + 300 * len(report.triples) + 2000 * len(report.cost_lines)
