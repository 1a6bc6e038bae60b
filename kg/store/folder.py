"""A store's folder: making it, checking its format, and letting in many readers and one writer."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from kg.store.catalog import Catalog
from kg.store.snapshots import Snapshot, sweep, sync
from kg.store.transaction import Transaction
from ontology.errors import StoreError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"DmgG")
CATALOG, SNAPSHOTS, WRITE_LOCK, QUEUE_LOCK = "catalog.sqlite", "snapshots", "write.lock", "queue.lock"

T = TypeVar("T", bound=Transaction)


class StoreFolder:
    """A store on disk. It keeps nothing open, so threads may share it."""

    def __init__(self, path: Path, *, create: bool, wait: float) -> None:
        self.path = path.expanduser().absolute()
        self.wait = wait
        with self.naming_failures("opened"):
            if not (self.path / CATALOG).exists():
                self._make_folder(create)
            with closing(self.connect()) as connection:
                ready = check_format(connection, self.path) and self._has_snapshot(Catalog(connection))
        if not ready:
            self._prepare()

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path / CATALOG, timeout=30, isolation_level=None)
        try:
            connection.execute("PRAGMA user_version")
        except sqlite3.DatabaseError as error:
            connection.close()
            if not error.sqlite_errorname.startswith("SQLITE_IOERR_SHM"):
                raise
            # A full disk has no room for the file through which connections share the catalog, so they take turns.
            connection = sqlite3.connect(self.path / CATALOG, timeout=30, isolation_level=None)
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return connection

    @contextmanager
    def read(self) -> Iterator[Catalog]:
        """See the catalog as it is now, whatever is written meanwhile."""
        with self.naming_failures("read", (sqlite3.DatabaseError,)), closing(self.connect()) as connection:
            connection.execute("BEGIN")
            yield Catalog(connection)

    def snapshot(self) -> Snapshot:
        """Take a hold on the current snapshot."""
        missing = None
        while True:
            with self.read() as catalog:
                name, generation = catalog.state("snapshot"), catalog.generation
            if name == missing:
                raise StoreError(f"The store {self.path} has lost its snapshot. Opening it again makes a new one.")
            with suppress(FileNotFoundError):  # a writer replaced it just now
                return Snapshot(self.path / SNAPSHOTS / name, generation)
            missing = name

    @contextmanager
    def write(self, kind: type[T]) -> Iterator[T]:
        """Be the one writer. Leaving the block publishes, and an exception leaves the store as it was."""
        with self.lock(), self.transaction(kind) as transaction:
            yield transaction

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Wait for the turn to write."""
        from filelock import FileLock, Timeout

        with self.naming_failures("written"), ExitStack() as held:
            try:
                # Whoever waits holds the queue, so a long ingest cannot take its lock straight back after a batch.
                with FileLock(self.path / QUEUE_LOCK).acquire(self.wait, poll_interval=0.01):
                    held.enter_context(FileLock(self.path / WRITE_LOCK).acquire(self.wait, poll_interval=0.01))
            except Timeout:
                raise StoreError(
                    f"Another process has been writing to {self.path} for over {self.wait:g} seconds. "
                    "Nothing was changed; try again when it has finished."
                ) from None
            yield

    @contextmanager
    def transaction(self, kind: type[T]) -> Iterator[T]:
        """Write, for one who holds the lock."""
        with closing(self.connect()) as connection:
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA cache_size = -32000; BEGIN IMMEDIATE")
            try:
                transaction = kind(connection, self.path / SNAPSHOTS)
                yield transaction
                transaction.commit()
            finally:
                connection.rollback()
                sweep(self.path / SNAPSHOTS, Catalog(connection).snapshots())

    @contextmanager
    def naming_failures(
        self, verb: str, failures: tuple[type[Exception], ...] = (OSError, sqlite3.DatabaseError)
    ) -> Iterator[None]:
        """Turn a failure of the disk or of SQLite into an error for the user."""
        try:
            yield
        except failures as error:
            raise StoreError(f"The store {self.path} cannot be {verb}: {error}") from error

    def _make_folder(self, create: bool) -> None:
        if not create:
            raise StoreError(f"There is no store at {self.path}. `damagegraph ingest` or `damagegraph demo` makes one.")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)  # reports hold plates and VINs
        names = {path.name for path in self.path.iterdir()}
        if CATALOG not in names and any(not name.startswith(".") and name != "lost+found" for name in names):
            raise StoreError(f"{self.path} holds other files and is not a store. Name a new or empty folder.")
        (self.path / CATALOG).touch(mode=0o600)  # also where the folder was there, and is open to others
        sync(self.path.parent)

    def _has_snapshot(self, catalog: Catalog) -> bool:
        names = catalog.snapshots()
        present = bool(names) and all((self.path / SNAPSHOTS / name).exists() for name in names)
        return present or names != catalog.snapshots()  # a writer may have replaced them just now

    def _prepare(self) -> None:
        """Make the catalog of a new store, and the snapshot of one that has none, as after a restore."""
        with self.lock():
            with closing(self.connect()) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
                if not check_format(connection, self.path):
                    schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
                    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
                    connection.executescript(f"BEGIN; {schema} {marks} COMMIT")
            with self.transaction(Transaction) as transaction:
                if not self._has_snapshot(transaction):
                    # A restored store gets a new identity, as its generations part from those of the original.
                    transaction.set_state(identity=secrets.token_hex(8))
                    transaction.rebuild()


def check_format(connection: sqlite3.Connection, path: Path) -> bool:
    """Say whether a catalog has been made. Refuse another program's database, and a later format."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise StoreError(f"{path} was not written by damagegraph.")
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade damagegraph."
        )
    return bool(version)
