"""Brings together the rows of each report, wherever they are in a file, by spilling them to disk."""

import pickle
import sqlite3
from collections.abc import Iterator
from itertools import groupby

from extractors.readers.files import MAX_LINES
from extractors.readers.tables import Row
from ontology.errors import InputError


class RowGroups:
    """Rows by key, in the order in which the keys first came."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, ...], int] = {}
        self._disk = sqlite3.connect("", check_same_thread=False)  # a temporary file, removed on closing
        self._disk.executescript(
            """CREATE TABLE keys (key TEXT UNIQUE);
            CREATE TABLE rows (owner INTEGER, number INTEGER, row BLOB, PRIMARY KEY (owner, number)) WITHOUT ROWID"""
        )
        self._last: tuple[str, int] | None = None
        self._count = 0

    def add(self, key: str, row: Row) -> None:
        names = self._names.setdefault(row.names, len(self._names))
        self._count += 1
        try:
            if not self._last or self._last[0] != key:
                upsert = "INSERT INTO keys VALUES (?) ON CONFLICT DO UPDATE SET key = key RETURNING rowid"
                self._last = (key, self._disk.execute(upsert, (key,)).fetchone()[0])
            packed = pickle.dumps((row.where, names, row.values, row.problem))
            self._disk.execute("INSERT INTO rows VALUES (?, ?, ?)", (self._last[1], self._count, packed))
        except sqlite3.OperationalError as error:
            raise InputError(f"its rows cannot be grouped in the temporary folder: {error}") from error

    def __iter__(self) -> Iterator[list[Row]]:
        """Give each group, cut off just past the limit on lines."""
        names = list(self._names)
        for _, group in groupby(
            self._disk.execute("SELECT owner, row FROM rows ORDER BY 1, number"), lambda row: row[0]
        ):
            rows = (pickle.loads(packed) for (_, packed), _ in zip(group, range(MAX_LINES + 1), strict=False))
            yield [Row(where, names[index], values, problem) for where, index, values, problem in rows]

    def close(self) -> None:
        self._disk.close()
