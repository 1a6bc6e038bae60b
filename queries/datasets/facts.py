"""Triples as one two-column table per property. Joining those is far faster than a SPARQL join, and drops no row."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from ontology.terms import DG, OCD, RDF, Term, text_of
from queries.datasets.columns import LEVELS, Column, Kind

ATTRIBUTE = DG["attribute/"][:-1]
_LINKS = (
    *(DG.car, OCD.hasCarPart, OCD.hasDamage, DG.costLine, DG.unattachedDamage, DG.forDamage),
    *(RDF.type, DG.partClass, DG.damageClass, DG.stated),
)
PREDICATES = sorted({*_LINKS, *(each.predicate for columns in LEVELS.values() for each in columns if each.predicate)})
# The terms are in N-Triples syntax. `inferred` is null where the source cannot say.
SCHEMA = pl.Schema({"node": pl.String(), "predicate": pl.String(), "value": pl.String(), "inferred": pl.Boolean()})


class Facts:
    """The triples that data sets are made from."""

    def __init__(self, pieces: Iterable[pl.DataFrame]) -> None:
        whole = pl.concat([SCHEMA.to_frame(), *pieces])
        self._tables = {key[0]: table for key, table in whole.partition_by("predicate", as_dict=True).items()}
        self._read: dict[Term, pl.DataFrame] = {}

    def of(self, predicate: Term) -> pl.DataFrame:
        """Give a property's `node`, `value` and `inferred`: IRIs have no brackets, and literals are their text."""
        if predicate not in self._read:
            table = self._tables.get(predicate, SCHEMA.to_frame())
            self._read[predicate] = table.select(_bare(table["node"]), _bare(table["value"]), "inferred")
        return self._read[predicate]

    def links(self, predicate: Term, subject: str, target: str) -> pl.DataFrame:
        """Give a property's subjects and objects, as columns of those names."""
        return self.of(predicate).select(pl.col("node").alias(subject), pl.col("value").alias(target))

    def attributes(self, nodes: pl.Series, prefix: str) -> list[Column]:
        """List the users' own fields that any of these nodes has."""
        return [
            Column(prefix + predicate[len(ATTRIBUTE) : -1], "text", "", predicate)
            for predicate in sorted(self._tables)
            if predicate.startswith(ATTRIBUTE) and self.of(predicate)["node"].is_in(nodes.implode()).any()
        ]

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


def parse_facts(batches: Iterable[tuple[bytes, bytes]]) -> Facts:
    """Read batches of asserted and inferred N-Triples. One is parsed while the next is fetched."""
    pieces: list[pl.DataFrame] = []
    with ThreadPoolExecutor(1) as pool:
        pending: Iterable[pl.DataFrame] = ()
        for batch in batches:
            pieces += pending
            pending = pool.map(_parse, batch, (False, True))
        return Facts([*pieces, *pending])


def _parse(ntriples: bytes, inferred: bool) -> pl.DataFrame:
    if not ntriples or ntriples.isspace():
        return SCHEMA.to_frame()
    # A node's finest class is an asserted one, and the classes above it are most of what is inferred.
    wanted = [predicate for predicate in PREDICATES if not inferred or predicate != RDF.type]
    predicate = pl.col("predicate")
    return (
        pl.read_csv(ntriples, has_header=False, separator="\0", quote_char=None, schema={"line": pl.String})
        .select(pl.col("line").str.splitn(" ", 3).struct.rename_fields(["node", "predicate", "value"]).struct.unnest())
        .filter(predicate.is_in(wanted) | predicate.str.starts_with(ATTRIBUTE))
        .with_columns(pl.col("value").str.strip_suffix(" ."), inferred=pl.lit(inferred))
    )


def _bare(terms: pl.Series) -> pl.Series:
    """Do what `text_of` does, calling it only for the few terms that have an escape."""
    inside = terms.str.strip_prefix("<").str.strip_suffix(">")
    if not terms.str.starts_with('"').any():
        return inside
    values = terms.str.split_exact('"', 1).struct.field("field_1").fill_null(inside).alias(terms.name)
    escaped = terms.str.contains("\\", literal=True).arg_true()
    return values.scatter(escaped, [text_of(each) for each in terms.gather(escaped)]) if len(escaped) else values
