"""Reads the tables of damages and estimate lines in a document, across wrapped rows, sections and pages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from extractors.readers import phrases
from extractors.readers.columns import ATTRIBUTE, IGNORE, attribute_name, stated_in
from extractors.readers.context import Context
from extractors.readers.conventions import NUMBER, NUMBER_FIELDS, AmbiguousError
from extractors.readers.fields import Fields, qualifiers
from extractors.readers.files import MAX_LINES
from extractors.readers.items import Item
from extractors.readers.layout import Cell, Layout, Line
from extractors.readers.line_headers import TICKED, LineColumn, LineHeader, header_at, is_row_of_labels, price_list_at
from extractors.readers.sum_rows import is_subtotal, says_total
from extractors.readers.values import ValueReader
from extractors.readers.vocabulary import AMBIGUOUS, tokens_of
from ontology.errors import InputError

Sorted = dict[LineColumn, list[Cell]]

_ENDS_THE_TABLE = ("net", "tax", "gross", "total", "payment")
_SUMS_UP = ("subtotal", "parts", "labour_total", "paint_total", "carried")
_HOURS = {"labour_cost": "labour_hours", "paint_cost": "paint_hours"}
_KEPT_AS_WRITTEN = ("line", "part_number", "discount")
_FLAGS = re.compile(
    r"(?:^|\s)[A-Za-z](?=\s|$)(?<![hH])|[*#]"
)  # letters that estimating software prints beside a number


@dataclass
class LineTable:
    header: LineHeader
    items: list[Item] = field(default_factory=list)
    lines: set[int] = field(default_factory=set)  # by their index
    subtotals: list[tuple[int, dict[str, Decimal]]] = field(default_factory=list)  # after how many items, by column
    stated: Fields = field(default_factory=dict)  # currency and tax basis
    fields: set[str] = field(default_factory=set)
    unread: list[str] = field(default_factory=list)  # lines among the rows that look like rows and fit no columns


def tables_in(layout: Layout, lines: Sequence[Line], context: Context, values: ValueReader) -> list[LineTable]:
    tables: list[LineTable] = []
    at = 0
    while at < len(lines):
        if header := header_at(lines, at, context) or (None if tables else price_list_at(lines, at, context)):
            reader = _TableReader(layout, lines, header, context, values)
            if (
                tables
                and tables[-1].header.fields == header.fields
                and lines[at].page > lines[max(tables[-1].lines)].page
            ):
                reader.section = tables[-1].items[-1].section  # the header is repeated on a new page
                reader.earlier = [item for table in tables for item in table.items]
            if (table := reader.read()).items:
                tables.append(table)
                at = max(table.lines)
        at += 1
    if sum(len(table.items) for table in tables) > MAX_LINES:
        raise InputError(f"it has more than the limit of {MAX_LINES:,} lines for one report")
    return tables


class _TableReader:
    def __init__(
        self, layout: Layout, lines: Sequence[Line], header: LineHeader, context: Context, values: ValueReader
    ) -> None:
        self._layout = layout
        self._lines = lines
        self._context = context
        self._vocabulary = context.vocabulary
        self._values = values
        self._table = LineTable(header, lines=set(range(header.first, header.end)))
        self._is_numbered = False
        self._has_ticks = any(column.field == TICKED for column in header.columns)
        self._page = 0  # of the last row
        self.section = ""
        self.earlier: list[Item] = []  # the rows of the same table on the pages before
        for column in header.columns:
            if column.field in NUMBER_FIELDS:
                self._table.stated |= stated_in(context.vocabulary, column.name)

    def read(self) -> LineTable:
        """Take rows until a total, a heading, another header, or lines that are no rows."""
        table, lines = self._table, self._lines
        loose: list[int] = []  # lines of words alone, since the last row
        for at in range(table.header.end, len(lines)):
            line = lines[at]
            total = self._sum_named(line)
            if (
                total in _ENDS_THE_TABLE
                or self._ends_at(line, loose)
                or (line.is_table_row and line.after_gap and self._is_new_table(line))
            ):
                break
            cells = table.header.sort(line)
            item = self._item(line, cells)
            if item and not total:
                total = self._sum_by_amount(item, at)
            if total in _SUMS_UP and item and item.numbers:
                self._take_loose(loose, None)
                table.subtotals += [(len(table.items), item.numbers)] * (total == "subtotal")
                if len(item.numbers) > 1 and table.header.fields.isdisjoint({"unit_price", "parts_cost"}):
                    table.lines.add(at)  # prices beside hours that are not yet priced are no total of the job
            elif total == "discount" and item and item.numbers and self._follows_subtotal():
                break
            elif item and self._is_row(item, total):
                self._take_loose(loose, item)
                self._add(item, at)
            else:
                loose.append(at)
        self._take_loose(loose, None)
        self._tell_hours_from_money()
        return table

    def _sum_by_amount(self, item: Item, at: int) -> str | None:
        """Know a sum whose name is not listed: it says "total", or opens a page, and adds up the rows before it."""
        words = item.words.get("part", "")
        opens_page = not self._table.items or self._lines[at].page > self._page
        is_bare = len(item.numbers) == 1 and opens_page and not phrases.part_named(self._vocabulary, words).sure
        if not (is_bare or says_total(self._vocabulary, words)):
            return None
        earlier = [*self.earlier, *self._table.items]
        is_carried = is_bare and earlier and item.amount == sum(each.amount or 0 for each in earlier)
        return "carried" if is_carried or is_subtotal(self._vocabulary, item, earlier) else None

    def _follows_subtotal(self) -> bool:
        return any(count == len(self._table.items) for count, _ in self._table.subtotals)

    def _add(self, item: Item, at: int) -> None:
        words = item.words
        self._is_numbered |= "line" in item.attributes
        item.is_heading = (
            not item.numbers and words.keys() == {"part"} and words["part"].isupper() and self._is_numbered
        )
        if item.is_heading:
            self.section = words["part"]
        item.section = self.section
        self._table.items.append(item)
        self._page = self._lines[at].page
        self._table.lines.add(at)

    def _item(self, line: Line, cells: Sorted) -> Item | None:
        """Read a line as a row. Give None if it has words where numbers belong."""
        item = Item(medium="table" if "damage" in self._table.header.fields else "estimate")
        described: list[Cell] = []
        ticks: list[str] = []
        for column, found in cells.items():
            text, name = " ".join(cell.text for cell in found), column.field
            if name in NUMBER_FIELDS:
                if not self._number(item, column, text):
                    return None
            elif (
                name == "part"
                or (name == "line" and not text.strip(".").isdecimal())
                or (name == "operation" and len(cells) <= 2 and not self._vocabulary.operations.within(text))
            ):
                number = found[0].text if name == "line" and found[0].text.isdecimal() else ""
                item.attributes |= {"line": number} if number else {}
                described += found[bool(number) :]
            elif name == TICKED:
                if not self._is_mark(text):
                    return None
                ticks += [f"{column.name} {text}"] * phrases.is_ticked(self._vocabulary, text)
            elif self._vocabulary.is_blank(text) or name == IGNORE:
                continue
            elif name == ATTRIBUTE or name in _KEPT_AS_WRITTEN:
                item.attributes[attribute_name(column.name) if name == ATTRIBUTE else name] = text
            else:
                item.words[name], item.origins[name] = text, self._layout.origin(line, found[0].start, found[-1].end)
        if described:
            item.words["part"] = " ".join(cell.text for cell in described)
            item.origins["part"] = self._layout.origin(line, described[0].start, described[-1].end)
        elif "part_number" in item.attributes and not re.search(r"\d", item.attributes["part_number"]):
            item.words["part"] = item.attributes.pop("part_number")  # a charge that is set apart from the descriptions
            item.origins["part"] = self._layout.origin(line, line.start, line.end)
        if self._has_ticks and phrases.part_named(self._vocabulary, item.words.get("part", "")).parts:
            item.words["damage"] = ", ".join(ticks)
        return item

    def _is_mark(self, text: str) -> bool:
        words = self._vocabulary
        return (
            len(text) < 3
            or words.is_blank(text)
            or bool(words.answers.named(text) or phrases.severity_in(words.ontology, text))
        )

    def _number(self, item: Item, column: LineColumn, text: str) -> bool:
        if not NUMBER.search(text):
            return len(text) <= 10 and len(text.split()) <= 3  # "Incl.", "offert"
        written = re.sub(r"\s*/\s*\w+$", "", _FLAGS.sub("", text)).strip()
        try:
            found = self._values.fields.read(
                column.field, written, currency=self._table.stated.get("currency") or self._values.currency
            )
        except AmbiguousError:
            raise
        except InputError:
            return False
        item.numbers[column.field] = found.pop(column.field)
        self._table.stated |= found
        return True

    def _is_row(self, item: Item, total: str | None) -> bool:
        words = item.words
        if (
            (re.fullmatch(r"[\W\d]+", words.get("part", "x")) and not self._context.codes)
            or words.get("part", "").endswith(":")
            or (total and "part" not in words)
        ):
            return False
        return bool(
            item.numbers
            or "line" in item.attributes
            or (len(words) > 1)
            or (words and "part" not in words and "code" in words)
        )

    def _take_loose(self, loose: list[int], following: Item | None) -> None:
        """Sort the lines between two rows into the wrapped end of the first, its note, and the section of the next."""
        table = self._table
        for at in loose:
            line, last = self._lines[at], table.items[-1] if table.items else None
            text = self._layout.text[line.start : line.end].replace("\t", " ")
            cue = self._vocabulary.line_cues.at(tokens_of(text))
            is_attached = bool(last) and at - 1 in table.lines and (not line.after_gap or self._is_numbered)
            if (
                following
                and at == loose[-1]
                and "part" not in following.words
                and len(line.cells) == 1
                and not self._is_under_damage(line)
            ):
                following.words["part"] = text  # its numbers are centred beside a description of two lines
                following.origins["part"] = self._layout.origin(line, line.start, line.end)
            elif (
                last
                and is_attached
                and cue
                and cue.meaning.value == "note"
                and text[cue.end :].lstrip().startswith(":")
            ):
                last.words["note"] = f"{last.words.get('note', '')} {text.partition(':')[2].strip()}".strip()
            elif following and self._is_section(line, text, last) and not self._is_under_damage(line):
                self.section = text
            elif following and at == loose[-1] and self._is_nearer_to_next(at):
                for column, found in table.header.sort(line).items():
                    if column.field in ("part", "damage", "place", "operation"):
                        words = [*(cell.text for cell in found), following.words.get(column.field, "")]
                        following.words[column.field] = " ".join(words).strip()
            elif not (last and is_attached and self._extend(last, line, text)):
                table.unread += [text] * bool(
                    following and len(line.cells) > 2 and NUMBER.search(text) and not self._sum_named(line)
                )
                continue
            table.lines.add(at)
        loose.clear()

    def _is_under_damage(self, line: Line) -> bool:
        return any(column.field == "damage" for column in self._table.header.sort(line))

    def _is_nearer_to_next(self, at: int) -> bool:
        """Say whether a line starts the row below, as it does where cells are centred from top to bottom."""
        above, line, below = self._lines[at - 1 : at + 2]
        return not self._is_numbered and above.page == below.page and below.y - line.y < line.y - above.y - 1

    def _is_section(self, line: Line, text: str, last: Item | None) -> bool:
        if len(line.cells) > 1 or len(text) > 60 or re.search(r"\d{2}", text):
            return False
        if self._is_numbered:
            return text.istitle() and phrases.part_named(self._vocabulary, text).sure
        is_louder = text.isupper() and not (last and last.words.get("part", "").isupper()) and text[0] != "("
        is_known = self._vocabulary.sums.named(text) is not None
        return not last or is_louder or is_known or line.is_table_row or line.after_gap

    def _extend(self, item: Item, line: Line, text: str) -> bool:
        """Add a wrapped line to the cells above it."""
        if says_total(self._vocabulary, text) and NUMBER.search(text):
            return False
        if "note" in item.words and len(line.cells) == 1:
            item.words["note"] += f" {text}"
            return True
        cells = self._table.header.sort(line)
        if line.is_table_row or any(
            column.field in NUMBER_FIELDS
            or sum(cell.overlap(other.left, other.right) > 0 for other in self._table.header.columns) > 1
            for column, found in cells.items()
            for cell in found
        ):
            return False
        for column, found in cells.items():
            more = " ".join(cell.text for cell in found)
            if column.field in item.words:
                item.words[column.field] += f" {more}"
        return True

    def _sum_named(self, line: Line) -> str | None:
        """Give the sum that a line's first cell names before any colon, with at most a currency or a tax basis."""
        name = re.split(r":|\(?\d[\d.,]* ?%|[$€£]|(?<=\s)\d", line.cells[0].text)[0]
        match = self._vocabulary.sums.at(tokens_of(name))
        is_whole = match and qualifiers(self._vocabulary, name[match.end :]) is not None
        return match.meaning.value if match and is_whole else self._vocabulary.sums.named(name)

    def _ends_at(self, line: Line, loose: list[int]) -> bool:
        text = line.cells[0].text
        section = self._vocabulary.sections.named(text.partition(":")[0])
        is_note = (
            self._vocabulary.line_cues.named(text.partition(":")[0]) == "note" and ":" in text and not line.after_gap
        )
        is_heading = section and not is_note and (len(line.cells) == 1 or ":" in text) and section != "other_key"
        near = self._lines[loose[0] - 1 : loose[0] + 12] if loose else ()
        patience = 12 if len({each.page for each in near}) > 1 or self._is_numbered else 5
        return bool(is_heading) or line.is_title or len(loose) > patience or is_row_of_labels(line, self._context)

    def _is_new_table(self, line: Line) -> bool:
        return len(line.cells) > 1 and not any(column.field == "part" for column in self._table.header.sort(line))

    def _tell_hours_from_money(self) -> None:
        """Read a column named only "Labor" or "Paint" as hours, if its numbers are small and no total includes them."""
        table = self._table
        table.fields = table.header.fields
        rows = [item.numbers for item in table.items]
        for column in table.header.columns:
            numbers = [row[column.field] for row in rows if column.field in row]
            if column.field in _HOURS and column.rank == AMBIGUOUS and not stated_in(self._vocabulary, column.name):
                is_in_tenths = all(number.as_tuple().exponent == -1 for number in numbers)
                if is_in_tenths or all(number < 15 for number in numbers):
                    table.fields = table.fields - {column.field} | {_HOURS[column.field]}
                    for row in [*rows, *(row for _, row in table.subtotals)]:
                        row.update({_HOURS[column.field]: row.pop(column.field)} if column.field in row else {})
