"""Makes any number of varied reports, no two with one text: python -m benchmarks.reports 14118 > reports.jsonl

Each joins lines of the bundled corpus in one language, with every part swapped for another, until it names about
three damages. The fields and costs are random. The models were trained on this corpus, so these reports measure
speed and never accuracy.
"""

import datetime
import json
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from extractors.training.corpus import read_corpus
from extractors.training.examples import Example
from ontology.loader import load_ontology
from ontology.terms import DG

PAPER_SIZE = 14_118
_LETTERS = "ABCDEFGHJKLMNPQRSTVWXYZ"


def generate_reports(count: int, seed: int = 0) -> Iterator[dict[str, object]]:
    """Give reports as dictionaries of fields. A smaller count gives the first reports of a larger one."""
    rng = random.Random(seed)
    ontology = load_ontology()
    makes = [
        (ontology.label(ontology.value(model, DG.madeBy)), ontology.label(model))
        for model in ontology.instances(DG.Model)
    ]
    for number, text in zip(range(count), _texts(rng), strict=False):
        # One report in ten is of a vehicle that was seen before.
        vehicle = random.Random(f"{seed}/{rng.randint(0, number) if rng.random() < 0.1 else number}")
        brand, model = vehicle.choice(makes)
        letters = "".join(vehicle.choices(_LETTERS, k=4))
        yield {
            "id": f"{seed}-{number}",
            "text": text,
            "date": str(datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(730))),
            "brand": brand,
            "model": model,
            "year": vehicle.randint(2008, 2023),
            "color": vehicle.choice(("white", "black", "grey", "blue", "red")),
            "registration": f"{letters[:2]}-{vehicle.randint(100, 999)}-{letters[2:]}",
            "fuel": vehicle.choice(("petrol", "diesel", "hybrid", "electric")),
            "mileage": rng.randrange(2000, 250_000),
            "cost": round(rng.lognormvariate(6.8, 0.8), 2),
            "currency": "EUR",
        }


def write_reports(path: Path, count: int, seed: int = 0) -> Path:
    """Write reports as JSON Lines."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(_lines(count, seed))
    return path


def _lines(count: int, seed: int) -> Iterator[str]:
    return (json.dumps(report, ensure_ascii=False) + "\n" for report in generate_reports(count, seed))


def _texts(rng: random.Random) -> Iterator[str]:
    corpus = read_corpus()
    examples, parts = defaultdict(list), defaultdict(list)
    for example in corpus:
        examples[example.lang].append(example)
        parts[example.lang] += [example.text[at.start : at.end] for at in example.labels if at.kind == "CarParts"]
    seen = set()
    while True:
        chosen = [rng.choice(corpus)]
        lang = chosen[0].lang
        while sum(link.relation == "hasDamage" for example in chosen for link in example.links) < 2:
            chosen.append(rng.choice(examples[lang]))
        text = "\n".join(_with_other_parts(example, parts[lang], rng) for example in chosen)
        if hash(text) not in seen:
            seen.add(hash(text))
            yield text


def _with_other_parts(example: Example, parts: list[str], rng: random.Random) -> str:
    text = example.text
    for label in reversed(example.labels):
        if label.kind == "CarParts":
            text = text[: label.start] + rng.choice(parts) + text[label.end :]
    return text


if __name__ == "__main__":
    sys.stdout.writelines(_lines(int(sys.argv[1]) if sys.argv[1:] else PAPER_SIZE, seed=0))
