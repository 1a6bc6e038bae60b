"""What a competency question is expected to answer: a TOML file beside its `.rq` file."""

import datetime
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ontology.errors import InputError
from ontology.terms import abbreviate

Cell = str | bool | int | float | datetime.date

_SUFFIXES = (".rq", ".sparql")
_PREFIX = re.compile(r"(?i)\bPREFIX\s+([\w.-]*):\s*<([^>]*)>")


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
        if not (
            files := sorted(file for suffix in _SUFFIXES for file in path.rglob(f"*{suffix}"))
            if path.is_dir()
            else [path] * path.is_file()
        ):
            raise InputError(f"{path} is not a question, nor a folder that holds .rq files.")
        named = {file.with_suffix(".toml") for file in files}
        if stray := sorted(set(path.rglob("*.toml")) - named):
            raise InputError(f"{stray[0]} is the expectation of no question: there is no {stray[0].stem}.rq beside it.")
        found += files
    return found


def read_case(path: Path) -> Case:
    """Read a question with its expectation."""
    file = path
    try:
        sparql = file.read_text(encoding="utf-8-sig")
        file = path.with_suffix(".toml")
        stated = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
        expectation = msgspec.convert(stated, Expectation)
        prefixes = dict(_PREFIX.findall(sparql))
        contains, excludes = (
            [{name: _expanded(cell, prefixes) for name, cell in row.items()} for row in rows]
            for rows in (expectation.contains, expectation.excludes)
        )
        return Case(path.stem, sparql, msgspec.structs.replace(expectation, contains=contains, excludes=excludes))
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{file.name} cannot be read: {error}") from error


def _expanded(cell: object, prefixes: Mapping[str, str]) -> Cell:
    """Write out an IRI that has one of the query's own prefixes."""
    if not isinstance(cell, Cell):
        raise ValueError(f"{cell!r} is not one value. Give each a row of its own.")
    prefix, colon, name = cell.partition(":") if isinstance(cell, str) else ("", "", "")
    return prefixes[prefix] + name if colon and prefix in prefixes else cell


def _equal(found: object, expected: Cell) -> bool:
    if isinstance(found, Decimal):
        return float(found) == expected
    return found == expected or (isinstance(found, str) and abbreviate(f"<{found}>") == expected)


def _show(row: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in row.items())
