"""Proposals as a CSV or XLSX file, and the decisions that an expert wrote in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

import polars

from extractors.discovery.records import Proposal
from extractors.readers.options import ReadOptions
from extractors.readers.tables import Grid, delimited, sheets
from kg.discovery_decisions import Decision, parse_decision
from ontology.errors import InputError
from ontology.loader import Ontology
from ontology.terms import abbreviate
from queries.datasets.files import write_table

_COLUMNS = (
    *("term", "lang", "decision", "class", "name", "part_of", "synonyms", "definition", "note"),
    *("suggested_decision", "suggested_synonyms", "reason", "count", "examples"),
)


def write_sheet(proposals: Sequence[Proposal], file: IO[bytes], format: str) -> None:
    """Write "csv" or "xlsx". The decision is left empty, so a file that nobody edits adds nothing."""
    rows = [
        {
            "term": each.term,
            "lang": each.lang,
            "class": abbreviate(each.suggested_class),
            "definition": each.senses[0].definition if each.senses else None,
            "suggested_decision": each.suggested_outcome,
            "suggested_synonyms": "; ".join(name for sense in each.senses for name in sense.synonyms) or None,
            "reason": each.reason,
            "count": each.count,
            "examples": " | ".join(f"{one.before}{one.words}{one.after}" for one in each.examples),
        }
        for each in proposals
    ]
    if format == "csv":
        file.write("\ufeff".encode())  # without it, Excel garbles accents and Arabic
    schema = {name: polars.Int64 if name == "count" else polars.String for name in _COLUMNS}
    write_table(polars.DataFrame(rows, schema), file, format)


def read_sheet(path: Path, ontology: Ontology) -> list[Decision]:
    """Give the decisions of the rows that have one, or raise InputError with every row that is wrong."""
    is_workbook = path.suffix.lower() in (".xlsx", ".xls", ".ods")
    grids = sheets(path, ReadOptions()).values() if is_workbook else delimited(path, ReadOptions())
    grid = next((grid for grid in grids if {"term", "lang", "decision"} <= set(_header(grid))), None)
    if not grid:
        raise InputError(f"The first row of {path.name} must name the columns term, lang and decision.")
    header, problems = _header(grid), []
    decisions: dict[tuple[str, str], Decision] = {}
    for row in list(grid())[1:]:
        fields = {name: "" if value is None else str(value) for name, value in zip(header, row.values, strict=False)}
        try:
            if row.problem:
                raise InputError(row.problem)
            if fields.get("decision", "").strip():
                decision = parse_decision(fields, ontology)
                if decisions.setdefault(decision.key, decision) != decision:
                    raise InputError(f"An earlier row decides otherwise on “{decision.term}”.")
        except InputError as error:
            problems.append(f"Row {row.number}: {error}")
    if problems:
        raise InputError("\n".join([f"No decision was taken from {path.name}.", *problems]))
    return list(decisions.values())


def _header(grid: Grid) -> list[str]:
    return next(([str(name).strip().lower() for name in row.values] for row in grid()), [])
