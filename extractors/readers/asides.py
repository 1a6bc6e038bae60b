"""Sets aside what a form prints beside this car's damage: another car's column, and the rows answered with no."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from extractors.readers.layout import Cell, Layout, Line
from extractors.readers.phrases import TICKS
from extractors.readers.vocabulary import Vocabulary

_TICK = re.compile(f"[xX×{TICKS}]")
_OURS, _THEIRS = ("form", "damage"), ("third_party", "prior")


def without_asides(layout: Layout, vocabulary: Vocabulary) -> Layout:
    return layout.keeping(list(_own_cells(layout.lines, vocabulary)))


def _own_cells(lines: Sequence[Line], vocabulary: Vocabulary) -> Iterator[Sequence[Cell]]:
    header: dict[Cell, str | None] = {}
    for line, following in pairwise([*lines, Line(())]):
        if named := _as_header(line, following, vocabulary):
            header = named
            yield ()
            continue
        header = {} if line.after_gap or line.is_title else header
        under = {cell: _column_of(cell, header) for cell in line.cells} if header else {}
        answers = {column for cell, column in under.items() if _TICK.fullmatch(cell.text)}
        yield [] if answers == {"no"} else [cell for cell in line.cells if under.get(cell) not in _THEIRS]


def _as_header(line: Line, following: Line, vocabulary: Vocabulary) -> dict[Cell, str | None]:
    """Give what each cell names, if the line heads a column of each kind."""
    if not 1 < len(line.cells) <= 6:
        return {}
    named = {cell: vocabulary.answers.named(cell.text) or vocabulary.sections.named(cell.text) for cell in line.cells}
    kinds = set(named.values())
    is_checklist = {"yes", "no"} <= kinds and any(_TICK.fullmatch(cell.text) for cell in following.cells)
    return named if is_checklist or (kinds.intersection(_OURS) and kinds.intersection(_THEIRS)) else {}


def _column_of(cell: Cell, header: dict[Cell, str | None]) -> str | None:
    over = [name for name in header if cell.overlap(name.left, name.right) > 0]
    return header[over[0]] if len(over) == 1 else None
