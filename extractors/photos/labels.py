"""Reads a table of labelled photos: the column `file`, and any of `part`, `damage` and `severity`."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from extractors.readers import phrases
from extractors.readers.options import ReadOptions
from extractors.readers.tables import Row, Table, delimited
from extractors.text.lexicon import Lexicon
from ontology.errors import InputError
from ontology.loader import Ontology
from ontology.terms import OCD, abbreviate, local_name

ASPECTS = ("part", "damage", "severity")
_PROBLEMS_SHOWN = 10


class LabelledFile(NamedTuple):
    path: Path
    labels: dict[str, str]  # by aspect: a class, or a severity


def read_labels(path: Path, ontology: Ontology) -> list[LabelledFile]:
    """Read every row, or raise an InputError that names those that are wrong."""
    labelled, problems = [], []
    for row in _rows(path):
        try:
            labelled.append(_labelled(row, path.parent, ontology))
        except InputError as error:
            problems.append(f"\n  {row.where}: {error}")
    if problems:
        more = f"\n  and {len(problems) - _PROBLEMS_SHOWN:,} more" if len(problems) > _PROBLEMS_SHOWN else ""
        raise InputError(f"{path} has rows that cannot be used:{''.join(problems[:_PROBLEMS_SHOWN])}{more}")
    return [each for each in labelled if each.labels]


def _rows(path: Path) -> Iterator[Row]:
    for grid in delimited(path, ReadOptions()):
        header = next((cells for cells in grid() if any(cells.values)), None)
        names = tuple(name.strip().casefold() for name in header.values) if header else ()
        if header and "file" in names and set(ASPECTS) & set(names):
            return Table(grid, header.number, names, len(names)).rows()
    raise InputError(f"{path} needs a header with the column file, and any of part, damage and severity.")


def _labelled(row: Row, folder: Path, ontology: Ontology) -> LabelledFile:
    if row.problem:
        raise InputError(row.problem)
    cells = {name: value.strip() for name, value in zip(row.names, row.values, strict=False)}
    path = folder / PureWindowsPath(cells.get("file", "")).as_posix()
    if not path.is_file():
        raise InputError(f"there is no file {cells.get('file', '')!r} in {folder.resolve()}")
    return LabelledFile(path, {name: _label(name, cells[name], ontology) for name in ASPECTS if cells.get(name)})


def _label(aspect: str, cell: str, ontology: Ontology) -> str:
    words, root = cell.replace("_", " "), {"part": OCD.CarParts, "damage": OCD.Damage}.get(aspect)
    if root and (named := [cls for cls in ontology.subclasses(root) if cell in (local_name(cls), abbreviate(cls))]):
        return named[0]
    if aspect == "severity":
        label: str | None = phrases.severity_in(ontology, words)
    elif aspect == "part":
        label = Lexicon.of(ontology).link(words, "CarParts")
    elif len(damages := phrases.damages_in(ontology, words, sure=False)) > 1:
        raise InputError(f"{cell!r} names several kinds of damage: give the main one")
    else:
        label = next(iter(damages), None)
    if not label:
        raise InputError(f"the ontology has no {aspect} called {cell!r}")
    return label
