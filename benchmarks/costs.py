"""Measures the cost models on real data, from the files to the scores: python -m benchmarks.costs [--rows N]

DAMAGEGRAPH_TEST_DATA names a folder that holds costs/copart_lots.csv and costs/honda_assessment_lines.csv.
docs/costs.md says where they come from.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import polars as pl

from extractors.readers.options import ReadOptions
from kg import KnowledgeGraph

COPART = ReadOptions(
    columns={
        "lot": "id",
        "year": "year",
        "make": "brand",
        "modelGroup": "model",
        "fuelType": "fuel",
        "mileage": "mileage",
        "damageDescription": "damage",
        "secondaryDamage": "damage",
        "runsDrives": "attribute",
        "currencyCode": "currency",
        "repairCost": "total",
    },
    defaults={"mileage_unit": "mi"},
    missing={"mileage": ["0"]},
    decimal="point",
)
HONDA = ReadOptions(
    columns={
        "assessment_id": "id",
        "vehicle make": "brand",
        "vehicle model": "model",
        "part or service": "part",
        "damage": "damage",
        "quantity": "quantity",
        "unit_price (vat incl. 16%)": "cost",  # the price as published, as in the baselines
    },
    decimal="point",
)


def load(table, options, folder):
    """Ingest the mapped columns, and check that the data set gives back every cost."""
    folder.mkdir()
    table.select(list(options.columns)).write_csv(folder / "table.csv")
    graph = KnowledgeGraph(folder / "store")
    assert not graph.ingest(folder / "table.csv", options=options).rejected
    name, field = next((name, field) for name, field in options.columns.items() if field in ("cost", "total"))
    written = graph.dataset("line" if field == "cost" else "report")["repair_cost"].sum()
    assert abs(written - table[name].cast(pl.Float64).sum()) < 0.01
    return graph


def copart(data, folder, rows=None):
    cost = pl.col("repairCost").cast(pl.Float64)
    lots = pl.read_csv(data / "copart_lots.csv", infer_schema=False)
    lots = lots.filter(cost > 0, cost < 150_000, vehicleType="V", currencyCode="USD")
    graph = load(lots.sample(rows, seed=1) if rows else lots, COPART, folder / "copart")
    return graph.train_cost_model(features=["runsDrives"])


def honda(data, folder, seeds):
    graph = load(pl.read_csv(data / "honda_assessment_lines.csv", infer_schema=False), HONDA, folder / "honda")
    return [graph.train_cost_model(level="line", seed=seed) for seed in range(seeds)]


def show(name, result):
    print(f"\n{name}: {result.rows:,} rows in {result.groups:,} groups; saved: {result.chosen}")
    for score in result.scores:
        figures = f"MAE {score.mae:7,.0f}  R2 {score.r2:5.2f}  total {score.total_ratio:.3f}"
        print(f"  {score.model:18} {figures}  coverage {score.coverage:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="use a sample of the Copart lots")
    parser.add_argument("--seeds", type=int, default=10, help="how many ways to deal the Honda folds")
    options = parser.parse_args()
    data, start = Path(os.environ["DAMAGEGRAPH_TEST_DATA"], "costs"), time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        results = honda(data, Path(scratch), options.seeds)
        show("Honda", results[0])
        for field in ("mae", "total_ratio"):
            figures = sorted(getattr(result.best, field) for result in results)
            print(f"  {field} of the saved model over {len(figures)} seeds: {figures[0]} to {figures[-1]}")
        show("Copart", copart(data, Path(scratch), options.rows))
    print(f"\n{time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
