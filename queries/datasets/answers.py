"""Gives the answer to a user's own SELECT a type for each column."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import polars as pl


def typed_frame(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> pl.DataFrame:
    """Make a DataFrame of Python values. A column that mixes kinds of value becomes text, so that none is lost."""
    return pl.DataFrame([_series(name, [row[index] for row in rows]) for index, name in enumerate(names)])


def _series(name: str, values: list[Any]) -> pl.Series:
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if kinds == {datetime.datetime}:
        whole = len({value.tzinfo is None for value in present}) == 1
    elif kinds == {int}:
        whole = max(map(abs, present)) < 2**63
    elif kinds and kinds <= {int, float, Decimal}:
        return pl.Series(name, [value if value is None else float(value) for value in values], pl.Float64)
    else:
        whole = len(kinds) == 1
    if whole:
        return pl.Series(name, values)
    return pl.Series(name, [value if value is None else str(value) for value in values], pl.String)
