"""Runs a function over a stream of batches: in this process, in a pool of processes, or on a cluster."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice
from typing import Any, Self, TypeVar

from kg.derive import Job, derive_entries
from kg.recipe import Recipe
from kg.store.entries import Entry
from ontology.errors import DamageGraphError
from ontology.records import Rejection

BATCH_REPORTS = 125
BATCH_BYTES = 8_000_000
# Starting a worker takes as long as deriving about this many batches, so fewer are derived here.
BATCHES_WORTH_A_POOL = 12

Derived = list[tuple[Job, Entry | Rejection]]
Batch = TypeVar("Batch")
Result = TypeVar("Result")


class Workers:
    """Processes on this machine, started when first needed. With no `count`, a large input uses every core."""

    share_files = True

    def __init__(self, recipe: Recipe, count: int | None = None) -> None:
        self.recipe = recipe
        self._count = count
        self._pool: Any = None

    def derive(self, jobs: Iterable[Job]) -> Iterator[Derived]:
        """Derive jobs in order, batch by batch."""
        for batch, entries in self.map(derive_entries, _batches(jobs), BATCHES_WORTH_A_POOL):
            yield list(zip(batch, entries, strict=True))

    def map(
        self, function: Callable[[Recipe, Batch], Result], batches: Iterator[Batch], worth_a_pool: int
    ) -> Iterator[tuple[Batch, Result]]:
        """Give each batch with its result, in order and in bounded memory."""
        first = [] if self._count else list(islice(batches, worth_a_pool))
        batches = chain(first, batches)
        small = not self._count and len(first) < worth_a_pool
        if small or not self._start():
            yield from ((batch, function(self.recipe, batch)) for batch in batches)
            return
        del first
        running: deque[tuple[Batch, Future[Result]]] = deque()
        try:
            while True:
                # Enough is queued to keep the workers busy while the writer loads what they have made.
                for batch in islice(batches, max(0, 8 * self._size() - len(running))):
                    running.append((batch, self._submit(function, batch)))
                if not running:
                    return
                batch, future = running.popleft()
                yield batch, future.result()
        except BrokenExecutor as error:
            raise DamageGraphError("A worker was killed, perhaps for lack of memory. Try fewer --workers.") from error

    def _start(self) -> bool:
        """Start the pool, and say whether there is one."""
        # Unlike multiprocessing, loky does not run the user's script again in each worker.
        from loky import ProcessPoolExecutor, cpu_count

        self._count = self._count or cpu_count()
        if self._count > 1 and not self._pool:
            # loky would take the loading of a model for a leak, and restart the worker.
            env = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
            self._pool = ProcessPoolExecutor(self._count, initializer=_serve, initargs=(os.getpid(),), env=env)
        return self._pool is not None

    def _size(self) -> int:
        return self._count or 1

    def _submit(self, function: Callable[[Recipe, Batch], Result], batch: Batch) -> Future[Result]:
        future: Future[Result] = self._pool.submit(function, self.recipe, batch)
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)


def start_workers(recipe: Recipe, count: int | None, scheduler: str | None) -> Workers:
    """Give the workers of a Dask scheduler if there is an address, else local ones."""
    if not scheduler:
        return Workers(recipe, count)
    from kg.cluster import ClusterWorkers

    return ClusterWorkers(recipe, scheduler)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    gc.set_threshold(100_000)  # a batch makes many objects and no cycles, and looking for them took a tenth of the time
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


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
