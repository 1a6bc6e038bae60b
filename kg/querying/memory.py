"""The engine's side of the copy in memory: keeping it up to date and within its budget."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kg.querying.jobs import MEGABYTE
from kg.querying.keeper import CATCH_UP, FORK, OVER_BUDGET, START_AFRESH
from kg.querying.processes import IdleWorkers, Worker, start_module
from kg.store.folder import StoreFolder
from ontology.errors import StoreError

_LOOK_EVERY = 0.5
_AFTER_A_FAILURE = 10

_log = logging.getLogger("damagegraph")


class MemoryCopy:
    """Lends workers that have the current generation in memory, whenever it can. Otherwise the disk serves.

    Reading a triple writes to its reference count, so a worker comes to own a copy of the pages that it reads. The
    budget therefore counts each worker as one more copy, and the graph itself may take half of it.
    """

    def __init__(self, store: StoreFolder, megabytes: int) -> None:
        self._store, self._budget = store, megabytes * MEGABYTE
        self._generation: int | None = None  # None while the keeper is at work or absent
        self._most_workers = self._lent = 0
        self._idle = IdleWorkers()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._start_keeper()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    @property
    def generation(self) -> int | None:
        return self._generation

    @contextmanager
    def worker(self, generation: int) -> Iterator[Worker | None]:
        """Lend a worker that has this generation, if there is one."""
        worker = None
        with self._lock:
            if generation == self._generation and self._lent < self._most_workers:
                try:
                    worker = self._idle.take() or Worker(self._fork)
                    self._lent += 1
                except OSError:
                    self._generation = None
        try:
            yield worker
        finally:
            if worker:
                with self._lock:
                    self._lent -= 1
                    self._idle.keep(worker, self._most_workers if generation == self._generation else 0)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._keeper.kill()
        self._thread.join()

    def _follow(self) -> None:
        while not self._closed.is_set():
            try:
                with suppress(StoreError):  # queries will say so
                    self._catch_up()
                self._closed.wait(_LOOK_EVERY)
            except OSError:
                self._replace_keeper()
        self._withdraw()
        self._keeper.wait()
        self._orders.close()

    def _catch_up(self) -> None:
        with self._store.read() as catalog:
            if catalog.generation == self._generation and self._keeper.poll() is None:
                return
        self._withdraw()
        generation, size = self._order(CATCH_UP)
        with self._lock:
            self._idle.keep(Worker(self._fork))
            self._generation, self._most_workers = generation, max(1, self._budget // size - 1)

    def _withdraw(self) -> None:
        with self._lock:
            self._generation = None
            self._idle.stop()

    def _replace_keeper(self) -> None:
        self._withdraw()
        with suppress(OSError):
            self._orders.shutdown(socket.SHUT_RDWR)
        status = self._keeper.wait()
        if status == OVER_BUDGET:
            _log.warning("The graph does not fit in --memory-budget, so the disk serves it, which is slower.")
            with suppress(StoreError):
                self._wait_for_a_smaller_graph()
        elif status != START_AFRESH:
            self._closed.wait(_AFTER_A_FAILURE)
        with self._lock:
            if not self._closed.is_set():
                self._orders.close()
                self._start_keeper()

    def _wait_for_a_smaller_graph(self) -> None:
        too_many = self._count_reports()
        while not self._closed.wait(10 * _LOOK_EVERY) and self._count_reports() >= 0.8 * too_many:
            pass

    def _count_reports(self) -> int:
        with self._store.read() as catalog:
            return len(catalog)

    def _start_keeper(self) -> None:
        self._orders, theirs = socket.socketpair()
        with theirs:
            self._keeper = start_module("keeper", theirs.fileno(), str(self._store.path), str(self._budget // 2))

    def _fork(self, jobs: int, errors: int) -> int:
        return self._order(FORK, jobs, errors)[0]

    def _order(self, order: bytes, *descriptors: int) -> list[int]:
        socket.send_fds(self._orders, [order], descriptors)
        if not (reply := self._orders.recv(100)):
            raise ConnectionError("the keeper has ended")
        return [int(number) for number in reply.split()]
