"""Reads the value of each key in a document or a text, and keeps those that are surely this car's."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from extractors.readers import phrases
from extractors.readers.columns import factor_in, stated_in
from extractors.readers.context import Context
from extractors.readers.conventions import NUMBER, NUMERIC_DATE, AmbiguousError, Conventions
from extractors.readers.fields import (
    FieldReader,
    Fields,
    is_model_year,
    multiplier_after,
    qualifiers,
    settled,
    vehicle_named,
)
from extractors.readers.keys import Pair, Span
from extractors.readers.layout import Layout, Line
from extractors.readers.vocabulary import AMBIGUOUS, Meaning, Vocabulary, tokens_of
from extractors.text.labels import Fit
from ontology.errors import InputError
from ontology.records import Origin
from ontology.terms import DG

_CLAUSE_END = re.compile(r"[;،]|[,.](?=\s|$)|\s[-–—/]\s|\)")
_PLATE = re.compile(r"(?:[A-Z0-9]+|[a-z]*\d[a-z0-9]*|[a-z]+(?=-)|(?<=-)[a-z]+|[\u0621-\u064a](?!\w)|[٠-٩]+|تونس)(?!\w)")
_REGION = re.compile(r"(?:[A-Z][a-z]+ ){1,3}(?=(?:[A-Z]{1,2}|\d\d?)[ -]\d{3,5}$)")  # as in "Abu Dhabi 5 45821"
_VIN = re.compile(r"[A-Za-z0-9]{17}(?!\w)")
_IDENTIFIER = re.compile(r"(?:[^\W\d]+ )?(?P<id>\d{1,3}(?: \d{3})+(?![\w/-])|[\w/.-]*\d(?:[\w/.-]*\w)?)")
_DATE = re.compile(
    rf"{NUMERIC_DATE.pattern}|(?:\w+,? )?(?:\d{{1,2}}\w{{0,2}}[ -]\w+\.?|\w+\.? \d{{1,2}}\w{{0,2}},?)[ -]\d{{4}}"
)
_SIGN = r"[A-Z]{0,2}[$€£] ?|(?:[^\W\d]{1,8}[. ]{0,2}){1,2}"
_AMOUNT = re.compile(rf"(?:[-−] ?)?(?P<sign>{_SIGN})?-?{NUMBER.pattern}")
# What makes an amount part of another, a rate, one end of a range or one term of a sum: "12€50", "250 €/mois".
_UNFINISHED = re.compile(r"\d|/[^\W\d]| ?(?:[x×*+و]|to|à) ?\d(?![\d.,]* ?%)")
_LONE_MILEAGE = re.compile(
    rf"(?:^|(?<=[,;.،-] ))((?=\d[\d ,.]{{3}}){NUMBER.pattern} ?[^\W\d]{{2,10}}) *(?=$|[,;.،]| -)"
)
_BESIDE_A_GROUP = re.compile(r"([^\s\d]{0,4}) ?(?<![\d.,])\d{1,3}[.,]\d{3}(?![.,]?\d) ?([^\s\d]{0,6})")
_OPENING = 80  # characters at the start of a line, in which the car is introduced


class Value(NamedTuple):
    field: str
    fields: Fields
    pair: Pair
    span: Span

    @staticmethod
    def without_key(field: str, fields: Fields, span: Span) -> "Value":
        return Value(field, fields, Pair(Meaning(AMBIGUOUS, field, None, ""), span, (span,), False, False), span)


class ValueReader:
    """Reads the values of the keys of one text, taking only what has the shape of the field."""

    def __init__(self, layout: Layout, context: Context, usual_order: str | None = None) -> None:
        self._text = layout.text
        self._vocabulary = context.vocabulary
        self._usual_order = usual_order
        self._default_currency: str | None = context.defaults.get("currency")
        self.fields = FieldReader(context.vocabulary, Conventions(context.options, self._written))
        self.doubts: list[tuple[Pair, str]] = []

    @cached_property
    def currency(self) -> str | None:
        """The one currency that stands beside numbers such as 1,200, and so settles those that have none."""
        signs = {sign for beside in _BESIDE_A_GROUP.findall(self._text) for sign in beside}
        found = {settled(qualifiers(self._vocabulary, sign) or {}).get("currency") for sign in signs} - {None}
        return found.pop() if len(found) == 1 else self._default_currency

    def read(self, pair: Pair) -> Value | None:
        field = pair.meaning.value
        if not pair.places or not self._vocabulary.is_a(pair.meaning, DG.ReportField):
            return None
        line, start, end = pair.places[0]
        written = self._text[start : min(end, start + 200)]
        try:
            if taken := self._take(field, written, pair):
                shift, words, fields = taken
                return Value(field, fields, pair, Span(line, start + shift, start + shift + len(words)))
        except AmbiguousError as error:
            self.doubts.append((pair, f"its {field} was left out, because {error}"))
        except InputError:
            pass
        return None

    def date(self, written: str) -> Fields:
        return {"date": self.fields.conventions.date(written, self._usual_order)}

    def date_after(self, number: Value) -> Value | None:
        """Read the date that follows a document's number by one word: "facture n° 42 du 05/06/2025"."""
        line, _, end = number.span
        if not (link := re.compile(r" [^\W\d]{2,5} (?=\d)").match(self._text, end, line.end)):
            return None
        meaning = number.pair.meaning._replace(value="date", rank=AMBIGUOUS)
        return self.read(number.pair._replace(meaning=meaning, places=(Span(line, link.end(), line.end),)))

    def amount_at(self, written: str, key: Span, field: str = "cost") -> tuple[str, Fields] | None:
        """Read the number that some words start with, and its unit or currency."""
        if not (match := _AMOUNT.match(written)) or re.match(r"[/:-]\d| ?%|\d", written[match.end() :]):
            return None
        if (sign := qualifiers(self._vocabulary, match["sign"] or "")) is None or "mileage_unit" in sign:
            return None
        end = after = multiplier_after(self._vocabulary, written, match.end())[1]
        for token in tokens_of(written, after, after + 25)[:4]:
            if re.search(r"[,;(]|\. |/$", written[after : token.start]) or token.word.isdigit():
                break
            if qualifiers(self._vocabulary, written[after : token.end]) is not None:
                end = token.end
        if _UNFINISHED.match(written, end):
            return None
        factor = factor_in(self._vocabulary, self._text[key.start : key.end])
        return written[:end], self.fields.read(field, written[:end], factor, self.currency)

    def _take(self, field: str, written: str, pair: Pair) -> tuple[int, str, Fields] | None:
        vocabulary, clause = self._vocabulary, _CLAUSE_END.split(written, maxsplit=1)[0].strip()
        match field:
            case "registration" if plate := _plate_at(written, marked=pair.marked):
                return 0, plate, self.fields.read(field, plate)
            case "vin" if (vin := _VIN.match(written)) and re.search(r"\d", vin[0]):
                return 0, vin[0], self.fields.read(field, vin[0])
            case "id" | "claim_number" if (found := _IDENTIFIER.match(written)) and not NUMERIC_DATE.fullmatch(
                found["id"]
            ):
                is_money = re.match(r"(?:,\d+)? ?(?:[€$£]|eur)", written[found.end() :], re.IGNORECASE)
                is_plain = (pair.marked or (found.start("id") == 0 and pair.opens)) and not is_money
                return (found.start("id"), found["id"], {field: found["id"]}) if is_plain else None
            case "date" if day := _DATE.match(written):
                return 0, day[0], self.date(day[0])
            case "mileage" | "price" if amount := self.amount_at(written, pair.key, field):
                stated = stated_in(vocabulary, self._text[pair.key.start : pair.key.end])
                words, fields = amount
                return (0, words, stated | fields) if _is_whole(field, fields, pair, words == clause) else None
            case "year" if pair.marked and re.fullmatch(r"\d{4}", clause):
                return 0, clause, self.fields.read(field, clause)
            case "vehicle" if pair.marked and (vehicle := vehicle_named(vocabulary.ontology, clause)):
                return 0, clause, vehicle
            case "color" | "fuel" if pair.marked:
                known = (vocabulary.colours if field == "color" else vocabulary.fuels).at(tokens_of(clause))
                return (0, clause[: known.end], {field: known.meaning.value}) if known else None
            case "brand" | "model" if pair.marked and self._is_name(clause, pair):
                if field == "model" and is_model_year(self._text[pair.key.start : pair.key.end], clause):
                    return 0, clause, self.fields.read("year", clause)
                both = vehicle_named(vocabulary.ontology, clause) if field == "brand" else {}
                return 0, clause, both if len(both) > 1 else {field: clause}
            case "currency" if pair.marked:
                return 0, clause, self.fields.read(field, clause)
        return None

    def _is_name(self, words: str, pair: Pair) -> bool:
        """Say whether words can be a brand or a model. In French, a "marque" may be a mark on a part."""
        ontology, kind = self._vocabulary.ontology, "CarBrand" if pair.meaning.value == "brand" else "CarModel"
        hits = phrases.hits_in(ontology, words)
        if not 0 < len(words.split()) <= 5 or ":" in words or self._vocabulary.is_blank(words):
            return False
        if any(hit.kind == kind and hit.first == 0 and not hit.respelled for hit in hits):
            return True
        is_beside = pair.places[0].line is pair.key.line
        return (
            is_beside
            and not words[0].islower()
            and all(hit.fit > Fit.EXACT or (hit.kind.startswith("Car") and hit.kind != "CarParts") for hit in hits)
        )

    def _written(self) -> Iterator[tuple[str, str]]:
        yield from (("date", match[0]) for match in NUMERIC_DATE.finditer(self._text) if match[2] != " ")
        for match in NUMBER.finditer(NUMERIC_DATE.sub(" ", self._text)):
            if re.search(r"[.,]\d\d$", match[0]):  # money, and not an engine's size or a paragraph's number
                yield "cost", match[0]


def _plate_at(written: str, *, marked: bool) -> str | None:
    """Take the groups of capitals and digits that some words start with, if they can be a registration."""
    region = _REGION.match(written) if marked else None
    start = end = at = region.end() if region else 0
    while (group := _PLATE.match(written, at)) and len(re.sub(r"\W", "", written[start : group.end()])) <= 11:
        is_word = group[0].isalpha() and len(group[0]) > 3 and group[0].isascii()
        if is_word or (written[at - 1 : at] == " " and re.fullmatch(r"\w+-\w+-\w+", written[:end])):
            break
        end = group.end()
        if not (gap := re.match(r" ?[-|] ?| ", written[end:])):
            break
        at = end + gap.end()
    plate = written[:end]
    letters, digits = sum(map(str.isalpha, plate)), sum(map(str.isdigit, plate))
    is_other = (
        NUMERIC_DATE.match(written) or re.match(r"[/.,]\d", written[end:]) or re.search(r"(?i)\d ?(km|cm|mm)s?$", plate)
    )
    return (
        plate
        if digits and letters + digits >= (4 if marked else 6) and (letters or (marked and digits > 4)) and not is_other
        else None
    )


def chosen(values: Sequence[Value], layout: Layout) -> tuple[Fields, dict[str, Origin], list[str]]:
    """Keep each field's most surely named value. Where such values differ, keep none and name the field."""
    fields: Fields = {}
    origins: dict[str, Origin] = {}
    disputed = []
    for field in dict.fromkeys(value.field for value in sorted(values, key=lambda value: value.field == "vehicle")):
        rivals = [value for value in values if value.field == field]
        best = min(rivals, key=_doubt)
        spellings = {
            re.sub(r"[\s-]", "", str(value.fields.get(field))).upper()
            for value in rivals
            if _doubt(value) == _doubt(best)
        }
        if len(spellings) > 1 and field not in (
            "date",
            "id",
            "claim_number",
        ):  # for these, the head of the page decides
            disputed.append(field)
            continue
        for name in best.fields.keys() - fields.keys():
            fields[name] = best.fields[name]
            if name == field or field in ("vehicle", "brand"):
                origins[name] = layout.origin(*best.span)
    return fields, origins, disputed


def _doubt(value: Value) -> bool:
    return value.pair.meaning.rank == AMBIGUOUS


def _is_whole(field: str, fields: Fields, pair: Pair, ends_clause: bool) -> bool:
    """Tell whether a mileage or a price is sure. A small number may be scaled by the words after it: "120xxx"."""
    if 0 <= fields[field] < 1000:
        return pair.marked and (ends_clause or len(fields) > 1)
    return fields[field] > 0 and (pair.marked or ends_clause or "mileage_unit" in fields)


def unkeyed(
    layout: Layout, lines: Sequence[Line], reader: ValueReader, vocabulary: Vocabulary, given: Container[str] = ()
) -> Iterator[Value]:
    """Find the values whose shape alone says what they are: a VIN, a plate, or the mileage that introduces the car."""
    for line in lines:
        found = [
            (field, *match.span(match.lastgroup or 0))
            for field, pattern in vocabulary.patterns.items()
            for match in pattern.finditer(layout.text, line.start, line.end)
        ]
        if (line.start == 0 or found) and "mileage" not in given:
            found += _introducing_mileage(layout.text, line, vocabulary)
        for field, start, end in found:
            with suppress(InputError):
                written = layout.text[start:end]
                fields = reader.date(written) if field == "date" else reader.fields.read(field, written)
                if field != "mileage" or "mileage_unit" in fields:
                    yield Value.without_key(field, fields, Span(line, start, end))


def _introducing_mileage(text: str, line: Line, vocabulary: Vocabulary) -> list[tuple[str, int, int]]:
    """Find the text's only distance, if it is a clause of its own and comes before any part or damage on its line."""
    words = text[line.start : min(line.end, line.start + 2 * _OPENING)]
    match = _LONE_MILEAGE.search(words)
    if not match or match.start() > _OPENING or sum(unit != "h" for unit in vocabulary.units.within(text)) != 1:
        return []
    before = phrases.hits_in(vocabulary.ontology, words[: match.start()])
    is_of_a_fault = any(hit.kind in ("CarParts", "Damage") and hit.fit <= Fit.RESPELLED for hit in before)
    return [] if is_of_a_fault else [("mileage", line.start + match.start(1), line.start + match.end(1))]


def own_values(
    layout: Layout,
    lines: Sequence[Line],
    pairs: Sequence[Pair],
    reader: ValueReader,
    vocabulary: Vocabulary,
    given: Container[str] = (),
) -> list[Value]:
    """Read the values that are this car's. Where the text speaks of another, a value needs a key of its own."""
    values = [*filter(None, map(reader.read, pairs)), *unkeyed(layout, lines, reader, vocabulary, given)]
    values = [value for value in values if value.field not in given]
    values += [day for value in values if value.field == "id" and (day := reader.date_after(value))]
    if all(
        value.pair.opens and value.pair.marked and value.pair.key.start == value.span.line.start for value in values
    ):
        return values
    has_other = "other_vehicle" in vocabulary.document_cues.within(layout.text)
    kept = []
    for value in values:
        line, start, _ = value.span
        before = re.split(r"[.;]\s", layout.text[max(line.start, start - 200) : start])[-1]
        cues = vocabulary.document_cues.within(before)
        is_keyed = value.pair.opens and value.pair.marked
        is_of_upkeep = value.field == "mileage" and not is_keyed and "upkeep" in cues
        if not is_of_upkeep and "other_vehicle" not in cues and (value.pair.opens or not has_other):
            kept.append(value)
    return kept
