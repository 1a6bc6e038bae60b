"""Tells the rows of a table that only add up others."""

import re
from collections.abc import Sequence
from itertools import accumulate

from extractors.readers.columns import NAMES_A_LINE, Header
from extractors.readers.conventions import NUMBER, NUMBER_FIELDS
from extractors.readers.fields import as_text
from extractors.readers.items import Item
from extractors.readers.printed_sums import TOTALS
from extractors.readers.tables import Row
from extractors.readers.vocabulary import Vocabulary, tokens_of

_ADDED_UP = NUMBER_FIELDS - {"mileage"}
_WORDED = NAMES_A_LINE | {"text", "photos"}


def is_footer(vocabulary: Vocabulary, row: Row) -> bool:
    """Say whether a row is the "Total", "VAT" or "Average" under a table, which has nothing else but numbers."""
    words = (text for value in row.values if (text := as_text(value)))
    is_sum = vocabulary.sums.named(re.sub(r"[\d.,]+ ?%", "", next(words, ""))) in (*TOTALS, "statistic", "tax")
    return is_sum and all(NUMBER.search(text) and len(text) < 25 for text in words)


def looks_like_a_sum(vocabulary: Vocabulary, header: Header, row: Row) -> bool:
    """Say whether a row has amounts and nothing else, but for a heading such as a spreadsheet's "A6 Total"."""
    cells = list(zip(header.columns, row.values, strict=False))
    if header.fields <= _ADDED_UP or any(column.field in _WORDED and as_text(value) for column, value in cells):
        return False
    others = [text for column, value in cells if column.field not in _ADDED_UP and (text := as_text(value))]
    return not others or (len(others) == 1 and says_total(vocabulary, others[0]))


def is_subtotal(vocabulary: Vocabulary, item: Item, earlier: Sequence[Item]) -> bool:
    """Say whether a line such as "Body total" adds up those before it. The word alone may be a brand of oil."""
    if not (item.amount and says_total(vocabulary, item.words.get("part", ""))):
        return False
    return item.amount in accumulate(each.amount for each in reversed(earlier) if each.amount)


def says_total(vocabulary: Vocabulary, text: str) -> bool:
    return any(vocabulary.sums.named(token.word) in ("total", "subtotal") for token in tokens_of(text[:100]))
