"""Reads the labels that Gulf and Maghreb forms print twice, such as "Plate No / رقم اللوحة", as one."""

import re

from extractors.readers.layout import Cell, Layout
from extractors.readers.vocabulary import Vocabulary, tokens_of

_ARABIC = re.compile(r"[\u0621-\u064a](?:[^A-Za-z\d/|]*[\u0621-\u0652])?")
_SEPARATORS = " /|-–"
_LONGEST = 80


def bilingual_halves(name: str) -> list[slice]:
    """Give where a name's Latin and Arabic halves are, if it has one of each."""
    if len(name) > _LONGEST or not (arabic := _ARABIC.search(name)):
        return []
    before, after = name[: arabic.start()].strip(_SEPARATORS), name[arabic.end() :].strip(_SEPARATORS)
    latin = before or after
    if (before and after) or not re.match("[A-Za-z]", latin) or _ARABIC.search(latin):
        return []
    start = name.index(latin)
    return [slice(start, start + len(latin)), slice(*arabic.span())]


def with_single_labels(layout: Layout, vocabulary: Vocabulary) -> Layout:
    """Give the layout with one half of each such label blanked, so that all offsets hold."""
    if not _ARABIC.search(layout.text):
        return layout
    return layout.keeping([[_with_single_label(cell, vocabulary) for cell in line.cells] for line in layout.lines])


def _with_single_label(cell: Cell, vocabulary: Vocabulary) -> Cell:
    label, colon, value = cell.text.partition(":")
    halves = bilingual_halves(label)
    known = [half for half in halves if _is_label(label[half], vocabulary)]
    # Without a sign between them, the other half may be the value: "Make تويوتا".
    if not known or not (len(known) == 2 or colon or re.search(r"[/|]", label)):
        return cell
    kept = label[known[0]]
    return cell._replace(text=kept + colon + value, start=cell.start + len(label) - len(kept))


def _is_label(words: str, vocabulary: Vocabulary) -> bool:
    """Say whether words are a key or a column's name, but for a rate or a unit after it."""
    tokens = tokens_of(re.sub(r"\(.*|[\d.,]+ ?%", "", words))
    matches = [keywords.at(tokens) for keywords in (vocabulary.keys, vocabulary.columns)]
    return any(match and match.end == tokens[-1].end for match in matches)
