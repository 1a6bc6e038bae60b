"""Reads a report's fields by the `dg:FieldPattern`s of its ontology."""

import datetime
import re
from decimal import Decimal
from functools import lru_cache

from kg.corrections.fields import FIELDS, field_text, with_field
from kg.corrections.log import overlap
from ontology.errors import InputError, OntologyError
from ontology.loader import Ontology
from ontology.records import Origin, Record, Report
from ontology.terms import DG, Term, literal, text_of

AMOUNTS = ("mileage", "cost", "price")
WHOLE_NUMBER = r"\d{1,9}(?:[ .,'\u00a0\u202f]\d{3}){0,3}"


class FieldPattern(Record, frozen=True):
    """A regular expression whose first group is a field's value or, if it `excludes`, only looks like it."""

    field: str
    expression: str
    notation: str = ""  # a date's `strptime` format, or an amount's decimal mark
    excludes: bool = False


def apply_patterns(report: Report, ontology: Ontology) -> Report:
    """Fill or clear fields. A value that came in a column or a key of its own is never touched."""
    for pattern in _patterns_of(ontology):
        origin = report.field_origins.get(pattern.field, Origin())
        if field_text(report, pattern.field) is not None and origin.start is None:
            continue
        for match in re.finditer(pattern.expression, report.text):
            found = Origin(*match.span(1))
            if pattern.excludes and overlap(found, origin):
                report = with_field(report, pattern.field, None, None)
            elif not pattern.excludes and (value := read_value(pattern.field, match[1], pattern.notation, ontology)):
                report = with_field(report, pattern.field, value, found)
                break
    return report


def read_value(field: str, words: str, notation: str, ontology: Ontology) -> str | None:
    """Give the value that some words state, as `field_text` writes it, or None if they state none."""
    from extractors.readers.fields import read_field

    try:
        if field == "date":
            return str(datetime.datetime.strptime(words, notation).date())
        if field in AMOUNTS:
            whole, _, fraction = words.partition(notation or ".")
            if len(fraction) > 2 or not re.fullmatch(WHOLE_NUMBER, whole):
                return None
            return format(Decimal(f"{''.join(filter(str.isdecimal, whole))}.{fraction}").normalize(), "f")
        return field_text(Report(**read_field(field, words, ontology)), field)
    except (ValueError, ArithmeticError, InputError):
        return None


@lru_cache(maxsize=4)
def _patterns_of(ontology: Ontology) -> list[FieldPattern]:
    patterns = [_pattern(ontology, node) for node in ontology.instances(DG.FieldPattern)]
    return sorted(patterns, key=lambda pattern: not pattern.excludes)


def _pattern(ontology: Ontology, node: Term) -> FieldPattern:
    field, expression, notation = (
        text_of(ontology.value(node, link) or '""') for link in (DG.patternField, DG.expression, DG.valueNotation)
    )
    try:
        if field not in FIELDS or not re.compile(expression).groups:
            raise re.error("it needs a field's name, and an expression with a group")
    except re.error as error:
        raise OntologyError(f"The field pattern {node} cannot be used: {error}") from error
    return FieldPattern(field, expression, notation, ontology.value(node, DG.excludesValue) == literal(True))
