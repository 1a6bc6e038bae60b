"""Seeded variation of labelled texts: other part names, typos, lost punctuation, and reports run together."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from extractors.text.features import meaning_of
from extractors.text.folding import fold
from extractors.text.lexicon import Fit, entries_of
from extractors.training.examples import Example, Label
from ontology.loader import Ontology
from ontology.records import Candidate
from ontology.terms import DG

_PUNCTUATION = re.compile(r"\s*[,.;:!،؛\n]+\s*")
_BREAK = re.compile(r"\s*\n\s*|\. +")
_WORD = re.compile(r"[^\W\d]{4,}")
_ARABIC_CLITIC = re.compile(r"^و?(?:[بف]?ال|لل)|^و|^")
_SWAPPABLE = ("CarParts", "Severity", "CarBrand", "CarModel")


class Augmenter:
    """Makes a differently written copy of an example that has the same relations."""

    def __init__(self, examples: Sequence[Example], ontology: Ontology, seed: int) -> None:
        self._random = random.Random(seed)
        self._by_lang: dict[str | None, list[Example]] = defaultdict(list)
        self._marked: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
        self._listed: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
        for example in examples:
            self._by_lang[example.lang].append(example)
            for label in example.labels:
                self._marked[example.lang, label.meaning].append(example.text[label.start : label.end])
        for entry in entries_of(ontology):
            if entry.fit == Fit.EXACT and entry.concept != DG.Piece:
                for lang in (entry.lang,) if entry.lang else ("en", "fr"):
                    self._listed[lang, meaning_of(ontology, entry.kind, entry.concept)].append(entry.label)

    def __call__(self, example: Example) -> Example:
        chance = self._random.random
        if chance() < 0.25:
            other = self._random.choice(self._by_lang[example.lang])
            example = _joined(example, self._random.choice([". ", ". ", "\n", "\n", " ", ", ", " - "]), other)
        if chance() < 0.5:
            example = _rewritten(example, str, lambda label, words: self._synonym(example.lang, label, words))
        if chance() < 0.15:
            example = _rewritten(example, lambda gap: _PUNCTUATION.sub(" ", gap))
        elif chance() < 0.15:
            mark = self._random.choice(["\n", ". ", ".\n", "; ", ".", "\n- "])
            example = _rewritten(example, lambda gap: _BREAK.sub(mark, gap))
        styles: list[Callable[[str], str]] = [self._with_typos, self._with_typos, fold, str.upper, str.lower, str.title]
        if chance() < 0.4:
            style = self._random.choice(styles)
            example = _rewritten(example, style, lambda _, words: style(words))
        return example

    def _synonym(self, lang: str | None, label: Label, words: str) -> str:
        if label.kind not in _SWAPPABLE or not label.meaning or self._random.random() < 0.6:
            return words
        listed = label.kind != "Severity" and self._random.random() < 0.5
        other = self._random.choice((self._listed if listed else self._marked).get((lang, label.meaning)) or [words])
        if lang == "ar":
            return words.removesuffix(_ARABIC_CLITIC.sub("", words, count=1)) + _ARABIC_CLITIC.sub("", other, count=1)
        return other.upper() if words.isupper() else other.capitalize() if words.istitle() else other.lower()

    def _with_typos(self, text: str) -> str:
        def slip(word: re.Match[str]) -> str:
            letters = word[0]
            if self._random.random() > 0.12:
                return letters
            at = self._random.randrange(1, len(letters) - 1)
            one, other = letters[at], letters[at + 1]
            typed = self._random.choice([other, other + one, one + one + other, self._random.choice(letters) + other])
            return letters[:at] + typed + letters[at + 2 :]

        return _WORD.sub(slip, text)


def _rewritten(
    example: Example, rewrite_gap: Callable[[str], str], rewrite_label: Callable[[Label, str], str] | None = None
) -> Example:
    text, labels, done = "", [], 0
    for label in example.labels:
        text += rewrite_gap(example.text[done : label.start])
        words = example.text[label.start : label.end]
        words = rewrite_label(label, words) if rewrite_label else words
        labels.append(replace(label, start=len(text), end=len(text) + len(words)))
        text, done = text + words, label.end
    return replace(example, text=text + rewrite_gap(example.text[done:]), labels=tuple(labels))


def _joined(one: Example, separator: str, other: Example) -> Example:
    text = one.text + (" " if one.text.endswith(".") and "\n" not in separator else separator)
    shift, count = len(text), len(one.labels)
    labels = [replace(label, start=label.start + shift, end=label.end + shift) for label in other.labels]
    links = [Candidate(link.subject + count, link.relation, link.object + count) for link in other.links]
    return replace(one, text=text + other.text, labels=(*one.labels, *labels), links=(*one.links, *links))
