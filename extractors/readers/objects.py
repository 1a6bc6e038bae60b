"""Gives the objects of JSON, JSON Lines and Parquet files as rows."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from extractors.readers import files
from extractors.readers.columns import ColumnNames
from extractors.readers.context import Context
from extractors.readers.fields import as_text
from extractors.readers.tables import Row
from ontology.errors import InputError

_PARSED_WHOLE = 32 * files.MEGABYTE
_DEEPEST = 8


def json_lines(path: Path, context: Context) -> Iterator[Row]:
    with files.open_text(path, context.options.encoding) as file:
        for number, line in enumerate(files.lines_of(file), 1):
            if number == 1 and re.match(r"\s*(\[\s*($|\{)|\{\s*$)", line):  # plain JSON under the wrong name
                yield from json_records(path, context)
                return
            try:
                if line.strip() and not line.lstrip().startswith(("#", "//", "```")):
                    yield row_of_record(_parse(line), f"line {number}", context.names)
            except InputError as error:
                yield Row(f"line {number}", problem=str(error))


def json_records(path: Path, context: Context) -> Iterator[Row]:
    """Read a list of reports, an object that holds such a list, one report, or JSON Lines under the wrong name."""
    with files.open_text(path, context.options.encoding) as file:
        start = file.read(1 << 16).lstrip("\ufeff \t\n")
    if start.startswith("[") and path.stat().st_size > _PARSED_WHOLE:
        records: Iterable[Any] = _streamed_list(path, context)
    elif re.match(r"\{.*\}\s*\n\s*\{", start):
        yield from json_lines(path, context)
        return
    else:
        records = records_in(_parse(files.read_text(path, context.options.encoding)), context.names)
    for number, record in enumerate(records, 1):
        yield row_of_record(record, f"record {number}", context.names)


def _streamed_list(path: Path, context: Context) -> Iterator[Any]:
    import ijson

    with files.open_text(path, context.options.encoding) as file, files.refusing(".json"):
        yield from ijson.items(SimpleNamespace(read=lambda size: file.read(size).encode()), "item")


def records_in(content: Any, names: ColumnNames) -> list[Any]:
    """Give the reports of a file. An object with an id of its own is one, and wraps no others."""
    if isinstance(content, list):
        return content
    if not isinstance(content, dict) or "id" in content:
        return [content]
    lists = [value for value in content.values() if _is_records(value)]
    has_text = any(names.field_of(key) == "text" and isinstance(value, str) for key, value in content.items())
    if not lists and not has_text:  # {"data": {"items": [...]}}
        inner = [(value, records_in(value, names)) for value in content.values() if isinstance(value, dict)]
        lists = [found for value, found in inner if found != [value] and "id" in found[0] and not _is_a_line(found[0])]
    if len(lists) != 1:
        return [content]
    return lists[0] if "id" in lists[0][0] or not ("text" in content or _is_a_line(lists[0][0])) else [content]


def _is_a_line(record: dict[str, Any]) -> bool:
    return not record.keys().isdisjoint({"part", "damage"})


def _parse(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if "\n" in text.strip() else f"character {error.pos + 1}"
        ending = ": is it truncated?" if error.pos >= len(text.rstrip()) or "Unterminated" in error.msg else ""
        raise InputError(f"it is not valid JSON ({error.msg.removesuffix(' at')} at {place}){ending}") from error
    except (RecursionError, ValueError) as error:
        raise InputError("its JSON is nested too deeply, or has a number that is too long") from error


def parquet(path: Path, context: Context) -> Iterator[Row]:
    import polars

    with files.refusing(path.suffix):
        table, number = polars.scan_parquet(path, glob=False), 0
        while (batch := table.slice(number, 50_000).collect()).height:
            for record in batch.iter_rows(named=True):
                number += 1
                if any(map(as_text, record.values())):  # an empty row of the sheet that it was made from
                    yield row_of_record(record, f"row {number}", context.names)


def row_of_record(record: Any, where: str, names: ColumnNames) -> Row:
    """Give an object as a row, with the damages or cost lines that it lists."""
    if not isinstance(record, Mapping):
        return Row(where, problem="it is not an object of fields")
    if not any(isinstance(value, dict | list) for value in record.values()):
        return Row(where, tuple(str(key).strip() for key in record), list(record.values()))
    if _is_an_answer(record):
        return Row(where, problem="it is what damagegraph made of a report: send that report's own fields")
    if any(_is_deeper(value, _DEEPEST) for value in record.values()):
        return Row(where, problem=f"its objects are nested more than {_DEEPEST} deep")
    flat = dict(_flattened(record))
    lines = [line for name in list(flat) if _is_records(flat[name]) for line in _lines_in(name, flat, names)]
    listed = tuple(Row(where, tuple(line), list(line.values())) for line in lines)
    return Row(where, tuple(flat), list(flat.values()), lines=listed)


def _is_an_answer(record: Mapping[Any, Any]) -> bool:
    """Know the API's answer, whose findings and cost lines say the same thing twice."""
    findings = record.get("findings") or [{}]
    return _is_records(findings) and ("fields" in record or "part_origin" in findings[0])


def _lines_in(name: str, flat: dict[str, Any], names: ColumnNames) -> list[dict[str, Any]]:
    """Take a list out of its object if it holds the report's lines."""
    if name.casefold() == "photos":
        flat[name] = [next(iter(record.values()), None) for record in flat[name]]
        return []
    lines = [dict(_flattened(record)) for record in flat[name]]
    if not names.are_lines(name, {key for line in lines for key in line}):
        return []
    del flat[name]
    lines = [each for line in lines for each in _with_its_own_lines(line, names)]
    # A line's own id is not the report's, and the "type" of a damage is its kind.
    renamed = {"id": "line", "type": "damage" if not any("damage" in line for line in lines) else "type"}
    return [{renamed.get(key, key): value for key, value in line.items()} for line in lines]


def _with_its_own_lines(line: dict[str, Any], names: ColumnNames) -> list[dict[str, Any]]:
    """Give a part that lists its damages once for each. Its own amounts are then only their sum."""
    inner = [each for name in list(line) if _is_records(line[name]) for each in _lines_in(name, line, names)]
    if not inner:
        return [line]
    amounts = {key: line.pop(key) for key in list(line) if names.field_of(key) in ("cost", "total")}
    part = {"part" if key == "name" and "part" not in line else key: value for key, value in line.items()}
    is_priced = any(names.field_of(key) == "cost" for each in inner for key in each)
    return [part | each for each in inner] + ([part | amounts | {"damage": ""}] if amounts and not is_priced else [])


def _flattened(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}".strip(), value


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(item, levels - 1) for item in items)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
