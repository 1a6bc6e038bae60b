"""Backup, restore and compaction."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kg.store.catalog import Catalog
from kg.store.folder import CATALOG, SNAPSHOTS, StoreFolder, check_format
from kg.store.snapshots import sweep, sync
from kg.store.transaction import Transaction
from ontology.errors import ConflictError, StoreError


def backup(store: StoreFolder, target: Path) -> None:
    """Copy the catalog, as of one moment, to a new file. Snapshots can be made from it, so they are left out."""
    if target.exists():
        raise ConflictError(f"{target} exists already. Name a new file for the backup.")
    with (
        store.naming_failures(f"copied to {target}"),
        closing(store.connect()) as connection,
        whole_file(target) as draft,
    ):
        connection.execute("VACUUM INTO ?", (str(draft),))


def restore(source: Path, folder: Path) -> None:
    """Check a backup and put it in a new or empty folder. Opening the folder then makes its snapshot."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise ConflictError(
                f"{folder} is not empty. A backup is restored into a new folder, so nothing is overwritten."
            )
        with closing(sqlite3.connect(f"{source.resolve(strict=True).as_uri()}?immutable=1", uri=True)) as connection:
            if not check_format(connection, source) or Catalog(connection).scalar("PRAGMA integrity_check") != "ok":
                raise StoreError(f"{source} is empty or damaged, and cannot be restored.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with whole_file(folder / CATALOG) as draft:
            shutil.copyfile(source, draft)
    except (OSError, sqlite3.DatabaseError) as error:
        raise StoreError(f"{source} cannot be restored: {error}") from error


def compact(store: StoreFolder) -> bool:
    """Rewrite the store without what was removed. Say whether all of that is gone, which readers can delay."""
    with store.lock():
        with store.transaction(Transaction) as transaction:
            transaction.rebuild()
        with closing(store.connect()) as connection:
            connection.execute("VACUUM")
            catalog = Catalog(connection)
            log_in_use = catalog.scalar("PRAGMA wal_checkpoint(TRUNCATE)")
            return not sweep(store.path / SNAPSHOTS, catalog.snapshots()) and not log_in_use


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """Give a private file to write, which takes the target's name only once it is complete and on the disk."""
    try:
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    os.close(descriptor)
    draft = Path(name)
    try:
        yield draft
        sync(draft)
        draft.rename(target)
        sync(target.parent)
    finally:
        draft.unlink(missing_ok=True)
