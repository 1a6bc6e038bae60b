"""Trains a store's repair-cost model and prices reports with it. docs/costs.md describes both."""

import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from kg.arguments import checked
from ontology.errors import InputError, NotFoundError
from ontology.records import Report
from queries.costs.results import Evaluation, Prediction, SimilarReport
from queries.datasets.columns import Level

if TYPE_CHECKING:
    import polars as pl

    from kg.graph import KnowledgeGraph
    from kg.store.catalog import Catalog
    from queries.datasets.tables import Tables

NO_MODEL = (
    "This store has no cost model, and damagegraph ships no prices. "
    "Ingest reports that have costs, then run `damagegraph cost train`."
)
_KIND = "cost model"
_CANDIDATES_PER_RESULT = 4
_STALE = 0.05  # the share of its reports that may change before a model is said to be out of date


@checked
def train(
    graph: "KnowledgeGraph",
    *,
    level: Level | None = None,
    currency: str | None = None,
    where: Mapping[str, str] | None = None,
    max_cost: float | None = None,
    features: Sequence[str] = (),
    split: Literal["vehicle", "date"] = "vehicle",
    seed: int = 0,
) -> Evaluation:
    """Compare the models on the store's costs, and save the best in the store in place of the last one.

    `where` keeps the rows that have those values. `features` names fields of the user's own to learn from.
    """
    import polars as pl
    import sklearn.ensemble  # noqa: F401  (the limit below reaches only libraries that are loaded)
    from threadpoolctl import threadpool_limits

    from kg.datasets import tables_of
    from queries.costs import training
    from queries.costs.page import render_page
    from queries.costs.rows import Selection, default_level, rows_at
    from queries.costs.similarity import profiles

    tables = tables_of(graph)
    selection = Selection(currency, where or {}, max_cost)
    with threadpool_limits(1):  # the matrices are small, so more threads only wait for each other
        result = training.train(tables, level or default_level(tables), selection, features, split, seed)
        page = render_page(result, tables.ontology)
    reports = rows_at(tables, "report").join(result.rows, on="report_id", how="semi")
    with graph.write() as writer:
        # Past reports are listed by row number and read afresh, so that a removed one leaves no id or cost behind.
        numbers = writer.sql.execute("SELECT id, number FROM reports").fetchall()
        numbered = pl.DataFrame(numbers, {"report_id": pl.String, "number": pl.Int64}, orient="row")
        past = io.BytesIO()
        profiles(reports.join(numbered, on="report_id"), "number").write_parquet(past)
        writer.put_document(_KIND, "pricer", result.pricer.pack())
        writer.put_document(_KIND, "past", past.getvalue())
        writer.put_document(_KIND, "evaluation", msgspec.json.encode(result.evaluation))
        writer.put_document(_KIND, "generation", str(writer.generation).encode())
        writer.put_document(_KIND, "page", page.encode())
    return result.evaluation


def evaluation(graph: "KnowledgeGraph") -> Evaluation | None:
    """Give the scores of the saved model, or None if there is none."""
    with graph.read() as catalog:
        saved = catalog.document(_KIND, "evaluation")
    return msgspec.json.decode(saved, type=Evaluation) if saved else None


def report_page(graph: "KnowledgeGraph") -> str:
    """Give the saved model's HTML report."""
    with graph.read() as catalog:
        return _saved(catalog, "page").decode()


def predict(graph: "KnowledgeGraph", report: str | Mapping[str, Any] | Report, *, similar: int = 5) -> Prediction:
    """Price a text, a dictionary of fields or a `Report`, and store nothing."""
    with graph.read() as catalog:
        packed, past = _saved(catalog, "pricer"), _saved(catalog, "past")
    if isinstance(report, str) and not report.strip():
        raise InputError("There is no text to price.")

    import polars as pl

    from kg.datasets import tables_of_report
    from queries.costs.pricer import unpack_pricer

    tables = tables_of_report(graph.extract(report), graph.ontology)
    prediction = unpack_pricer(packed).price(tables)
    learned = pl.read_parquet(past)
    return msgspec.structs.replace(
        prediction,
        similar=_similar(graph, tables, learned, prediction.currency, similar),
        warnings=prediction.warnings + _staleness(graph, learned),
    )


def _staleness(graph: "KnowledgeGraph", learned: "pl.DataFrame") -> list[str]:
    with graph.read() as catalog:
        since = int(_saved(catalog, "generation"))
        later = [key for (key,) in catalog.sql.execute("SELECT number FROM reports WHERE generation > ?", (since,))]
    keys = learned["key"].unique()
    if (changed := keys.is_in(later).sum()) < _STALE * len(keys):
        return []
    return [f"{changed:,} of the model's {len(keys):,} reports have changed since: run `damagegraph cost train`."]


def _saved(catalog: "Catalog", name: str) -> bytes:
    if content := catalog.document(_KIND, name):
        return content
    raise NotFoundError(NO_MODEL)


def _similar(
    graph: "KnowledgeGraph", new: "Tables", learned: "pl.DataFrame", currency: str | None, count: int
) -> list[SimilarReport]:
    """Shortlist among the reports that the model learned from, then rank those as they are stored now."""
    import polars as pl

    from kg.datasets import read_tables
    from queries.costs.rows import rows_at
    from queries.costs.similarity import profiles, rank

    wanted = profiles(rows_at(new, "report"), "report_id")
    shortlist = rank(learned, wanted, new.ontology, count * _CANDIDATES_PER_RESULT)
    with graph.read() as catalog:
        rows = rows_at(read_tables(catalog, shortlist["key"].to_list()), "report")
    rows = rows.filter(pl.col("currency").eq_missing(currency), pl.col("repair_cost") > 0)
    best = rank(profiles(rows, "report_id"), wanted, new.ontology, count)
    found = best.join(rows, left_on="key", right_on="report_id", maintain_order="left")
    fields = ("key", "similarity", "repair_cost", "brand", "model", "year", pl.col("damage_summary").fill_null(""))
    return [SimilarReport(*row) for row in found.select(fields).rows()]
