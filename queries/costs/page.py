"""Draws a training's one-page HTML report. It has no script and loads nothing."""

import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import polars as pl

from ontology.loader import Ontology
from queries.costs.rows import DAMAGE_FIELDS
from queries.costs.training import Training

_POINTS, _SAMPLE, _BARS = 1200, 2000, 10


def render_page(training: Training, ontology: Ontology) -> str:
    tested = training.rows.drop_nulls("estimate")
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True
    )
    return template.render(
        evaluation=training.evaluation,
        scatter=_scatter(tested, *training.pricer.bounds),
        errors=_errors(tested),
        drivers=_drivers(training, ontology),
        additions=_additions(training, ontology),
    )


def _sample(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    return rows.sample(min(count, len(rows)), seed=0)


def _scatter(tested: pl.DataFrame, low: float, high: float) -> dict[str, Any]:
    """Place estimates and true costs on logarithmic axes from 0 to 100."""
    logs = np.log10(_sample(tested, _POINTS).select("estimate", "repair_cost").to_numpy())
    first = math.floor(logs.min())
    span = max(math.ceil(logs.max()) - first, 1)
    return {
        "points": ((logs - first) / span * 100).round(1).tolist(),
        "ticks": [(step / span * 100, f"{10 ** (first + step):,}") for step in range(span + 1)],
        "band": [math.log10(bound) / span * 100 for bound in (low, high)],
    }


def _errors(tested: pl.DataFrame) -> list[tuple[str, float]]:
    ratios = (tested["estimate"] / tested["repair_cost"]).to_numpy()
    edges = (0, 0.5, 0.75, 0.9, 1.1, 1.25, 1.5, 2, np.inf)
    names = ("over 50% too low", "25 to 50% too low", "10 to 25% too low", "within 10%", "10 to 25% too high")
    names_above = ("25 to 50% too high", "50 to 100% too high", "over twice the cost")
    return list(zip(names + names_above, np.histogram(ratios, edges)[0] / len(ratios) * 100, strict=True))


def _drivers(training: Training, ontology: Ontology) -> list[tuple[str, float]]:
    """Measure how much the held-out error grows when one input is shuffled among the rows."""
    rows, inputs = _sample(training.trial_rows, _SAMPLE), training.trial.inputs

    def error(changed: pl.DataFrame) -> float:
        return float(abs(training.trial.estimate(changed, ontology) - rows["repair_cost"].to_numpy()).mean())

    alone = [name for name in inputs.categories + inputs.numbers if name not in ("brand", "model")]
    groups = {name.rpartition("attr_")[2]: [name] for name in alone if rows[name].n_unique() > 1}
    groups |= {"brand and model": ["brand", "model"], "parts and damage": ["findings"]}
    if inputs.level == "line":
        groups["words of the line"] = ["description"]
    base, order = error(rows), np.random.default_rng(0).permutation(len(rows))
    rises = {label: error(rows.with_columns(rows[order].select(names))) - base for label, names in groups.items()}
    return sorted(((label, max(rise, 0)) for label, rise in rises.items()), key=lambda bar: -bar[1])[:_BARS]


def _additions(training: Training, ontology: Ontology) -> list[tuple[str, float]]:
    """Give what each of the most frequent damages adds to an estimate, on average."""
    fitted, rows = training.pricer.fitted, _sample(training.rows, 100)
    findings = training.rows.select("findings").explode("findings").unnest("findings")
    pairs = findings.drop_nulls("damage_class").group_by("part_class", "damage_class").len()
    whole = fitted.inputs.level == "report"
    base, bars = fitted.estimate(rows, ontology).mean() if whole else 0, []
    for part, damage, _ in pairs.sort("len", "part_class", "damage_class", descending=True).head(_BARS).rows():
        values = zip(DAMAGE_FIELDS, (part, damage, None, None), strict=True)
        added = pl.struct(pl.lit(value, pl.String).alias(name) for name, value in values)
        labels = [ontology.label(f"<{cls}>") for cls in (part, damage) if cls]
        changed = rows.with_columns(
            findings=pl.concat_list(["findings", added] if whole else [added]), description=pl.lit(labels[0])
        )
        bars.append((": ".join(labels), float(fitted.estimate(changed, ontology).mean() - base)))
    return sorted(bars, key=lambda bar: -bar[1])
