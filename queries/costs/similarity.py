"""Ranks past reports by how like a new one they are, following the ontology's hierarchy."""

import polars as pl

from ontology.loader import Ontology
from ontology.terms import OCD, Term
from queries.costs.features import lineage
from queries.costs.rows import DAMAGE_FIELDS

_DAMAGE_WEIGHT = 0.8  # the rest is the car's
_RANKS = {"minor": 0, "severe": 2}


def profiles(reports: pl.DataFrame, key: str) -> pl.DataFrame:
    """Give what comparing needs: a row for each damage of each report, and one for a report that has none."""
    flat = reports.select(pl.col(key).alias("key"), "brand", "model", "year", "findings")
    return (
        flat.explode("findings", empty_as_null=True)
        .unnest("findings")
        .with_columns(pl.col("brand", "model").str.to_lowercase())
    )


def rank(past: pl.DataFrame, new: pl.DataFrame, ontology: Ontology, count: int) -> pl.DataFrame:
    """Give the `key` and `similarity` of the closest profiles.

    Each damage is matched to its closest in the other report, in both directions, so that a report with much more
    damage is no closer than one with much less.
    """
    kinds = past.select(DAMAGE_FIELDS).unique()
    closeness = {
        f"to{number}": _closeness(kinds, ontology, *damage)
        for number, damage in enumerate(new.select(DAMAGE_FIELDS).rows())
    }
    brand, model, year = new.select("brand", "model", "year").row(0)
    near_in_age = (1 - (pl.col("year") - pl.lit(year, pl.Int64)).abs() / 10).clip(0)
    alike = [pl.col("brand") == pl.lit(brand, pl.String), pl.col("model") == pl.lit(model, pl.String), near_in_age]
    known = [each for each, value in zip(alike, (brand, model, year), strict=True) if value is not None]
    damage = (pl.mean_horizontal(list(closeness)) + pl.col("back")) / 2
    car = pl.mean_horizontal(each.cast(pl.Float64).fill_null(0) for each in known) if known else damage
    return (
        past.lazy()
        .join(kinds.with_columns(**closeness).lazy(), on=DAMAGE_FIELDS, nulls_equal=True)
        .with_columns(back=pl.max_horizontal(list(closeness)))
        .group_by("key")
        .agg(pl.col("brand", "model", "year").first(), pl.col(list(closeness)).max(), pl.col("back").mean())
        .select("key", similarity=(_DAMAGE_WEIGHT * damage + (1 - _DAMAGE_WEIGHT) * car).round(3))
        .filter(pl.col("similarity") > 0)
        .sort("similarity", "key", descending=[True, False])
        .head(count)
        .collect()
    )


def _closeness(
    kinds: pl.DataFrame,
    ontology: Ontology,
    part: str | None,
    damage: str | None,
    place: str | None,
    severity: str | None,
) -> pl.Expr:
    def ancestry(cls: str | None, top: Term) -> frozenset[str]:
        return (lineage(ontology, f"<{cls}>") - lineage(ontology, top) or frozenset([cls])) if cls else frozenset()

    def shared(name: str, words: dict[str | None, frozenset[str]], mine: frozenset[str]) -> pl.Expr:
        overlap = {
            key: len(mine & theirs) / len(mine | theirs) if mine else not theirs for key, theirs in words.items()
        }
        known = {key: float(value) for key, value in overlap.items() if key is not None}
        column = pl.col(name).replace_strict(known, default=None, return_dtype=pl.Float64)
        return column.fill_null(float(not mine))

    def classes(name: str, cls: str | None, top: Term) -> pl.Expr:
        return shared(name, {each: ancestry(each, top) for each in kinds[name].unique()}, ancestry(cls, top))

    places = {each: frozenset((each or "").split()) for each in [place, *kinds["place"].unique()]}
    steps = (pl.col("severity").replace_strict(_RANKS, default=1) - _RANKS.get(severity or "", 1)).abs()
    details = 0.3 * classes("damage_class", damage, OCD.Damage) + 0.1 * shared("place", places, places[place])
    return classes("part_class", part, OCD.CarParts) * (0.6 + details - 0.05 * steps)
