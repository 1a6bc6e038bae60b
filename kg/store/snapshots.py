"""Snapshots: Oxigraph folders that never change once published, so that any number of processes can read them."""

import fcntl
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Self

import pyoxigraph
from pyoxigraph import RdfFormat

from ontology.errors import InputError

# Below this many bytes of N-Triples, a transaction is faster than a bulk load and writes fewer files.
_BULK_LOAD_FROM = 400_000


class Snapshot:
    """A published state of the graph. Its folder is not cleaned up until this is closed, or the process ends."""

    def __init__(self, path: Path, generation: int) -> None:
        self.path = path
        self.generation = generation
        self._hold: int | None = _lock(path, fcntl.LOCK_SH)
        if not path.exists():
            self.close()
            raise FileNotFoundError(path)

    def open(self) -> pyoxigraph.Store:
        """Open it for reading. Drop the result before closing the snapshot."""
        return pyoxigraph.Store.read_only(str(self.path))

    def close(self) -> None:
        if self._hold is not None:
            os.close(self._hold)
            self._hold = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Draft:
    """The next snapshot while it is being written. It shares its unchanged files with the last one."""

    def __init__(self, folder: Path, base: str | None) -> None:
        self._path = folder / f"draft-{secrets.token_hex(4)}"
        self._path.mkdir(parents=True)
        for file in (folder / base).iterdir() if base else ():
            (_link if file.suffix == ".sst" else shutil.copyfile)(file, self._path / file.name)
        self._store = pyoxigraph.Store(self._path)

    def add(self, ntriples: bytes) -> None:
        small = len(ntriples) < _BULK_LOAD_FROM
        if b"_:" in ntriples:  # loading renames blank nodes, after which they could not be removed
            (self._store.extend if small else self._store.bulk_extend)(_parse(ntriples))
        else:
            (self._store.load if small else self._store.bulk_load)(ntriples, RdfFormat.N_TRIPLES, lenient=True)

    def remove(self, ntriples: bytes) -> None:
        for quad in _parse(ntriples):
            self._store.remove(quad)

    def replace_graph(self, iri: str, ntriples: bytes | None) -> None:
        try:
            graph = pyoxigraph.NamedNode(iri)
        except ValueError as error:
            raise InputError(f"{iri!r} cannot name a graph: {error}") from error
        self._store.remove_graph(graph)
        if ntriples is not None:
            self._store.add_graph(graph)
            self._store.bulk_extend(pyoxigraph.Quad(*quad.triple, graph) for quad in _parse(ntriples))

    def optimize(self) -> None:
        self._store.optimize()

    def finish(self, generation: int) -> str:
        """Write the snapshot durably, and give its name. It counts once the catalog names it."""
        path = self._path.with_name(f"{generation}-{secrets.token_hex(4)}")
        self._store.flush()
        self._store.backup(path)
        sync(path.parent)
        return path.name

    def discard(self) -> None:
        del self._store
        shutil.rmtree(self._path, ignore_errors=True)


def sweep(folder: Path, current: str | None) -> int:
    """Delete drafts and old snapshots, and count those that a reader still holds. Only the writer may call this."""
    held = 0
    for path in folder.glob("*"):
        if path.name == current or not path.is_dir():
            continue
        try:
            lock = _lock(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            held += 1
            continue
        with suppress(OSError):  # renamed first, so that no reader finds half of it
            path = path.rename(folder / f"old-{secrets.token_hex(4)}")
        shutil.rmtree(path, ignore_errors=True)
        os.close(lock)
    return held


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of files, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _lock(path: Path, mode: int) -> int:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _link(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # a file system without hard links
        shutil.copyfile(source, target)


def _parse(ntriples: bytes) -> pyoxigraph.QuadParser:
    return pyoxigraph.parse(ntriples, RdfFormat.N_TRIPLES, lenient=True)
