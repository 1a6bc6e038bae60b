"""What a competency question is expected to answer: a TOML file beside its `.rq` file."""

import datetime
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ontology.errors import InputError
from ontology.terms import abbreviate

Cell = str | bool | int | float | datetime.date


class Expectation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """With nothing stated, an ASK must be true and any other query must give a row."""

    bind: dict[str, Any] = {}  # values for the query's parameters
    answer: bool = True
    min_rows: int | None = None
    max_rows: int | None = None
    contains: list[dict[str, Any]] = []  # each must match a row, in the columns that it names
    excludes: list[dict[str, Any]] = []  # none may match a row

    def unmet(self, columns: Sequence[str], rows: Sequence[Mapping[str, Any]], count: int) -> Iterator[str]:
        """Say how an answer of `count` rows or triples falls short."""
        fewest = self.min_rows if self.min_rows is not None else int(self.max_rows != 0)
        if count < fewest:
            yield f"Expected at least {fewest} rows, and got {count}."
        if self.max_rows is not None and count > self.max_rows:
            yield f"Expected at most {self.max_rows} rows, and got {count}" + (f": {_show(rows[0])}" if rows else ".")
        for wanted, patterns in ((True, self.contains), (False, self.excludes)):
            for pattern in patterns:
                if unknown := pattern.keys() - set(columns):
                    yield f"The answer has no column {min(unknown)}. It has: {', '.join(columns)}."
                elif wanted != any(all(_equal(row[name], cell) for name, cell in pattern.items()) for row in rows):
                    yield f"Expected {'a' if wanted else 'no'} row with {_show(pattern)}."


class Case(NamedTuple):
    name: str
    sparql: str
    expectation: Expectation


def find_questions(paths: Sequence[Path]) -> list[Path]:
    """List the `.rq` files among these files and folders."""
    found = []
    for path in paths:
        if not (files := sorted(path.rglob("*.rq")) if path.is_dir() else [path] * path.is_file()):
            raise InputError(f"{path} is not a question, nor a folder that holds .rq files.")
        found += files
    return found


def read_case(path: Path) -> Case:
    """Read a question with its expectation."""
    file = path
    try:
        sparql = file.read_text(encoding="utf-8-sig")
        file = path.with_suffix(".toml")
        stated = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
        return Case(path.stem, sparql, msgspec.convert(stated, Expectation))
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{file.name} cannot be read: {error}") from error


def _equal(found: object, expected: Cell) -> bool:
    if isinstance(found, Decimal):
        return float(found) == expected
    return found == expected or (isinstance(found, str) and abbreviate(f"<{found}>") == expected)


def _show(row: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in row.items())
