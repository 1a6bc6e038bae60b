"""What training and prediction give back."""

import datetime

import msgspec

from queries.datasets.columns import Level


class Score(msgspec.Struct, frozen=True):
    """How a model did on rows that it had not seen."""

    model: str
    mae: float
    r2: float
    total_ratio: float  # the predicted total over the true one
    coverage: float  # the share of true costs inside their 90% interval


class Evaluation(msgspec.Struct, frozen=True):
    """The comparison from which the saved model was chosen."""

    level: Level
    currency: str | None
    tax_basis: str | None
    rows: int
    groups: int
    left_out: dict[str, int]
    split: str
    features: list[str]
    scores: list[Score]
    chosen: str
    notes: list[str]
    trained: datetime.date

    @property
    def best(self) -> Score:
        return next(score for score in self.scores if score.model == self.chosen)


class SimilarReport(msgspec.Struct, frozen=True):
    report_id: str
    similarity: float  # from 0 to 1
    cost: float
    brand: str | None
    model: str | None
    year: int | None
    damages: str


class Prediction(msgspec.Struct, frozen=True):
    """An estimate with its 90% interval."""

    estimate: float
    low: float
    high: float
    currency: str | None
    tax_basis: str | None
    model: str
    damages: list[str]
    warnings: list[str]
    similar: list[SimilarReport] = []
