"""Turns rows into numbers.

Features are of two sorts. Context (the car, a line's words) may move the estimate either way. Damage counts can
only rise with more or worse damage, and every model is bound to rise with them.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from ontology.categories import category_of
from ontology.loader import Ontology, reachable
from ontology.terms import DG, OCD, Term, abbreviate
from queries.datasets.columns import Level

Array = NDArray[np.float64]

CAR_CATEGORIES, CAR_NUMBERS = ("brand", "model", "fuel"), ("year", "mileage_km", "car_price")
FINDING_INPUTS = ("part", "place", "damage", "severity")
_KNOTS = 6
# A damage of no stated severity ranks as moderate.
_SEVERITY_STEPS = {"minor": (), "severe": ("moderate", "severe")}


class Inputs(msgspec.Struct, frozen=True):
    """The columns that a model reads. Nothing else, so no identifier and no outcome of the estimate, can reach it."""

    level: Level
    categories: tuple[str, ...] = CAR_CATEGORIES
    numbers: tuple[str, ...] = CAR_NUMBERS
    car_only: bool = False

    def tokenise(self, rows: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
        """Give each row's `context` and `damage` as lists of "source=value", and its numbers."""
        rows = rows.with_columns(
            pl.lit(None, pl.String).alias(name) for name in self.categories + self.numbers if name not in rows.columns
        )
        plain = {name: pl.col(name).str.to_lowercase().str.replace_all(r"[\s_-]+", "") for name in self.categories}
        own = (name for name in plain if name not in CAR_CATEGORIES)
        plain |= {name: as_number(pl.col(name)).cast(pl.String).fill_null(plain[name]) for name in own}
        plain["model"] = plain["brand"].fill_null("") + "/" + plain["model"]
        # In a user's own field an empty cell often means "none". A missing brand only means unknown.
        context = [
            f"{name}=" + (each if name in CAR_CATEGORIES else each.fill_null("")) for name, each in plain.items()
        ]
        parts, harms = _finding_tokens(rows["findings"].list.head(0) if self.car_only else rows["findings"], ontology)
        if self.level == "report":
            damage = pl.concat_list(parts, harms)
        else:  # a row is one part, so more damage means more rows, and the part is free to be a cheap one
            damage, context = pl.lit(harms), [*context, pl.lit(parts)]
        if self.level == "line" and not self.car_only:
            context.append(_words(ontology))
        numbers = (as_number(pl.col(name)) for name in self.numbers)
        # A car's year, mileage or price of 0 stands for an unknown one.
        numbers = (each.replace(0, None) if each.meta.output_name() in CAR_NUMBERS else each for each in numbers)
        return rows.select(*numbers, context=pl.concat_list(context).list.drop_nulls(), damage=damage)


def as_number(column: pl.Expr) -> pl.Expr:
    column = column.cast(pl.String).str.replace(r"^(-?\d+),(\d\d?)$", "${1}.${2}")  # a decimal comma
    return column.cast(pl.Float64, strict=False).replace([np.inf, -np.inf], None).fill_nan(None)


def _words(ontology: Ontology) -> pl.Expr:
    """A line's words, but for those of damage and severity, which count only as damage."""
    terms = (*ontology.subclasses(OCD.Damage), *ontology.instances(DG.SeverityLevel))
    harms = [name.lower() for term in terms for name in ontology.names(term)]
    words = pl.col("description").fill_null("").str.to_lowercase().str.extract_all(r"\p{L}{2,}").list.unique()
    return words.list.eval("description=" + pl.element().filter(~pl.element().is_in(harms)))


def _finding_tokens(findings: pl.Series, ontology: Ontology) -> tuple[pl.Series, pl.Series]:
    flat = findings.to_frame().with_row_index().filter(pl.col("findings").list.len() > 0)
    flat = flat.explode("findings").unnest("findings")
    kinds = flat.drop("index").unique()
    strings = pl.List(pl.String)
    tokens = pl.DataFrame(
        [_tokens(ontology, *kind) for kind in kinds.rows()], {"parts": strings, "harms": strings}, orient="row"
    )
    joined = flat.join(kinds.hstack(tokens), on=kinds.columns, nulls_equal=True)
    merged = joined.group_by("index").agg(pl.col("parts", "harms").explode().drop_nulls())
    whole = findings.to_frame().with_row_index().join(merged, on="index", how="left", maintain_order="left")
    return whole["parts"].fill_null([]), whole["harms"].fill_null([])


def _tokens(
    ontology: Ontology, part: str | None, damage: str | None, place: str | None, severity: str | None
) -> tuple[list[str], list[str]]:
    """List what one damage counts as: all that its part and kind lie under, and every milder kind and severity."""
    category = abbreviate(category_of(ontology, f"<{part}>") or f"<{part}>") if part else ""
    parts = [f"part={name}" for name in lineage(ontology, f"<{part}>")] if part else []
    parts += [f"place={of}{word}" for word in (place or "").split() for of in ("", f"{category} ")]
    if not damage:
        return parts, []
    kinds = [f"damage={abbreviate(each)}" for each in _as_bad_as(ontology, f"<{damage}>")]
    kinds += [f"severity={step}" for step in _SEVERITY_STEPS.get(severity or "", ("moderate",))]
    return parts, kinds + [f"{kind} {category}" for kind in kinds]


@lru_cache(maxsize=4096)
def lineage(ontology: Ontology, cls: Term) -> frozenset[str]:
    """Name the classes that a class is a kind of, and, marked "in", those that it lies within."""
    kinds = ontology.superclasses(cls)
    wholes = reachable(cls, lambda at: [*ontology.superclasses(at), *ontology.objects(at, DG.componentOf)])
    return frozenset([*map(abbreviate, kinds), *(f"in {abbreviate(each)}" for each in wholes)])


@lru_cache(maxsize=1024)
def _as_bad_as(ontology: Ontology, cls: Term) -> tuple[Term, ...]:
    return reachable(cls, lambda at: [*ontology.superclasses(at), *ontology.objects(at, DG.worseThan)])


class Design(NamedTuple):
    """Rows as matrices."""

    numbers: Array  # with the median for a missing one
    context: sparse.csr_array
    damage: sparse.csr_array
    sources: sparse.csr_array  # from each column of `context` to the input that it came from

    def take(self, rows: NDArray[np.bool_]) -> "Design":
        return Design(self.numbers[rows], self.context[rows], self.damage[rows], self.sources)


class Encoder(msgspec.Struct, frozen=True):
    """The vocabulary and scales of the training rows."""

    context: list[str]
    damage: list[str]  # most frequent first
    knots: dict[str, list[float]]
    medians: dict[str, float]

    @classmethod
    def fit(cls, tokens: pl.DataFrame) -> Self:
        def vocabulary(name: str) -> list[str]:
            counts = tokens[name].explode().drop_nulls().value_counts()
            return counts.sort("count", name, descending=True)[name].to_list()

        values = {each.name: each.drop_nulls().to_numpy() for each in tokens.drop("context", "damage")}
        values = {name: known for name, known in values.items() if len(np.unique(known)) > 1}
        steps = np.linspace(0.01, 0.99, min(_KNOTS, 2 + len(tokens) // 200))
        knots = {name: np.unique(np.quantile(known, steps)).tolist() for name, known in values.items()}
        medians = {name: float(np.median(known)) for name, known in values.items()}
        return cls(vocabulary("context"), vocabulary("damage"), knots, medians)

    def encode(self, tokens: pl.DataFrame) -> Design:
        sources = [token.partition("=")[0] for token in self.context]
        blocks = [_counts(tokens["context"], self.context)]
        numbers = np.zeros((len(tokens), len(self.knots)))
        for index, (name, knots) in enumerate(self.knots.items()):
            numbers[:, index] = tokens[name].fill_null(self.medians[name]).to_numpy()
            # A broken line through the knots, flat beyond them, and an offset for an unknown value.
            ramps = [np.interp(numbers[:, index], knots[at : at + 2], (-1, 1)) for at in range(len(knots) - 1)]
            blocks.append(sparse.csr_array(np.column_stack([*ramps, tokens[name].is_null().to_numpy()]).astype(float)))
            sources += [name] * len(knots)
        by_source = _counts(pl.Series([[each] for each in sources], dtype=pl.List(pl.String)), sorted(set(sources)))
        return Design(numbers, sparse.hstack(blocks, format="csr"), _counts(tokens["damage"], self.damage), by_source)


def _counts(lists: pl.Series, vocabulary: Sequence[str]) -> sparse.csr_array:
    known = pl.DataFrame({"token": vocabulary}, {"token": pl.String}).with_row_index("column")
    cells = lists.to_frame("token").with_row_index("row").explode("token").join(known, on="token")
    at = cells["row"].to_numpy(), cells["column"].to_numpy()
    return sparse.csr_array((np.ones(len(cells)), at), shape=(len(lists), len(vocabulary)))
