"""PhraseLDA topics, and their formal topical concept lattice."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from extractors.discovery.candidates import Phrase
from extractors.discovery.records import Node

_ALPHA, _BETA, _ROUNDS = 0.2, 0.01, 40
_PHRASES_A_TOPIC = 10


def phrase_topics(documents: Sequence[Sequence[Phrase]], topics: int) -> list[list[Phrase]]:
    """Give each topic's commonest phrases. As in PhraseLDA, all the words of a phrase share one topic.

    Inference is collapsed variational (CVB0) and not Gibbs sampling, so that a round is a few matrix products.
    """
    phrases = list(dict.fromkeys(phrase for document in documents for phrase in document))
    if not phrases:
        return []
    number = {phrase: at for at, phrase in enumerate(phrases)}
    words = {word: at for at, word in enumerate(dict.fromkeys(word for phrase in phrases for word in phrase))}
    uses = np.array([(at, number[phrase]) for at, document in enumerate(documents) for phrase in document])
    of_document, of_phrase = (_incidence(column, np.arange(len(uses))) for column in uses.T)
    of_word = _incidence(*np.array([(words[word], at) for at, phrase in enumerate(phrases) for word in phrase]).T)
    sizes = np.array([len(phrase) for phrase in phrases], np.float32)[uses[:, 1], None]
    # The phrases of a document start out alike, or the topics would take long to part.
    shares = np.random.default_rng(0).dirichlet([_ALPHA] * topics, len(documents)).astype(np.float32)[uses[:, 0]]
    for _ in range(_ROUNDS):
        by_word = of_word @ (of_phrase @ shares)
        likelihood = (of_word.T @ np.log(by_word + _BETA))[uses[:, 1]]
        # A use must not vouch for itself: take it out of the counts of its words, each taken at their mean.
        others = np.maximum(np.exp(likelihood / sizes) - shares, _BETA) / (by_word.sum(0) + _BETA * len(words))
        shares = ((of_document @ shares)[uses[:, 0]] - shares + _ALPHA) * (others / others.max(1)[:, None]) ** sizes
        shares /= shares.sum(1)[:, None]
    weights = (of_phrase @ shares).T
    found = [[phrases[at] for at in np.argsort(-row)[:_PHRASES_A_TOPIC] if row[at] >= 1] for row in weights]
    return [topic for topic in found if topic]


def _incidence(rows: np.ndarray, columns: np.ndarray) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)))


def lattice(topics: Sequence[Sequence[str]]) -> list[Node]:
    """Give every set of phrases that is exactly what some topics share, from the top (all phrases) down."""
    everything = frozenset(phrase for topic in topics for phrase in topic)
    closed = {everything}
    for topic in topics:
        closed |= {extent.intersection(topic) for extent in closed}
    extents = sorted(closed, key=lambda extent: (-len(extent), sorted(extent)))
    nodes = []
    for extent in extents:
        larger = [at for at, other in enumerate(extents) if extent < other]
        above = [at for at in larger if not any(extents[other] < extents[at] for other in larger)]
        intent = [number for number, topic in enumerate(topics, 1) if extent.issubset(topic)]
        nodes.append(Node(tuple(intent), tuple(sorted(extent)), tuple(above)))
    return nodes
