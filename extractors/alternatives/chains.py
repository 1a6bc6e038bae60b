"""Decodes a chain of tags."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from extractors.text.interfaces import TAGS, Span, spans_of


def best_spans(scores: NDArray[np.float32]) -> list[Span]:
    """Read the likeliest tags by Viterbi's method. `scores` is by token, previous tag and tag; "O" comes before all."""
    best, origins = scores[0, 0], []
    for step in scores[1:]:
        totals = best[:, None] + step
        origins.append(totals.argmax(0))
        best = totals.max(0)
    path = [int(best.argmax())]
    for origin in reversed(origins):
        path.append(int(origin[path[-1]]))
    path.reverse()
    tokens = np.arange(len(path))
    chances = softmax(scores[tokens, [0, *path[:-1]]], axis=1)[tokens, path]
    return spans_of([TAGS[tag] for tag in path], chances.tolist())
