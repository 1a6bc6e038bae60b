"""Writes a data set as CSV, Parquet or XLSX. No cell of users' text can run as a formula."""

import datetime
from collections.abc import Sequence
from typing import IO, Any

import msgspec
import polars as pl

from ontology.errors import InputError
from queries.datasets.columns import MEDIA_TYPES, Column

_SHEET_ROWS, _CELL_CHARACTERS = 1_048_575, 32_767
_CSV_ROWS = 20_000


def write_table(table: pl.DataFrame, file: IO[bytes], format: str, columns: Sequence[Column] = ()) -> None:
    """Write a table. Parquet and XLSX also keep the meaning of its `columns`."""
    if format == "csv":
        # A spreadsheet takes what follows an apostrophe as text.
        table = table.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@＝＋－＠]|[\t\r])", "'$1"))
        # Were Polars to write to the file itself, a closed pipe could not be told from other errors.
        for start in range(0, len(table) or 1, _CSV_ROWS):
            file.write(table.slice(start, _CSV_ROWS).write_csv(include_header=not start).encode())
    elif format == "parquet":
        meanings = msgspec.json.encode({column.name: column.meaning for column in columns}).decode()
        table.write_parquet(file, metadata={"damagegraph.columns": meanings})
    elif format == "xlsx":
        _write_workbook(table, file, columns)
    else:
        raise InputError(f"There is no format {format!r}. The formats are {', '.join(MEDIA_TYPES)}.")


def _write_workbook(table: pl.DataFrame, file: IO[bytes], columns: Sequence[Column]) -> None:
    import xlsxwriter

    if len(table) > _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows, and there are {len(table):,}. Use CSV or Parquet.")
    for texts in table.select(pl.col(pl.String)):
        if (texts.str.len_chars() > _CELL_CHARACTERS).any():
            raise InputError(f"A cell holds {_CELL_CHARACTERS:,} characters, and {texts.name} has more. Use Parquet.")
    options = {"default_date_format": "yyyy-mm-dd", "nan_inf_to_errors": True, "remove_timezone": True}
    with xlsxwriter.Workbook(file, options) as workbook:
        _fill(workbook.add_worksheet("data"), table.columns, table.rows())
        if columns:
            _fill(workbook.add_worksheet("columns"), ["column", "type", "meaning"], [each[:3] for each in columns])


def _fill(sheet: Any, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row, values in enumerate([header, *rows]):
        for column, value in enumerate(values):
            if isinstance(value, datetime.date) and value.year < 1900:  # before a spreadsheet's calendar
                sheet.write_string(row, column, str(value))
            elif isinstance(value, str) and value.startswith("<r>") and value.endswith("</r>"):
                sheet.write_rich_string(row, column, value[0], value[1], value[2:])  # or it would go in as raw XML
            elif isinstance(value, str):
                sheet.write_string(row, column, value)  # `write` would look for formulas and links
            elif value is not None:
                sheet.write(row, column, value)
    sheet.set_column(0, len(header) - 1, 14)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(header) - 1)
