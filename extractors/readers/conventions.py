"""Numbers and dates. A value that can be read two ways takes the convention of its column, else of its file."""

import datetime
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache

from extractors.readers.options import ReadOptions
from extractors.text.folding import fold
from ontology.errors import InputError

# Digits with their separators. Only a group of three may follow a space, so "2 12,50" is two numbers.
NUMBER = re.compile(r"(?:\d+(?:[ \u00a0\u202f\u2009'’]\d{3}(?!\d))*|(?=[.,]\d))(?:[.,٫٬]\d+)*(?:[eE][+-]?\d{1,2}\b)?")
NUMERIC_DATE = re.compile(r"(?<![\d/.-])(\d{1,4}) ?([-/. ]) ?(\d{1,2}) ?\2 ?(\d{4}|\d{1,2})(?![\d/]|[.-]\d)")
NUMBER_FIELDS = frozenset(
    {"price", "mileage", "cost", "total", "quantity", "unit_price", "parts_cost", "labour_cost", "paint_cost"}
    | {"labour_hours", "paint_hours", "hourly_rate"}
)

_SEPARATORS = str.maketrans("٫٬", ".,", " \u00a0\u202f\u2009'’")
_LOCALES = {"point": "en", "comma": "de"}
_TIME = re.compile(r"(?:[T,\s]+(?:at |a )?\d{1,2}[:h]\d\d.*)?", re.IGNORECASE)
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
_YEARS = range(1900, 2101)


class AmbiguousError(InputError):
    """A value has two readings, and nothing in its file decides."""


class Conventions:
    """How one file writes numbers and dates. `written` gives its (field, text) pairs, and is called only at need."""

    def __init__(self, options: ReadOptions, written: Callable[[], Iterable[tuple[str, str]]] = tuple) -> None:
        self._options = options
        self._written = written

    def number(self, digits: str, field: str, currency: str | None = None, *, signed: bool = False) -> Decimal:
        """Read digits. The `currency` of a sum settles "1,200": at once if its sign is beside them, else at last."""
        readings = number_readings(digits)
        if mark := self._options.decimal:
            readings = {mark: readings[mark]} if mark in readings else {}
        if not readings:
            raise InputError(f"{digits!r} is not a number" + (f" with a decimal {mark}" if mark else ""))
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        has_thousandths = currency and _decimals_of(currency) == 3  # as the dinar has
        if currency and signed and not has_thousandths:
            return max(readings.values())
        marks = self._shown.get(field, set())
        if not marks and field == "mileage":
            return max(readings.values())  # no odometer shows three decimals
        marks = marks or self._shown.get("any number", set())
        if not marks and currency and (not has_thousandths or "." in digits):
            return readings["point"] if has_thousandths else max(readings.values())
        if len(marks) != 1:
            either = " or ".join(f"{reading.normalize():f}" for reading in sorted(readings.values()))
            raise AmbiguousError(f"{digits!r} may be {either}: say which with --decimal point or --decimal comma")
        return readings[next(iter(marks))]

    def date(self, written: str, usual_order: str | None = None) -> datetime.date:
        readings = date_readings(written)
        if (order := self._options.date_order) and "any" not in readings:
            readings = {order: readings[order]} if order in readings else {}
        elif len(readings) > 1:
            readings = _without_short_years_first(readings)
        if not readings:
            raise InputError(f"{written[:40]!r} is not a date" + (f" in the order {order}" if order else ""))
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        usual_order = "dmy" if written.count(".") > 1 else usual_order  # nobody puts the month first with dots
        shown, *others = self._shown.get("date") or self._shown.get("any date") or {usual_order or ""}
        if others or shown not in readings:
            either = " or ".join(map(str, readings.values()))
            raise AmbiguousError(f"{written!r} may be {either}: say which with --date-order dmy or --date-order mdy")
        return readings[shown]

    @cached_property
    def _shown(self) -> dict[str, set[str]]:
        """The conventions that each field's values show beyond doubt."""
        shown: dict[str, set[str]] = {}
        for field, text in self._written():
            if field in NUMBER_FIELDS:
                kind, digits = "any number", NUMBER.search(text)
                ways = set(number_readings(digits[0])) if digits else set()
            elif len(text) < 40 and NUMERIC_DATE.match(text):
                kind, ways = "any date", set(_without_short_years_first(date_readings(text))) - {"any"}
            else:
                continue
            if len(ways) == 1:
                shown.setdefault(field, set()).update(ways)
                shown.setdefault(kind, set()).update(ways)
        return shown


@lru_cache(maxsize=10_000)
def number_readings(digits: str) -> dict[str, Decimal]:
    """Give the value of some digits under each decimal mark that they fit."""
    plain = digits.translate(_SEPARATORS)
    if plain.isdecimal():
        return dict.fromkeys(_LOCALES, Decimal(plain))
    from babel.numbers import NumberFormatError, parse_decimal

    readings = {}
    for mark, locale in _LOCALES.items():
        with suppress(NumberFormatError, ArithmeticError):
            readings[mark] = parse_decimal(fold(plain), locale, strict=True)
    if "٫" in digits or (re.search(r"\d\D\d{3}", digits) and re.search(r"[^\d.,٬eE+-]", digits) and len(readings) > 1):
        mark = "point" if "." in plain else "comma"  # the thousands have their own separator
        return {mark: readings[mark]} if mark in readings else {}
    return readings


@lru_cache(maxsize=10_000)
def date_readings(written: str) -> dict[str, datetime.date]:
    """Give a date under each order that it fits, or under "any" if the order is not in doubt."""
    text = fold(written).strip()
    readings: dict[str, datetime.date] = {}
    if (match := NUMERIC_DATE.match(text)) and _TIME.fullmatch(text, match.end()):
        first, _, second, third = match.groups()
        orders = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
        for order, (year, month, day) in ({"any": orders["ymd"]} if len(first) == 4 else orders).items():
            with suppress(ValueError):
                layout = "%Y %m %d" if len(year) > 2 else "%y %m %d"
                readings[order] = datetime.datetime.strptime(f"{year} {month} {day}", layout).date()
    elif len(text) < 60 and (day := _counted_date(text) or _spelled_date(written)):
        readings["any"] = day
    return {order: day for order, day in readings.items() if day.year in _YEARS}


def _decimals_of(currency: str) -> int:
    from babel.numbers import get_currency_precision

    return get_currency_precision(currency)


def _without_short_years_first(readings: dict[str, datetime.date]) -> dict[str, datetime.date]:
    return {order: day for order, day in readings.items() if order != "ymd"}


def _counted_date(text: str) -> datetime.date | None:
    """Read a spreadsheet's day number, 20250403, or the seconds or milliseconds that JSON exports hold."""
    digits = re.fullmatch(r"(\d+)(?:[.,]\d+)?", text)
    with suppress(ValueError):
        match len(digits[1]) if digits else 0:
            case 5 if digits:
                return _SPREADSHEET_EPOCH + datetime.timedelta(int(digits[1]))
            case 8:
                return datetime.date.fromisoformat(text)
            case 10 | 13:
                return datetime.datetime.fromtimestamp(int(text[:10]), datetime.UTC).date()
    return None


def _spelled_date(written: str) -> datetime.date | None:
    if not re.search(r"[^\W\d]{3}", written) or not re.search(r"\d", written):
        return None
    import dateparser

    order = "YMD" if re.match(r"\d{4}", written) else "DMY"
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": order}
    moment = dateparser.parse(written, languages=["en", "fr", "ar"], settings=settings)
    return moment.date() if moment else None
