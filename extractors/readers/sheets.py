"""Reads a table as a list of reports or as one estimate, and a workbook's sheets with regard to each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from extractors.readers import files, tables
from extractors.readers.columns import ATTRIBUTE, NAMES_A_LINE, Header
from extractors.readers.context import Context
from extractors.readers.documents import read_document
from extractors.readers.fields import as_text
from extractors.readers.layout import LayoutWriter
from extractors.readers.photos import PhotoFolder
from extractors.readers.rows import IDENTIFYING, RowReader
from extractors.readers.tables import Row, Table
from extractors.readers.vocabulary import AMBIGUOUS
from ontology.errors import InputError
from ontology.records import Rejection, Report

_IDS = ("claim_number", "id")
_NAMES_A_REPORT = IDENTIFYING | {"brand", "model", "vehicle", "date"}
_NO_HEADER = (
    f"none of its first {tables.HEADER_WITHIN} rows is a header with a text, damage or cost column: "
    "name one, as in --column 'NAME=text'"
)


def read_table(table: Table | None, context: Context, photos: PhotoFolder) -> Iterable[Report | Rejection]:
    if table is None:
        raise InputError(_NO_HEADER)
    if _lists_reports(context.names.header(table.names)):
        return RowReader(context, table.rows, photos).reports()
    writer, last = LayoutWriter(), 0
    for number, values, problem in table.grid():
        if problem or len(writer.layout.lines) > files.MAX_LINES:
            raise InputError(
                f"row {number}: {problem}"
                if problem
                else f"it has no id column, and one report has at most {files.MAX_LINES:,} lines"
            )
        if any(texts := [as_text(value) for value in values]):
            writer.add_row(texts, after_gap=number > last + 1)
            last = number
    return [read_document(writer.finish(), context)]


def _lists_reports(header: Header) -> bool:
    """Tell a table of reports from the lines of one, such as an estimate made in a spreadsheet."""
    is_priced = bool(header.fields & {"quantity", "unit_price"})
    names = [column for column in header.columns if column.field in _NAMES_A_REPORT]
    return "part" not in header.fields or any(column.rank < AMBIGUOUS or not is_priced for column in names)


def read_workbook(path: Path, context: Context, photos: PhotoFolder) -> Iterator[Report | Rejection]:
    grids = tables.sheets(path, context.options)
    found = {name: table for name, grid in grids.items() if (table := tables.find_table([grid], context.names))}
    if not found:
        raise InputError(_NO_HEADER)
    sheets = {
        name: _Sheet(table, [context.names.field_of(each, table.names) for each in table.names])
        for name, table in found.items()
    }
    identified = [sheet for sheet in sheets.values() if not IDENTIFYING.isdisjoint(sheet.fields)]
    join = _Join.of(identified)
    for name, grid in grids.items():
        where, sheet = f"sheet {name}" if len(grids) > 1 else "", sheets.get(name)
        try:
            if not sheet:
                if any(any(map(as_text, cells.values)) for cells in grid()):
                    yield Rejection(where, "passed over, because it has no text, damage or cost column", skipped=True)
            elif identified and sheet not in identified and "text" not in sheet.fields:
                reason = "passed over, because it has no id, like a summary or a price list: name it with --sheet"
                yield Rejection(where, reason, skipped=True)
            elif join and sheet is join.reports:
                yield from (within(where, result) for result in RowReader(context, join.rows, photos).reports())
            elif not join or sheet is not join.lines:
                yield from (within(where, result) for result in read_table(sheet.table, context, photos))
        except InputError as error:
            yield Rejection(where, str(error))


class _Sheet(NamedTuple):
    table: Table
    fields: list[str]  # of each column

    def cell(self, row: Row, field: str) -> str:
        return as_text(dict(zip(self.fields, row.values, strict=False)).get(field))


class _Join(NamedTuple):
    """The one sheet of reports, the one of their lines, and the id that both have."""

    reports: _Sheet
    lines: _Sheet
    key: str

    @staticmethod
    def of(sheets: list[_Sheet]) -> "_Join | None":
        of_lines = [sheet for sheet in sheets if not NAMES_A_LINE.isdisjoint(sheet.fields)]
        key = next((key for key in _IDS if all(key in sheet.fields for sheet in sheets)), None)
        if len(sheets) != 2 or len(of_lines) != 1 or not key:
            return None
        one, other = ({sheet.cell(row, key) for row in sheet.table.rows()} for sheet in sheets)
        reports = next(sheet for sheet in sheets if sheet not in of_lines)
        return _Join(reports, of_lines[0], key) if (one & other) - {""} else None

    def rows(self) -> Iterator[Row]:
        """Give each report with its lines, and then the lines of no report."""
        by_id: dict[str, list[Row]] = defaultdict(list)
        last = ""
        for row in self.lines.table.rows():
            by_id[last := self.lines.cell(row, self.key) or last].append(row)
        for row in self.reports.table.rows():
            own = by_id.pop(self.reports.cell(row, self.key) or "\0", [])
            problem = next((each.problem for each in (row, *own) if each.problem), None)
            yield Row(row.where, row.names, row.padded_values, problem, tuple(map(self._line, own)))
        yield from (row for rows in by_id.values() for row in rows)

    def _line(self, row: Row) -> Row:
        """Leave out what the report's own row says."""
        repeated = set(self.reports.fields) - {"cost", "text", ATTRIBUTE}
        kept = [at for at, field in enumerate(self.lines.fields[: len(row.values)]) if field not in repeated]
        return Row(row.where, tuple(row.names[at] for at in kept), [row.values[at] for at in kept])


def within(outer: str, result: Report | Rejection) -> Report | Rejection:
    return replace(result, where=", ".join(filter(None, (outer, result.where))))
