"""Runs queries on a store, each in a process that can be killed."""

import io
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from kg.querying.errors import BusyError, CancelledError
from kg.querying.jobs import Conversion, Job, Limits, Query
from kg.querying.processes import CHECK_SECONDS, DISK_WORKERS, disk_worker, machine_megabytes
from kg.store.folder import StoreFolder

if TYPE_CHECKING:
    from kg.querying.memory import MemoryCopy

MOST_WAITING = 64
SERVICES_VARIABLE = "DAMAGEGRAPH_ALLOW_SERVICE"


class QueryEngine:
    """Holds queries to their limits. Threads may share it.

    Without `limits`, only memory is limited, and SERVICE reaches the endpoints in DAMAGEGRAPH_ALLOW_SERVICE.
    `abandoned` is called in the thread that asks, and says whether the answer is no longer wanted.
    """

    def __init__(
        self, store: StoreFolder, limits: Limits | None = None, abandoned: Callable[[], bool] = lambda: False
    ) -> None:
        limits = limits or Limits(services=tuple(os.environ.get(SERVICES_VARIABLE, "").split()))
        self.limits = limits._replace(memory=limits.memory or machine_megabytes() // 2)
        self._store, self._abandoned = store, abandoned
        self._copy: MemoryCopy | None = None
        self._line: list[object] = []  # the first `at_once` are running
        self._moved = threading.Condition()
        self._closed = False

    def keep_in_memory(self, megabytes: int | None = None) -> None:
        """Start to keep a copy in memory, which answers joins several times faster, until `close`."""
        from kg.querying.memory import MemoryCopy

        if megabytes != 0:
            self._copy = MemoryCopy(self._store, megabytes or machine_megabytes() // 3)

    def is_in_memory(self) -> bool:
        """Say whether the copy in memory has the current generation."""
        return self._copy is not None and self._copy.generation == self._generation()

    def answer(self, task: Query | Conversion) -> tuple[bytes, str]:
        """Give a query's serialised answer and its media type."""
        output = io.BytesIO()
        media_type = self.run(task, output.write)
        return output.getvalue(), media_type

    def run(self, task: Query | Conversion, write: Callable[[bytes], object]) -> str:
        """Write an answer in pieces, and give its media type. After an exception the pieces are not an answer."""
        with self._turn():
            if self._copy:
                with self._copy.worker(self._generation()) as worker:
                    if worker:
                        return worker.run(Job(task, self.limits, None), write, self._check)
            with self._store.snapshot() as snapshot:
                worker = disk_worker()
                try:
                    return worker.run(Job(task, self.limits, str(snapshot.path)), write, self._check)
                finally:
                    DISK_WORKERS.keep(worker)

    def close(self) -> None:
        """Stop the queries that are running, and let go of the copy in memory."""
        self._closed = True
        if self._copy:
            self._copy.close()

    def _generation(self) -> int:
        with self._store.read() as catalog:
            return catalog.generation

    def _check(self) -> None:
        if self._closed:
            raise BusyError("The server is shutting down.")
        if self._abandoned():
            raise CancelledError("The query was stopped, as its client has gone.")

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Wait in line. Without a time limit the line has no end, and nobody is sent away."""
        ticket, seconds, since = object(), self.limits.seconds, time.monotonic()
        try:
            with self._moved:
                self._line.append(ticket)
                while (ahead := self._line.index(ticket) - self.limits.at_once) >= 0:
                    self._check()
                    if seconds and (ahead >= MOST_WAITING or time.monotonic() - since > 2 * seconds):
                        raise BusyError("Too many queries are waiting. Try again shortly.")
                    self._moved.wait(CHECK_SECONDS)
            yield
        finally:
            with self._moved:
                self._line.remove(ticket)
                self._moved.notify_all()
