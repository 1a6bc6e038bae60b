"""Tells the lines of a document that are about this car's damage from the rest."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from extractors.readers.layout import Layout, Line
from extractors.readers.phrases import part_named
from extractors.readers.vocabulary import LABEL, Vocabulary, tokens_of

HEADING = "heading"
NOT_FINDINGS = frozenset({"prior", "equipment", "legal", "third_party", HEADING})

_PAGE_NUMBER = re.compile(r"(?i)(?:page|p\.|صفحة)\s*\d+(?:\s*(?:/|of|sur|من)\s*\d+)?|^\W*\d+(?: ?/ ?\d+)?\W*$")
_MONEY = re.compile(r"\d[.,]\d\d?\s*[€$]?$")
_EDGE = 5  # lines at the top and bottom of a page


def without_running_heads(layout: Layout) -> list[Line]:
    """Leave out page numbers, and every repeat of a line that stands at the same place on several pages."""
    if len(layout.page_starts) < 2:
        return layout.lines
    seen: Counter[tuple[int, str]] = Counter()
    kept = []
    for _, group in groupby(layout.lines, lambda line: line.page):
        lines = list(group)
        for at, line in enumerate(lines):
            text = _PAGE_NUMBER.sub("", layout.text[line.start : line.end]).strip()
            places = [
                (place, text) for place in (at, at - len(lines)) if -_EDGE <= place < _EDGE and not _MONEY.search(text)
            ]
            if not places or (text and not any(seen[place] for place in places)):
                kept.append(line)
            seen.update(places)
    return kept


def sections_of(layout: Layout, lines: Sequence[Line], vocabulary: Vocabulary) -> Iterator[str | None]:
    """Give each line's section. A heading holds until the next heading or gap; a key with its value, for one line."""
    section: str | None = None
    own: str | None = None
    has_content = has_headings = False
    for line in lines:
        text = layout.text[line.start : line.end]
        label, colon, rest = text.replace("\t", ":").partition(":")
        named = vocabulary.sections.named(re.sub(r"^\W*\d{1,2}\W|\(.*\)", "", label))
        if not named and (has_headings or line.is_title or colon) and _heads_prior_damage(label, vocabulary):
            named = "prior"
        if named and named != "other_key" and not rest.strip(": "):
            section, own, has_content, has_headings = named, None, False, True
            yield HEADING
            continue
        if line.is_title or (line.after_gap and has_content) or (named == "damage" and section != "third_party"):
            section = None
        is_wrapped = (layout.text[line.start - 1 : line.start] == " " and line.cells[0].words) or (
            text[0].islower() and not line.after_gap and layout.text[line.start - 2] not in ".;"
        )
        own = named if colon and named in NOT_FINDINGS else own if is_wrapped else None
        has_content = True
        yield own or section


def _heads_prior_damage(label: str, vocabulary: Vocabulary) -> bool:
    """Know a heading that goes on ("Previous damage noted at delivery") from a statement ("Previous damage none")."""
    match = vocabulary.sections.at(tokens_of(label, 0, 60))
    if not match or match.meaning.value != "prior" or len(label) > 70:
        return False
    rest = label[match.end :]
    is_stated = vocabulary.operations.within(rest, LABEL) or vocabulary.blanks.within(rest)
    return not (is_stated or re.search(r"[\d.,]", rest) or part_named(vocabulary, rest).sure)


def legal_sentences(layout: Layout, start: int, end: int, vocabulary: Vocabulary) -> Iterator[tuple[int, int]]:
    """Give the spans of standard wording, which runs from its cue's clause to the end of the sentence."""
    for sentence in re.compile(r"(?:[^.\n]|\.(?=\S))+\.?").finditer(layout.text, start, end):
        for clause in re.compile(r"[^,;]+").finditer(layout.text, *sentence.span()):
            if "legal" in vocabulary.document_cues.within(clause[0]):
                yield clause.start(), sentence.end()
                break
