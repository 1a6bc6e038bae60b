"""Reads the bundled corpus: one report a line, with marks such as `[rayée|Scratch=1>a,b]` (see docs/extraction.md)."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from extractors.text.interfaces import RELATION_BETWEEN
from extractors.training.examples import Example, Label
from ontology.categories import categories
from ontology.loader import load_ontology
from ontology.records import Candidate, EntityKind
from ontology.terms import OCD, local_name

CORPUS_FOLDER = Path(__file__).parent.parent / "corpus"
_MARK = re.compile(r"\[(?P<words>[^][|]+)\|(?P<meaning>[A-Za-z ]+)(?:=(?P<id>\w+))?(?P<denied>!)?(?:>(?P<to>[\w,]+))?]")
_HELD_OUT_ONE_IN = 12


def read_corpus(folder: Path = CORPUS_FOLDER) -> list[Example]:
    """Read every `LANG-GENRE.txt` file."""
    kinds = _kinds_by_meaning()
    return [
        parse_line(line, kinds, path.stem)
        for path in sorted(folder.glob("*.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
        if line.strip()
    ]


def split_corpus(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Split into a training and a test part. A text stays on its side as the corpus grows."""
    held_out = [zlib.crc32(example.text.encode()) % _HELD_OUT_ONE_IN == 0 for example in examples]
    pairs = list(zip(examples, held_out, strict=True))
    return [example for example, out in pairs if not out], [example for example, out in pairs if out]


def parse_line(line: str, kinds: dict[str, EntityKind], genre: str) -> Example:
    line = line.replace("\\n", "\n")
    marks = list(_MARK.finditer(line))
    labels, removed = [], 0
    for mark in marks:
        start = mark.start() - removed
        removed += len(mark[0]) - len(mark["words"])
        kind = kinds.get(mark["meaning"], "Place")
        meaning = kind if kind in ("CarBrand", "CarModel") else mark["meaning"]
        labels.append(Label(kind, start, start + len(mark["words"]), meaning, not mark["denied"]))
    index_of = {mark["id"]: index for index, mark in enumerate(marks)}
    links = [
        Candidate(index_of[target], RELATION_BETWEEN[labels[index_of[target]].kind, labels[index].kind], index)
        for index, mark in enumerate(marks)
        for target in filter(None, (mark["to"] or "").split(","))
    ]
    return Example(_MARK.sub(r"\g<words>", line), tuple(labels), (*links, *_ownership(labels)), genre[:2], genre)


def _ownership(labels: Sequence[Label]) -> list[Candidate]:
    """The marks leave `hasCarParts` out: a part belongs to the brand named last before it, else to the first."""
    brands = [index for index, label in enumerate(labels) if label.kind == "CarBrand"]
    return [
        Candidate(max((brand for brand in brands if brand < index), default=brands[0]), "hasCarParts", index)
        for index, label in enumerate(labels)
        if brands and label.kind == "CarParts"
    ]


def _kinds_by_meaning() -> dict[str, EntityKind]:
    ontology = load_ontology()
    kinds: dict[str, EntityKind] = {"Other": "CarParts", "Brand": "CarBrand", "Model": "CarModel"}
    kinds |= dict.fromkeys(("minor", "moderate", "severe"), "Severity")
    for category in categories(ontology):
        kinds[local_name(category)] = "Damage" if OCD.Damage in ontology.superclasses(category) else "CarParts"
    return kinds
