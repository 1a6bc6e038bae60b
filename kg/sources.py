"""Turns what `ingest` is given into a stream of reports."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from extractors.readers.dispatch import ReadOptions, read_paths, report_from_fields
from kg.workers import Workers
from ontology.errors import InputError
from ontology.records import Rejection, Report

Source = str | os.PathLike[str] | Mapping[str, Any] | Report | Rejection


def read_sources(
    sources: Source | Iterable[Source], options: ReadOptions | None, name: str, workers: Workers
) -> Iterator[Report | Rejection]:
    """Read files, folders and dictionaries, and pass records on. `name` is the source of those that are not files."""
    options, ontology = options or ReadOptions(), workers.recipe.ontology()
    several = [sources] if isinstance(sources, str | os.PathLike | Mapping | Report | Rejection) else sources
    for are_paths, group in groupby(enumerate(several, 1), lambda item: isinstance(item[1], str | os.PathLike)):
        items: Iterator[tuple[int, Any]] = group
        if are_paths:
            yield from read_paths([Path(path) for _, path in items], options, ontology)
            continue
        for number, item in items:
            if isinstance(item, Mapping):
                try:
                    item = report_from_fields(item, ontology=ontology, options=options)
                except InputError as error:
                    item = Rejection(f"{name}, record {number}", str(error))
            yield replace(item, source=name) if isinstance(item, Report) and not item.source else item
