"""Transport damage codes: an area, a type and a severity, whose meanings come from the user's code table."""

import csv
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from extractors.readers.files import read_text
from extractors.readers.items import Item
from extractors.text.folding import fold
from ontology.errors import InputError
from ontology.records import Origin

# A kind of code: the column that holds it alone, and the word of a line that it stands for.
KINDS = {"area": ("area_code", "part"), "type": ("type_code", "damage"), "severity": ("severity_code", "severity")}
CODE_COLUMNS = frozenset({"code", *(column for column, _ in KINDS.values())})

_IN_TEXT = re.compile(r"(?<![\w./-])(\w{1,3})([-./])(\w{1,3})\2(\w{1,2})(?![\w/-]|\.\w)")


class CodeTable:
    """The meaning of each code, in words that the ontology knows."""

    def __init__(self, path: Path) -> None:
        self._meanings: dict[str, dict[str, str]] = {kind: {} for kind in KINDS}
        self._widths = dict.fromkeys(KINDS, 1)
        lines = [line for line in read_text(path, None).splitlines() if line.strip(" ,;\t")]
        header = next((at for at, line in enumerate(lines) if re.match(r"(?i)\W*kind\W+code\W+meaning", line)), None)
        if header is None:
            raise InputError("it needs the columns kind, code and meaning")
        for row in csv.reader(lines[header + 1 :], delimiter=max(",;\t|", key=lines[header].count)):
            kind, code, meaning = (cell.strip() for cell in [*row, "", ""][:3])
            if (kind := kind.lower()) not in KINDS or not code:
                raise InputError(f"the row {row} needs a code, and one of the kinds {', '.join(KINDS)}")
            if self._meanings[kind].setdefault(_plain(code), meaning) != meaning:
                raise InputError(f"the {kind} code {code} has two meanings")
            self._widths[kind] = max(self._widths[kind], len(code))

    @staticmethod
    def at(path: Path) -> "CodeTable":
        try:
            return _load(path, path.stat().st_mtime_ns)
        except (OSError, InputError, csv.Error) as error:
            raise InputError(f"The code table {path} cannot be read: {error}") from error

    def spell_out(self, item: Item) -> list[Item]:
        """Give the line with words in place of its codes. A cell of several codes gives several lines."""
        words = item.words
        if "code" in words:
            codes = re.split(r"\s*[,;+\n]\s*|(?<=\S{5})\s+", words["code"])
            shared = len(codes) > 1
            lines = [self._item(self._split(code), item.origin("code"), None if shared else item) for code in codes]
            return lines + [
                Item({"part": words["code"]}, item.numbers, item.origins, item.attributes, medium="estimate")
            ] * (shared and bool(item.numbers))
        codes_by_kind = {
            kind: code
            for kind, (column, word) in KINDS.items()
            if (
                code := words.get(column)
                or self._code_in(kind, words.get(word) or words.get("place", "") * (kind == "area"))
            )
        }
        return [self._item(codes_by_kind, item.origin("area_code"), item)] if codes_by_kind else [item]

    def find(self, text: str) -> Iterator[Item]:
        """Give a line for each code, such as 03-12-1, whose three parts are all in the table."""
        for match in _IN_TEXT.finditer(text):
            codes = dict(zip(KINDS, match.group(1, 3, 4), strict=True))
            if all(
                _plain(code) in self._meanings[kind] and len(code) <= self._widths[kind] for kind, code in codes.items()
            ):
                yield self._item(codes, Origin(*match.span()), None)

    def _code_in(self, kind: str, cell: str) -> str:
        """Take a cell of an ordinary column as a code if it is one, or is a number and so can be nothing else."""
        return cell if cell.isdecimal() or _plain(cell) in self._meanings[kind] else ""

    def _split(self, code: str) -> dict[str, str]:
        pieces = re.split(r"[-./ ]+", code)
        area, kind, severity = self._widths.values()
        if len(pieces) == 1 and area + kind < len(code) + code.isdecimal() and len(code) <= area + kind + severity:
            padded = code.zfill(area + kind + severity)  # a spreadsheet drops the leading zero
            pieces = [padded[:area], padded[area : area + kind], padded[area + kind :]]
        if len(pieces) not in (2, 3):
            raise InputError(f"{code[:40]!r} is not an area, a type and a severity code")
        return dict(zip(KINDS, pieces, strict=False))

    def _item(self, codes: dict[str, str], origin: Origin, line: Item | None) -> Item:
        line = line or Item()
        words = {
            name: text for name, text in line.words.items() if name not in CODE_COLUMNS and text not in codes.values()
        }
        for kind, code in codes.items():
            if _plain(code) not in self._meanings[kind]:
                raise InputError(f"the {kind} code {code[:40]!r} is not in the code table")
            words[KINDS[kind][1]] = self._meanings[kind][_plain(code)]
        return Item(words, line.numbers, {"part": origin}, line.attributes, medium="code")


@lru_cache(maxsize=2)
def _load(path: Path, _changed: int) -> CodeTable:
    return CodeTable(path)


def _plain(code: str) -> str:
    return fold(code).lstrip("0") or "0" * bool(code)
