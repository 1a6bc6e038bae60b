"""Finds the keys of the ontology in a document or a text, and where the value of each may be."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from extractors.readers.fields import qualifiers
from extractors.readers.layout import Cell, Layout, Line
from extractors.readers.vocabulary import LABEL, Meaning, Vocabulary, has_tokens, tokens_of
from ontology.terms import DG

_COLON = re.compile(r"\.?\s*(?:\([^()]{1,15}\)\s*|[\d.,]+ ?%\s*)?[:=：]\s*")
_UNIT_AND_COLON = re.compile(r"([^:=：\d]{1,25})[:=：]\s*")
_CLAUSE_START = re.compile(r"(?:^|[,;.(/،•*–—]|\s-|^-)\s*$")
# Neither a bare number, which may be an amount, nor a month or a span of years, which many documents share.
_SERIAL = re.compile(r" (?!\d+[-/](?:19|20)\d\d$)(?:[A-Z]+-?|\d+[-/])(?:\d+[-/])*\d{3,}")
_OFTEN_QUALIFIED = frozenset({"date", "year", "price", "total"})  # a "Renewal date" is not the date
_MID_SENTENCE = frozenset({"registration", "vin", "mileage", "claim_number", "id"})  # their values show what they are


class Span(NamedTuple):
    line: Line
    start: int
    end: int


class Pair(NamedTuple):
    """A key, and the places where its value may be: after it, in the cells that follow, or under it."""

    meaning: Meaning
    key: Span
    places: tuple[Span, ...]
    marked: bool  # by a colon, or by being alone in its cell
    opens: bool  # it starts a cell or a clause


def pairs_in(layout: Layout, lines: Sequence[Line], vocabulary: Vocabulary) -> list[Pair]:
    """Find the keys on some lines. Several may share a line, and an empty value does not run into the next key."""
    keys = [[list(_keys_in(layout.text, line, cell, vocabulary)) for cell in line.cells] for line in lines]
    pairs = []
    for row, line in enumerate(lines):
        starts_with_key = [
            (bool(found) and found[0].key.start <= cell.start + 2 and found[0].marked) or cell.text.endswith(":")
            for cell, found in zip(line.cells, keys[row], strict=True)
        ]
        bare = [bool(found) and not found[0].places and found[0].marked for found in keys[row]]
        is_header = any(bare[at] and bare[at + 1] and ":" not in line.cells[at].text for at in range(len(bare) - 1))
        for column, cell in enumerate(line.cells):
            for pair in keys[row][column]:
                if (
                    pair.marked
                    and pair is keys[row][column][-1]
                    and (not pair.places or vocabulary.is_a(pair.meaning, DG.PrintedSum))
                ):
                    stop = next((at for at in range(column + 1, len(bare)) if starts_with_key[at]), len(bare))
                    beside = (
                        []
                        if is_header
                        else [Span(line, other.start, other.end) for other in line.cells[column + 1 : stop]]
                    )
                    below = (
                        _below(cell, lines[row + 1], keys[row + 1])
                        if not beside and not pair.places and row + 1 < len(lines)
                        else []
                    )
                    pair = pair._replace(places=(*pair.places, *beside, *below))
                pairs.append(pair)
    return pairs


def _below(key: Cell, line: Line, keys: list[list[Pair]]) -> list[Span]:
    cell, found = max(zip(line.cells, keys, strict=True), key=lambda each: each[0].overlap(key.left, key.right))
    is_key = any(pair.marked for pair in found) or re.search(r"\D:", cell.text)
    return (
        [] if is_key or line.after_gap or cell.overlap(key.left, key.right) <= 0 else [Span(line, cell.start, cell.end)]
    )


def _keys_in(text: str, line: Line, cell: Cell, vocabulary: Vocabulary) -> Iterator[Pair]:
    found: list[Pair] = []
    for meaning, start, end in vocabulary.keys.scan(tokens_of(text, cell.start, cell.end)):
        if found and start < found[-1].key.end:  # the "VAT" of "Total excl VAT" is no key
            continue
        end += text[end : end + 1] == "°"
        colon = _COLON.match(text, end, cell.end)
        if not colon and (unit := _UNIT_AND_COLON.match(text, end, cell.end)) and qualifiers(vocabulary, unit[1]):
            colon = unit
        before = text[max(cell.start, start - 60) : start]
        is_first = not has_tokens(before)
        opens = is_first or bool(_CLAUSE_START.search(before))
        rest = text[end : min(cell.end, end + 40)]
        is_alone = (
            is_first
            and qualifiers(vocabulary, re.sub(r"[\d.,]+ ?%", "", rest)) is not None
            and not re.search(r"\d(?![\d.,]* ?%)", rest)
        )
        if meaning.value in _OFTEN_QUALIFIED and not opens and re.search(r"(?<!:) [^\W\d]+ $", f" {before}"):
            continue
        follows_value = bool(found) and found[-1].marked and found[-1].key.start > start - 80
        if (colon and (opens or follows_value or meaning.value in _MID_SENTENCE - {"id"} or ":" in before)) or is_alone:
            found.append(
                Pair(meaning, Span(line, start, colon.end() if colon else cell.end), (), True, opens or follows_value)
            )
        elif (
            meaning.rank <= LABEL
            and (opens or follows_value or meaning.value in _MID_SENTENCE)
            and not vocabulary.is_a(meaning, DG.Section)
        ):
            found.append(Pair(meaning, Span(line, start, end), (), False, opens))
        elif is_first and _SERIAL.fullmatch(rest):  # a heading such as "INVOICE 2025-114"
            ids = [each for each in vocabulary.keys.meanings(text[start:end]) if each.value == "id"]
            found += [Pair(each, Span(line, start, end), (), False, opens) for each in ids[:1]]
    for index, pair in enumerate(found):
        stops = (later.key.start for later in found[index + 1 : index + 20] if later.marked or not pair.marked)
        words = text[pair.key.end : next(stops, cell.end)]
        start = pair.key.end + len(words) - len(words.lstrip(" .#°"))
        value = words.lstrip(" .#°").rstrip()
        yield pair._replace(places=(Span(line, start, start + len(value)),) if value.strip(",;-/") else ())
