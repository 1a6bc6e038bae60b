"""spaCy's transition-based recogniser, trained from a blank pipeline. It gives no confidences."""

from collections.abc import Sequence
from pathlib import Path

import spacy
from spacy import tokens, training
from spacy.language import Language
from thinc.api import fix_random_seed

from extractors.alternatives.speech import document_of
from extractors.text.interfaces import Annotated, Span, spans_of
from extractors.text.passages import Passage
from extractors.training.plan import Lessons, Plan
from ontology.loader import Ontology

_FOLDER = "spacy"
_EPOCHS, _BATCH = 12, 8


class SpacyTagger:
    def __init__(self, folder: Path, _ontology: Ontology) -> None:
        self._nlp = _blank()
        # Only the weights are read. A pipeline's own configuration could name any code to run.
        self._nlp.from_disk(folder / _FOLDER, exclude=["tokenizer"])

    def tag(self, passages: Sequence[Passage]) -> list[list[Span]]:
        with self._nlp.memory_zone():  # or it keeps every word that it meets
            return [
                spans_of(
                    [f"{each.ent_iob_}-{each.ent_type_}" if each.ent_type else "O" for each in doc], [1] * len(doc)
                )
                for doc in self._nlp.pipe(document_of(self._nlp, passage) for passage in passages)
            ]


load = SpacyTagger


def train(lessons: Lessons, folder: Path, plan: Plan) -> None:
    fix_random_seed(plan.seed)
    nlp = _blank()
    optimiser = nlp.initialize(lambda: (_example(nlp, each) for each in lessons.fixed))
    for epoch in lessons.epochs(plan.epochs or _EPOCHS):
        for at in range(0, len(epoch), _BATCH):
            nlp.update([_example(nlp, each) for each in epoch[at : at + _BATCH]], sgd=optimiser, drop=0.1)
    nlp.to_disk(folder / _FOLDER, exclude=["tokenizer"])


def _blank() -> Language:
    nlp = spacy.blank("xx")
    nlp.add_pipe("ner")
    return nlp


def _example(nlp: Language, annotated: Annotated) -> training.Example:
    right = document_of(nlp, annotated.passage)
    right.set_ents([tokens.Span(right, span.first, span.end, span.kind) for span in annotated.spans])
    return training.Example(document_of(nlp, annotated.passage), right)
