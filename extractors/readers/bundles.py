"""Finds several reports in one PDF: a table with a row for each car, or documents bound one after another."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from extractors.readers.context import Context
from extractors.readers.keys import pairs_in
from extractors.readers.layout import Cell, Layout, LayoutWriter, Line, Word
from extractors.readers.rows import IDENTIFYING
from extractors.readers.sections import without_running_heads
from extractors.readers.tables import Cells
from extractors.readers.values import ValueReader
from extractors.readers.vocabulary import squash

_HEAD = 12  # lines at the top of a page


def rows_of_cars(layout: Layout, context: Context) -> Iterator[Cells]:
    """Give the header and rows of a table whose first column names a report. A wrapped line joins its row."""
    lines = without_running_heads(layout)
    heads = enumerate([cell.text for cell in line.cells] for line in lines[:_HEAD])
    if (at := next((at for at, names in heads if _is_header(names, context)), None)) is None:
        return
    header, body = lines[at].cells, lines[at + 1 :]
    columns = [
        [max(range(len(header)), key=lambda at: cell.overlap(header[at].left, header[at].right)) for cell in line.cells]
        for line in body
    ]
    rows = {at: [""] * len(header) for at, own in enumerate(columns) if 0 in own and len(own) > 1}
    is_centred = bool(rows) and 0 not in rows
    for at, line in enumerate(body):
        near = [row for row in range(at - 4, at + 1 + 4 * is_centred) if row in rows and body[row].page == line.page]
        if near and (at in rows or 0 not in columns[at]):
            row = rows[min(near, key=lambda row: abs(body[row].y - line.y))]
            for column, cell in zip(columns[at], line.cells, strict=True):
                row[column] = f"{row[column]} {cell.text}".lstrip()
    yield from (Cells(number, row) for number, row in enumerate([[cell.text for cell in header], *rows.values()], 1))


def _is_header(names: list[str], context: Context) -> bool:
    is_form = any(":" in name for name in names)
    return not is_form and context.names.field_of(names[0]) in IDENTIFYING and context.names.score(names) > 1


def documents_in(layout: Layout, context: Context) -> list[Layout]:
    """Cut a file before each page whose head has a new number under the key that the first page's has."""
    reader, key = ValueReader(layout, context), None
    first_pages: dict[str, int] = {}
    for page, lines in groupby(layout.lines, lambda line: line.page) if len(layout.page_starts) > 1 else ():
        pairs = pairs_in(layout, list(lines)[:_HEAD], context.vocabulary)
        numbers = filter(None, (reader.read(pair) for pair in pairs if pair.meaning.value == "id"))
        keyed = [(squash(layout.text[each.pair.key.start : each.pair.key.end]), each.fields["id"]) for each in numbers]
        key = key or next((own for own, _ in keyed), None)
        if number := next((number for own, number in keyed if own == key), None):
            first_pages.setdefault(number, page)
    if len(first_pages) < 2:
        return [layout]
    cuts = [1, *list(first_pages.values())[1:], len(layout.page_starts) + 1]
    return [_pages_of(layout, range(first, end)) for first, end in pairwise(cuts)]


def _pages_of(whole: Layout, pages: range) -> Layout:
    """Pages keep their numbers. The PDF is left behind, since it holds other reports."""
    writer = LayoutWriter()
    layout = writer.layout
    layout.page_starts = [0] * (pages.start - 1)
    for page in pages:
        layout.page_starts.append(writer.length + bool(writer.length))
        _copy([line for line in whole.lines if line.page == page], whole.text, writer)
    layout.photos = [photo for photo in whole.photos if photo.origin.page in pages]
    layout.warnings = [text for text in whole.warnings if any(text.startswith(f"page {page} ") for page in pages)]
    return writer.finish()


def _copy(lines: Sequence[Line], text: str, writer: LayoutWriter) -> None:
    for line in lines:
        writer.add(line._replace(cells=tuple(map(_counted_from_zero, line.cells))), text[line.start - 1])


def _counted_from_zero(cell: Cell) -> Cell:
    words = (Word(start - cell.start, end - cell.start, box) for start, end, box in cell.words)
    return cell._replace(words=tuple(words))
