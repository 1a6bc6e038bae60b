"""Reads the files of a form."""

import secrets
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace
from werkzeug.datastructures import FileStorage

from extractors.readers.dispatch import ReadOptions, read_paths
from ontology.loader import Ontology
from ontology.records import Rejection, Report


def uploaded_reports(files: Sequence[FileStorage], ontology: Ontology) -> Iterator[Report | Rejection]:
    for file in files:
        name = file.filename or "upload"
        # Two garages may both send "reports.csv", so no upload counts as the same source as another.
        source = f"{name} (upload {secrets.token_hex(3)})"
        with tempfile.TemporaryDirectory() as folder:
            suffix = "".join(filter(str.isalnum, PurePosixPath(name).suffix))[:10]
            path = Path(folder).resolve() / f"upload.{suffix}".rstrip(".")
            file.save(path)
            for item in read_paths([path], ReadOptions(), ontology):
                if isinstance(item, Report):
                    yield replace(item, source=source)
                else:
                    yield Rejection(item.where.replace(str(path), name), item.reason.replace(path.name, name))
