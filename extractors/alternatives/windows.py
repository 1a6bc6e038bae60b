"""The features of the linear taggers: a token, its lexicon hits, and two tokens on either side."""

from collections.abc import Iterator, Sequence

from extractors.alternatives.speech import parts_of_speech
from extractors.text.features import hit_features, word_features
from extractors.text.passages import Passage
from ontology.loader import Ontology

WINDOW = (-2, -1, 1, 2)
_SEEN_BY_NEIGHBOURS = ("l=", "B=", "I=", "pos=")


def window_features(ontology: Ontology, pipeline: str | None, passages: Sequence[Passage]) -> Iterator[list[list[str]]]:
    """Give, for each passage, the names of each token's features."""
    for passage, speech in zip(passages, parts_of_speech(pipeline, passages), strict=True):
        own = [list(word_features(word)) for word in passage.words]
        for at, part in enumerate(speech):
            own[at].append(f"pos={part}")
        for hit in passage.hits:
            first, other, meaning = hit_features(ontology, passage, hit)
            for at in range(hit.first, hit.end):
                own[at] += [first if at == hit.first else other, meaning]
        shown = {at: [name for name in names if name.startswith(_SEEN_BY_NEIGHBOURS)] for at, names in enumerate(own)}
        yield [
            names + [f"{step}:{name}" for step in WINDOW for name in shown.get(at + step, ["edge"])]
            for at, names in enumerate(own)
        ]
