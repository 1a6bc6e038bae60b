"""The one form that every document takes: its text, and where each word of it stands."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from extractors.readers.fields import plain_characters
from extractors.readers.files import check_length
from ontology.records import Origin, Photo

Box = tuple[float, float, float, float]  # left, bottom, right, top

COLUMN_WIDTH = 1000  # of the cells of a table that has no geometry
_RULE = r"(?:(?<!\w)!|!(?=\S)(?![.?)])|[|│║])"  # a bar, or the "!" that French experts' software draws columns with
_TEXT_CELL = re.compile(rf"(?=\S)(?:[^\s!|│║]+|(?!{_RULE})\S| (?=\S)(?!{_RULE}))+")
_RULED_CELL = re.compile(r"[^!|│║\s](?:[^!|│║\s]| (?=[^!|│║\s]))*")
_LEADER = re.compile(r"[._…]{3,}|[-=─═+*]{3,}")


class Word(NamedTuple):
    start: int
    end: int
    box: Box


class Cell(NamedTuple):
    """Words that stand together on a line. `left` and `right` are in any unit that holds for the whole page."""

    text: str
    start: int
    left: float
    right: float
    words: tuple[Word, ...] = ()

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def overlap(self, left: float, right: float) -> float:
        """Give the width shared with a column, or minus the distance to it."""
        return min(self.right, right) - max(self.left, left)


class Line(NamedTuple):
    cells: tuple[Cell, ...]
    page: int = 1
    after_gap: bool = False  # an empty line, or as much space, comes before it
    is_title: bool = False  # by its style
    is_table_row: bool = False  # of a real table, in which nothing wraps
    y: float = 0  # down its page, in a PDF

    @property
    def start(self) -> int:
        return self.cells[0].start

    @property
    def end(self) -> int:
        return self.cells[-1].end


@dataclass
class Layout:
    text: str = ""
    lines: list[Line] = field(default_factory=list)
    page_starts: list[int] = field(default_factory=list)
    photos: list[Photo] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    document: bytes | None = None
    blanked: list[tuple[int, int]] = field(default_factory=list)

    def origin(self, line: Line, start: int, end: int) -> Origin:
        """Give a span with its page and box, if the document has pages."""
        boxes = boxes_in(line, start, end)
        return Origin(start, end, line.page if self.page_starts else None, around(boxes) if boxes else None)

    def keeping(self, kept: Sequence[Sequence[Cell]]) -> "Layout":
        """Give the layout with only these cells on each line. The rest of the text is blanked, so that offsets hold."""
        letters, lines, blanked = list(self.text), [], list(self.blanked)
        for line, cells in zip(self.lines, kept, strict=True):
            if tuple(cells) != line.cells:
                edges = [line.start, *(edge for cell in cells for edge in (cell.start, cell.end)), line.end]
                blanked += zip(edges[::2], edges[1::2], strict=True)
                letters[line.start : line.end] = " " * (line.end - line.start)
                for cell in cells:
                    letters[cell.start : cell.end] = cell.text
                for cell in cells[1:]:
                    letters[cell.start - 1] = "\t"
            lines += [line._replace(cells=tuple(cells))] if cells else []
        return replace(self, text="".join(letters), lines=lines, blanked=blanked)


class LayoutWriter:
    """Builds a layout line by line, with a tab between cells."""

    def __init__(self) -> None:
        self.layout = Layout()
        self._pieces: list[str] = []
        self.length = 0

    def add(self, line: Line, separator: str = "\n") -> None:
        """Add a line whose cells, and the words within each, count their offsets from 0."""
        cells = []
        for index, cell in enumerate(cell for cell in line.cells if cell.text):
            self.write("\t" if index else separator * bool(self.length))
            words = tuple(Word(word.start + self.length, word.end + self.length, word.box) for word in cell.words)
            cells.append(cell._replace(start=self.length, words=words))
            self.write(cell.text)
        if cells:
            self.layout.lines.append(line._replace(cells=tuple(cells)))

    def add_row(self, texts: Sequence[str], *, after_gap: bool = False) -> None:
        cells = (
            Cell(" ".join(text.split()), 0, at * COLUMN_WIDTH, (at + 0.9) * COLUMN_WIDTH)
            for at, text in enumerate(texts)
        )
        self.add(Line(tuple(cells), after_gap=after_gap, is_table_row=True))

    def write(self, text: str) -> None:
        self._pieces.append(text)
        self.length += len(text)
        check_length(self.length)

    def finish(self) -> Layout:
        self.layout.text = "".join(self._pieces)
        return self.layout


def tidy(text: str) -> str:
    """Drop the white space at the ends of a text and of its lines, but for indents, which columns depend on."""
    lines = [line.rstrip() for line in plain_characters(text).replace("\f", "\n").split("\n")]
    return textwrap.dedent("\n".join(lines).strip("\n"))


def layout_of_text(text: str) -> Layout:
    """Lay out plain text as it is, in columns of one character. Tabs, bars and runs of spaces part its cells."""
    check_length(len(text))
    lines, start, after_gap = [], 0, False
    for written in text.split("\n"):
        cells = cells_of_text(written, start)
        if cells:
            lines.append(Line(cells, after_gap=after_gap, is_table_row="\t" in written.strip()))
        after_gap, start = not written.strip(), start + len(written) + 1
    return Layout(text, lines)


def cells_of_text(written: str, start: int = 0) -> tuple[Cell, ...]:
    blanked = _LEADER.sub(lambda leader: " " * len(leader[0]), written)
    is_ruled = blanked.count("!") > 2 and "!!" not in blanked and bool(re.search(r"(^|\s)!", blanked))
    is_tabbed, cells = "\t" in written.strip(), []
    for match in (_RULED_CELL if is_ruled else _TEXT_CELL).finditer(blanked):
        shift = written.count("\t", 0, match.start()) * COLUMN_WIDTH if is_tabbed and len(written) < 2000 else 0
        left, right = (shift, shift + 0.9 * COLUMN_WIDTH) if is_tabbed else match.span()
        cells.append(Cell(match[0], start + match.start(), left, right))
    return tuple(cells)


def boxes_in(line: Line, start: int, end: int) -> list[Box]:
    return [word.box for cell in line.cells for word in cell.words if word.start < end and start < word.end]


def around(boxes: Iterable[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return round(min(lefts), 1), round(min(bottoms), 1), round(max(rights), 1), round(max(tops), 1)
