"""Gives the rows of CSV, spreadsheet, JSON and Parquet files, without holding a streamed file in memory."""

import csv
import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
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
_PARSED_WHOLE = 32 * files.MEGABYTE
_DEEPEST = 8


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
        with closing(grid()) as rows:  # type: ignore[type-var]
            for cells in islice((cells for cells in islice(rows, 10_000) if _has_values(cells.values)), HEADER_WITHIN):
                row = [as_text(value) for value in cells.values]
                if (score := names.score(row)) > (best.score if best else 0):
                    width = max(at for at, name in enumerate(row) if name) + 1
                    best = Table(grid, cells.number, tuple(row[:width]), score)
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


def _streamed_sheet(path: Path, name: str) -> Iterator[Cells]:
    from openpyxl import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and validation, which are not read
    with files.refusing(path.suffix), closing(load_workbook(path, read_only=True, data_only=True)) as workbook:
        if hasattr(sheet := workbook[name], "reset_dimensions"):  # a chart has no cells
            sheet.reset_dimensions()  # other programs often write them wrong
            yield from (Cells(number, values) for number, values in enumerate(sheet.iter_rows(values_only=True), 1))


def _whole_sheet(path: Path, name: str) -> Iterator[Cells]:
    from python_calamine import CalamineWorkbook

    with files.refusing(path.suffix), CalamineWorkbook.from_path(path) as workbook:
        sheet = workbook.get_sheet_by_name(name)
        yield from (Cells(number, values) for number, values in enumerate(sheet.iter_rows() if sheet.height else (), 1))


def cells_of_layout(layout: Layout) -> Iterator[Cells]:
    """Give the rows of a document's tables."""
    for number, line in enumerate(layout.lines, 1):
        if line.is_table_row:
            texts = {int(cell.left // COLUMN_WIDTH): cell.text for cell in line.cells}
            yield Cells(number, [texts.get(column, "") for column in range(max(texts) + 1)])


def json_lines(path: Path, options: ReadOptions) -> Iterator[Row]:
    with files.open_text(path, options.encoding) as file:
        for number, line in enumerate(files.lines_of(file), 1):
            try:
                if line.strip() and not line.lstrip().startswith(("#", "//")):
                    yield from rows_of_record(_parse(line), f"line {number}")
            except InputError as error:
                yield Row(f"line {number}", problem=str(error))


def json_records(path: Path, options: ReadOptions) -> Iterator[Row]:
    """Read a list of reports, an object that holds such a list, one report, or JSON Lines under the wrong name."""
    with files.open_text(path, options.encoding) as file:
        start = file.read(4096).lstrip("\ufeff \t\n")
    if start.startswith("[") and path.stat().st_size > _PARSED_WHOLE:
        records: Iterable[Any] = _streamed_list(path, options)
    elif start.startswith("{") and "}\n{" in start.replace("\n\n", "\n"):
        yield from json_lines(path, options)
        return
    else:
        records = _records_in(_parse(files.read_text(path, options.encoding)))
    for number, record in enumerate(records, 1):
        yield from rows_of_record(record, f"record {number}")


def _streamed_list(path: Path, options: ReadOptions) -> Iterator[Any]:
    import ijson

    warnings.filterwarnings("ignore", "ijson works by reading bytes")
    with files.open_text(path, options.encoding) as file, files.refusing(".json"):
        yield from ijson.items(file, "item")


def _records_in(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    lists = [value for value in content.values() if _is_records(value)] if isinstance(content, dict) else []
    is_envelope = (
        len(lists) == 1 and not content.keys() & {"id", "text"} and not lists[0][0].keys() & {"part", "damage"}
    )
    return lists[0] if is_envelope or (len(lists) == 1 and "id" in lists[0][0] and "id" not in content) else [content]


def _parse(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if "\n" in text.strip() else f"character {error.pos + 1}"
        ending = ": is it truncated?" if error.pos >= len(text.rstrip()) or "Unterminated" in error.msg else ""
        raise InputError(f"it is not valid JSON ({error.msg.removesuffix(' at')} at {place}){ending}") from error
    except (RecursionError, ValueError) as error:
        raise InputError("its JSON is nested too deeply, or has a number that is too long") from error


def parquet(path: Path, options: ReadOptions) -> Iterator[Row]:
    import polars

    with files.refusing(path.suffix):
        table, number = polars.scan_parquet(path, glob=False), 0
        while (batch := table.slice(number, 50_000).collect()).height:
            for record in batch.iter_rows(named=True):
                number += 1
                yield from rows_of_record(record, f"row {number}")


def rows_of_record(record: Any, where: str) -> Iterator[Row]:
    """Give an object as one row, or as several with one `where` if it holds a list of damages or cost lines."""
    if not isinstance(record, Mapping):
        yield Row(where, problem="it is not an object of fields")
        return
    if not any(isinstance(value, dict | list) for value in record.values()):
        yield Row(where, tuple(str(key).strip() for key in record), list(record.values()))
        return
    flat = dict(_flattened(record, "", _DEEPEST))
    lines = [line for name in list(flat) if _is_records(flat[name]) for line in _lines_in(name, flat)]
    for line in lines or [{}]:
        # Beside lines, the object's own cost is the total.
        own = {"total" if lines and name.casefold() == "cost" else name: value for name, value in flat.items()}
        yield Row(where, (*own, *line), [*own.values(), *line.values()])


def _lines_in(name: str, flat: dict[str, Any]) -> list[dict[str, Any]]:
    records = flat.pop(name)
    if name.casefold() == "photos":
        flat[name] = [next(iter(record.values()), None) for record in records]
        return []
    lines = [dict(_flattened(record, "", _DEEPEST)) for record in records]
    # A line's own id is not the report's, and the "type" of a damage is its kind.
    renamed = {"id": "line", "type": "damage" if not any("damage" in line for line in lines) else "type"}
    return [{renamed.get(key, key): value for key, value in line.items()} for line in lines]


def _flattened(record: Mapping[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and not depth:
            raise InputError(f"its objects are nested more than {_DEEPEST} deep")
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.", depth - 1)
        else:
            yield f"{prefix}{key}".strip(), value


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _has_values(values: Sequence[Any]) -> bool:
    return any(value is not None and (not isinstance(value, str) or value.strip()) for value in values)
