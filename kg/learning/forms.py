"""Generalises field patterns from several corrected values: the key that they share, and the shape of the value."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from kg.corrections.log import overlap
from kg.learning.cases import Case
from kg.learning.lessons import Lesson, lesson_id
from kg.learning.patterns import AMOUNTS, WHOLE_NUMBER, FieldPattern, read_value
from kg.store.entries import Derivation
from ontology.loader import Ontology
from ontology.records import Origin

FEWEST_EXAMPLES = 2
_REACH = 60  # characters on either side of a value
_KEY_WORDS = 3
_AMOUNT = rf"(?<![\d.,]){WHOLE_NUMBER}(?:[.,]\d{{1,2}})?(?![.,]?\d)"
_DATE = r"(?<!\d)(?:\d{1,4}[-./ ]\d{1,2}[-./ ]\d{1,4}|\d{8}|\d{6})(?!\d)"
_DATE_FORMATS = [
    mark.join(order.replace("Y", year).split())
    for order in ("%d %m %Y", "%m %d %Y", "%Y %m %d")
    for year in "Yy"
    for mark in ("/", "-", ".", " ", "")
]
_TOKEN = re.compile(r"[^\W\d_]+|\d+|\s*\n\s*|[^\S\n]{2,}|\t|\S")
_ENDS_A_KEY = re.compile(r"[\d\s|;,]")


class _Example(NamedTuple):
    case: Case
    origin: Origin
    notations: list[str]  # those in which the words give the right value

    @property
    def words(self) -> str:
        return self.case.text[self.origin.start : self.origin.end]

    def key(self, *, leads: bool) -> list[str]:
        """Give the tokens before or after the value, nearest first, as far as they can be its key."""
        start, end, text = self.origin.start or 0, self.origin.end or 0, self.case.text
        beside = text[max(0, start - _REACH) : start] if leads else text[end : end + _REACH].partition("\n")[0]
        tokens = _TOKEN.findall(beside.lower())[:: -1 if leads else 1]
        signs = list(takewhile(lambda token: not token.isalnum(), tokens))
        key = [sign for sign in signs if not sign.isspace()]
        for token in takewhile(lambda token: not _ENDS_A_KEY.match(token), tokens[len(signs) :]):
            if sum(map(str.isalpha, key)) < _KEY_WORDS:
                key.append(token)
        return key


def field_patterns(ontology: Ontology, readings: Sequence[tuple[Case, Derivation]]) -> Iterator[Lesson]:
    examples: dict[tuple[str, bool], list[_Example]] = defaultdict(list)
    for case, read in readings:
        for name in case.misread(read):
            if case.fields[name]:
                examples[name, False] += _located(case, name, ontology)
            elif (origin := read.fields.field_origins.get(name)) and origin.start is not None:
                examples[name, True].append(_Example(case, _value_within(case, name, origin), [""]))
    for (name, excludes), unexplained in examples.items():
        for leads in (True, False):
            for group in _groups(unexplained, leads=leads):
                if lesson := _generalised(name, group, leads=leads, excludes=excludes):
                    unexplained = [each for each in unexplained if each.case.id not in lesson.reports]
                    yield lesson


def _located(case: Case, name: str, ontology: Ontology) -> list[_Example]:
    """Find where the text states a corrected value: within the reviewer's selection, if there was one."""
    value = case.fields[name] or ""
    selected = case.corrected.fields.field_origins.get(name, Origin())
    letters = r"[\W_]?".join(map(re.escape, filter(str.isalnum, value)))
    shape = _fixed_shape(name) or rf"(?<![^\W_]){letters}(?![^\W_])"
    origins = [Origin(*match.span()) for match in re.finditer(shape, case.text, re.IGNORECASE) if match[0]]
    if selected.start is not None:
        origins = [origin for origin in origins if overlap(origin, selected)] or [selected]
    notations = _DATE_FORMATS if name == "date" else [".", ","] if name in AMOUNTS else [""]
    examples = []
    for origin in origins:
        words = case.text[origin.start : origin.end]
        if fitting := [each for each in notations if read_value(name, words, each, ontology) == value]:
            examples.append(_Example(case, origin, fitting))
    return examples


def _value_within(case: Case, name: str, origin: Origin) -> Origin:
    """Leave out a unit or a currency that was read with the value."""
    match = re.compile(_fixed_shape(name) or r"\S.*").search(case.text, origin.start or 0, origin.end or 0)
    return Origin(*match.span()) if match else origin


def _groups(examples: Sequence[_Example], *, leads: bool) -> list[list[_Example]]:
    """Group examples by the nearest word of their key, with the signs between it and the value."""
    groups: dict[tuple[str, ...], list[_Example]] = defaultdict(list)
    for example in examples:
        key = example.key(leads=leads)
        if (at := next((at for at, token in enumerate(key) if token.isalpha()), None)) is not None:
            groups[tuple(key[: at + 1])].append(example)
    return list(groups.values())


def _generalised(name: str, examples: Sequence[_Example], *, leads: bool, excludes: bool) -> Lesson | None:
    reports = tuple(dict.fromkeys(each.case.id for each in examples))
    notations = [notation for notation in examples[0].notations if all(notation in each.notations for each in examples)]
    if len(reports) < FEWEST_EXAMPLES or not notations:
        return None
    columns = zip(*(each.key(leads=leads) for each in examples), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    nearest = next(filter(str.isalpha, shared))
    while not shared[-1].isalpha():
        shared.pop()
    tokens = shared[::-1] if leads else shared
    key = r"[^\S\n]*".join(map(re.escape, tokens))
    value = _fixed_shape(name) or _shape_of(examples, open_ended=leads and name not in ("registration", "vin"))
    if leads:
        # A key with nothing after it must not take the next line, unless this form puts its values there.
        below = any(each.case.text[: each.origin.start].rstrip(" \t").endswith("\n") for each in examples)
        gap = r"\s*" if below else r"[^\S\n]*"
        expression = rf"(?i)(?<![^\W\d_]){key}{gap}({value})"
    else:
        expression = rf"(?i)({value})[^\S\n]*{key}(?![^\W\d_])"
    pattern = FieldPattern(name, expression, notations[0], excludes)
    written = re.search(key, examples[0].case.text, re.IGNORECASE)
    words = written[0] if written else " ".join(tokens)
    return Lesson(lesson_id(name, excludes, leads, nearest), "pattern", words, reports, pattern=pattern)


def _fixed_shape(name: str) -> str | None:
    return _AMOUNT if name in AMOUNTS else {"date": _DATE, "year": r"(?<!\d)\d{4}(?!\d)"}.get(name)


def _shape_of(examples: Sequence[_Example], *, open_ended: bool) -> str:
    """Give an expression for values like these: all up to the sign that ends them, or as many groups as they have."""
    ends = {each.case.text[each.origin.end :].lstrip(" \t")[:1] or "\n" for each in examples}
    if open_ended and len(ends) == 1 and not (end := ends.pop()).isalnum():
        stop = "" if end.isspace() else re.escape(end)
        return rf"[^\W_][^\n{stop}]{{0,40}}?(?=[^\S\n]*(?:[\n{stop}]|$))"
    joints = [re.findall(r"[\W_]", each.words) for each in examples]
    signs = re.escape("".join(sorted({sign for each in joints for sign in each})))
    more = rf"(?:[{signs}][^\W_]+){{{min(map(len, joints))},{max(map(len, joints))}}}" if signs else ""
    numbered = r"(?=(?:[^\W_]|[ -]){0,8}\d)" if all(re.search(r"\d", each.words[:9]) for each in examples) else ""
    return rf"(?<![^\W_]){numbered}[^\W_]{{1,20}}{more}(?![^\W_])"
