"""Chooses, of a term's senses in a dictionary, the one that is most like the reports."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol

from msgspec.structs import replace

from extractors.discovery.likeness import meaning
from extractors.discovery.records import Proposal, Sense
from extractors.discovery.sentences import Sentence, is_content
from extractors.text.folding import fold
from extractors.text.lexicon import Lexicon
from extractors.text.tokens import PHRASE_PIECE
from extractors.text.words import Word
from ontology.loader import Ontology
from ontology.terms import OCD, SKOS, text_of

_DOMAIN_WORDS = 100
_COMMON = 5.6  # Zipf frequency
_LEAST_SIMILARITY = 0.1


class Dictionary(Protocol):
    def senses(self, term: str, lang: str) -> list[Sense]: ...


class SenseChooser:
    """Compares a sense's words with the reports' commonest, the term's own sentences and what its kind means."""

    def __init__(self, sentences: Iterable[Sentence], ontology: Ontology) -> None:
        self._ontology, self._lexicon = ontology, Lexicon.of(ontology)
        words = Counter(
            w for each in sentences for w, role in zip(each.words, each.roles, strict=True) if is_content(role)
        )
        self._domain = meaning(word for word, _ in words.most_common(_DOMAIN_WORDS))

    def enrich(self, proposal: Proposal, dictionaries: Sequence[Dictionary]) -> Proposal:
        """Add the best sense of each dictionary, unless none of its senses is like the reports."""
        root = OCD.CarParts if proposal.kind == "part" else OCD.Damage
        kind = " ".join(map(text_of, self._ontology.objects(root, SKOS.definition)))
        sentences = " ".join(f"{each.before} {each.after}" for each in proposal.examples)
        context = self._domain + meaning(self._words(kind)) + meaning(self._words(sentences)) / 2
        context /= float(context @ context) ** 0.5 or 1
        chosen = []
        for dictionary in dictionaries:
            senses = [
                replace(sense, similarity=round(float(meaning(self._gloss(sense, proposal)) @ context), 2), broader="")
                for sense in dictionary.senses(proposal.term, proposal.lang)
            ]
            best = max(senses, key=lambda sense: sense.similarity, default=None)
            if best and best.similarity >= _LEAST_SIMILARITY:
                itself = fold(f"{proposal.term}@{proposal.lang}")
                chosen.append(replace(best, synonyms=tuple(name for name in best.synonyms if fold(name) != itself)))
        return replace(proposal, senses=tuple(chosen))

    def _gloss(self, sense: Sense, proposal: Proposal) -> list[Word]:
        own = fold(proposal.term).split()  # every sense has these
        return [word for word in self._words(f"{sense.definition} {sense.broader}") if word.folded not in own]

    def _words(self, text: str) -> list[Word]:
        words = map(self._lexicon.word, PHRASE_PIECE.findall(text))
        return [word for word in words if word.folded.isalpha() and max(word.frequencies) < _COMMON]
