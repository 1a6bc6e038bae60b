"""Sets the words of a page into lines and cells, by where they stand and not by the order in which they were drawn."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from extractors.readers.layout import Box, Cell, LayoutWriter, Line, Word, around
from extractors.text.folding import is_arabic

BARS = "|│║"
_CELL_GAP = 0.7  # in heights of the text; a space is about 0.3, and 0.55 in a typewriter's face
_PARAGRAPH_GAP = 1.9


class Placed(NamedTuple):
    """A word. Its position is as the page is read, with y growing downwards; `box` is in the PDF's own frame."""

    text: str
    left: float
    right: float
    y: float
    height: float
    box: Box


def write_page(writer: LayoutWriter, words: Sequence[Placed], page: int, width: float) -> None:
    """Add a page's lines. A sentence that wraps at the margin goes on after a space, not a line break."""
    previous: list[Placed] = []
    was_paragraph = False
    margin = width - min((word.left for word in words), default=0)
    span = 2 * max((word.right for word in words), default=0) - width  # between the margins of a page in Arabic
    for row in _rows(words):
        if not (cells := tuple(_cells(row))):
            continue
        after_gap = bool(previous) and row[0].y - previous[0].y > _PARAGRAPH_GAP * max(
            row[0].height, previous[0].height
        )
        goes_on = was_paragraph and len(cells) == 1 and not after_gap and _wraps(previous, row, margin, span)
        writer.add(Line(cells, page, after_gap, y=row[0].y), " " if goes_on else "\n")
        previous, was_paragraph = row, len(cells[-1].text) > 40


def _rows(words: Sequence[Placed]) -> Iterator[list[Placed]]:
    row: list[Placed] = []
    for word in sorted(words, key=lambda word: word.y):
        if row and word.y - row[0].y > 0.45 * max(min(word.height, row[0].height), row[-1].height * 0.8):
            yield sorted(row, key=lambda word: word.left)
            row = []
        row.append(word)
    if row:
        yield sorted(row, key=lambda word: word.left)


def _cells(row: list[Placed]) -> list[Cell]:
    groups: list[list[Placed]] = [[]]
    for word in row:
        is_rule = word.text in BARS or re.fullmatch(r"[-=_.+*─═]{3,}", word.text)
        if is_rule or (groups[-1] and word.left - groups[-1][-1].right > _CELL_GAP * word.height):
            groups.append([])
        groups[-1] += [] if is_rule else [word]
    cells = [_cell(group) for group in groups if group]
    return cells[::-1] if _reads_leftwards(row) else cells


def _cell(group: list[Placed]) -> Cell:
    text, words = "", []
    ordered = _in_reading_order(group)
    for before, word in pairwise([ordered[0], *ordered]):
        text += "" if _touch(before, word) else " "
        words.append(Word(len(text), len(text) + len(word.text), word.box))
        text += word.text
    return Cell(text, 0, group[0].left, group[-1].right, tuple(words))


def _touch(one: Placed, other: Placed) -> bool:
    return max(other.left - one.right, one.left - other.right) < 0.08 * other.height


def _in_reading_order(group: list[Placed]) -> list[Placed]:
    """Turn Arabic round, but not the runs of Latin words and numbers within it."""
    if not _arabic_at(group):
        return group
    joined = group[:1]
    for word in group[1:]:  # the pieces of 03/04/2025 must not be turned
        last = joined[-1]
        if _touch(last, word) and not re.search("[\u0621-\u064a]", last.text + word.text):
            joined[-1] = last._replace(text=last.text + word.text, right=word.right, box=around([last.box, word.box]))
        else:
            joined.append(word)
    joined = [word._replace(text=re.sub(r"^%([\d.,]+)$", r"\1%", word.text)) for word in joined]
    runs = [
        list(run) for _, run in groupby(joined, lambda word: word.text.isascii() and any(map(str.isalnum, word.text)))
    ]
    if _reads_leftwards(group):
        return [word for run in runs[::-1] for word in (run if _is_latin(run) else run[::-1])]
    for run in runs:  # the signs around an Arabic phrase belong to the line, and keep their place
        if at := _arabic_at(run):
            run[at[0] : at[-1] + 1] = run[at[0] : at[-1] + 1][::-1]
    return [word for run in runs for word in run]


def _is_latin(run: list[Placed]) -> bool:
    return any(re.search("[A-Za-z]", word.text) for word in run)


def _arabic_at(words: list[Placed]) -> list[int]:
    return [at for at, word in enumerate(words) if is_arabic(word.text)]


def _reads_leftwards(words: list[Placed]) -> bool:
    return is_arabic(words[-1].text) or len(_arabic_at(words)) * 2 > len(words)


def _wraps(previous: list[Placed], row: list[Placed], margin: float, span: float) -> bool:
    if _reads_leftwards(previous):
        return previous[-1].right - previous[0].left > 0.8 * span and not previous[0].text.endswith((".", ":"))
    if previous[-1].text.endswith((".", ":", ";")) or row[0].text in "-•*–":
        return False
    would_overflow = previous[-1].right + row[0].height + row[0].right - row[0].left > margin
    return (would_overflow and not row[0].text.endswith(":")) or (
        row[0].text.islower() and previous[-1].right > 0.75 * margin
    )
