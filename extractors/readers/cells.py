"""Reads a cell of a table under its column. A column repeats its values, so recent ones are remembered."""

import shlex
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from extractors.readers.columns import ATTRIBUTE, IGNORE, Column
from extractors.readers.context import Context
from extractors.readers.conventions import NUMBER, NUMBER_FIELDS, AmbiguousError, Conventions, number_readings
from extractors.readers.fields import FieldReader, Fields, as_text, is_model_year
from extractors.readers.vocabulary import AMBIGUOUS, LABEL
from ontology.errors import InputError

_REMEMBERED, _LONGEST_REMEMBERED = 4096, 40


class CellReader:
    """`written` gives the table's cells, and is called only to settle how numbers and dates are written."""

    def __init__(self, context: Context, written: Callable[[], Iterable[tuple[Column, str]]]) -> None:
        self._context = context
        self._vocabulary = context.vocabulary
        conventions = Conventions(context.options, lambda: ((column.field, text) for column, text in written()))
        self._fields = FieldReader(context.vocabulary, conventions)
        self._recent_text = lru_cache(_REMEMBERED, typed=True)(self._text)
        self._recent_value = lru_cache(_REMEMBERED, typed=True)(self._value)

    def text(self, column: Column, value: Any) -> str:
        """Give a cell's text, or nothing if it is ignored or says that the value is unknown."""
        return (self._recent_text if _is_short(value) else self._text)(column, value)

    def value(self, column: Column, value: Any) -> Fields | None:
        """Give a cell's fields, or None if it shows that a doubtful name, such as "Day", meant something else."""
        found = (self._recent_value if _is_short(value) else self._value)(column, value)
        return found and dict(found)

    def _text(self, column: Column, value: Any) -> str:
        text = as_text(value)
        return "" if not text or column.field == IGNORE or self._is_missing(column.field, text) else text

    def _value(self, column: Column, value: Any) -> Fields | None:
        is_year = column.field == "model" and is_model_year(column.name, as_text(value))
        currency = column.stated.get("currency") or self._context.defaults.get("currency")
        try:
            found = self._fields.read("year" if is_year else column.field, value, column.factor, currency)
        except InputError as error:
            if column.rank == AMBIGUOUS and not isinstance(error, AmbiguousError):
                return None
            raise InputError(f"column {column.name!r}: {error}{_if_unknown(column.field, as_text(value))}") from error
        of_distance = column.field == "mileage"
        return {name: each for name, each in column.stated.items() if (name == "mileage_unit") == of_distance} | found

    def _is_missing(self, field: str, text: str) -> bool:
        if listed := self._context.missing.get(field):
            digits = NUMBER.fullmatch(text) if field in NUMBER_FIELDS else None
            spellings = map(as_text, number_readings(digits[0]).values()) if digits else ()
            if not listed.isdisjoint([text.casefold(), *spellings]):
                return True
        if field == "text" or (field == "damage" and self._vocabulary.blanks.named(text) != "missing"):
            return field == "damage" and self._vocabulary.is_blank(text)
        return self._vocabulary.is_blank(text, LABEL if field in (ATTRIBUTE, "id", "damage") else AMBIGUOUS)


def _is_short(value: Any) -> bool:
    return type(value) is int or (type(value) is str and len(value) <= _LONGEST_REMEMBERED)


def _if_unknown(field: str, text: str) -> str:
    """Give the remedy for words, such as "to be priced", where a number or a date belongs."""
    is_words = field in (*NUMBER_FIELDS, "date", "year") and len(text) <= 40 and not NUMBER.search(text)
    return (
        f"; if it means unknown, give --missing {shlex.quote(f'{field}={text}')}"
        if is_words and text.isprintable()
        else ""
    )
