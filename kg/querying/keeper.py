"""A process that keeps the graph in memory, and forks workers that share its pages.

It never runs a query itself, so no query can cost the copy, and it has one thread, so forking it is safe.
"""

import os
import signal
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

import pyoxigraph
from pyoxigraph import NamedNode, Quad, RdfFormat

from kg.querying.worker import memory_in_use, work
from kg.store.catalog import GRAPH, Catalog, Delta
from kg.store.folder import StoreFolder

CATCH_UP, FORK = b"c", b"f"
# Exit statuses.
OVER_BUDGET, START_AFRESH = 3, 4


class Copy:
    """The graph in memory, as of one generation."""

    def __init__(self, most_bytes: int) -> None:
        self.store = pyoxigraph.Store()
        self.generation: int | None = None
        self._most_bytes = most_bytes
        self._added = self._removed = 0

    @property
    def size(self) -> int:
        return memory_in_use() or 3 * self._added

    def catch_up(self, catalog: Catalog) -> None:
        if self.generation is None:
            delta = Delta(iter(()), catalog.ntriples(), dict(catalog.documents(GRAPH)))
        else:
            delta = catalog.changes_since(self.generation) or sys.exit(START_AFRESH)
        self._remove(delta.removed)
        for ntriples in delta.added:
            if b"_:" in ntriples:  # loading renames blank nodes, after which they could not be removed
                self.store.extend(_parse(ntriples))
            else:
                # A look-up walks all the triples of a subject, which is faster when they lie together.
                self.store.load(b"\n".join(sorted(ntriples.splitlines())), RdfFormat.N_TRIPLES, lenient=True)
            self._count(ntriples)
        for iri, content in delta.graphs.items():
            self._replace_graph(NamedNode(iri), content)
        self.generation = catalog.generation

    def _remove(self, pieces: Iterable[bytes]) -> None:
        for ntriples in pieces:
            self._removed += len(ntriples)
            if self._removed > self._added / 2:  # a removed triple is only marked, and still slows every scan
                sys.exit(START_AFRESH)
            for quad in _parse(ntriples):
                self.store.remove(quad)

    def _replace_graph(self, graph: NamedNode, ntriples: bytes | None) -> None:
        self.store.remove_graph(graph)
        if ntriples is not None:
            self.store.add_graph(graph)
            self.store.extend(Quad(quad.subject, quad.predicate, quad.object, graph) for quad in _parse(ntriples))
            self._count(ntriples)

    def _count(self, ntriples: bytes) -> None:
        before, self._added = self._added, self._added + len(ntriples)
        if before >> 20 != self._added >> 20 and self.size > self._most_bytes:
            sys.exit(OVER_BUDGET if self.generation is None else START_AFRESH)


def keep(orders: socket.socket, folder: StoreFolder, most_bytes: int) -> None:
    """Carry out orders until the engine goes. Each is one byte, and is answered with a line of numbers."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no zombies
    copy = Copy(most_bytes)
    while True:
        order, descriptors, _, _ = socket.recv_fds(orders, 1, 2)
        if order == CATCH_UP:
            with folder.read() as catalog:
                copy.catch_up(catalog)
            orders.sendall(f"{copy.generation} {copy.size}\n".encode())
        elif order == FORK:
            pid = os.fork() or _become_worker(orders, copy, *descriptors)
            for descriptor in descriptors:
                os.close(descriptor)
            orders.sendall(f"{pid}\n".encode())
        else:
            return


def _become_worker(orders: socket.socket, copy: Copy, jobs: int, errors: int) -> NoReturn:
    try:
        orders.close()
        os.dup2(errors, 2)
        work(Connection(jobs), copy.store)
    finally:
        os._exit(0)


def _parse(ntriples: bytes) -> pyoxigraph.QuadParser:
    return pyoxigraph.parse(ntriples, RdfFormat.N_TRIPLES, lenient=True)


if __name__ == "__main__":
    with suppress(ConnectionError):
        keep(
            socket.socket(fileno=int(sys.argv[1])),
            StoreFolder(Path(sys.argv[2]), create=False, wait=0),
            int(sys.argv[3]),
        )
