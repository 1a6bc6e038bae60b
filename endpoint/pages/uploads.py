"""Reads the files of a form."""

import re
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from msgspec.structs import replace
from werkzeug.datastructures import FileStorage

from extractors.readers.dispatch import ReadOptions, read_paths
from ontology.loader import Ontology
from ontology.records import Rejection, Report

_LONGEST_NAME = 60  # characters, which may take four bytes each


def uploaded_reports(
    files: Sequence[FileStorage], options: ReadOptions, ontology: Ontology
) -> Iterator[Report | Rejection]:
    """Read the files as one folder, so that a table finds the photos that came with it, and no others."""
    # Two garages may both send "reports.csv", so no upload counts as the same source as another.
    upload = f"upload-{secrets.token_hex(4)}/"
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        within = re.compile(f"{re.escape(str(folder))}/?")
        for number, file in enumerate(files, 1):
            name = re.sub(r"[\x00-\x1f]", "", PureWindowsPath(file.filename or "").name)[-_LONGEST_NAME:].lstrip(".~")
            file.save(folder / (f"{number}-{name}" if (folder / name).exists() else name))
        for item in read_paths([folder if files[1:] else next(folder.iterdir())], options, ontology):
            where = within.sub("", item.where) or "The upload"
            if isinstance(item, Report):
                yield replace(item, source=within.sub(upload, item.source), where=where)
            else:
                yield replace(item, where=where, reason=within.sub("", item.reason))
