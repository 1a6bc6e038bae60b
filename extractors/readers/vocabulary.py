"""The keys and keywords of the ontology, compiled for look-up in headers, cells and lines."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

from extractors.text.folding import fold, is_arabic
from ontology.loader import NAMING_PROPERTIES, Ontology
from ontology.terms import DG, RDF, Term, language_of, text_of

OWN_NAME, LABEL, AMBIGUOUS = range(3)  # how surely words name their term

_AMPERSAND = r"(?<=\b\w)&(?=\w\b)|(?<=\b\w )&(?= \w\b)"  # "R&R" is work, and "RR" a place
_TOKEN = re.compile(rf"[dlDL]['’](?=\w)|[^\W\d_](?:[^\W\d_]|[\u0300-\u036f\u064b-\u0652])*|\d+|[€$£#]|{_AMPERSAND}")
_NONZERO_DIGIT = re.compile("[1-9]")
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LINKING = frozenset({"d'", "l'", "de", "du", "des", "la", "le", "of", "the"})
_NUMBER = frozenset({"#", "n", "nr", "num", "number", "numero"})


class Token(msgspec.Struct, frozen=True, gc=False):
    word: str
    start: int
    end: int


class Meaning(NamedTuple):
    rank: int
    value: str
    lang: str | None
    term: Term


class Match(NamedTuple):
    meaning: Meaning
    start: int
    end: int


@lru_cache(maxsize=10_000)
def _plain(written: str) -> str:
    word = fold(written)
    if is_arabic(word) and len(word) > 3:
        return word.removeprefix("ال")
    return "" if word in _LINKING else "no" if word in _NUMBER else word


def tokens_of(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    """Cut text into the words that tell labels apart."""
    found = _TOKEN.finditer(text, start, len(text) if end is None else end)
    return [Token(word, *match.span()) for match in found if (word := _plain(match[0]))]


def has_tokens(text: str) -> bool:
    return any(_plain(match[0]) for match in _TOKEN.finditer(text))


@lru_cache(maxsize=2_000)
def squash(name: str) -> str:
    """Reduce a name so that "Date of loss", "DATE_OF_LOSS" and "dateOfLoss" meet."""
    return "".join(map(_plain, _TOKEN.findall(CAMEL_HUMP.sub(" ", name))))


class Keywords:
    """The labels of the individuals of some classes. Of a label's meanings a sum is first, then the surest."""

    def __init__(self, ontology: Ontology, *classes: Term) -> None:
        self._meanings: dict[str, list[Meaning]] = defaultdict(list)
        self._beginnings: set[str] = set()
        self.terms: dict[str, Term] = {}
        for term in (term for cls in classes for term in ontology.instances(cls)):
            value = text_of(ontology.value(term, RDF.value) or '""')
            self.terms[value] = term
            if value:
                self._add_labels(ontology, term, value)
        for meanings in self._meanings.values():
            meanings.sort(
                key=lambda meaning: (DG.PrintedSum not in ontology.objects(meaning.term, RDF.type), meaning.rank)
            )

    def meanings(self, name: str) -> Sequence[Meaning]:
        """List what the whole of a short text can mean, the surest first."""
        if len(name) > 100:
            return ()
        return self._meanings.get(squash(name)) or self._meanings.get(squash(name.lower()), ())

    def named(self, name: str) -> str | None:
        return next((meaning.value for meaning in self.meanings(name)), None)

    def scan(self, tokens: Sequence[Token]) -> Iterator[Match]:
        """Find the longest labels, left to right."""
        free_from = 0
        for first, token in enumerate(tokens):
            if token.word in self._beginnings and token.start >= free_from and (match := self.at(tokens, first)):
                free_from = match.end
                yield match

    def at(self, tokens: Sequence[Token], first: int = 0) -> Match | None:
        """Give the longest label that starts at a token."""
        joined, match = "", None
        for token in tokens[first : first + 8]:
            joined += token.word
            if joined not in self._beginnings:
                break
            if meanings := self._meanings.get(joined):
                match = Match(meanings[0], tokens[first].start, token.end)
        return match

    def within(self, text: str, rank: int = AMBIGUOUS) -> list[str]:
        """List the values that the text names anywhere, at least this surely."""
        return [match.meaning.value for match in self.scan(tokens_of(text)) if match.meaning.rank <= rank]

    def _add_labels(self, ontology: Ontology, term: Term, value: str) -> None:
        for naming in NAMING_PROPERTIES:
            rank = AMBIGUOUS if naming == DG.ambiguousLabel else LABEL
            for label in ontology.objects(term, naming):
                self._add(text_of(label), Meaning(rank, value, language_of(label), term))
        if {DG.ReportField, DG.LineField, DG.Currency}.intersection(ontology.objects(term, RDF.type)):
            self._add(value, Meaning(OWN_NAME, value, None, term))

    def _add(self, label: str, meaning: Meaning) -> None:
        words = [token.word for token in tokens_of(label)]
        self._beginnings.update("".join(words[: count + 1]) for count in range(len(words)))
        for spelling in {"".join(words), "".join(filter(str.isalnum, fold(label)))} if words else ():
            if spelling == "".join(words) or len(words) > 1:
                self._meanings[spelling].append(meaning)


class Vocabulary:
    """All the keywords that the readers use, from fields.ttl, keywords.ttl and any extension."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.report_fields = Keywords(ontology, DG.ReportField)
        self.line_fields = Keywords(ontology, DG.LineField)
        self.columns = Keywords(ontology, DG.ReportField, DG.LineField)
        self.sums = Keywords(ontology, DG.PrintedSum)
        self.sections = Keywords(ontology, DG.Section)
        self.keys = Keywords(ontology, DG.PrintedSum, DG.ReportField, DG.Section)
        self.operations = Keywords(ontology, DG.Operation)
        self.line_cues = Keywords(ontology, DG.LineCue)
        self.document_cues = Keywords(ontology, DG.DocumentCue)
        self.blanks = Keywords(ontology, DG.Blank)
        self.answers = Keywords(ontology, DG.Answer)
        self.units = Keywords(ontology, DG.Unit)
        self.multipliers = Keywords(ontology, DG.Multiplier)
        self.currencies = Keywords(ontology, DG.Currency)
        self.tax_bases = Keywords(ontology, DG.TaxBasis)
        self.qualifiers = Keywords(ontology, DG.Unit, DG.Currency, DG.TaxBasis)
        self.languages = Keywords(ontology, DG.Language)
        self.sides = Keywords(ontology, DG.SteeringSide)
        self.fuels = Keywords(ontology, DG.FuelKind)
        self.colours = Keywords(ontology, DG.Colour)
        self.materials = Keywords(ontology, DG.MaterialKind)
        self.losses = Keywords(ontology, DG.LossType)
        self._is_blank_word = lru_cache(4096)(self._says_nothing)  # a column repeats its values
        self.patterns = {
            field: re.compile(rf"(?<![\w-])(?:{'|'.join(map(text_of, patterns))})(?![\w-])")
            for field, term in self.report_fields.terms.items()
            if (patterns := ontology.objects(term, DG.valuePattern))
        }

    @staticmethod
    @lru_cache(maxsize=4)
    def of(ontology: Ontology) -> "Vocabulary":
        """Give the ontology's vocabulary, compiling it once."""
        return Vocabulary(ontology)

    def is_a(self, meaning: Meaning, cls: Term) -> bool:
        return cls in self.ontology.objects(meaning.term, RDF.type)

    def is_blank(self, cell: str, rank: int = AMBIGUOUS) -> bool:
        """Say whether a cell holds no value: it is empty, a dash, or a word such as N/A."""
        return len(cell) <= 20 and not _NONZERO_DIGIT.search(cell) and self._is_blank_word(cell, rank)

    def _says_nothing(self, cell: str, rank: int) -> bool:
        return (not squash(cell).strip("€$£") and not cell.isalpha() and cell not in ("€", "$", "£")) or any(
            meaning.value == "missing" and meaning.rank <= rank for meaning in self.blanks.meanings(cell)
        )
