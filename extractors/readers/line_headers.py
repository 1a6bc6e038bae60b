"""Finds the header of a table of lines in a document, and says which column each cell under it is in."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from statistics import median
from typing import NamedTuple

from extractors.readers.columns import ATTRIBUTE, MAPPED, with_line_price
from extractors.readers.context import Context
from extractors.readers.conventions import NUMBER_FIELDS
from extractors.readers.layout import Cell, Line
from extractors.readers.phrases import TICKS, is_name_of, part_named
from extractors.readers.vocabulary import AMBIGUOUS, tokens_of

TICKED = "ticked"  # the field of a column that is named after a damage
_ROWS_TO_LEARN_FROM = 60
_PRICE = re.compile(r"[$£€] ?\d[\d ,.]*|\d[\d ,.]*(?:[.,]\d\d| ?[$£€]| [A-Z]{3})")


class LineColumn(NamedTuple):
    name: str
    rank: int
    field: str
    left: float
    right: float


class LineHeader(NamedTuple):
    columns: tuple[LineColumn, ...]
    first: int  # its lines
    end: int  # the same, for a list that has no header

    @property
    def fields(self) -> set[str]:
        return {"damage" if column.field == TICKED else column.field for column in self.columns} - {ATTRIBUTE}

    def sort(self, line: Line) -> dict[LineColumn, list[Cell]]:
        """Put each cell of a row in the column that it overlaps most, or is nearest to."""
        if self.first == self.end:
            return {column: [cell] for column, cell in zip(self.columns, line.cells, strict=False)}
        found: dict[LineColumn, list[Cell]] = {}
        for cell in line.cells:
            for piece in [cell] if line.is_table_row or len(line.cells) == 1 else self._pieces(cell):
                if any(map(str.isalnum, piece.text)) or piece.text in TICKS:
                    found.setdefault(self._column_of(piece), []).append(piece)
        return found

    def _column_of(self, cell: Cell) -> LineColumn:
        return max(self.columns, key=lambda column: cell.overlap(column.left, column.right))

    def _pieces(self, cell: Cell) -> Iterator[Cell]:
        """Part a number from a neighbour in another column that stands only a space away."""
        words = [_slice(cell, *word.span()) for word in re.finditer(r"\S+(?: \d{3}\b\S*)*", cell.text)]
        start = 0
        for before, word in pairwise(words):
            one, other = self._column_of(before), self._column_of(word)
            is_clear = min(before.overlap(one.left, one.right), word.overlap(other.left, other.right)) > 0
            if one != other and is_clear and (_fits(before, one) or _fits(word, other)):
                yield _slice(cell, start, before.end - cell.start)
                start = word.start - cell.start
        yield _slice(cell, start, len(cell.text)) if start else cell


def header_at(lines: Sequence[Line], at: int, context: Context) -> LineHeader | None:
    """Read a line as a header that names a part or a code, with the lines above and below if its names wrap."""
    if not is_row_of_labels(lines[at], context):
        return None
    spans = [(at, at + 1)] + [
        (first, end)
        for first, end in ((at, at + 2), (at - 1, at + 1), (at - 1, at + 2))
        if first >= 0
        and end <= len(lines)
        and not any(line.is_table_row or _has_values(line) for line in lines[first:end])
    ]
    headers = [LineHeader(_columns(_stacked(lines[first:end], context), context), first, end) for first, end in spans]
    header = max(headers, key=lambda header: len(header.fields))
    if len(header.fields) < 2 or header.fields.isdisjoint({"part", "code", "area_code", "place"}):
        return None
    if "place" in header.fields and header.fields.isdisjoint({"part", "damage", "code"}):
        return None
    return header._replace(columns=_widened(header.columns, lines[header.end : header.end + _ROWS_TO_LEARN_FROM]))


def price_list_at(lines: Sequence[Line], at: int, context: Context) -> LineHeader | None:
    """Stand in for the header of lines that are each some words and a price, the first of them about a part."""
    rows = [line.cells for line in lines[at : at + 2]]
    if len(rows) < 2 or not all(len(cells) == 2 and _PRICE.fullmatch(cells[1].text) for cells in rows):
        return None
    words, price = rows[0]
    if context.vocabulary.keys.meanings(words.text) or not part_named(context.vocabulary, words.text).sure:
        return None
    columns = (
        LineColumn("", MAPPED, "part", words.left, words.right),
        LineColumn("", MAPPED, "cost", price.left, price.right),
    )
    return LineHeader(columns, at, at)


def is_row_of_labels(line: Line, context: Context) -> bool:
    if len(line.cells) < 2 or _has_values(line):
        return False
    pieces = (piece for cell in line.cells for piece in _labels_in(cell, context))
    known = [meanings[0][1] for piece in pieces if (meanings := _meanings(piece.text, context))]
    known = [field for field in known if field != TICKED or known.count(TICKED) > 1]
    return len(set(known)) > 1 and len(known) >= len(line.cells) / 3


def _has_values(line: Line) -> bool:
    return any(re.search(r":|\d(?![\d.,]* ?%)(?<![A-Z]\d)", cell.text) for cell in line.cells)


def _meanings(name: str, context: Context) -> list[tuple[int, str]]:
    """Give the fields of a line that a name may mean. In a table of lines, "Total" is the line's cost."""
    of_lines = context.vocabulary.line_fields.terms
    found = [(rank, "cost" if field == "total" else field) for rank, field in context.names.meanings(name, ())]
    found = [(rank, field) for rank, field in found if field in of_lines or field == "cost" or rank == MAPPED]
    return found or [(AMBIGUOUS, TICKED)] * is_name_of(context.vocabulary.ontology, name, "Damage")


def _labels_in(cell: Cell, context: Context) -> list[Cell]:
    """Part the names of narrow columns, which may stand only a space apart."""
    tokens = tokens_of(cell.text)
    labels = [] if _meanings(cell.text, context) else list(context.vocabulary.columns.scan(tokens))
    if len(labels) < 2 or not all(any(each.start <= token.start < each.end for each in labels) for token in tokens):
        return [cell]
    return [_slice(cell, label.start, label.end) for label in labels]


def _stacked(lines: Sequence[Line], context: Context) -> list[Cell]:
    names: list[Cell] = []
    for line in lines:
        above = len(names)
        for cell in (
            piece for each in line.cells for piece in ([each] if line.is_table_row else _labels_in(each, context))
        ):
            at = next((at for at in range(above) if cell.overlap(names[at].left, names[at].right) > 0), None)
            if at is None:
                names.append(cell)
            else:
                upper = names[at]
                names[at] = Cell(
                    f"{upper.text} {cell.text}", upper.start, min(upper.left, cell.left), max(upper.right, cell.right)
                )
    return names


def _columns(names: list[Cell], context: Context) -> tuple[LineColumn, ...]:
    claims = [(rank, at, field) for at, name in enumerate(names) for rank, field in _meanings(name.text, context)]
    chosen: dict[int, tuple[int, str]] = {}
    # Of two amounts, such as before and after a discount, the later is what the line comes to.
    for rank, at, field in sorted(claims, key=lambda claim: (claim[0], -claim[1] if claim[2] == "cost" else claim[1])):
        if at not in chosen and (field == TICKED or all(field != taken for _, taken in chosen.values())):
            chosen[at] = (rank, field)
    chosen = with_line_price(chosen)
    ticked = [at for at, (_, field) in chosen.items() if field == TICKED]
    if len(ticked) < 2:  # or it may be a row about one damage
        chosen = {at: claim for at, claim in chosen.items() if at not in ticked}
    return tuple(
        LineColumn(name.text, *chosen.get(at, (AMBIGUOUS, ATTRIBUTE)), name.left, name.right)
        for at, name in enumerate(names)
    )


def _widened(columns: tuple[LineColumn, ...], rows: Sequence[Line]) -> tuple[LineColumn, ...]:
    """Stretch each column to where its cells usually are, since a name is often centred over text that is not."""
    under: dict[LineColumn, list[Cell]] = {column: [column] for column in columns}  # type: ignore[list-item]
    for cell in chain.from_iterable(row.cells for row in rows if len(row.cells) >= min(3, len(columns))):
        if len(hit := [column for column in columns if cell.overlap(column.left, column.right) > 0]) == 1:
            under[hit[0]].append(cell)
    return tuple(
        column._replace(
            left=min(column.left, median(cell.left for cell in cells[1:] or cells)),
            right=max(column.right, median(cell.right for cell in cells[1:] or cells)),
        )
        for column, cells in under.items()
    )


def _fits(word: Cell, column: LineColumn) -> bool:
    return (column.field in NUMBER_FIELDS or column.field == "line") and bool(
        re.fullmatch(r"-?[$£€]?\d[\d., ]*", word.text)
    )


def _slice(cell: Cell, start: int, end: int) -> Cell:
    step = (cell.right - cell.left) / len(cell.text)
    return Cell(cell.text[start:end], cell.start + start, cell.left + start * step, cell.left + end * step)
