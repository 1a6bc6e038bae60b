"""Gives the words of a PDF page with their positions, from the boxes of its characters."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from extractors.readers.files import check_length
from extractors.readers.layout import Box
from extractors.readers.placement import BARS, Placed

_SOFT_HYPHENS = "\x02\xad\ufffe"  # as PDFium marks a hyphen at the end of a line
_ASCENT, _DESCENT, _BEARING = 0.93, 0.23, 0.04  # of a usual font, in its size
_LIGATURES = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")


class _Character(NamedTuple):
    text: str
    box: Box  # in the page's frame
    upright: Box  # left, top, right, bottom, as the text is read


def words_of(page: pypdfium2.PdfPage) -> list[Placed]:
    """Give the words that run the way most of the page does, which leaves out watermarks and margin notes."""
    with closing(page.get_textpage()) as text:
        count = text.count_chars()
        check_length(count)
        letters = [chr(code if (code := raw.FPDFText_GetUnicode(text, at)) < 0x110000 else 0) for at in range(count)]
        angles = {at: _angle(text, at) for at in range(count) if not letters[at].isspace()}
        if not angles:
            return []
        usual = Counter(angles.values()).most_common(1)[0][0]
        bars = BARS + "!" * (letters.count("!") >= 12)  # French experts' software draws columns with them
        characters = (
            _character(text, at, "|" if letter in bars else letter, usual) if angles.get(at) == usual else None
            for at, letter in enumerate(letters)
        )
        words = [_word(run) for run in _runs(characters)]
    shift = min(0.0, *(word.left - 30 for word in words)) if usual else 0.0
    return [word._replace(left=word.left - shift, right=word.right - shift) for word in words if word.text]


def is_garbled(words: list[Placed]) -> bool:
    """Say whether the fonts hide what their signs mean, so that the page can only be read as a picture."""
    text = "".join(word.text for word in words)
    return sum(letter == "\ufffd" for letter in text) > 0.25 * len(text)


def _matrix(text: pypdfium2.PdfTextPage, at: int) -> raw.FS_MATRIX:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text, at, ctypes.byref(matrix))
    return matrix


def _angle(text: pypdfium2.PdfTextPage, at: int) -> int:
    matrix = _matrix(text, at)
    return round(math.degrees(math.atan2(matrix.b, matrix.a)) / 15) * 15 % 360


def _character(text: pypdfium2.PdfTextPage, at: int, letter: str, angle: int) -> _Character:
    left, bottom, right, top = box = _full_box(text, at) if angle == 0 else text.get_charbox(at, loose=True)
    turned = {90: (bottom, left, top, right), 180: (-right, bottom, -left, top), 270: (-top, -right, -bottom, -left)}
    if letter in _SOFT_HYPHENS:
        letter = "-"
    elif unicodedata.category(letter) in ("Cc", "Co", "Cs", "Cn"):
        letter = "\ufffd"
    return _Character(letter, box, turned.get(angle, (left, -top, right, -bottom)))


def _full_box(text: pypdfium2.PdfTextPage, at: int) -> Box:
    """Give a box as tall as the line. PDFium gives just the ink of a shape that is spelt out, as browsers do Arabic."""
    box: Box = text.get_charbox(at, loose=True)
    if box != text.get_charbox(at):
        return box
    x, baseline = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(text, at, x, baseline)
    size = raw.FPDFText_GetFontSize(text, at) * abs(_matrix(text, at).d)
    if box[3] - box[1] >= size:
        return box
    left, right = min(box[0], x.value), box[2] + _BEARING * size
    return left, baseline.value - _DESCENT * size, right, baseline.value + _ASCENT * size


def _runs(characters: Iterator[_Character | None]) -> Iterator[list[_Character]]:
    run: list[_Character] = []
    for character in characters:
        if run and not (character and _adjoins(run[-1], character)):
            yield run
            run = []
        if character:
            run.append(character)
    if run:
        yield run


def _adjoins(last: _Character, following: _Character) -> bool:
    (left, top, right, bottom), (next_left, next_top, next_right, _) = last.upright, following.upright
    is_near = max(next_left - right, left - next_right, abs(next_top - top) / 2) < 0.25 * (bottom - top)
    return (
        is_near and "|" not in (last.text, following.text) and _is_arabic_letter(last) == _is_arabic_letter(following)
    )


def _is_arabic_letter(character: _Character) -> bool:
    return unicodedata.bidirectional(character.text) in ("AL", "NSM") and character.text > "\u0600"


def _word(run: list[_Character]) -> Placed:
    if _is_arabic_letter(run[0]):
        # The letters of a ligature share one box, and nearly all ligatures start with lam.
        run = sorted(run, key=lambda character: (-round(character.upright[2], 1), character.text != "ل"))
    text = _LIGATURES.sub(lambda signs: unicodedata.normalize("NFKC", signs[0]), "".join(each.text for each in run))
    lefts, tops, rights, bottoms = zip(*(each.upright for each in run), strict=True)
    edges = list(zip(*(each.box for each in run), strict=True))
    box = (min(edges[0]), min(edges[1]), max(edges[2]), max(edges[3]))
    height = max(max(bottoms) - min(tops), 1.0)
    return Placed(
        unicodedata.normalize("NFC", text), min(lefts), max(rights), (min(tops) + max(bottoms)) / 2, height, box
    )
