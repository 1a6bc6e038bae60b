"""Measures fusion on photos that were not trained on: python -m benchmarks.photos [--every N] [--curves FILE.svg]

DAMAGEGRAPH_TEST_DATA names a folder that holds photos/labels.csv. docs/photos.md says where the photos come from.
The photos are real, but no report came with them: each is paired with texts that are made from its label.
"""

import argparse
import csv
import os
import random
import tempfile
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec

from extractors.photos.encoder import load_encoder
from extractors.photos.labels import ASPECTS, LabelledFile, read_labels
from extractors.readers.photos import photo_of
from kg import KnowledgeGraph
from kg.photos import PhotoModel
from kg.photos_training import train
from ontology.loader import load_ontology
from ontology.records import Finding, Report
from ontology.terms import DG, OCD
from reasoning.fusion.photos import likeliest

FOLDS = 5
VAGUE_SHARES = (1 / 4, 1 / 3, 1 / 2, 3 / 4)
SAID = {OCD.Dent: "dented", OCD.Scratch: "scratched", DG.Breakage: "broken"}
COLOURS = {"text alone": "#b45309", "photos alone": "#0f766e", "fusion": "#4338ca"}


class Answer(NamedTuple):
    is_right: bool
    confidence: float | None  # None when no kind of damage is named
    is_queued: bool = False


class Trial(NamedTuple):
    """One photo. The text and fusion have two answers: with an exact text, and with a vague one."""

    labels: dict[str, str]
    photo: Answer  # the classifiers' best guess
    textless: Answer  # what is stored for a report with no text, which is nothing when the photo is doubtful
    text: list[Answer]
    fusion: list[Answer]


def answer(findings: Sequence[Finding], labels: dict[str, str]) -> Answer:
    """A report is right if it has the true finding and no other."""
    exact = [found.confidence for found in findings if found.damage != DG.UnspecifiedDamage]
    is_right = [(found.part, found.damage) for found in findings] == [(labels["part"], labels["damage"])]
    return Answer(is_right, min(exact, default=None), any(found.needs_review for found in findings))


def held_out(files: list[LabelledFile], fold: int, folder: Path) -> Iterator[Trial]:
    """Train a new store on the other folds, and ingest this fold's photos."""
    ontology, graph, table = load_ontology(), KnowledgeGraph(folder / str(fold)), folder / "labels.csv"
    with table.open("w", newline="", encoding="utf-8") as file:
        rows = ({"file": each.path} | {a: words(label) for a, label in each.labels.items()} for each in files)
        writer = csv.DictWriter(file, ["file", *ASPECTS])
        writer.writeheader()
        writer.writerows(row for at, row in enumerate(rows) if at % FOLDS != fold)
    train(graph, table)
    model = msgspec.json.decode(graph.recipe.photo_model, type=PhotoModel)
    tested = [(each.labels, photo_of(each.path.read_bytes(), "photo")) for each in files[fold::FOLDS]]
    tested = [(labels, photo) for labels, photo in tested if "part" in labels]
    graph.ingest(
        (
            Report(f"{photo.digest} {len(shown)} {is_vague}", text, photos=shown)
            for labels, photo in tested
            for is_vague, damage in enumerate([SAID[labels["damage"]], "damaged"])
            for text in [f"{ontology.label(labels['part'])} {damage}"]
            for shown in ((), (photo,))
        ),
        workers=1,
    )
    graph.ingest((Report(photo.digest, photos=(photo,)) for _, photo in tested), workers=1)
    for labels, photo in tested:
        vector = load_encoder(model.encoder).encode(photo)
        (part, one), (damage, other) = (likeliest(model.classifiers.by_aspect[a].beliefs(vector)) for a in ASPECTS[:2])
        text, fusion = (
            [answer(graph.report(f"{photo.digest} {shown} {is_vague}").findings, labels) for is_vague in (0, 1)]
            for shown in (0, 1)
        )
        guess = answer([Finding(part, damage, confidence=one * other)], labels)
        yield Trial(labels, guess, answer(graph.report(photo.digest).findings, labels), text, fusion)


def words(label: str) -> str:
    return load_ontology().label(label) if label[0] == "<" else label


def paired(trials: list[Trial], share: float) -> dict[str, list[Answer]]:
    vague = set(random.Random(0).sample(range(len(trials)), round(share * len(trials))))
    return {
        "text alone": [trial.text[at in vague] for at, trial in enumerate(trials)],
        "photos alone": [trial.photo for trial in trials],
        "fusion": [trial.fusion[at in vague] for at, trial in enumerate(trials)],
    }


def draw(answers: dict[str, list[Answer]]) -> str:
    """Plot precision against recall, as less and less confident answers are taken."""

    def at(recall: float, precision: float) -> tuple[int, int]:
        return round(55 + 400 * recall), round(20 + 800 * (1 - precision))

    def text(x: int, y: int, content: str, colour: str = "#333") -> str:
        return f'<text x="{x}" y="{y}" fill="{colour}">{content}</text>'

    shapes = ['<rect width="480" height="305" fill="white"/>', text(255, 298, "recall"), text(32, 11, "precision")]
    for step in range(6):
        shapes += [text(at(step / 5, 0)[0], 278, f"{step / 5:.1f}")]
    for precision in (0.7, 0.8, 0.9, 1.0):
        x, y = at(0, precision)
        shapes += [f'<path d="M{x} {y}h400" stroke="#ddd"/>', text(x - 20, y + 4, f"{precision:.1f}")]
    for row, (name, given) in enumerate(answers.items()):
        ranked = sorted((each for each in given if each.confidence is not None), key=lambda each: -each.confidence)
        rights = enumerate(accumulate(each.is_right for each in ranked), 1)
        points = list(dict.fromkeys(at(right / len(given), max(right / taken, 0.7)) for taken, right in rights))
        line, (x, y), colour = " ".join(f"{x},{y}" for x, y in points), points[-1], COLOURS[name]
        shapes += [
            f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="{5 if row == 0 else 2}"/>',
            f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}"/>',
            text(110, 205 + 18 * row, name, colour),
        ]
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 480 305" width="480" font-family="sans-serif"'
    return "\n".join([f'{head} font-size="12" text-anchor="middle">', *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every Nth photo")
    parser.add_argument("--curves", type=Path, help="write the precision-recall curves to this SVG file")
    options = parser.parse_args()
    table = Path(os.environ["DAMAGEGRAPH_TEST_DATA"], "photos", "labels.csv").resolve()
    files = read_labels(table, load_ontology())[:: options.every]
    with tempfile.TemporaryDirectory() as folder:
        trials = [trial for fold in range(FOLDS) for trial in held_out(files, fold, Path(folder))]
        if options.every == 1:
            for aspect, score in train(KnowledgeGraph(Path(folder, "all")), table).scores.items():
                print(aspect, score)
    panels = [trial.fusion[1] for trial in trials if trial.labels["part"] in (OCD.Door, DG.Bumper)]
    made_exact = [each for each in panels if each.confidence is not None]
    right = sum(each.is_right for each in made_exact)
    print(f'"door damaged" or "bumper damaged": {len(made_exact)} of {len(panels)} made exact, {right} of those right')
    print(f"Exact texts sent to review: {sum(trial.fusion[0].is_queued for trial in trials)} of {len(trials)}")
    print(f"Errors in reports with a photo and no text: {sum(not trial.textless.is_right for trial in trials)}")
    for share in VAGUE_SHARES:
        errors = {name: sum(not each.is_right for each in given) for name, given in paired(trials, share).items()}
        print(f"Errors in {len(trials)} reports, {share:.0%} of them vague: {errors}")
    if options.curves:
        options.curves.write_text(draw(paired(trials, 0.5)))


if __name__ == "__main__":
    main()
