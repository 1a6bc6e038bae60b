"""Turns a wide row, whose columns stand for several damages, into lines."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial

from extractors.readers import phrases
from extractors.readers.columns import ATTRIBUTE, MAPPED, NAMES_A_LINE, ColumnNames, Header, spaced
from extractors.readers.conventions import NUMBER
from extractors.readers.fields import as_text
from extractors.readers.tables import Row
from extractors.readers.vocabulary import Vocabulary
from extractors.text.labels import Fit
from ontology.errors import InputError
from ontology.records import EntityKind

_NUMBERED = re.compile(r"(.*?[^\W\d_])[\s_.#-]*(\d{1,2})( ?\(.*\))?")  # with any unit after it
_AMOUNT = re.compile(rf"[$€£]? ?{NUMBER.pattern}(?: ?[$€£]| [A-Z]{{3}})?")
_WORDED = NAMES_A_LINE | {"text"}
Named = dict[int, str]  # some columns by position, each with what its name says


class WideRows:
    """Knows three layouts: numbered columns, a column for each part, and a column for each kind of damage."""

    def __init__(self, vocabulary: Vocabulary, names: ColumnNames) -> None:
        self._vocabulary, self._ontology, self._names = vocabulary, vocabulary.ontology, names
        self._unfolding = lru_cache(maxsize=256)(self._choose_unfolding)
        self._parts_column = lru_cache(maxsize=256)(self._find_parts_column)

    def unfolded(self, row: Row) -> Row:
        if row.lines:
            return row._replace(
                lines=tuple(line for each in map(self.unfolded, row.lines) for line in rows_of_lines(each))
            )
        row = self._with_priced_parts(row)
        if row.problem or not (unfold := self._unfolding(row.names)):
            return row
        return unfold(row._replace(values=row.padded_values))

    def _with_priced_parts(self, row: Row) -> Row:
        """Rename a column such as "Parts" where it holds an amount, and not the name of a part."""
        at = self._parts_column(row.names)
        if at is None or at >= len(row.values) or not _AMOUNT.fullmatch(as_text(row.values[at])):
            return row
        return row._replace(names=(*row.names[:at], "parts_cost", *row.names[at + 1 :]))

    def _find_parts_column(self, names: tuple[str, ...]) -> int | None:
        meanings = [{field for _, field in self._names.meanings(name, names)} for name in names]
        return next((at for at, own in enumerate(meanings) if {"part", "parts_cost"} <= own), None)

    def _choose_unfolding(self, names: tuple[str, ...]) -> Callable[[Row], Row] | None:
        if groups := self._numbered(names):
            return partial(_by_number, groups)
        try:
            header = self._names.header(names)
        except InputError:  # it is named when the row is read
            return None
        if not header.has_lines and (parts := self._naming(header, "CarParts")):
            return partial(self._by_part, parts)
        if header.fields & NAMES_A_LINE == {"part"} and (damages := self._naming(header, "Damage")):
            return partial(self._by_damage, damages)
        unknown = [
            at
            for at, column in enumerate(header.columns)
            if column.field == ATTRIBUTE and column.rank != MAPPED and not self._vocabulary.sections.named(column.name)
        ]
        if unknown and header.fields & (NAMES_A_LINE | {"operation"}) == {"part"}:
            return partial(self._by_content, unknown, "damage")
        return partial(self._by_content, unknown, "text") if unknown and header.fields.isdisjoint(_WORDED) else None

    def _numbered(self, names: tuple[str, ...]) -> list[Named]:
        """Group columns such as "Part 2" and "Cost 2" by their number. The first line's may have none."""
        groups: dict[int, Named] = defaultdict(dict)
        of_lines = {*self._vocabulary.line_fields.terms, "cost"}
        for at, name in enumerate(names):
            if not (match := _NUMBERED.fullmatch(name)) or self._names.field_of(match[1]) not in of_lines:
                continue
            if all(rank != MAPPED for rank, _ in self._names.meanings(name, names)):
                groups[int(match[2])][at] = match[1] + (match[3] or "")
        fields = [set(map(self._names.field_of, group.values())) for group in groups.values()]
        if not any(len(own) > 1 and own & NAMES_A_LINE for own in fields):
            return []
        stems = {stem for group in groups.values() for stem in group.values()}
        bare = {at: name for at, name in enumerate(names) if name in stems}
        first = [] if NAMES_A_LINE.isdisjoint(map(self._names.field_of, bare.values())) else [bare]
        return first + [groups[number] for number in sorted(groups)]

    def _naming(self, header: Header, kind: EntityKind) -> Named:
        """Find the columns that are no field, and whose name is that of a part, or of a damage."""
        names = {
            at: spaced(column.name.rpartition(".")[2])
            for at, column in enumerate(header.columns)
            if column.field == ATTRIBUTE and column.rank != MAPPED
        }
        return {at: name for at, name in names.items() if phrases.is_name_of(self._ontology, name, kind)}

    def _by_part(self, parts: Named, row: Row) -> Row:
        """Only a cell that names a damage counts: most such columns describe the car, as "Doors: 5" does."""
        cells = [(part, as_text(row.values[at])) for at, part in parts.items()]
        lines = [
            Row(row.where, ("part", "damage"), (part, text))
            for part, text in cells
            if phrases.concepts_in(self._ontology, phrases.asserted(self._vocabulary, text), "Damage", Fit.EXACT)
        ]
        return row._replace(lines=tuple(lines))

    def _by_damage(self, damages: Named, row: Row) -> Row:
        cells = [(damage, as_text(row.values[at])) for at, damage in damages.items()]
        ticked = ", ".join(f"{damage} {text}" for damage, text in cells if phrases.is_ticked(self._vocabulary, text))
        return row._replace(names=(*row.names, "damage"), values=[*row.values, ticked])

    def _by_content(self, unknown: list[int], field: str, row: Row) -> Row:
        """In a table that lacks the field, give it to the first other cell that plainly holds it."""
        for at in unknown:
            text = as_text(row.values[at])
            kinds = phrases.kinds_named(self._ontology, text)
            is_prose = {"CarParts", "Damage"} <= kinds
            if phrases.is_name_of(self._ontology, text, "Damage") if field == "damage" else is_prose:
                return row._replace(names=(*row.names[:at], field, *row.names[at + 1 :]))
        return row


def rows_of_lines(row: Row) -> list[Row]:
    """Give each line that a row lists as a row of its own, after the cells that they share, or else the row itself."""
    return [Row(row.where, (*row.names, *line.names), [*row.values, *line.values]) for line in row.lines] or [row]


def _by_number(groups: list[Named], row: Row) -> Row:
    lines = [Row(row.where, tuple(group.values()), [row.values[at] for at in group]) for group in groups]
    filled = [line for line in lines if any(map(as_text, line.values))]
    shared = [at for at in range(len(row.names)) if not any(at in group for group in groups)]
    names, values = tuple(row.names[at] for at in shared), [row.values[at] for at in shared]
    return Row(row.where, names, values, lines=tuple(filled or lines[:1]))
