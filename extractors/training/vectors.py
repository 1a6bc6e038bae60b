"""Distils the word vectors from a pretrained multilingual encoder."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
import wordfreq
from sklearn.decomposition import PCA
from transformers import AutoModel, AutoTokenizer

from extractors.text.folding import fold
from extractors.text.tokens import PHRASE_PIECE
from extractors.text.vectors import DIMENSIONS, SCALE
from ontology.loader import LANGUAGES

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_COMMONEST = 14_000
_BATCH = 512


def build_vectors(phrases: Iterable[str], path: Path) -> None:
    """Embed the commonest words of each language and those of `phrases`, each alone, and keep the main components."""
    spellings: dict[str, str] = {}
    everyday = [
        word
        for rank in zip(*(wordfreq.top_n_list(lang, _COMMONEST) for lang in LANGUAGES), strict=True)
        for word in rank
    ]
    for word in [*everyday, *(piece for phrase in phrases for piece in PHRASE_PIECE.findall(phrase.lower()))]:
        if fold(word).isalpha():
            spellings.setdefault(fold(word), word)
    tokeniser, encoder = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)
    words = sorted(spellings, key=lambda word: len(tokeniser.tokenize(spellings[word])))
    batches = []
    with torch.inference_mode():
        for at in range(0, len(words), _BATCH):
            tokens = tokeniser([spellings[word] for word in words[at : at + _BATCH]], padding=True, return_tensors="pt")
            mask = tokens["attention_mask"].unsqueeze(-1)
            batches.append(((encoder(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy())
    full = np.vstack(batches)
    reduced = PCA(DIMENSIONS, whiten=True, random_state=0).fit_transform(
        full / np.linalg.norm(full, axis=1, keepdims=True)
    )
    vectors = np.clip(np.round(reduced * SCALE), -127, 127).astype(np.int8)
    np.savez_compressed(path, words=np.frombuffer(" ".join(words).encode(), np.uint8), vectors=vectors)
