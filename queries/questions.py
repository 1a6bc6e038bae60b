"""The competency questions, and the binding of values in any stored query."""

import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from ontology.errors import QueryError
from ontology.terms import literal

QUESTION_FOLDER = Path(__file__).with_name("sparql")

Value = str | bool | float | Decimal | date

# A parameter is a line of its own, `VALUES ?name { "default" }`, so a query runs as it is on any SPARQL engine.
_PARAMETER = re.compile(r"^([ \t]*VALUES[ \t]+[?$](\w+)[ \t]*)\{([^\n]*)\}[ \t\r]*$", re.MULTILINE | re.IGNORECASE)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class Question(NamedTuple):
    name: str
    title: str  # the first line of its file
    sparql: str

    @property
    def parameters(self) -> list[str]:
        return parameters_of(self.sparql)

    def require_key(self, values: Mapping[str, object]) -> None:
        """Refuse to answer for the key in the file, which is only an example."""
        if "key" in self.parameters and "key" not in values:
            raise QueryError(f"{self.name} needs a key: a registration, a VIN or a report's id.")


def load_questions() -> dict[str, Question]:
    """Give the stored queries by name: q1 to q7, and any others in their folder."""
    texts = {path.stem: path.read_text(encoding="utf-8") for path in QUESTION_FOLDER.glob("*.rq")}
    names = sorted(texts, key=lambda name: (not name[1:].isdigit(), name))
    return {name: Question(name, texts[name].partition("\n")[0].lstrip("# "), texts[name]) for name in names}


def parameters_of(sparql: str) -> list[str]:
    """List the names that `bind` can give values to."""
    return list(dict.fromkeys(match[2] for match in _PARAMETER.finditer(sparql)))


def _typed_like(default: str, value: Value) -> str:
    """Give text, as a command line or a form has it, the datatype of a default that is a number or a date."""
    if not isinstance(value, str):
        return literal(value)
    if _NUMBER.fullmatch(default):
        if not _NUMBER.fullmatch(value):
            raise QueryError(f"{value!r} is not a number, and takes the place of {default}.")
        return value
    datatype = re.fullmatch(r'"[^"]*"(\^\^\S+)', default)
    return literal(value) + (datatype[1] if datatype else "")


def bind(sparql: str, values: Mapping[str, Value | list[Value]]) -> str:
    """Put values in place of a query's defaults. Each is written as one literal, so it can never act as SPARQL.

    >>> bind('VALUES ?key { "" }', {"key": 'AB"}'})
    'VALUES ?key { "AB\\\\"}" }'
    """
    if unknown := sorted(values.keys() - set(parameters_of(sparql))):
        raise QueryError(f'The query has no parameter {unknown[0]}: it needs a line `VALUES ?{unknown[0]} {{ "" }}`.')

    def bound(match: re.Match[str]) -> str:
        if (given := values.get(match[2])) is None:
            return match[0]
        listed = given if isinstance(given, list) else [given]
        return f"{match[1]}{{ {' '.join(_typed_like(match[3].strip(), value) for value in listed)} }}"

    return _PARAMETER.sub(bound, sparql)
