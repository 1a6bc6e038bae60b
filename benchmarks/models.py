"""Compares the taggers and relation classifiers, as the paper's tables 4 to 6 do: python -m benchmarks.models

DAMAGEGRAPH_TEST_DATA names a folder that holds evaluation/real-*.jsonl. docs/training.md gives the method.
"""

import argparse
import gc
import os
import random
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from extractors.alternatives import relations
from extractors.text.catalogue import JOINT, RELATION_CLASSIFIERS, TAGGERS, Manifest, load_models
from extractors.text.interfaces import KINDS
from extractors.text.lexicon import Lexicon
from extractors.text.passages import PassageReader
from extractors.text.vectors import BUNDLED_MODELS
from extractors.training.corpus import read_corpus, split_corpus
from extractors.training.doccano import RELATIONS, read_lines
from extractors.training.examples import annotate
from extractors.training.fitting import train_tagger
from extractors.training.plan import BASELINE_FEATURES, DEFAULT_ENCODER, DEFAULT_FEATURES, Lessons, Plan
from extractors.training.scores import ALL, LIKELY, score_entities, score_relations
from kg.evaluation import Evaluator, labelled_reports
from kg.recipe import Recipe
from kg.settings import Settings
from ontology.loader import load_ontology
from ontology.places import position_words
from ontology.records import Finding
from ontology.terms import RDF, text_of

SHIPPED = "joint, as shipped"
EPOCHS = {JOINT: 10, "bilstm-crf": 8, "spacy": 8, "transformer": 3}  # fewer than `train` gives, to fit in minutes
ABLATIONS = {
    "baseline": BASELINE_FEATURES,
    **{f"baseline - {gone}": tuple(g for g in BASELINE_FEATURES if g != gone) for gone in BASELINE_FEATURES[:3]},
    "baseline + embedding": (*BASELINE_FEATURES, "embedding"),
    "baseline + pos": (*BASELINE_FEATURES, "pos"),
    "baseline + window": DEFAULT_FEATURES,
}
ON_REAL_TEXT = ["Real pair F1", "Real finding F1", "Reports a CPU second", "Training, CPU s"]


class Comparison:
    """Trains each model once, into a folder of its own under `work`, and scores any tagger with any classifier."""

    def __init__(self, options, work):
        self.options, self.work, self.ontology = options, work, load_ontology()
        work.mkdir(parents=True, exist_ok=True)
        training, held_out = split_corpus(read_corpus())
        sample = random.Random(0).sample(training, min(options.reports, len(training)))
        self.lessons = Lessons(sample, self.ontology, say=lambda _: None)
        read = PassageReader(Lexicon.of(self.ontology))
        self.held_out = [each for example in held_out for each in annotate(example, read)]
        files = sorted(Path(os.environ["DAMAGEGRAPH_TEST_DATA"], "evaluation").glob("real-*.jsonl"))
        self.real = labelled_reports([line for path in files for line in read_lines(path)], self.ontology)
        # The shared lessons and the lexicon's caches are made now, so that no model is charged for them.
        Evaluator(Recipe()).on_reports(self.real)
        print(f"Training: {len(sample):,} of {len(training):,} reports ({len(self.lessons.fixed):,} passages).")
        print(f"Held out: {len(held_out):,} reports. Real: {len(self.real):,} reports.")

    def plan(self, name):
        if name in TAGGERS:
            return Plan(tagger=name, epochs=EPOCHS.get(name), encoder=self.options.encoder)
        if name in ABLATIONS:
            plan = Plan(relations="forest", search=False, pipeline=self.options.pipeline)
            return replace(plan, features=ABLATIONS[name])
        return Plan(relations=name)

    def trained(self, name):
        """Give the model's folder, and the CPU time that its training took."""
        if name == SHIPPED:
            return BUNDLED_MODELS, ""
        folder, timing = self.work / name, self.work / f"{name}.seconds"
        if not timing.exists():
            folder.mkdir(parents=True, exist_ok=True)
            started = time.process_time()
            (train_tagger if name in TAGGERS else relations.train)(self.lessons, folder, self.plan(name))
            timing.write_text(f"{time.process_time() - started:.0f}")
        return folder, timing.read_text()

    def paired(self, tagger, classifier):
        """Give a model folder that links to the files of both."""
        if tagger == SHIPPED:
            return BUNDLED_MODELS
        folder = Path(tempfile.mkdtemp(dir=self.work))
        for name in {tagger, classifier}:
            for path in self.trained(name)[0].iterdir():
                (folder / path.name).symlink_to(path.resolve())
        Manifest(tagger, "forest" if classifier in ABLATIONS else classifier).write(folder)
        return folder

    def on_real_text(self, folder):
        evaluator = evaluator_of(folder)
        gc.freeze()  # a collection of all that training left behind would outlast the reading
        started = time.process_time()
        evaluation = evaluator.on_reports(self.real)
        speed = len(self.real) / (time.process_time() - started)
        return [f"{evaluation.pairs.f1:.3f}", f"{evaluation.findings.f1:.3f}", f"{speed:,.0f}"]

    def tagger_row(self, name):
        folder = self.paired(name, JOINT if name in (JOINT, SHIPPED) else "forest")
        scores, _ = score_entities(load_models(folder, self.ontology)[0], self.held_out)
        return [name, *cells(scores), *self.on_real_text(folder), self.trained(name)[1]]

    def classifier_row(self, name):
        folder = self.paired(name if name in (JOINT, SHIPPED) else "crf", name)
        scores, _ = score_relations(load_models(folder, self.ontology)[1], self.held_out)
        return [name, *cells(scores), *self.on_real_text(folder), self.trained(name)[1]]

    def reasoning_rows(self, tagger, classifier):
        evaluator = evaluator_of(self.paired(tagger, classifier))
        extractions = evaluator.extractor.extract([report.text for report in self.real])
        literal = evaluator.compare(self.real, [unreasoned(each, self.ontology) for each in extractions])
        name = tagger if tagger == classifier else f"{tagger}, {classifier}"
        for reasoning, scored in (("without", literal), ("with", evaluator.on_reports(self.real))):
            errors = [str(scored.findings.extra), str(scored.findings.missed)]
            yield [name, reasoning, triple(scored.pairs), triple(scored.findings), *errors]


def evaluator_of(folder):
    return Evaluator(Recipe(Settings(model_folder=str(folder))))


def unreasoned(extraction, ontology):
    """Take each likely relation at its word: one finding for each part and damage, with their places' own words."""
    concepts = [mention.concept for mention in extraction.mentions]
    links = [c for c in extraction.candidates if c.confidence >= LIKELY and concepts[c.subject] and concepts[c.object]]
    about = defaultdict(list)
    for link in links:
        about[link.subject, link.relation].append(concepts[link.object])
    findings = []
    for part, damage in ((link.subject, link.object) for link in links if link.relation == "hasDamage"):
        positions = about[part, "PlacedIn"] + about[damage, "PlacedIn"]
        words = {word for position in positions for word in position_words(ontology, position)}
        place = " ".join(word for word in ("front", "rear", "left", "right") if word in words)
        severity = next((text_of(ontology.value(each, RDF.value)) for each in about[damage, "hasSeverity"]), None)
        findings.append(Finding(concepts[part], concepts[damage], place or None, severity))
    return findings


def triple(score):
    return " ".join(f"{value or 0:.2f}" for value in (score.precision, score.recall, score.f1))


def cells(scores):
    return [f"{score.f1 or 0:.3f}" if kind == ALL else triple(score) for kind, score in scores.items()]


def print_table(title, columns, rows):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def compare(comparison, options):
    columns = [*RELATIONS, "All, F1", *ON_REAL_TEXT]
    rows = map(comparison.classifier_row, [SHIPPED, *RELATION_CLASSIFIERS])
    print_table("Table 5. Relations (precision, recall, F1)", ["Classifier", *columns], rows)
    ablations = [name for name, groups in ABLATIONS.items() if options.pipeline or "pos" not in groups]
    print_table("Table 6. The forest's features", ["Features", *columns], map(comparison.classifier_row, ablations))
    pairs = [("crf", "baseline"), ("crf", "forest"), (SHIPPED, SHIPPED)]
    columns = ["Models", "Reasoning", "Pairs", "Findings", "False findings", "Missed findings"]
    rows = (row for pair in pairs for row in comparison.reasoning_rows(*pair))
    print_table("Table 6, continued. Reasoning, on real text (precision, recall, F1)", columns, rows)
    rows = map(comparison.tagger_row, [SHIPPED, *options.taggers])
    print_table("Table 4. Entities (precision, recall, F1)", ["Tagger", *KINDS, "All, F1", *ON_REAL_TEXT], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reports", type=int, default=2000, help="how many reports every model learns from")
    parser.add_argument("--taggers", nargs="+", choices=TAGGERS, default=list(TAGGERS))
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="the transformer's Hugging Face name or folder")
    parser.add_argument("--pipeline", help="a spaCy pipeline, for the row with parts of speech")
    parser.add_argument("--keep", type=Path, help="keep the models here, and reuse those that are there")
    options = parser.parse_args()
    if not os.environ.get("DAMAGEGRAPH_TEST_DATA"):
        parser.error("DAMAGEGRAPH_TEST_DATA is not set")
    import torch

    torch.set_num_threads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        work = options.keep / str(options.reports) if options.keep else Path(scratch)
        compare(Comparison(options, work), options)
    print(f"\nAll this took {time.process_time():,.0f} CPU seconds.")


if __name__ == "__main__":
    main()
