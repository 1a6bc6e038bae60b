"""Parts of speech, from a spaCy pipeline that the user has installed."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from extractors.text.passages import Passage
from ontology.errors import NotFoundError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc


def parts_of_speech(pipeline: str | None, passages: Sequence[Passage]) -> list[list[str]]:
    """Give each token's part of speech, or none at all when no pipeline is named."""
    if not pipeline:
        return [[] for _ in passages]
    nlp = _load(pipeline)
    docs = nlp.pipe(document_of(nlp, passage) for passage in passages)
    return [[token.pos_ or token.tag_ for token in doc] for doc in docs]


def document_of(nlp: "Language", passage: Passage) -> "Doc":
    """Give spaCy our tokens. A line break becomes a sign, since its models pass over white space."""
    from spacy.tokens import Doc

    return Doc(nlp.vocab, words=[word.written.strip() or "¶" for word in passage.words])


@cache
def _load(pipeline: str) -> "Language":
    import spacy

    try:
        return spacy.load(pipeline, exclude=["parser", "ner", "lemmatizer", "senter"])
    except OSError as error:
        raise NotFoundError(f"The spaCy pipeline {pipeline} is neither installed nor a folder.") from error
