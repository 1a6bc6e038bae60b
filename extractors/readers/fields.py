"""Turns the value of a cell or a key into the fields of a report, in the one form that the graph holds."""

import datetime
import re
import unicodedata
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from extractors.readers.conventions import NUMBER, NUMBER_FIELDS, Conventions
from extractors.readers.files import check_length
from extractors.readers.options import ReadOptions
from extractors.readers.phrases import hits_in
from extractors.readers.vocabulary import AMBIGUOUS, Keywords, Vocabulary, tokens_of
from extractors.text.folding import fold, is_arabic
from extractors.text.labels import Fit
from ontology.errors import InputError
from ontology.loader import Ontology
from ontology.terms import DG

Fields = dict[str, Any]

LIKELY_CURRENCY = "likely_currency"  # from a sign such as $, which a stated currency overrules
_NOT_MONEY = ("mileage", "quantity", "labour_hours", "paint_hours")
_LARGEST = Decimal("1e15")
_YEAR = re.compile(r"(?<![\d.,])(?:19|20)\d\d(?![\d])")
_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def plain_characters(text: str) -> str:
    """Give one form to what looks the same: line ends, kinds of space, and accents. Drop what is invisible."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _HALF_A_CHARACTER.sub("\ufffd", _INVISIBLE.sub("", _SPACES.sub(" ", text))))


def as_text(value: object) -> str:
    """Write a cell of any type as the text that it would be in a clean CSV file."""
    match value:
        case str():
            return plain_characters(value).strip()
        case None:
            return ""
        case int():  # or a bool
            return str(value).lower()
        case float() | Decimal():
            number = Decimal(f"{value:.15g}")  # all the digits that a spreadsheet keeps
            return "" if number.is_nan() else format(number.normalize(), "f" if abs(number.adjusted()) < 30 else "g")
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case list() | tuple():
            return "\n".join(filter(None, map(as_text, value)))
        case dict():
            return "; ".join(f"{key}: {as_text(item)}" for key, item in value.items())
    return str(value)


class FieldReader:
    """Reads the values of one file."""

    def __init__(self, vocabulary: Vocabulary, conventions: Conventions) -> None:
        self.vocabulary = vocabulary
        self.conventions = conventions

    def read(self, field: str, value: object, factor: Decimal | int = 1, currency: str | None = None) -> Fields:
        """Give the field's value, with the unit, currency or tax basis that is written beside it.

        `factor` and `currency` are those of its heading, such as "Cost (k€)". A number's own win.
        """
        text, words = as_text(value), self.vocabulary
        if field in NUMBER_FIELDS:
            plain = unicodedata.normalize("NFKC", text)
            return self._quantity(field, plain, factor, currency, typed=not isinstance(value, str))
        match field:
            case "text":
                check_length(len(text))
                return {field: text}
            case "date":
                return {field: self.conventions.date(text)}
            case "year":
                return {field: _year(text)}
            case "vehicle":
                return vehicle_named(words.ontology, text) or {"model": text}
            case "currency":
                return _currency(words, text)
            case "lang":
                return {field: _language(words, text)}
            case "driver_side":
                return {field: _one_of(words.sides, text)}
            case "tax_basis":
                return {field: _one_of(words.tax_bases, text)}
            case "mileage_unit":
                return {field: _one_of(words.units, text, ("km", "mi"))}
            case "color" | "fuel":
                return {field: (words.colours if field == "color" else words.fuels).named(text) or text.lower()}
            case "registration" | "vin":
                return {field: " ".join(text.upper().split())}
        return {field: " ".join(text.split())}

    def _quantity(self, field: str, text: str, factor: Decimal | int, currency: str | None, *, typed: bool) -> Fields:
        digits = NUMBER.search(text)
        own_factor, end = multiplier_after(self.vocabulary, text, digits.end()) if digits else (None, 0)
        factor = own_factor or factor
        beside = f"{text[: digits.start()]} {text[end:]}" if digits else text
        found = qualifiers(self.vocabulary, beside)
        if not digits or found is None or "%" in beside or (field != "mileage" and "mileage_unit" in found):
            raise InputError(f"{text[:40]!r} is not a number")
        sign = settled(found).get("currency")
        currency = sign or currency if factor == 1 and field not in _NOT_MONEY else None
        signed = bool(sign) and field != "unit_price"  # the price of a litre may have any number of decimals
        number = Decimal(digits[0]) if typed else self.conventions.number(digits[0], field, currency, signed=signed)
        if field != "mileage" or number < factor:  # in "150000k" the letter is for kilometres
            number *= factor
        if number >= _LARGEST:
            raise InputError(f"{text[:40]!r} is too large")
        negative = re.search(r"[-−–]", text[: digits.start()]) or re.fullmatch(r"\(.*\)|.*\d-", text)
        return {field: -number if negative else number} | found


def multiplier_after(vocabulary: Vocabulary, text: str, end: int) -> tuple[Decimal | None, int]:
    """Give the factor of a word such as the "k" of "61k", if one follows, and where the number then ends."""
    match = vocabulary.multipliers.at(tokens_of(text, end, end + 20)[:1])
    if match and match.meaning.rank < AMBIGUOUS and not text[end : match.start].strip():
        return Decimal(match.meaning.value), match.end
    return None, end


@lru_cache(maxsize=4096)
def qualifiers(vocabulary: Vocabulary, text: str) -> Fields | None:
    """Read words that only give a unit, a currency or a tax basis. Give None if there is any other word."""
    found: Fields = {}
    tokens = tokens_of(text)
    while tokens:
        match = vocabulary.qualifiers.at(tokens)
        if match is None and tokens[0].word.upper() in _iso_currencies():
            found["currency"] = tokens[0].word.upper()
        elif match is None:
            return None
        elif vocabulary.is_a(match.meaning, DG.Currency):
            is_shared = len({each.value for each in vocabulary.currencies.meanings(text[match.start : match.end])}) > 1
            name = LIKELY_CURRENCY if match.meaning.rank == AMBIGUOUS else "currency"
            found |= {} if is_shared else {name: match.meaning.value}
        elif vocabulary.is_a(match.meaning, DG.TaxBasis):
            found["tax_basis"] = match.meaning.value
        elif match.meaning.value != "h":
            found["mileage_unit"] = match.meaning.value
        tokens = [token for token in tokens[1:] if not match or token.start >= match.end]
    return found


def vehicle_named(ontology: Ontology, text: str) -> Fields:
    """Give the year, brand and model in words such as "2019 Peugeot 2008 1.2 Allure", as far as they are sure."""
    hits = [hit for hit in hits_in(ontology, text[:200]) if not hit.respelled and hit.fit != Fit.DOUBTFUL]
    brand = next((hit.concept for hit in hits if hit.kind == "CarBrand"), None)
    models = [
        entry.concept
        for hit in hits
        for entry in hit.entries
        if hit.kind == "CarModel"
        and (ontology.value(entry.concept, DG.madeBy) == brand if brand else hit.fit == Fit.EXACT)
    ]
    brand = brand or (ontology.value(models[0], DG.madeBy) if models else None)
    if not brand:
        return {}
    found: Fields = {"brand": ontology.label(brand)} | ({"model": ontology.label(models[0])} if models else {})
    years = [year for year in _YEAR.findall(text) if year != found.get("model")]
    return found | ({"year": int(years[0])} if len(years) == 1 else {})


def is_model_year(name: str, text: str) -> bool:
    """In Arabic, a car's "model" is often its year."""
    return is_arabic(name) and bool(_YEAR.fullmatch(fold(text)))


def is_dollar(currency: str) -> bool:
    from babel.numbers import get_currency_name

    return "Dollar" in get_currency_name(currency, locale="en")


def read_field(field: str, typed: str, ontology: Ontology) -> Fields:
    """Read one value that a person typed for a field of a report."""
    return settled(FieldReader(Vocabulary.of(ontology), Conventions(ReadOptions())).read(field, typed))


def settled(fields: Fields) -> Fields:
    """Let a currency sign stand where no currency is stated."""
    likely = fields.get(LIKELY_CURRENCY)
    return ({"currency": likely} if likely else {}) | {name: fields[name] for name in fields if name != LIKELY_CURRENCY}


def _year(text: str) -> int:
    digits = re.sub(r"^(\d)[\s.,'’](?=\d{3}\b)", r"\1", fold(text))  # a spreadsheet may have grouped the thousands
    if len(years := _YEAR.findall(digits)) != 1:
        raise InputError(f"{text[:40]!r} is not a year of four digits")
    return int(years[0])


def _currency(vocabulary: Vocabulary, text: str) -> Fields:
    found = qualifiers(vocabulary, text) or {}
    if not found.keys() & {"currency", LIKELY_CURRENCY}:
        raise InputError(f"{text[:40]!r} is not a currency: use a code such as EUR")
    return found


def _language(vocabulary: Vocabulary, text: str) -> str:
    code = re.split("[-_]", text.lower())[0]
    return code if code in vocabulary.languages.terms else _one_of(vocabulary.languages, code)


def _one_of(keywords: Keywords, text: str, allowed: tuple[str, ...] = ()) -> str:
    allowed = allowed or tuple(keywords.terms)
    if (value := keywords.named(text) or text.lower()) not in allowed:
        raise InputError(f"{text[:40]!r} is not one of {', '.join(allowed)}")
    return value


@cache
def _iso_currencies() -> frozenset[str]:
    from babel.numbers import list_currencies

    return frozenset(list_currencies()) - {"XXX"}  # no currency, and what sellers write for digits
