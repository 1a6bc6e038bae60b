"""Trains text models on a user's labelled reports, and exports a store's reports to be labelled."""

import random
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import msgspec

from extractors.text.catalogue import JOINT, has_neural_extra
from extractors.text.vectors import BUNDLED_MODELS
from extractors.training.completion import Completer
from extractors.training.corpus import read_corpus, split_corpus
from extractors.training.doccano import document_of, read_export, read_lines
from extractors.training.examples import Example, Label
from extractors.training.fitting import train_models
from extractors.training.plan import Lessons, Plan
from extractors.training.scores import LIKELY
from kg.corrections.examples import reviewed_examples
from kg.derive import prose_of
from kg.graph import KnowledgeGraph
from ontology.errors import ConflictError, InputError
from ontology.loader import Ontology, load_ontology
from ontology.records import Candidate, Extraction

Say = Callable[[str], None]
NOTHING_NEW = "There is nothing new to learn from. Name a doccano export, or approve reports and pass --reviewed."
_REMINDERS = 2000  # corpus reports that keep a fine-tuned model from forgetting
_OWN_SHARE, _MOST_REPEATS = 0.25, 10
_WORDS_SHOWN = 12


class Trained(msgspec.Struct):
    folder: Path
    tagger: str
    relations: str
    fine_tuned: bool
    own_reports: int
    corpus_reports: int


def choose_plan(
    tagger: str | None = None, relations: str | None = None, *, from_scratch: bool = False, **options: Any
) -> Plan:
    """By default, fine-tune the bundled model, or without PyTorch train a CRF and a random forest."""
    tagger = tagger or (JOINT if has_neural_extra() else "crf")
    relations = relations or (JOINT if tagger == JOINT else "forest")
    fine_tunes = JOINT in (tagger, relations) and not from_scratch
    return Plan(tagger, relations, start_from=BUNDLED_MODELS if fine_tunes else None, **options)


def train(
    exports: Sequence[Path],
    folder: Path,
    plan: Plan | None = None,
    *,
    graph: KnowledgeGraph | None = None,
    reviewed: bool = False,
    labels: Mapping[str, str] | None = None,
    corpus_reports: int | None = None,
    say: Say = lambda _: None,
) -> Trained:
    """Train on doccano exports, mixed with the bundled corpus, into a new folder, which appears only once complete.

    `graph` lends its extensions and, with `reviewed`, its approved reports. `labels` renames an export's labels.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConflictError(f"{folder} is not empty, and a store may be using it. Name a new folder.")
    plan, ontology = plan or choose_plan(), graph.ontology if graph else load_ontology()
    approved = list(reviewed_examples(graph).values()) if graph and reviewed else []
    if reviewed and not approved:
        say("The store has no approved report to learn from.")
    own = list({each.text: each for each in (*approved, *_read_exports(exports, ontology, labels, say))}.values())
    if not own and (reviewed or plan.start_from or corpus_reports == 0):
        raise InputError(NOTHING_NEW)
    corpus = _corpus_sample(own, plan, corpus_reports)
    repeats = min(_MOST_REPEATS, max(1, round(_OWN_SHARE * len(corpus) / max(1, len(own)))))
    work = "Fine-tuning the bundled model" if plan.start_from else "Training"
    say(f"{work} (tagger {plan.tagger}, relations {plan.relations}).")
    say(f"Reports: {len(own):,} of yours, and {len(corpus):,} of the bundled corpus.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
        draft = Path(scratch, "model")
        draft.mkdir()
        train_models(Lessons([*own * repeats, *corpus], ontology, plan.seed, say), draft, plan)
        draft.replace(folder)
    return Trained(folder, plan.tagger, plan.relations, bool(plan.start_from), len(own), len(corpus))


def _read_exports(
    paths: Sequence[Path], ontology: Ontology, labels: Mapping[str, str] | None, say: Say
) -> list[Example]:
    exports = {path: read_export(read_lines(path), labels) for path in paths}
    complete = Completer(ontology)
    examples = []
    for path, export in exports.items():
        for what, number in export.left_out.items():
            say(f"{path}: left out {what}: {number:,}.")
        if export.unlabelled:
            say(
                f"{path} has no {' or '.join(export.unlabelled)} relation, so those are taken from the bundled model. "
                "If you labelled them, export again as JSONL(relation)."
            )
        examples += [complete(example, export.unlabelled) for example in export.examples]
    if words := sorted(complete.unknown):
        shown = ", ".join(words[:_WORDS_SHOWN]) + (", ..." if words[_WORDS_SHOWN:] else "")
        say(f"The ontology has no class for these labelled words, which an extension can add: {shown}")
    return examples


def _corpus_sample(own: Sequence[Example], plan: Plan, wanted: int | None) -> list[Example]:
    """A new model needs the whole corpus, and a fine-tuned one a reminder. The held-out part stays unseen."""
    corpus, _ = split_corpus(read_corpus())
    if wanted is None:
        only_fine_tunes = plan.start_from and plan.tagger == plan.relations
        wanted = max(_REMINDERS, len(own)) if only_fine_tunes else len(corpus)
    return random.Random(plan.seed).sample(corpus, min(wanted, len(corpus)))


def doccano_lines(graph: KnowledgeGraph, only: Literal["reviewed", "doubtful"] | None = None) -> Iterator[bytes]:
    """Give each report that has prose, labelled as its reviewer approved it, or else as the models read it."""
    approved = reviewed_examples(graph)
    with graph.read() as catalog:
        for derivation in catalog.derivations():
            report_id, text = derivation.report.id, prose_of(derivation.report)
            wanted = {None: True, "reviewed": report_id in approved, "doubtful": derivation.needs_review}[only]
            if wanted and text.strip():
                yield document_of(approved.get(report_id) or _predicted(text, derivation.extraction), report_id)


def _predicted(text: str, extraction: Extraction) -> Example:
    """A damage that is not asserted is left without relations, which is how an export says so."""
    marked = [Label(each.kind, each.start, each.end) for each in extraction.mentions]
    for at, (one, other) in enumerate(pairwise(extraction.mentions), 1):  # "left front" is two mentions and one place
        if one.kind == other.kind == "Place" and not text[one.end : other.start].strip() and one.end <= other.start:
            joined = Label("Place", marked[at - 1].start, other.end)
            marked = [joined if label in (marked[at - 1], marked[at]) else label for label in marked]
    labels = sorted(set(marked), key=lambda label: (label.start, label.end))
    index_of = {label: index for index, label in enumerate(labels)}
    links = dict.fromkeys(
        Candidate(index_of[marked[link.subject]], link.relation, index_of[marked[link.object]])
        for link in extraction.candidates
        if min(link.confidence, *(extraction.mentions[end].asserted for end in (link.subject, link.object))) >= LIKELY
    )
    return Example(text, tuple(labels), tuple(links))
