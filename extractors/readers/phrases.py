"""Reads the parts, places, damages and severity that a cell or a line of an estimate names."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple, cast

from extractors.readers.vocabulary import AMBIGUOUS, CAMEL_HUMP, LABEL, Vocabulary, tokens_of
from extractors.text.folding import fold
from extractors.text.labels import Fit
from extractors.text.lexicon import Hit, Lexicon, head_of
from extractors.text.tokens import PHRASE_PIECE
from ontology.loader import Ontology
from ontology.places import axes_of, position_words
from ontology.records import EntityKind, Severity
from ontology.terms import DG, OCD, RDF, Term, literal, text_of

TICKS = "✓✔✗✘☑☒●"
_BRACKETS = re.compile(r"\([^)]*\)?")
_REFERENCE = re.compile(r"\S*(?:\d[A-Za-z]+\d|[A-Za-z]\d\d)\S*")  # the R of 215/55R17 is no place
_JOINS = (["&"], ["+"], ["/"], ["and"])
_LIST_SIGN = re.compile(r"[+&,;|،\n]| / |(?<=\w{3})/(?=\w\w)")
_NOUGHT = re.compile(r"0*[.,]?0*|n", re.IGNORECASE)
_SHORTEST_STUMP = 4
_LONGEST_PHRASE = 300


class PartName(NamedTuple):
    parts: tuple[Term, ...] = ()
    positions: tuple[Term, ...] = ()
    sure: bool = False
    generic: bool = False  # such as "panel" or "frame"
    listed: bool = False  # several parts or places are joined by "and"


@lru_cache(maxsize=20_000)
def hits_in(ontology: Ontology, phrase: str) -> tuple[Hit, ...]:
    """Find the labels in a phrase, less those that lie inside a longer one ("choc" in "pare-choc")."""
    lexicon = Lexicon.of(ontology)
    hits = lexicon.match([lexicon.word(piece) for piece in _pieces(phrase)], None)
    parts = [hit for hit in hits if hit.kind == "CarParts" and hit.fit <= Fit.RESPELLED]
    return tuple(
        hit
        for hit in hits
        if hit.fit != Fit.DOUBTFUL
        and (hit.kind != "Damage" or not any(part.first <= hit.first and hit.end <= part.end for part in parts))
    )


def _pieces(phrase: str) -> list[str]:
    """Cut a phrase into words, without the d' and l' that would be read as "droite" and "left"."""
    phrase = phrase[:_LONGEST_PHRASE]
    if phrase.isalpha() and phrase[0].islower():  # a program's "frontLeftDoor"
        phrase = CAMEL_HUMP.sub(" ", phrase)
    return PHRASE_PIECE.findall(re.sub(r"(?i)\b[dl]['’]", "", phrase))


@lru_cache(maxsize=20_000)
def asserted(vocabulary: Vocabulary, cell: str) -> str:
    """Give a damage cell without what it denies: nothing of "OK" or "no rust", but all of "not working"."""
    kept = []
    for clause in re.split("[,;،]", cell):
        pieces, ontology = _pieces(clause), vocabulary.ontology
        damages = [hit.first for hit in hits_in(ontology, clause) if hit.kind == "Damage"]
        denial = next((at for at, piece in enumerate(pieces) if _is_denial(vocabulary, piece)), None)
        if denial is not None and (max(damages) > denial if damages else denial == 0):
            kept.append(" ".join(pieces[:denial]))
        elif all(meaning.value != "sound" for meaning in vocabulary.blanks.meanings(clause)):
            kept.append(clause)
    return ",".join(filter(str.strip, kept))


def _is_denial(vocabulary: Vocabulary, word: str) -> bool:
    return len(word) > 1 and (AMBIGUOUS, "sound") in (meaning[:2] for meaning in vocabulary.blanks.meanings(word))


def concepts_in(ontology: Ontology, phrase: str, kind: EntityKind, worst: Fit = Fit.AMBIGUOUS) -> tuple[Term, ...]:
    return tuple(hit.concept for hit in hits_in(ontology, phrase) if hit.kind == kind and hit.fit <= worst)


def kinds_named(ontology: Ontology, phrase: str) -> set[str]:
    """List the kinds of entity that a phrase names by an exact label."""
    return {hit.kind for hit in hits_in(ontology, phrase) if hit.fit == Fit.EXACT}


@lru_cache(maxsize=20_000)
def positions_in(ontology: Ontology, phrase: str, part: Term | None = None) -> tuple[Term, ...]:
    """List the positions named. "R" is right in "L+R" and in "R fender", and rear in "F+R" and in "R bumper"."""
    hits = [hit for hit in hits_in(ontology, phrase) if hit.kind == "Place" and not hit.respelled]
    has_sides = part and DG.LeftRight in ontology.inherited(part, DG.pairedAlong)

    def likelihood(hit: Hit, position: Term) -> tuple[bool, ...]:
        axes = axes_of(ontology, position)
        alike = [other for other in hits if other is not hit and axes & axes_of(ontology, other.concept)]
        gaps = (_pieces(phrase)[min(hit.end, other.end) : max(hit.first, other.first)] for other in alike)
        return any(gap in _JOINS for gap in gaps), not alike, bool(has_sides) and axes == {DG.LeftRight}

    return tuple(max(_concepts_of(hit), key=partial(likelihood, hit)) for hit in hits)


@lru_cache(maxsize=20_000)
def names_a_seat(ontology: Ontology, phrase: str) -> bool:
    words = (word for position in positions_in(ontology, phrase) for word in position_words(ontology, position))
    return not {"driver", "passenger"}.isdisjoint(words)


def readings_of_place(ontology: Ontology, cell: str) -> list[Term]:
    """List the positions that a cell may name, if it holds one label and nothing else."""
    whole = ("Place", 0, len(_pieces(cell)))
    return [
        each for hit in hits_in(ontology, cell) if (hit.kind, hit.first, hit.end) == whole for each in _concepts_of(hit)
    ]


def _concepts_of(hit: Hit) -> list[Term]:
    return list(dict.fromkeys(entry.concept for entry in hit.entries))


def damages_in(ontology: Ontology, phrase: str, *, sure: bool) -> tuple[Term, ...]:
    """List the kinds of damage named. A word that may mean something else counts only where nothing is sure."""
    found = concepts_in(ontology, phrase, "Damage", Fit.RESPELLED)
    found = found if found or sure else concepts_in(ontology, phrase, "Damage")[:1]
    exact = [damage for damage in found if DG.UnspecifiedDamage not in ontology.superclasses(damage)]
    return tuple(dict.fromkeys(exact or found[:1]))


def severity_in(ontology: Ontology, phrase: str, worst: Fit = Fit.AMBIGUOUS) -> Severity | None:
    graded = ontology.subjects(DG.grade, literal(phrase.strip().casefold())) if worst >= Fit.AMBIGUOUS else ()
    levels = {ontology.value(level, RDF.value) for level in graded or concepts_in(ontology, phrase, "Severity", worst)}
    return cast(Severity, text_of(level)) if len(levels) == 1 and (level := levels.pop()) else None


def is_all_labels(ontology: Ontology, phrase: str) -> bool:
    """Say whether a phrase is nothing but labels, about one part at most, as "minor dent/scratches" is."""
    hits = hits_in(ontology, phrase)
    covered = {at for hit in hits if not hit.respelled for at in range(hit.first, hit.end)}
    pieces = _pieces(phrase)
    kinds = [hit.kind for hit in hits if hit.fit <= Fit.RESPELLED or hit.kind == "Place"]
    needs_pairing = kinds.count("CarParts") > 1 or min(kinds.count("Place"), kinds.count("Damage")) > 1
    return (
        not needs_pairing
        and len(pieces) < 8
        and all(at in covered or not piece.isalnum() for at, piece in enumerate(pieces))
    )


@lru_cache(maxsize=20_000)
def without_qualifiers(vocabulary: Vocabulary, description: str) -> str:
    """Cut off what only picks a version of the part: "bumper w/o sensor", "hood (ALU)"."""
    cues = vocabulary.line_cues.scan(tokens_of(description))
    end = next((cue.start for cue in cues if cue.meaning.value == "qualifier" and cue.start), None)
    return _BRACKETS.sub(" ", description[:end])


@lru_cache(maxsize=20_000)
def part_named(vocabulary: Vocabulary, description: str) -> PartName:
    """Read the part, or the parts joined by "and", that a description is about."""
    ontology = vocabulary.ontology
    phrase = _REFERENCE.sub(" ", without_qualifiers(vocabulary, description[:_LONGEST_PHRASE]))
    for work in reversed(
        [each for each in vocabulary.operations.scan(tokens_of(phrase)) if each.meaning.rank <= LABEL]
    ):
        phrase = f"{phrase[: work.start]} {phrase[work.end :]}"  # the strip of "strip and refit" is no part
    bracketed = [words for words in _BRACKETS.findall(description) if is_all_labels(ontology, words)]
    pieces = _cut_at_and(vocabulary, phrase)
    heads = [head for piece in pieces for head in _heads(ontology, piece)]
    completed = _head(ontology, _completed(ontology, phrase)) if not heads else None
    parts = tuple(dict.fromkeys(head.concept for head in ([completed] if completed else heads)))
    positions = positions_in(ontology, " ".join([phrase, *bracketed]), next(iter(parts), None))
    sure = bool(heads) and all(head.fit <= Fit.RESPELLED for head in heads)
    generic = any(
        is_generic(ontology, head.concept) or vocabulary.line_cues.named(head.entries[0].label) == "generic"
        for head in heads
    )
    return PartName(parts, positions, sure, generic, listed=len(pieces) > 1 or bool(re.search("[&+/]", phrase)))


@lru_cache(maxsize=20_000)
def listed_parts(vocabulary: Vocabulary, description: str) -> list[str]:
    """Cut a list of parts where they share no place: "front door and wing" do, "front bumper and roof" do not."""
    pieces = pieces_of_list(vocabulary, description)
    names = [part_named(vocabulary, piece) for piece in pieces] if len(pieces) > 1 else []
    if not names or not all(name.sure for name in names):
        return [description]
    takes_a_place = [bool(vocabulary.ontology.inherited(name.parts[0], DG.pairedAlong)) for name in names]
    groups, is_placed = [pieces[0]], bool(names[0].positions)
    for at, name in enumerate(names[1:], 1):
        if takes_a_place[at] and takes_a_place[at - 1] and not (is_placed and name.positions):
            groups[-1] += f", {pieces[at]}"
            is_placed |= bool(name.positions)
        else:
            groups.append(pieces[at])
            is_placed = bool(name.positions)
    return groups if len(groups) > 1 else [description]


def pieces_of_list(vocabulary: Vocabulary, text: str) -> list[str]:
    pieces = (piece for each in _LIST_SIGN.split(text[:_LONGEST_PHRASE]) for piece in _cut_at_and(vocabulary, each))
    return list(filter(str.strip, pieces))


def _cut_at_and(vocabulary: Vocabulary, phrase: str) -> list[str]:
    joins = [cue for cue in vocabulary.line_cues.scan(tokens_of(phrase)) if cue.meaning.value == "and"]
    edges = [0, *(edge for join in joins for edge in (join.start, join.end)), len(phrase)]
    return [phrase[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def is_name_of(ontology: Ontology, phrase: str, kind: EntityKind) -> bool:
    """Say whether a phrase names a part, or a damage, and is nothing but labels."""
    return bool(concepts_in(ontology, phrase, kind, Fit.EXACT)) and is_all_labels(ontology, phrase)


def is_ticked(vocabulary: Vocabulary, cell: str) -> bool:
    """Say whether a cell under the name of a damage says that it is there."""
    is_empty = _NOUGHT.fullmatch(cell) or (vocabulary.is_blank(cell) and cell not in TICKS)
    return not is_empty and bool(asserted(vocabulary, cell))


def is_generic(ontology: Ontology, part: Term) -> bool:
    return bool(ontology.objects(part, DG.genericPart))


def _heads(ontology: Ontology, phrase: str) -> list[Hit]:
    """Read commas: "hood, roof" is a list, but "wheel, alloy" and "mirror, body coloured" are one part each."""
    first, *others = _LIST_SIGN.split(phrase)
    head = _head(ontology, first)
    if not head or head.fit > Fit.RESPELLED or is_generic(ontology, head.concept):
        return list(filter(None, [_head(ontology, phrase)]))
    listed = (_head(ontology, other) for other in others if is_all_labels(ontology, other))
    kin = {*ontology.superclasses(head.concept), *ontology.subclasses(head.concept)}
    return [head, *(each for each in listed if each and each.fit == Fit.EXACT and each.concept not in kin)]


def _head(ontology: Ontology, phrase: str) -> Hit | None:
    hits: Sequence[Hit] = [hit for hit in hits_in(ontology, phrase) if hit.kind == "CarParts"]
    hits = [hit for hit in hits if not is_generic(ontology, hit.concept) and hit.fit <= Fit.RESPELLED] or hits
    in_english = all(any(entry.lang == "en" for entry in hit.entries) for hit in hits)
    return head_of(hits, "en" if in_english else None)


def _completed(ontology: Ontology, phrase: str) -> str:
    """Write out the names that a narrow column cut short: "PROJECT AVD"."""
    lexicon, names = Lexicon.of(ontology), _stumps(ontology)
    return " ".join(
        word if lexicon.word(word).stems and word not in names else names.get(word, word)
        for word in map(fold, PHRASE_PIECE.findall(phrase))
    )


@lru_cache(maxsize=4)
def _stumps(ontology: Ontology) -> dict[str, str]:
    """Map each beginning of a one-word name to that name, where all such names are of one class of part."""
    completions: dict[str, dict[Term, str]] = {}
    for part in ontology.subclasses(OCD.CarParts):
        for name in filter(str.isalpha, map(fold, ontology.names(part))):
            for length in range(_SHORTEST_STUMP, len(name) - 1):
                completions.setdefault(name[:length], {}).setdefault(part, name)
    return {stump: next(iter(names.values())) for stump, names in completions.items() if len(names) == 1}
