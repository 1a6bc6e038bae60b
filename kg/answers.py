"""A query's answer as Python values."""

import datetime
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import pyoxigraph

from kg.store.entries import quads_of
from ontology.terms import PREFIXES, Triple, from_quads

if TYPE_CHECKING:
    import polars

_READERS: dict[str, Callable[[str], Any]] = {
    "integer": int,
    "decimal": Decimal,
    "double": float,
    "float": float,
    "boolean": lambda text: text in ("true", "1"),
    "date": datetime.date.fromisoformat,
    "dateTime": datetime.datetime.fromisoformat,
}


@dataclass(frozen=True)
class Answer:
    """A SELECT fills `columns` and `rows`, an ASK `boolean`, and a CONSTRUCT or DESCRIBE `triples`.

    Iterating gives each row as a dictionary. An IRI is a string, and an unbound variable is None.
    """

    columns: tuple[str, ...] = ()
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    boolean: bool | None = None
    triples: list[Triple] | None = None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)

    def __len__(self) -> int:
        return len(self.triples or self.rows)

    def __bool__(self) -> bool:
        return bool(self.boolean or len(self))

    def to_frame(self) -> "polars.DataFrame":
        """Give the rows as a typed DataFrame."""
        from queries.datasets.answers import typed_frame

        return typed_frame(self.columns, self.rows)


def read_answer(content: bytes, media_type: str) -> Answer:
    """Parse a serialised result."""
    if media_type.startswith(pyoxigraph.RdfFormat.N_TRIPLES.media_type):
        return Answer(triples=from_quads(quads_of(content)))
    result = pyoxigraph.parse_query_results(content, pyoxigraph.QueryResultsFormat.from_media_type(media_type))
    if isinstance(result, pyoxigraph.QueryBoolean):
        return Answer(boolean=bool(result))
    return Answer(tuple(name.value for name in result.variables), [tuple(map(python_value, row)) for row in result])


def python_value(term: object) -> Any:
    """Convert one of pyoxigraph's terms. A literal that Python has no type for stays text."""
    if isinstance(term, pyoxigraph.Literal):
        with suppress(ValueError, ArithmeticError):
            return _READERS.get(term.datatype.value.removeprefix(PREFIXES["xsd"]), str)(term.value)
        return term.value
    return term.value if isinstance(term, pyoxigraph.NamedNode) else term and str(term)
