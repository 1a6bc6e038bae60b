"""The rows that models learn from and price: a data set's, each with its damages and its group."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ontology.errors import InputError
from queries.datasets.columns import LINE_ATTRIBUTE, REPORT_ATTRIBUTE, Level
from queries.datasets.tables import Tables

FEWEST_ROWS = 20  # with fewer errors to rank, a 90% interval has no finite bounds
DAMAGE_FIELDS = ("part_class", "damage_class", "place", "severity")
_VALUES_SHOWN = 8
_NEARLY_ALL = 0.9
_COST = pl.col("repair_cost")


@dataclass(frozen=True)
class Selection:
    """Which priced rows to learn from."""

    currency: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    max_cost: float | None = None


def rows_at(tables: Tables, level: Level) -> pl.DataFrame:
    """Give a data set with `findings`, the list of each row's damages."""
    table, finding = tables.at(level), pl.struct(DAMAGE_FIELDS)
    if level != "report":
        return table.with_columns(findings=pl.concat_list(finding))
    findings = tables.at("damage").group_by("report_id").agg(findings=finding)
    return table.join(findings, on="report_id", how="left", maintain_order="left").with_columns(
        pl.col("findings").fill_null([])
    )


def default_level(tables: Tables) -> Level:
    """Choose whole reports if enough of them state a total, else the level at which most costs were stated."""
    totals = int((tables.at("report")["cost_source"] == "stated").sum())
    if totals >= FEWEST_ROWS:
        return "report"
    priced: dict[Level, int] = {"report": totals}
    lines, damages = (tables.at(level)["repair_cost"] for level in ("line", "damage"))
    are_shares = lines.count() > damages.count() and float(damages.sum()) > _NEARLY_ALL * float(lines.sum())
    priced |= {"line": 0 if are_shares else lines.count(), "damage": damages.count()}
    return max(priced, key=priced.__getitem__)


def column_named(table: pl.DataFrame, name: str) -> str:
    """Find a column by its name or, for a user's own field, by the name that it had in their file."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    columns = {plain(column): column for column in table.columns if column != "findings"}
    for prefix in ("", REPORT_ATTRIBUTE, LINE_ATTRIBUTE):
        if found := columns.get(plain(prefix + name)):
            return found
    raise InputError(f"There is no column {name!r}. The columns are {', '.join(columns.values())}.")


def usable(rows: pl.DataFrame, selection: Selection) -> tuple[pl.DataFrame, dict[str, int]]:
    """Keep the rows that have a real cost, and count the others by the first reason that applies."""
    reasons = {}
    for name, value in selection.where.items():
        column = column_named(rows, name)
        values = rows[column].cast(pl.String).drop_nulls()
        if len(values) and str(value) not in values:
            commonest = ", ".join(values.value_counts(sort=True).to_series().head(_VALUES_SHOWN))
            raise InputError(f"No row has {value!r} as its {name}. The commonest values are: {commonest}.")
        reasons[f"{name} is not {value}"] = pl.col(column).cast(pl.String).ne_missing(str(value))
    reasons |= {
        "missing cost": _COST.is_null() | _COST.is_infinite(),
        "zero cost": _COST == 0,
        "negative cost": _COST < 0,
        # What people type where a form demands a figure: 0.01, 1, 99999, 9999999.99.
        "placeholder cost": _COST.is_in([0.01, 1.0]) | _COST.cast(pl.String).str.contains(r"^9{5,}\.(0|9+)$"),
    }
    if "cost_source" in rows.columns:
        is_sum = (pl.col("cost_source") != "stated") & (pl.col("damages_cost") == _COST)
        reasons["only some damages priced"] = is_sum & (pl.col("priced_damages") < pl.col("damages"))
    if selection.currency:
        reasons["other currency"] = pl.col("currency").ne_missing(selection.currency.upper())
    if selection.max_cost is not None:
        reasons["above the maximum cost"] = _COST.gt(selection.max_cost)
    reason = rows.select(pl.coalesce(pl.when(test).then(pl.lit(name)) for name, test in reasons.items())).to_series()
    kept = rows.filter(reason.is_null())
    left_out = {name: int((reason == name).sum()) for name in reasons}
    _refuse_mixtures(kept)
    if len(kept) < FEWEST_ROWS:
        counts = "".join(f"; {name}: {count:,}" for name, count in left_out.items() if count)
        raise InputError(f"Training needs {FEWEST_ROWS} rows with a cost, and there are {len(kept)}{counts}.")
    return kept, left_out


def _refuse_mixtures(rows: pl.DataFrame) -> None:
    currencies = rows["currency"].fill_null("no currency").value_counts(sort=True).rows()
    if len(currencies) > 1:
        found = ", ".join(f"{name} ({count:,})" for name, count in currencies)
        raise InputError(f"The costs are in several currencies: {found}. Choose one with --currency.")
    if rows["tax_basis"].drop_nulls().n_unique() > 1:
        raise InputError("Some costs include tax and some do not. Choose with --where tax_basis=net, or gross.")


def with_groups(rows: pl.DataFrame, reports: pl.DataFrame) -> pl.DataFrame:
    """Add `group`, shared by rows that must not be on both sides of a split: those of a vehicle, and copies."""
    plate = "registration/" + pl.col("registration").str.to_uppercase().str.replace_all(r"[\W_]", "")
    content = pl.struct("brand", "model", "year", "mileage_km", "damage_summary", "text", "repair_cost")
    keys = reports.select(
        vehicle="vehicle_id",
        # A car with a VIN in one report may have only its plate in another.
        plate=pl.when(plate.is_in(pl.col("vehicle_id").implode())).then(plate),
        copy=content.hash().cast(pl.String),
    )
    edges = keys.with_row_index().unpivot(index="index").drop_nulls()
    ends = edges["index"].to_numpy(), edges["value"].rank("dense").to_numpy() + len(reports)
    size = int(ends[1].max()) + 1
    _, component = connected_components(coo_array((np.ones(len(edges)), ends), shape=(size, size)), directed=False)
    groups = reports.select("report_id", group=component[: len(reports)])
    return rows.join(groups.unique("report_id", keep="first"), on="report_id", maintain_order="left")
