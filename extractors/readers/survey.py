"""Learns from the reports of several rows in a table what its columns are about."""

from collections import Counter
from collections.abc import Sequence

from extractors.readers.columns import MAPPED, ColumnNames
from extractors.readers.fields import as_text
from extractors.readers.tables import Row

_TOTALS_TO_BE_SURE = 3


class Survey:
    def __init__(self, names: ColumnNames) -> None:
        self._names = names
        self.varying: set[str] = set()  # the attributes that differ between the lines of some report
        self._repeated_costs: set[str] = set()
        self._has_line_costs = False
        self.has_line_totals = False  # such as each line's cost with its tax

    @property
    def repeats_totals(self) -> bool:
        """Whether each report has one cost on all its lines, as when claims were joined to their parts."""
        return not self._has_line_costs and len(self._repeated_costs) >= _TOTALS_TO_BE_SURE

    def note(self, rows: Sequence[Row]) -> None:
        """Look at the rows of one report."""
        if len(rows := without_repeats(rows)) < 2:
            return
        seen: dict[str, str] = {}
        costs, totals = [], set()
        for row in rows:
            header = self._names.header(row.names)
            for column, value in zip(header.columns, map(as_text, row.values), strict=False):
                if column.field == "cost":
                    costs.append(value)
                    self._has_line_costs |= column.rank == MAPPED or "total" in header.fields
                if column.field == "total" and value:
                    totals.add(value)
                if seen.setdefault(column.attribute, value) != value:
                    self.varying.add(column.attribute)
        self._has_line_costs |= len(set(costs)) > 1
        self.has_line_totals |= len(totals) > 1
        if len(self._repeated_costs) < _TOTALS_TO_BE_SURE:
            self._repeated_costs.update(filter(None, costs))


def without_repeats(rows: Sequence[Row]) -> Sequence[Row]:
    """Give each row once if all are repeated, as in overlapping exports. One row twice may be two like damages."""
    if len(rows) < 4:
        return rows
    texts = [tuple(map(as_text, row.values)) for row in rows]
    length = len(rows) // min(Counter(texts).values())
    is_repeated = len(set(texts)) > 1 and texts == texts[:length] * (len(rows) // length)
    return rows[:length] if is_repeated else rows
