"""Makes reports of a table's rows. A row is a report, or one damage or cost line of a report."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial

from msgspec.structs import replace

from extractors.readers import phrases
from extractors.readers.cells import CellReader
from extractors.readers.codes import CODE_COLUMNS
from extractors.readers.columns import ATTRIBUTE, Column, Header
from extractors.readers.context import Context
from extractors.readers.conventions import NUMBER_FIELDS
from extractors.readers.fields import LIKELY_CURRENCY, Fields, as_text, is_dollar
from extractors.readers.files import MAX_LINES, check_length
from extractors.readers.free_text import fields_in_text
from extractors.readers.grouping import RowGroups
from extractors.readers.item_reader import ItemReader
from extractors.readers.items import SHARES, Item
from extractors.readers.photos import PhotoFolder, photos_named
from extractors.readers.place_cells import PlaceCells
from extractors.readers.printed_sums import TOTALS
from extractors.readers.sum_rows import is_footer, is_subtotal, looks_like_a_sum
from extractors.readers.survey import Survey, without_repeats
from extractors.readers.tables import Row
from extractors.readers.wide import rows_of_lines
from ontology.errors import InputError
from ontology.records import Origin, Rejection, Report, Side, Stated

_IDENTITIES = (("id",), ("claim_number",), ("vin", "date"), ("registration", "date"))
IDENTIFYING = frozenset(names[0] for names in _IDENTITIES)


@dataclass
class _Draft:
    """A report while its rows are read."""

    fields: Fields = field(default_factory=dict)
    listed: dict[str, dict[str, None]] = field(default_factory=lambda: {"text": {}, "photos": {}})
    attributes: dict[str, str] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)
    shared: Item = field(default_factory=Item)  # the amounts of a row that lists lines, such as all its labour

    def state(self, found: Fields) -> None:
        for name, value in found.items():
            if (earlier := self.fields.setdefault(name, value)) != value and str(earlier).casefold() != str(
                value
            ).casefold():
                remedy = ": if each is a line's, map their column to cost" if name == "total" else ""
                raise InputError(
                    f"one report has two values for its {name.removeprefix('likely_')}, {earlier} and {value}{remedy}"
                )


class RowReader:
    """Reads the rows of one table. `rows` may be called again, to settle how numbers and dates are written."""

    def __init__(self, context: Context, rows: Callable[[], Iterator[Row]], photos: PhotoFolder | None) -> None:
        self._context = context
        self._vocabulary = context.vocabulary
        self._rows = rows
        self._photos = photos
        self._cells = CellReader(context, self._written)
        self._places = PlaceCells(context.vocabulary.ontology, self._written)
        self._survey = Survey(context.names)

    def reports(self) -> Iterator[Report | Rejection]:
        """Give reports of one row as they come, and those of several once the whole table has been seen."""
        with closing(RowGroups()) as groups:
            key = None
            for written in self._rows():
                if is_footer(self._vocabulary, written):
                    continue
                if (row := self._context.wide_rows.unfolded(written)).lines:
                    yield self.report([row])
                    continue
                try:
                    header = self._context.names.header(row.names)
                except InputError as error:
                    yield Rejection(row.where, str(error))
                    continue
                if row.is_of_a_grid and not row.problem and looks_like_a_sum(self._vocabulary, header, row):
                    yield Rejection(row.where, "passed over, because it looks like a sum of other rows", skipped=True)
                    continue
                if header.has_lines:
                    groups.add(key := self._key(row, header, key), row)
                else:
                    yield self.report([row])
            for rows in groups:
                self._survey.note(rows)
            yield from map(self._grouped_report, groups)

    def report(self, rows: Sequence[Row]) -> Report | Rejection:
        """Make one report. If any of its rows is bad, none of it is taken."""
        draft, where, shared = _Draft(), rows[0].where, rows[0].shared
        rows = rows_of_lines(rows[0]) if rows[0].lines else rows
        try:
            if len(rows) > MAX_LINES:
                raise InputError(f"its report has more than the limit of {MAX_LINES:,} lines")
            columns: set[str] = set()
            for number, row in enumerate(rows, 1):
                where = row.where
                if row.problem:
                    raise InputError(row.problem)
                header = self._context.names.header(row.names, shared)
                columns |= header.fields
                self._read_row(draft, header, row, number, len(rows))
            return self._finish(draft, columns, rows[0])
        except InputError as error:
            whole = f" (all {len(rows)} rows of this report are left out)" if 1 < len(rows) <= MAX_LINES else ""
            return Rejection(where, f"{error}{whole}")

    def _grouped_report(self, rows: Sequence[Row]) -> Report | Rejection:
        once = without_repeats(rows)
        report = self.report(once)
        if isinstance(report, Rejection) or len(once) == len(rows):
            return report
        return replace(report, warnings=(*report.warnings, "all its rows are repeated, and each was counted once"))

    def _read_row(self, draft: _Draft, header: Header, row: Row, number: int, count: int) -> None:
        item, damages, comments, total, is_named = Item(), [], [], None, False
        for column, value in zip(header.columns, row.values, strict=False):
            name, text = column.field, self._cells.text(column, value)
            if not text:
                continue
            if name == "place" and self._places.means_something_else(header, column, text):
                name = ATTRIBUTE
            is_named |= name in IDENTIFYING
            is_a_lines = name in self._vocabulary.line_fields.terms or (
                name == "cost" and (header.costs_are_of_lines or column.is_listed or count > 1)
            )
            if name == "text" and (count == 1 or column.is_listed or column.attribute in self._survey.varying):
                comments.append(text)
            elif name in draft.listed:
                draft.listed[name][text] = None
            elif name == "damage":
                damages.append((column, text))
            elif is_a_lines and name not in NUMBER_FIELDS:
                if name == "place":
                    text = f"{item.words.get(name, '')} {self._places.spelt_out(column, text)}".lstrip()
                item.words[name], item.origins[name] = text, Origin(cell=f"row {number}, {name}")
            elif name == ATTRIBUTE or (found := self._cells.value(column, value)) is None:
                check_length(len(text))
                owner = item if column.is_listed or column.attribute in self._survey.varying else draft
                owner.attributes[column.attribute] = text
            elif name == "vehicle":
                draft.fields = found | draft.fields
            elif name == "cost" and self._survey.repeats_totals:
                draft.state(found)
            else:
                if is_a_lines:
                    line = draft.shared if header.lists_lines and not column.is_listed else item
                    line.numbers[name] = found.pop(name)
                total = found.pop("total", total)
                draft.state(found)
        draft.listed["text"] |= dict.fromkeys(self._with_its_part(comment, item) for comment in comments)
        if total is not None and self._survey.has_line_totals and "cost" in item.numbers:
            item.attributes["total"] = as_text(total)
        elif total is not None and (count == 1 or total != item.amount):  # else it is only the line's
            draft.state({"total": total})
        if (printed := self._vocabulary.sums.named(item.words.get("part", ""))) in TOTALS:  # the report's own total
            if printed != "subtotal" and item.amount is not None:
                draft.fields |= {"total": item.amount} | ({} if printed == "total" else {"tax_basis": printed})
        elif damages or not is_subtotal(self._vocabulary, item, draft.items):
            if draft.items and damages and not (is_named or header.lists_lines):
                self._carry_part_down(draft.items[-1], item, damages[0][1])
            draft.items += self._items(draft, item, damages, header, number)

    def _with_its_part(self, comment: str, item: Item) -> str:
        """Put a line's part before a comment that names a damage and no part, so that it is read as that part's."""
        if "part" not in item.words:
            return comment
        kinds = phrases.kinds_named(self._vocabulary.ontology, comment)
        part = " ".join(item.words[name] for name in ("place", "part") if name in item.words)
        return f"{part}: {comment}" if "Damage" in kinds and "CarParts" not in kinds else comment

    def _carry_part_down(self, above: Item, item: Item, damage: str) -> None:
        """A row whose id is merged with the one above may have its part merged too."""
        if "part" in above.words and "part" not in item.words and not phrases.part_named(self._vocabulary, damage).sure:
            item.words["part"], item.origins["part"] = above.words["part"], above.origin("part")

    def _items(
        self, draft: _Draft, item: Item, damages: list[tuple[Column, str]], header: Header, number: int
    ) -> list[Item]:
        """Give the row's lines. Without a part column, a damage cell is a category, or else prose."""
        kinds = []
        for column, text in damages:
            if not header.costs_are_of_lines and not (self._context.codes and text.isdecimal()):
                ontology, pieces = self._vocabulary.ontology, phrases.pieces_of_list(self._vocabulary, text)
                is_category = self._vocabulary.losses.meanings(text) or phrases.is_all_labels(ontology, text)
                lists_parts = all(phrases.is_name_of(ontology, piece, "CarParts") for piece in pieces)
                if pieces[1:] and lists_parts and not phrases.concepts_in(ontology, text, "Damage"):
                    kinds += phrases.listed_parts(self._vocabulary, text)
                    continue
                if is_category or len(text.split()) < 3:
                    draft.attributes.setdefault(column.attribute, text.lower())
                if not is_category:
                    draft.listed["text"][text] = None
                    continue
            kinds.append(text)
        origins = item.origins | {"damage": Origin(cell=f"row {number}, damage")} if kinds else item.origins
        if header.costs_are_of_lines or len(kinds) < 2:
            items = [
                Item(
                    item.words | ({"damage": ", ".join(kinds)} if kinds else {}), item.numbers, origins, item.attributes
                )
            ]
        else:
            items = [Item(item.words | {"damage": kind}, origins=origins) for kind in kinds]
            items.append(Item(numbers=item.numbers, attributes=item.attributes))
        if codes := self._context.codes:
            return [line for each in items for line in codes.spell_out(each)]
        if coded := {name: item.words[name] for name in CODE_COLUMNS.intersection(item.words)}:
            if not (kinds or "part" in item.words or draft.listed["text"]):
                raise InputError("it has damage codes: name the table of their meanings with --codes")
            items[0].attributes = item.attributes | coded
        return items

    def _finish(self, draft: _Draft, columns: set[str], first: Row) -> Report:
        context, fields, text = self._context, draft.fields, "\n".join(draft.listed["text"])
        check_length(len(text))
        photos, warnings = (
            photos_named("\n".join(draft.listed["photos"]), self._photos) if draft.listed["photos"] else ([], [])
        )
        items = [item for item in (*draft.items, draft.shared) if item.words or item.numbers or item.attributes]
        if not (
            text
            or photos
            or fields.keys() & {"cost", "total"}
            or "damage" in columns
            or any(item.words or item.numbers for item in items)
        ):
            raise InputError(_why_empty(columns, first.names))
        if first.is_of_a_grid and re.fullmatch(r"\d+\.0", fields.get("id", "")):
            fields["id"] = fields["id"][:-2]  # as pandas writes whole numbers in a column with gaps
        origins: dict[str, Origin] = {}
        if text:
            found, origins = fields_in_text(text, context, given=fields)
            fields = fields | found
            items += context.codes.find(text) if context.codes else ()
        if items:
            fields |= context.lines(fields, items, partial(self._stated, items, columns))
        if "currency" in fields and fields.get(LIKELY_CURRENCY) == "USD" and not is_dollar(fields["currency"]):
            raise InputError(f"one report has amounts both in {fields['currency']} and in dollars")
        if "total" in fields and "cost" in fields:
            draft.attributes["total"] = as_text(fields.pop("total"))
        elif "total" not in fields and "cost" not in fields and columns.isdisjoint({"part", *CODE_COLUMNS}):
            shares = [item.numbers[name] for item in items for name in SHARES if name in item.numbers]
            fields |= {"cost": sum(shares, Decimal(0))} if len(shares) == len(columns.intersection(SHARES)) > 1 else {}
        extras = {"text": text, "photos": tuple(photos), "warnings": tuple(warnings), "field_origins": origins}
        return context.report(fields | extras | {"where": first.where}, draft.attributes)

    def _stated(self, items: list[Item], columns: set[str], side: Side) -> Stated:
        findings, lines = ItemReader(self._vocabulary, columns, side).read(items)
        return Stated(tuple(findings), tuple(lines))

    def _key(self, row: Row, header: Header, previous: str | None) -> str:
        """Say which report a line is of. An empty id under a filled one, as merged cells give, repeats it."""
        pairs = zip(header.columns, row.values, strict=False)
        cells = {column.field: text for column, value in pairs if (text := self._cells.text(column, value))}
        for names in _IDENTITIES:
            if names[0] in cells:
                return "\n".join(cells.get(name, "") for name in names)
        has_identity = not IDENTIFYING.isdisjoint(header.fields)
        is_bare = self._vocabulary.report_fields.terms.keys().isdisjoint(
            cells.keys() - {"cost", "total", "text", "currency", "photos"}
        )
        return previous if previous and has_identity and is_bare and row.is_of_a_grid else f"\0{row.where}"

    def _written(self) -> Iterator[tuple[Column, str]]:
        for whole in map(self._context.wide_rows.unfolded, self._rows()):
            for row in rows_of_lines(whole):
                with suppress(InputError):
                    header = self._context.names.header(row.names, whole.shared)
                    for column, value in zip(header.columns, row.values, strict=False):
                        if isinstance(value, str) and column.field != "id" and not row.problem:
                            yield column, value.strip()


def _why_empty(columns: set[str], names: tuple[str, ...]) -> str:
    if "text" in columns:
        return "its text is empty, and it has no damage or cost"
    shown = ", ".join(repr(name[:40]) for name in names[:12]) or "none"
    return f"it has no text, damage or cost. Its fields are {shown}: map one, as in --column 'NAME=text'"
