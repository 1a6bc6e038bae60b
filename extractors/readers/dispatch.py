"""Finds the files under the given paths, and hands each to its reader."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ontology.errors import InputError
from ontology.loader import Ontology
from ontology.records import Rejection, Report

_FIELDS = """id text lang driver_side date brand model year color price registration vin fuel mileage mileage_unit cost
currency""".split()  # noqa: SIM905


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say about itself."""

    encoding: str = "utf-8-sig"


def report_from_fields(fields: Mapping[str, Any], ontology: Ontology, options: ReadOptions | None = None) -> Report:
    """Read one JSON object."""
    given = {key: str(value) for key, value in fields.items() if value not in (None, "")}
    if "text" not in given:
        raise InputError("it has no text")
    known = {key: given.pop(key) for key in _FIELDS if key in given}
    try:
        return msgspec.convert(known | {"attributes": given}, Report, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from error


def read_paths(paths: Iterable[Path], options: ReadOptions, ontology: Ontology) -> Iterator[Report | Rejection]:
    """Read files and folders, one report at a time."""
    for path in paths:
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            try:
                for item in _read(file, options, ontology):
                    yield (
                        msgspec.structs.replace(item, source=str(file.resolve())) if isinstance(item, Report) else item
                    )
            except (InputError, OSError, UnicodeError) as error:
                yield Rejection(str(file), str(error))


def _read(path: Path, options: ReadOptions, ontology: Ontology) -> Iterator[Report | Rejection]:
    from extractors.readers import rdf

    if path.suffix in rdf.SUFFIXES:
        yield from rdf.read_rdf(path, ontology)
    elif path.suffix == ".pdf":
        import pypdfium2

        yield Report(text="\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)))
    elif path.suffix in (".jsonl", ".csv"):
        with path.open(encoding=options.encoding, newline="") as file:
            rows: Iterable[Any] = csv.DictReader(file) if path.suffix == ".csv" else filter(str.strip, file)
            for number, row in enumerate(rows, 1):
                try:
                    yield report_from_fields(json.loads(row) if isinstance(row, str) else row, ontology)
                except (InputError, ValueError) as error:
                    yield Rejection(f"{path}, row {number}", str(error))
    else:
        yield Report(text=path.read_text(options.encoding))
