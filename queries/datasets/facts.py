"""Triples as one two-column table per property. Joining those is far faster than a SPARQL join, and drops no row."""

from collections.abc import Iterable, Sequence

import polars as pl

from ontology.terms import DG, Term, abbreviate
from queries.datasets.columns import Column, Kind
from queries.datasets.listing import FIELD, RECORD

ATTRIBUTE = DG["attribute/"][:-1]
# As in a listing: plain text, with predicates abbreviated. `inferred` is null where the source cannot say.
SCHEMA = pl.Schema({"node": pl.String(), "predicate": pl.String(), "value": pl.String(), "inferred": pl.Boolean()})


class Facts:
    """The triples that data sets are made from."""

    def __init__(self, pieces: Iterable[pl.DataFrame]) -> None:
        whole = pl.concat([SCHEMA.to_frame(), *pieces])
        self._tables = {key[0]: table for key, table in whole.partition_by("predicate", as_dict=True).items()}

    def of(self, predicate: Term) -> pl.DataFrame:
        return self._tables.get(abbreviate(predicate), SCHEMA.to_frame())

    def links(self, predicate: Term, subject: str, target: str) -> pl.DataFrame:
        """Give a property's subjects and objects, as columns of those names."""
        return self.of(predicate).select(pl.col("node").alias(subject), pl.col("value").alias(target))

    def attributes(self, nodes: pl.Series, prefix: str) -> list[Column]:
        """List the users' own fields that any of these nodes has."""
        start = abbreviate(ATTRIBUTE + ">")
        names = sorted(
            predicate.removeprefix(start)
            for predicate, table in self._tables.items()
            if predicate.startswith(start) and table["node"].is_in(nodes.implode()).any()
        )
        return [Column(prefix + name, "text", "", f"{ATTRIBUTE}{name}>") for name in names]

    def add(self, rows: pl.DataFrame, key: str, columns: Sequence[Column]) -> pl.DataFrame:
        """Add the values of the nodes in column `key`. No row is lost or repeated, however many values a node has."""
        plan = rows.lazy()
        for column in columns:
            if column.predicate:
                plan = plan.join(self._values(column.predicate, column.kind, key, column.name), on=key, how="left")
        return plan.collect()

    def _values(self, predicate: Term, kind: Kind, key: str, name: str) -> pl.LazyFrame:
        table = self.of(predicate).select("node", _typed(kind)).drop_nulls()
        if table["node"].n_unique() < len(table):  # only in RDF from elsewhere, which then breaks a shape
            values = pl.col("value").unique().sort()
            is_cost = name == "repair_cost"
            merged = values.str.join(" | ") if kind == "text" else values.sum() if is_cost else values.last()
            table = table.group_by("node").agg(merged)
        return table.lazy().rename({"node": key, "value": name})


def _typed(kind: Kind) -> pl.Expr:
    value = pl.col("value")
    number = value.str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None)
    return {
        "text": value,
        "integer": number.round().cast(pl.Int64, strict=False),
        "number": number,
        "money": number,
        "date": value.str.head(10).str.to_date("%Y-%m-%d", strict=False),
        "boolean": value.is_in(["true", "1"]),
    }[kind]


def parse_facts(batches: Iterable[bytes]) -> Facts:
    """Read listings, which may be joined end to end."""
    layout = {**SCHEMA, "inferred": pl.UInt8()}
    tables = (
        pl.read_csv(batch, has_header=False, separator=FIELD, eol_char=RECORD, quote_char=None, schema=layout)
        for batch in batches
        if batch
    )
    return Facts(table.cast({"inferred": pl.Boolean}) for table in tables)
