"""The lexicon that is compiled from the ontology's labels, and the matching of words against it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from extractors.text.everyday import commonness, detect_language, is_everyday
from extractors.text.folding import fold, is_arabic
from extractors.text.inflection import arabic_stem, arabic_stems, inflections, without_clitics
from extractors.text.spelling import Speller, allowed_edits
from extractors.text.tokens import PHRASE_PIECE
from ontology.loader import NAMING_PROPERTIES, Ontology
from ontology.places import compose_places, place_on
from ontology.records import EntityKind, Side
from ontology.terms import DG, OCD, SKOS, Term, language_of, text_of

# Inside a label these may be there or not: "bas de caisse", "bas caisse", "bas-de-caisse".
_LINKING = frozenset({"de", "du", "des", "d", "la", "le", "l", "les", "of", "the", "-", "'", "?", "ال"})
_INSIDE_SHORTHAND = frozenset({"/", "."})
_CACHED_WORDS = 100_000
_TOO_COMMON_FOR_A_SLIP = 5.2  # Zipf frequency


class Fit(IntEnum):
    """How surely some words are a label, the surest first."""

    EXACT = 0
    RESPELLED = 1
    AMBIGUOUS = 2  # a label that usually means something else
    DOUBTFUL = 3  # an everyday word one letter away from a label


class Entry(NamedTuple):
    kind: EntityKind
    concept: Term
    lang: str | None
    fit: Fit
    label: str
    misspelt: bool


class Hit(NamedTuple):
    """Words `first` up to `end` read as labels of one kind, the likeliest first."""

    first: int
    end: int
    kind: EntityKind
    fit: Fit
    entries: tuple[Entry, ...]
    respelled: bool = False

    @property
    def concept(self) -> Term:
        return self.entries[0].concept


@dataclass(slots=True, eq=False)
class Word:
    """What is known about a spelling, whatever its context."""

    written: str
    folded: str
    frequencies: tuple[float, float, float]
    stems: tuple[tuple[str, Fit], ...]  # the label words that it may be
    unknown: bool


@dataclass(slots=True)
class _Node:
    entries: list[Entry] = field(default_factory=list)
    children: dict[str, "_Node"] = field(default_factory=dict)


class Lexicon:
    """Every label of the ontology's parts, damages, places, severities, brands and models."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self._root = _Node()
        self._stems_of_form: dict[str, list[str]] = defaultdict(list)
        self._common_nouns: set[str] = set()
        self._joined: dict[str, list[Entry]] = defaultdict(list)
        self._seen: set[tuple[str, str | None]] = set()
        for entry in entries_of(ontology):
            self._add(entry)
        self.word = lru_cache(_CACHED_WORDS)(self._analyse)
        self.unglue = lru_cache(_CACHED_WORDS)(self._split_glued)
        self._respell_pair = lru_cache(_CACHED_WORDS)(self._nearest_joined)

    @staticmethod
    @lru_cache(maxsize=4)
    def of(ontology: Ontology) -> "Lexicon":
        """Give the ontology's lexicon, compiling it once."""
        return Lexicon(ontology)

    def match(self, words: Sequence[Word], lang: str | None) -> list[Hit]:
        """Find the longest labels of each kind, left to right. Hits of different kinds may overlap."""
        hits = []
        free_from: dict[EntityKind, int] = {}
        for first, word in enumerate(words):
            found: list[tuple[int, Fit, Entry]] = []
            if word.stems:
                self._walk(words, first, self._root, Fit.EXACT, found)
            if first + 1 < len(words) and (word.unknown or words[first + 1].unknown or word.stems):
                found += [(first + 2, fit, entry) for fit, entry in self._respell_pair(word, words[first + 1])]
            if not found:
                continue
            found.sort(key=lambda each: (each[1] == Fit.DOUBTFUL, -each[0], each[1], each[2].lang != lang, each[2].fit))
            for end, fit, entry in found:
                if free_from.get(entry.kind, 0) <= first:
                    free_from[entry.kind] = end
                    alike = tuple(e for stop, f, e in found if stop == end and f == fit and e.kind == entry.kind)
                    respelled = fit != Fit.EXACT or entry.misspelt
                    hits.append(Hit(first, end, entry.kind, max(fit, entry.fit), alike, respelled))
        return hits

    def link(self, words: str, kind: EntityKind) -> Term | None:
        """Give the class or individual that a short phrase, such as a table's cell, names."""
        hits, lang = self._match_phrase(words)
        hit = head_of([hit for hit in hits if hit.kind == kind], lang)
        return hit.concept if hit else None

    def place(self, words: str, driver_side: Side = "left") -> str | None:
        """Give the one place that a short phrase states."""
        hits, _ = self._match_phrase(words)
        positions = tuple(hit.concept for hit in hits if hit.kind == "Place" and not hit.respelled)
        part = head_of([hit for hit in hits if hit.kind == "CarParts"], None)
        places = compose_places(self.ontology, positions, part.concept if part else None, driver_side)
        if len(places) > 1:
            return None
        return place_on(self.ontology, part.concept, places[0]) if part else places[0]

    def _match_phrase(self, phrase: str) -> tuple[list[Hit], str | None]:
        words = [self.word(piece) for piece in PHRASE_PIECE.findall(phrase)]
        lang = detect_language(word.frequencies for word in words)
        return [hit for hit in self.match(words, lang) if hit.fit != Fit.DOUBTFUL], lang

    def _add(self, entry: Entry) -> None:
        pieces = PHRASE_PIECE.findall(entry.label)
        is_name = entry.kind in ("CarBrand", "CarModel")
        node, stems = self._root, []
        for index, piece in enumerate(pieces):
            folded = fold(piece)
            if not folded.isalnum() or (0 < index < len(pieces) - 1 and folded in _LINKING):
                continue
            stem = arabic_stem(folded) if is_arabic(folded) else folded
            lang = None if is_name else entry.lang
            if (piece, lang) not in self._seen:
                self._seen.add((piece, lang))
                for form in {stem} if is_arabic(folded) else inflections(piece, lang):
                    if stem not in self._stems_of_form[form]:
                        self._stems_of_form[form].append(stem)
                    if not is_name:
                        self._common_nouns.add(form)
            node = node.children.get(stem) or node.children.setdefault(stem, _Node())
            stems.append(stem)
        if stems:
            node.entries.append(entry)
            if len(stems) <= 2:
                self._joined["".join(stems)].append(entry)

    @cached_property
    def _word_speller(self) -> Speller:
        return Speller(self._common_nouns)

    @cached_property
    def _pair_speller(self) -> Speller:
        return Speller(joined for joined, entries in self._joined.items() if entries[0].kind == "CarParts")

    def _analyse(self, written: str) -> Word:
        folded = "\n" if written.isspace() else fold(written)
        frequencies = commonness(folded)
        # The word as written comes before a stem that it could be an inflection of.
        stems = sorted(
            (stem for form in _forms(folded) for stem in self._stems_of_form.get(form, ())), key=folded.__ne__
        )
        unknown = folded.isalpha() and not stems and not is_everyday(frequencies)
        found = dict.fromkeys(stems, Fit.EXACT)
        if folded.isalpha() and not any(
            stem in self._root.children and self._root.children[stem].entries for stem in stems
        ):
            found = self._near_stems(folded, frequencies, unknown) | found
        return Word(written, folded, frequencies, tuple(found.items()), unknown)

    def _split_glued(self, written: str) -> tuple[Word, ...]:
        """Cut an unknown word in two where a space was left out beside a label word."""
        word = self.word(written)
        if not word.unknown or word.stems or not 6 < len(written) < 30:
            return (word,)
        shortest = 3 if is_arabic(written) else 4
        for cut in range(shortest, len(written) - shortest + 1):
            halves = [fold(written[:cut]), fold(written[cut:])]
            listed = [any(form in self._common_nouns for form in _forms(half)) and len(half) > 3 for half in halves]
            if any(listed) and all(
                hit or is_everyday(commonness(half)) for hit, half in zip(listed, halves, strict=True)
            ):
                return self.word(written[:cut]), self.word(written[cut:])
        return (word,)

    def _near_stems(self, folded: str, frequencies: tuple[float, float, float], unknown: bool) -> dict[str, Fit]:
        bare = arabic_stem(min(without_clitics(folded), key=len)) if is_arabic(folded) else folded
        edits = allowed_edits(bare) if unknown else min(1, allowed_edits(bare))
        if not edits or max(frequencies) > _TOO_COMMON_FOR_A_SLIP:
            return {}
        fit = Fit.RESPELLED if unknown else Fit.DOUBTFUL
        return {stem: fit for form in self._word_speller.nearest(bare, edits) for stem in self._stems_of_form[form]}

    def _nearest_joined(self, one: Word, other: Word) -> list[tuple[Fit, Entry]]:
        """Read two words as one label: "wind sheild", "pqr choc"."""
        joined = one.folded + other.folded
        if not joined.isalpha() or len(joined) < 7 or min(len(one.folded), len(other.folded)) < 3:
            return []
        edits = min(allowed_edits(joined), len(one.folded) - 1, len(other.folded) - 1)
        near = self._pair_speller.nearest(joined, edits) if one.unknown or other.unknown else [joined]
        return [(Fit.RESPELLED, entry) for spelling in near for entry in self._joined.get(spelling, ())]

    def _walk(self, words: Sequence[Word], at: int, node: _Node, fit: Fit, found: list[tuple[int, Fit, Entry]]) -> None:
        for stem, stem_fit in words[at].stems:
            child = node.children.get(stem)
            if child is None:
                continue
            worst = max(fit, stem_fit)
            found += [(at + 1, worst, entry) for entry in child.entries]
            for following in range(at + 1, min(at + 5, len(words))) if child.children else ():
                self._walk(words, following, child, worst, found)
                between = words[following].folded
                if between not in _LINKING and not (between in _INSIDE_SHORTHAND and len(stem) < 3):
                    break


def _forms(folded: str) -> Iterable[str]:
    return arabic_stems(folded) if is_arabic(folded) else (folded,)


def head_of(hits: Sequence[Hit], lang: str | None) -> Hit | None:
    """Pick the hit that a compound name is about: English puts it last, French and Arabic first."""
    ordered = reversed(hits) if lang == "en" else hits
    return min(ordered, key=lambda hit: (any(e.concept == DG.Piece for e in hit.entries), hit.fit), default=None)


def concepts_by_kind(ontology: Ontology) -> dict[EntityKind, Sequence[Term]]:
    """List the classes and individuals that a mention of each kind can be linked to."""
    return {
        "CarParts": ontology.subclasses(OCD.CarParts)[1:],
        "Damage": ontology.subclasses(OCD.Damage)[1:],
        "Place": ontology.instances(DG.Position),
        "Severity": ontology.instances(DG.SeverityLevel),
        "CarBrand": ontology.instances(DG.Brand),
        "CarModel": ontology.instances(DG.Model),
    }


def entries_of(ontology: Ontology) -> Iterator[Entry]:
    for kind, concepts in concepts_by_kind(ontology).items():
        for concept in concepts:
            ambiguous = {text_of(label) for label in ontology.objects(concept, DG.ambiguousLabel)}
            for naming in NAMING_PROPERTIES:
                for label in ontology.objects(concept, naming):
                    fit = Fit.AMBIGUOUS if text_of(label) in ambiguous else Fit.EXACT
                    yield Entry(kind, concept, language_of(label), fit, text_of(label), naming == SKOS.hiddenLabel)
