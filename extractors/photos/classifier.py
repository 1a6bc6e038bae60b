"""Linear classifiers over an encoder's vectors, which abstain on a photo unlike those they were trained on."""

import numpy as np
from scipy.special import softmax

from extractors.photos.encoder import POOLINGS, Vector
from ontology.records import Record


class Classifier(Record, frozen=True):
    """Gives calibrated probabilities to the labels of one aspect."""

    priors: dict[str, float]  # each label's share of the training photos
    weights: bytes  # a row for each label, with its bias last

    def beliefs(self, vector: Vector) -> dict[str, float]:
        logits = _unpacked(self.weights, len(self.priors)) @ np.append(vector, 1.0)
        return dict(zip(self.priors, softmax(logits).clip(1e-9).tolist(), strict=True))


class Classifiers(Record, frozen=True):
    by_aspect: dict[str, Classifier]  # "part", "damage" and "severity", or some of them
    centres: bytes  # the mean directions of groups of training photos
    least_likeness: float

    def look(self, vector: Vector) -> dict[str, dict[str, float]]:
        """Give the probability of each label by aspect, or nothing for a photo that shows no known car part."""
        direction = directions(vector)
        if (_unpacked(self.centres, -1, len(direction)) @ direction).max() < self.least_likeness:
            return {}
        return {aspect: classifier.beliefs(vector) for aspect, classifier in self.by_aspect.items()}

    def priors(self) -> dict[str, dict[str, float]]:
        return {aspect: classifier.priors for aspect, classifier in self.by_aspect.items()}


def directions(vectors: Vector) -> Vector:
    """Give the encoder's own summaries, which say what a photo is of, at unit length."""
    return unit(vectors[..., : vectors.shape[-1] // POOLINGS])


def unit(vectors: Vector) -> Vector:
    scaled: Vector = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


def packed(matrix: Vector) -> bytes:
    return matrix.astype("<f4").tobytes()


def _unpacked(content: bytes, rows: int, columns: int = -1) -> Vector:
    return np.frombuffer(content, "<f4").reshape(rows, columns)
