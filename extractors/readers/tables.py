"""Gives the rows of CSV files and spreadsheets, and finds their header."""

import csv
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from extractors.readers import files
from extractors.readers.columns import ColumnNames
from extractors.readers.fields import as_text
from extractors.readers.layout import COLUMN_WIDTH, Layout
from extractors.readers.options import ReadOptions
from ontology.errors import InputError

HEADER_WITHIN = 50  # rows that are not empty
_DELIMITERS = "\x1f,;\t|"  # the first is in no file, and stands for a table of one column
_FORMULA_WITHOUT_RESULT = re.compile(rb'(?<!t="str")><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_NOT_CALCULATED = "it has a formula that was never calculated: open the workbook in a spreadsheet and save it"


class Cells(NamedTuple):
    """A row of a grid, as the file has it."""

    number: int
    values: Sequence[Any]
    problem: str | None = None


class Row(NamedTuple):
    where: str
    names: tuple[str, ...] = ()
    values: Sequence[Any] = ()
    problem: str | None = None
    lines: tuple["Row", ...] = ()  # those that an object lists, or that a wide row holds

    @property
    def shared(self) -> int | None:
        """How many cells its lines have in common, if it has lines."""
        return len(self.names) if self.lines else None

    @property
    def padded_values(self) -> list[Any]:
        """A value for each name, where the row ends early."""
        return [*self.values, *[None] * (len(self.names) - len(self.values))]

    @property
    def is_of_a_grid(self) -> bool:
        return self.where.removeprefix("row ").isdecimal()


Grid = Callable[[], Iterator[Cells]]  # called again to settle a convention


class Table(NamedTuple):
    """A grid whose header is known."""

    grid: Grid
    header_row: int
    names: tuple[str, ...]
    score: int

    def rows(self) -> Iterator[Row]:
        width = len(self.names)
        for number, values, problem in self.grid():
            if number <= self.header_row or not (problem or _has_values(values)):
                continue
            if len(values) > width and _has_values(values[width:]):
                problem = problem or f"it has {len(values)} cells under a header of {width}: is a delimiter not quoted?"
            if as_text(next(iter(values), "")) != self.names[0] or tuple(map(as_text, values[:width])) != self.names:
                yield Row(f"row {number}", self.names, values[:width], problem)


def find_table(grids: Iterable[Grid], names: ColumnNames) -> Table | None:
    """Find the header: among the first rows of some readings of a file, the row that names the most fields."""
    best = None
    for grid in grids:
        filled = (cells for cells in islice(grid(), 10_000) if _has_values(cells.values))
        rows = [
            (cells.number, [as_text(value)[:200] for value in cells.values]) for cells in islice(filled, HEADER_WITHIN)
        ]
        for (number, row), (next_number, below) in pairwise([*rows, (0, [])]):
            if (score := names.score(row)) > (best.score if best else 0):
                header = tuple(row[: max(at for at, name in enumerate(row) if name) + 1])
                with_units = names.with_units(header, below)
                best = Table(grid, next_number if with_units else number, with_units or header, score)
    return best


def delimited(path: Path, options: ReadOptions) -> list[Grid]:
    """Give the file as each delimiter would cut it. The header then tells which is right."""
    return [partial(_delimited_cells, path, options.encoding, delimiter) for delimiter in _DELIMITERS]


def _delimited_cells(path: Path, encoding: str | None, delimiter: str) -> Iterator[Cells]:
    csv.field_size_limit(files.MAX_ROW_LENGTH)
    with files.open_text(path, encoding) as file:
        last_line: str | None = ""

        def lines() -> Iterator[str]:
            nonlocal last_line
            for last_line in files.lines_of(file):  # noqa: UP028
                yield last_line
            last_line = None

        reader, first, widths = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 1, (0, 0)
        try:
            for values in reader:
                problem = None
                if last_line is None:
                    problem = "a quote is never closed, so the rest of the file is lost in it: is the file truncated?"
                elif not last_line.endswith("\n") and 0 < len(values) < widths[0] == widths[1]:
                    problem = "the file ends in the middle of this row: is it truncated?"
                yield Cells(first, values, problem)
                first, widths = reader.line_num + 1, (len(values), widths[0] or len(values))
        except csv.Error as error:
            yield Cells(first, (), f"this row and the rest cannot be read ({error}): is a quote not closed?")


def sheets(path: Path, options: ReadOptions) -> dict[str, Grid]:
    """Give the visible sheets of a workbook, or the one that was asked for."""
    is_streamed = path.suffix.lower() in (".xlsx", ".xlsm")
    if path.suffix.lower() == ".xls":
        files.check_size(path)
    else:
        files.check_archive(path, files.MAX_EXPANDED_BYTES if is_streamed else files.MAX_DOCUMENT_BYTES)
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with files.refusing(path.suffix), CalamineWorkbook.from_path(path) as workbook:
        visible = {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in workbook.sheets_metadata}
    wanted = [
        name for name in visible if (name.casefold() == options.sheet.casefold() if options.sheet else visible[name])
    ]
    if options.sheet and not wanted:
        raise InputError(f"it has no sheet {options.sheet!r}, only {', '.join(visible)}")
    return {name: partial(_streamed_sheet if is_streamed else _whole_sheet, path, name) for name in wanted}


def _streamed_sheet(path: Path, name: str, *, formulas: bool = False) -> Iterator[Cells]:
    from openpyxl import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and validation, which are not read
    with files.refusing(path.suffix), closing(load_workbook(path, read_only=True, data_only=not formulas)) as workbook:
        if not hasattr(sheet := workbook[name], "reset_dimensions"):  # a chart has no cells
            return
        sheet.reset_dimensions()  # other programs often write them wrong
        written = _streamed_sheet(path, name, formulas=True) if not formulas and _lacks_results(path) else None
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            is_unknown = written and any(
                value is None and formula for value, formula in zip(values, next(written).values, strict=False)
            )
            yield Cells(number, values, _NOT_CALCULATED if is_unknown else None)


def _lacks_results(path: Path) -> bool:
    """Say whether a script wrote the workbook's formulas, so that their results are not in the file."""
    with zipfile.ZipFile(path) as archive:
        for member in (name for name in archive.namelist() if name.startswith("xl/worksheets/sheet")):
            with archive.open(member) as sheet:
                if _FORMULA_WITHOUT_RESULT.search(sheet.read(files.MEGABYTE)):
                    return True
    return False


def _whole_sheet(path: Path, name: str) -> Iterator[Cells]:
    from python_calamine import CalamineWorkbook

    with files.refusing(path.suffix), CalamineWorkbook.from_path(path) as workbook:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        yield from (Cells(number, values) for number, values in enumerate(sheet.iter_rows() if sheet.height else (), 1))


def cells_of_layout(layout: Layout) -> Iterator[Cells]:
    """Give the rows of a document's tables."""
    for number, line in enumerate(layout.lines, 1):
        if line.is_table_row:
            texts = {int(cell.left // COLUMN_WIDTH): cell.text for cell in line.cells}
            yield Cells(number, [texts.get(column, "") for column in range(max(texts) + 1)])


def _has_values(values: Sequence[Any]) -> bool:
    return any(value is not None and (not isinstance(value, str) or value.strip(" \t\n\xa0`-")) for value in values)
