"""What to train, and the lessons that a model is given."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from extractors.text.catalogue import JOINT, RELATION_CLASSIFIERS, TAGGERS
from extractors.text.interfaces import Annotated
from extractors.text.lexicon import Lexicon
from extractors.text.passages import PassageReader
from extractors.training.augmentation import Augmenter
from extractors.training.examples import Example, annotate
from ontology.errors import InputError
from ontology.loader import Ontology

FEATURE_GROUPS = ("word-distance", "char-distance", "sentence-distance", "entities", "window", "embedding", "pos")
BASELINE_FEATURES = FEATURE_GROUPS[:4]
DEFAULT_FEATURES = (*BASELINE_FEATURES, "window")
DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class Plan:
    """The models to train, and their options."""

    tagger: str = JOINT
    relations: str = JOINT
    epochs: int | None = None  # each model has its own default
    seed: int = 0
    start_from: Path | None = None  # a joint model to fine-tune
    encoder: str = DEFAULT_ENCODER  # the transformer's Hugging Face name or folder
    pipeline: str | None = None  # the spaCy pipeline that gives parts of speech
    features: tuple[str, ...] = DEFAULT_FEATURES  # of the relation classifier
    search: bool = True  # eliminate features, and search a grid of hyperparameters

    def __post_init__(self) -> None:
        for what, chosen, known in (
            ("tagger", [self.tagger], TAGGERS),
            ("relation classifier", [self.relations], RELATION_CLASSIFIERS),
            ("feature group", self.features or [""], FEATURE_GROUPS),
        ):
            if unknown := [name for name in chosen if name not in known]:
                raise InputError(f"There is no {what} {unknown[0]!r}. Choose from {', '.join(known)}.")
        if "pos" in self.features and not self.pipeline:
            raise InputError("The pos features need a spaCy pipeline: name one with --pipeline.")


class Lessons:
    """Examples as passages, with seeded variations. `say` is told how the training goes."""

    def __init__(
        self, examples: Sequence[Example], ontology: Ontology, seed: int = 0, say: Callable[[str], None] = print
    ) -> None:
        self.examples, self.ontology, self.say = examples, ontology, say
        self._seed = seed
        self._read = PassageReader(Lexicon.of(ontology))

    @cached_property
    def fixed(self) -> list[Annotated]:
        """Each example beside one variation of it, so that an unshuffled split keeps the two on one side."""
        augment = Augmenter(self.examples, self.ontology, self._seed)
        shuffled = random.Random(self._seed).sample(self.examples, len(self.examples))
        return self._annotated(each for example in shuffled for each in (example, augment(example)))

    def epochs(self, count: int) -> Iterator[list[Annotated]]:
        """Give the examples `count` times, shuffled and varied anew."""
        augment, order = Augmenter(self.examples, self.ontology, self._seed), random.Random(self._seed)
        for epoch in range(1, count + 1):
            yield self._annotated(map(augment, order.sample(self.examples, len(self.examples))))
            self.say(f"Epoch {epoch} of {count}")

    def _annotated(self, examples: Iterable[Example]) -> list[Annotated]:
        return [each for example in examples for each in annotate(example, self._read)]
