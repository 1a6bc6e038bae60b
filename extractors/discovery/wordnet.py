"""Senses from a WordNet 3.0 folder, with French and Arabic from Open Multilingual Wordnet files in it."""

import io
import warnings
from pathlib import Path
from typing import Any

from extractors.discovery.records import Sense
from extractors.text.folding import fold
from ontology.errors import InputError, MissingExtraError

DEBIAN_FOLDER = Path("/usr/share/wordnet")
_CODES = {"fr": "fra", "ar": "arb"}
_LEXICOGRAPHER_FILES = 45


class WordNet:
    def __init__(self, folder: Path) -> None:
        if not (folder / "data.noun").is_file():
            raise InputError(
                f"There is no WordNet in {folder}: it has no data.noun. Install Debian's wordnet-base, "
                "or give --wordnet the folder of Princeton's WordNet 3.0 database."
            )
        self._reader = _open(folder.resolve())
        self._codes = {"en": "eng"}
        for lang, code in _CODES.items():
            for path in folder.rglob(f"wn-data-{code}.tab"):
                with path.open(encoding="utf-8-sig") as file:
                    self._reader.custom_lemmas(file, code)
                self._codes[lang] = code
        # Arabic lemmas carry their vowels, and reports leave accents out.
        self._spellings: dict[tuple[str, str], list[str]] = {}
        for lang in self._codes.keys() - {"en"}:
            for lemma in self._reader.all_lemma_names(lang=self._codes[lang]):
                self._spellings.setdefault((lang, fold(lemma)), []).append(lemma)

    def senses(self, term: str, lang: str) -> list[Sense]:
        joined = term.replace(" ", "_")
        lemmas = [joined] if lang == "en" else self._spellings.get((lang, fold(joined)), [])
        return [self._sense(each) for lemma in lemmas for each in self._reader.synsets(lemma, lang=self._codes[lang])]

    def _sense(self, synset: Any) -> Sense:
        names = [f"{name}@{lang}" for lang, code in self._codes.items() for name in synset.lemma_names(code)]
        near = synset.hypernyms() + synset.part_holonyms()
        return Sense(
            f"WordNet {synset.offset():08}-{synset.pos()}",
            synset.definition(),
            tuple(name.replace("_", " ") for name in names),
            " ".join(sorted(name.replace("_", " ") for each in near for name in each.lemma_names())),
        )


def _open(folder: Path) -> Any:
    try:
        import nltk
        from nltk.corpus.reader.wordnet import WordNetCorpusReader
    except ImportError:
        raise MissingExtraError("WordNet", "discover") from None

    class Reader(WordNetCorpusReader):  # type: ignore[misc]
        """Does without two files that Debian's package lacks and that no sense needs."""

        def open(self, file: str) -> Any:
            lexnames = "".join(f"{number} {number} 0\n" for number in range(_LEXICOGRAPHER_FILES))
            return io.StringIO(lexnames) if file == "lexnames" else super().open(file)

        def map_wn(self, version: str = "") -> None:
            return None

    nltk.data.path.append(str(folder))  # NLTK reads only the folders that are listed there
    with warnings.catch_warnings(action="ignore"):  # of NLTK's own multilingual data, which is not used
        return Reader(str(folder), None)
