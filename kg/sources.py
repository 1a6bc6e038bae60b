"""Turns what `ingest` is given into a stream of reports."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from extractors.readers.dispatch import ReadOptions, read_paths, report_from_fields
from kg.recipe import Recipe
from kg.workers import Workers
from ontology.errors import InputError
from ontology.records import Rejection, Report

Source = str | os.PathLike[str] | Mapping[str, Any] | Report | Rejection

DOCUMENTS_WORTH_A_POOL = 12

# A file, and its bytes if it is to be read on another machine.
_Document = tuple[Path, bytes | None]


def read_sources(
    sources: Source | Iterable[Source], options: ReadOptions | None, name: str, workers: Workers
) -> Iterator[Report | Rejection]:
    """Read files, folders and dictionaries, and pass records on. `name` is the source of those that are not files."""
    options, ontology = options or ReadOptions(), workers.recipe.ontology()
    several = [sources] if isinstance(sources, str | os.PathLike | Mapping | Report | Rejection) else sources
    for are_paths, group in groupby(enumerate(several, 1), lambda item: isinstance(item[1], str | os.PathLike)):
        items: Iterator[tuple[int, Any]] = group
        if are_paths:
            yield from read_paths(
                [Path(path) for _, path in items], options, ontology, partial(_read_documents, options, workers)
            )
            continue
        for number, item in items:
            if isinstance(item, Mapping):
                try:
                    item = report_from_fields(item, ontology=ontology, options=options)
                except InputError as error:
                    item = Rejection(f"{name}, record {number}", str(error))
            yield replace(item, source=name) if isinstance(item, Report) and not item.source else item


def _read_documents(options: ReadOptions, workers: Workers, paths: Iterator[Path]) -> Iterator[Report | Rejection]:
    """Let the workers read PDFs, scans and the like, which takes longer than deriving them."""
    documents = ((path.resolve(), None if workers.share_files else path.read_bytes()) for path in paths)
    for _, items in workers.map(partial(_read_document, options), documents, DOCUMENTS_WORTH_A_POOL):
        yield from items


def _read_document(options: ReadOptions, recipe: Recipe, document: _Document) -> list[Report | Rejection]:
    path, content = document
    if content is None:
        return list(read_paths([path], options, recipe.ontology()))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(content)
        items = _read_document(options, recipe, (copy, None))
    original = os.fsencode(path).decode(errors="backslashreplace")
    return [
        replace(item, source=original)
        if isinstance(item, Report)
        else replace(item, where=item.where.replace(folder, str(Path(original).parent)))
        for item in items
    ]
