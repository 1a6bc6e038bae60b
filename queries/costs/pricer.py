"""A trained model with all that is needed to price a report, and the form in which it is saved."""

from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from ontology.errors import StoreError
from ontology.loader import Ontology
from queries.costs.features import Array, Encoder, Inputs
from queries.costs.models import Model
from queries.costs.results import Prediction
from queries.costs.rows import rows_at
from queries.datasets.columns import REPORT_ATTRIBUTE
from queries.datasets.tables import Tables, phrase

FORMAT = 1
SEEN_COLUMNS = ("brand", "model", "part_class", "damage_class")


class Bounds(NamedTuple):
    """The factors that turn an estimate into the ends of its interval."""

    low: float
    high: float


def conformal_bounds(costs: Array, estimates: Array) -> Bounds:
    """Rank held-out errors, and leave 5% on each side, with the correction for a finite sample."""
    ratios = np.sort(costs / estimates)
    outside = max((len(ratios) + 1) // 20, 1)
    return Bounds(min(float(ratios[outside - 1]), 1.0), max(float(ratios[-outside]), 1.0))


class Fitted(msgspec.Struct, frozen=True):
    """A model with the way in which rows are put to it."""

    inputs: Inputs
    encoder: Encoder
    model: Model

    def estimate(self, rows: pl.DataFrame, ontology: Ontology) -> Array:
        return self.model.predict(self.encoder.encode(self.inputs.tokenise(rows, ontology)))


class Pricer(msgspec.Struct, frozen=True):
    format: int
    name: str
    fitted: Fitted
    currency: str | None
    tax_basis: str | None
    bounds: Bounds
    bare_bounds: Bounds  # from the same held-out rows with the car's fields blanked
    usual: list[str]  # the fields that most training rows had
    seen: dict[str, list[str]]  # for each of SEEN_COLUMNS
    notes: list[str]

    def price(self, tables: Tables) -> Prediction:
        """Price the one report in `tables`."""
        report, damages = tables.at("report").row(0, named=True), tables.at("damage")
        rows = self._rows(tables)
        warnings = self._unseen(tables) + self._unseen_fields(rows, tables.ontology)
        if damages.is_empty() and not report["lines"]:
            warnings.insert(0, "No damage was found in the report, so this is not the price of a repair.")
        if report["car_price"] and self.currency and report["currency"] not in (None, self.currency):
            rows = rows.with_columns(car_price=pl.lit(None, pl.Float64))
            warnings.append(f"The car's price is in {report['currency']}, not {self.currency}, and was not used.")
        low, high = self.bounds
        if missing := [name.removeprefix(REPORT_ATTRIBUTE) for name in self.usual if report.get(name) is None]:
            low, high = min(low, self.bare_bounds.low), max(high, self.bare_bounds.high)
            warnings.append(f"The report gives no {', '.join(missing)}; the interval allows for that.")
        estimate = float(self.fitted.estimate(rows, tables.ontology).sum()) if len(rows) else 0.0
        return Prediction(
            round(estimate, 2),
            round(estimate * low, 2),
            round(estimate * high, 2),
            self.currency,
            self.tax_basis,
            self.name,
            damages.select(phrase()).to_series().to_list(),
            warnings + self.notes,
        )

    def _rows(self, tables: Tables) -> pl.DataFrame:
        level = self.fitted.inputs.level
        if level == "line" and tables.at("line").is_empty():  # each damage then stands for a line
            words = pl.concat_str("place", "part", separator=" ", ignore_nulls=True)
            return rows_at(tables, "damage").with_columns(description=words)
        return rows_at(tables, level)

    def _unseen(self, tables: Tables) -> list[str]:
        warnings = []
        for column in SEEN_COLUMNS:
            noun = column.removesuffix("_class")
            table = tables.at("report" if noun == column else "damage")
            new = table.filter(~pl.col(column).str.to_lowercase().is_in(self.seen[column]))[noun]
            warnings += [f'The {noun} "{name}" was never seen in training.' for name in new.unique(maintain_order=True)]
        return warnings

    def _unseen_fields(self, rows: pl.DataFrame, ontology: Ontology) -> list[str]:
        tokens = self.fitted.inputs.tokenise(rows, ontology)["context"].explode().drop_nulls().unique().sort()
        unseen = (token.partition("=") for token in tokens if token not in self.fitted.encoder.context)
        return [
            f'The {name.removeprefix(REPORT_ATTRIBUTE)} "{rows[name][0]}" was never seen in training.'
            for name, _, value in unseen
            if value and name.startswith(REPORT_ATTRIBUTE)
        ]

    def pack(self) -> bytes:
        """Give the model as MessagePack: numbers and text only, so that loading it can run no code."""
        return msgspec.msgpack.encode(self, enc_hook=_pack_array)


class _Header(msgspec.Struct):
    format: int


def unpack_pricer(packed: bytes) -> Pricer:
    try:
        if msgspec.msgpack.decode(packed, type=_Header).format > FORMAT:
            raise StoreError("The cost model was saved by a later release. Upgrade, or run `damagegraph cost train`.")
        return msgspec.msgpack.decode(packed, type=Pricer, dec_hook=_unpack_array)
    except msgspec.DecodeError as error:
        raise StoreError(f"The saved cost model is damaged ({error}). Run `damagegraph cost train`.") from error


def _pack_array(array: Any) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _unpack_array(_: type, packed: Any) -> Any:
    dtype, shape, content = packed
    return np.frombuffer(content, dtype).reshape(shape)
