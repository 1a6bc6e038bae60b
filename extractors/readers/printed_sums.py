"""Reads the sums that a document prints outside its lines."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby, takewhile
from typing import NamedTuple

from extractors.readers.columns import stated_in
from extractors.readers.conventions import AmbiguousError
from extractors.readers.fields import Fields
from extractors.readers.keys import Pair, Span
from extractors.readers.layout import Layout
from extractors.readers.values import ValueReader
from extractors.readers.vocabulary import Vocabulary
from ontology.errors import InputError
from ontology.terms import DG

TOTALS = ("gross", "total", "net", "subtotal")
_CENTS = re.compile(r"[.,]\d\d\b")


class Sum(NamedTuple):
    kind: str
    amount: Decimal
    hours: Decimal | None
    stated: Fields  # currency and tax basis
    pair: Pair
    span: Span


def sums_in(layout: Layout, pairs: Sequence[Pair], reader: ValueReader, vocabulary: Vocabulary) -> Iterator[Sum]:
    """Give each key that names a sum, with the last amount after it. Any before it are hours and rates."""
    for pair in _by_column([pair for pair in pairs if vocabulary.is_a(pair.meaning, DG.PrintedSum) and pair.opens]):
        amounts = [(span, *amount) for span in pair.places if (amount := _amount(layout, span, pair, reader))]
        if not amounts:
            continue
        span, written, stated = max(reversed(amounts), key=lambda amount: bool(_CENTS.search(amount[1])))
        named = stated_in(vocabulary, layout.text[pair.key.start : pair.key.end])
        stated = named | stated
        amount, kind = stated.pop("cost"), pair.meaning.value
        kind = named.get("tax_basis", kind) if kind == "total" else kind
        if stated or _CENTS.search(written) or (kind in TOTALS and pair.marked) or span.line.is_table_row:
            hours = amounts[0][2]["cost"] if len(amounts) > 1 and kind in ("labour", "paint") else None
            yield Sum(kind, amount, hours, stated, pair, span._replace(end=span.start + len(written)))


def _by_column(pairs: Sequence[Pair]) -> list[Pair]:
    """Read a summary that has columns for net, tax and gross: a row gives its net amount, and the total's all three."""
    lines = [list(own) for _, own in groupby(pairs, lambda pair: pair.key.line.start)]
    for at, header in enumerate(lines):
        kinds = [pair.meaning.value for pair in header]
        if "net" not in kinds or {"tax", "gross"}.isdisjoint(kinds):
            continue
        count = len(header)
        rows = list(takewhile(lambda row: len(row) == 1 and len(row[0].places) == count, lines[at + 1 :]))  # noqa: B023
        if rows and rows[-1][0].meaning.value == "total":
            totals = rows.pop()[0].places
            lines[at + 1 + len(rows)].clear()
            header[:] = [pair._replace(places=(place,)) for pair, place in zip(header, totals, strict=True)]
            for row in rows:
                row[0] = row[0]._replace(places=(row[0].places[kinds.index("net")],))
    return [pair for line in lines for pair in line]


def _amount(layout: Layout, span: Span, pair: Pair, reader: ValueReader) -> tuple[str, Fields] | None:
    written = layout.text[span.start : min(span.end, span.start + 60)]
    try:
        amount = reader.amount_at(written, pair.key)
    except AmbiguousError as error:
        reader.doubts.append((pair, f"an amount was left out, because {error}"))
        return None
    except InputError:
        return None
    return amount if amount and re.match(r"\s*(?:$|[.,;(@/])", written[len(amount[0]) :]) else None
