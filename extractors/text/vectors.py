"""The bundled word vectors, through which a model understands words that its corpus lacks."""

from functools import cache
from pathlib import Path

import numpy as np

from extractors.text.features import lemma_of
from extractors.text.folding import is_arabic
from extractors.text.inflection import without_clitics
from extractors.text.words import Word

BUNDLED_MODELS = Path(__file__).parent.parent / "models"
VECTORS_FILE = BUNDLED_MODELS / "word-vectors.npz"
DIMENSIONS = 64
SCALE = 32  # vectors are stored as bytes, at this many steps to a standard deviation


class WordVectors:
    """`table[row(word)]` is the word's vector. Row 0, all zeros, is for unknown words."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self._rows = {word: row for row, word in enumerate(stored["words"].tobytes().decode().split(), 1)}
            self.table = np.vstack([np.zeros((1, DIMENSIONS)), stored["vectors"]], dtype=np.float32)
        self.table /= SCALE

    def row(self, word: Word) -> int:
        forms = without_clitics(word.folded) if is_arabic(word.folded) else (word.folded,)
        return next((self._rows[form] for form in (*forms, lemma_of(word)) if form in self._rows), 0)


@cache
def bundled_vectors() -> WordVectors:
    return WordVectors(VECTORS_FILE)
