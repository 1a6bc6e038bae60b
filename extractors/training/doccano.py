"""Reads and writes doccano's JSON Lines for sequence labelling with relations. Its offsets count UTF-16 units."""

import re
import zipfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec

from extractors.readers.files import check_archive, check_length, read_text, refusing
from extractors.text.interfaces import KINDS, RELATION_BETWEEN
from extractors.training.examples import Example, Label
from ontology.errors import InputError
from ontology.records import Candidate, EntityKind, RelationKind

RELATIONS: tuple[RelationKind, ...] = get_args(RelationKind)
_INSIDE_A_WORD = re.compile("[a-zA-ZÀ-ÖØ-öø-ÿ][a-zA-ZÀ-ÖØ-öø-ÿ\u0300-\u036f]")
Line = tuple[str, dict[str, Any]]  # where an object was read, and the object


class _Entity(msgspec.Struct):
    label: str
    start_offset: int
    end_offset: int
    id: int | None = None


class _Relation(msgspec.Struct):
    from_id: int
    to_id: int
    type: str


class _Document(msgspec.Struct):
    text: str
    entities: list[_Entity] = []
    relations: list[_Relation] | None = None
    label: list[tuple[int, int, str]] = []  # the entities of a project that has no relations


class Export(NamedTuple):
    examples: list[Example]
    unlabelled: list[RelationKind]  # the relations that it never has, though it has both their ends
    left_out: Counter[str]  # how many of what


def read_lines(path: Path) -> list[Line]:
    """Read the objects of a JSON Lines file, or of each such file in a ZIP."""
    lines = []
    for name, content in _contents(path):
        for number, line in enumerate(content.split("\n"), 1):
            if line := line.removeprefix("\ufeff").strip():
                where = f"{name}, line {number}"
                try:
                    lines.append((where, msgspec.json.decode(line, type=dict[str, Any])))
                except (msgspec.DecodeError, RecursionError) as error:
                    raise InputError(f"{where} is not a JSON object: {error}. Export as JSONL.") from None
    if not lines:
        raise InputError(f"{path} holds no JSON Lines.")
    return lines


def _contents(path: Path) -> list[tuple[str, str]]:
    try:
        if path.suffix.lower() != ".zip" and not zipfile.is_zipfile(path):
            return [(str(path), read_text(path, "utf-8"))]
        check_archive(path)
        with refusing(".zip"), zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if re.search(r"(^|/)[^./][^/]*\.jsonl?$", name, re.I)]
            return [(f"{path}: {name}", archive.read(name).decode()) for name in sorted(names)]
    except InputError as error:
        cause = "it is not in UTF-8, as doccano writes it" if isinstance(error.__cause__, UnicodeError) else error
        raise InputError(f"{path}: {cause}.") from error


def read_export(lines: list[Line], renamed: Mapping[str, str] | None = None) -> Export:
    """Read labelled texts. `renamed` gives the user's label names ours, or "" to leave a label out."""
    reader = _Reader(renamed or {})
    versions: dict[str, Example] = {}
    for where, fields in lines:
        try:
            example = reader.example(msgspec.convert(fields, _Document, strict=False))
            _check_alignment(example)
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"{where}: {error}.") from None
        # Each annotator's file has every text, labelled or not.
        earlier = versions.get(example.text, example)
        versions[example.text] = max(earlier, example, key=lambda each: len(each.labels) + len(each.links))
    examples = [example for example in versions.values() if example.labels]
    if not examples:
        raise InputError(f"No text of {lines[0][0].rpartition(',')[0]} has `entities`. Export as JSONL(relation).")
    reader.left_out["texts with no entity, which may not have been labelled yet"] = len(versions) - len(examples)
    return Export(examples, _unlabelled(examples), +reader.left_out)


def _unlabelled(examples: list[Example]) -> list[RelationKind]:
    kinds = ({label.kind for label in example.labels} for example in examples)
    possible = {relation for own in kinds for ends, relation in RELATION_BETWEEN.items() if own.issuperset(ends)}
    labelled = {link.relation for example in examples for link in example.links}
    return [relation for relation in RELATIONS if relation in possible - labelled]


def _check_alignment(example: Example) -> None:
    """Offsets that have slipped cut words. Glued words are cut rightly, and so are Arabic ones, after a clitic."""
    edges = Counter(edge for label in example.labels for edge in (label.start, label.end))
    cuts = {at for at, count in edges.items() if count == 1 and at and _INSIDE_A_WORD.match(example.text, at - 1)}
    cut = [label for label in example.labels if cuts & {label.start, label.end}]
    if len(cut) > max(1, len(example.labels) / 2):
        raise InputError(
            f"most entities cut a word, as {example.text[cut[0].start : cut[0].end]!r} does. "
            "The text was changed after it was labelled, or the offsets do not count UTF-16 units"
        )


class _Reader:
    def __init__(self, renamed: Mapping[str, str]) -> None:
        ours = {_key(name): name for name in (*KINDS, *RELATIONS)}
        if unknown := [name for name in renamed.values() if name and _key(name) not in ours]:
            raise InputError(f"There is no label {unknown[0]!r}. The labels are {', '.join(ours.values())}.")
        self._names = ours | {_key(theirs): ours.get(_key(name), "") for theirs, name in renamed.items()}
        self.left_out: Counter[str] = Counter()

    def example(self, document: _Document) -> Example:
        check_length(len(document.text))
        entities = document.entities or [_Entity(name, start, end) for start, end, name in document.label]
        units = _units(document.text)
        read = [self._label(entity, document.text, units) for entity in entities]
        labels = self._without_overlaps({label for label in read if label})
        index_of = {label: index for index, label in enumerate(labels)}
        by_id = {entity.id: label and index_of.get(label) for entity, label in zip(entities, read, strict=True)}
        if document.relations and len(by_id) < len(entities):
            raise InputError("two entities have the same id")
        links = {link for relation in document.relations or () for link in self._links(relation, by_id, labels)}
        ordered = sorted(links, key=lambda link: (link.subject, link.object))
        return Example(document.text, tuple(labels), tuple(ordered), genre="doccano")

    def _label(self, entity: _Entity, text: str, units: list[int]) -> Label | None:
        name = self._name(entity.label, KINDS)
        if not 0 <= entity.start_offset < entity.end_offset <= units[-1]:
            reach = f"{entity.start_offset} to {entity.end_offset}"
            raise InputError(f"the entity from {reach} does not lie in the text, whose length is {units[-1]}")
        start, end = bisect_left(units, entity.start_offset), bisect_left(units, entity.end_offset)
        words = text[start:end]  # a selection often takes in a space
        start += len(words) - len(words.lstrip())
        kind: EntityKind | None = next((kind for kind in KINDS if kind == name), None)
        return Label(kind, start, start + len(words.strip())) if kind and words.strip() else None

    def _without_overlaps(self, labels: set[Label]) -> list[Label]:
        kept: list[Label] = []
        for label in sorted(labels, key=lambda each: (each.start, -each.end, each.kind)):
            if kept and label.start < kept[-1].end:
                self.left_out["entities that overlap another"] += 1
            else:
                kept.append(label)
        return kept

    def _links(self, relation: _Relation, by_id: Mapping[int | None, Any], labels: list[Label]) -> Iterator[Candidate]:
        if missing := [end for end in (relation.from_id, relation.to_id) if end not in by_id]:
            raise InputError(f"a relation names the entity {missing[0]}, which the text does not have")
        ends = by_id[relation.from_id], by_id[relation.to_id]
        if not self._name(relation.type, RELATIONS) or None in ends:
            return
        for one, other in (ends, ends[::-1]):  # the kinds settle the direction
            if kind := RELATION_BETWEEN.get((labels[one].kind, labels[other].kind)):
                yield Candidate(one, kind, other)
                return
        self.left_out[f"relations between {labels[ends[0]].kind} and {labels[ends[1]].kind}"] += 1

    def _name(self, theirs: str, choices: tuple[str, ...]) -> str:
        name = self._names.get(_key(theirs))
        if name is None or name not in (*choices, ""):
            raise InputError(
                f"the label {theirs!r} is none of {', '.join(choices)}. "
                f'Rename it with --label "{theirs}={choices[0]}", or leave it out with --label "{theirs}="'
            )
        return name


def document_of(example: Example, report_id: str) -> bytes:
    """Write one line for doccano to import. It keeps `report_id` as metadata."""
    units = _units(example.text)
    entities = [_Entity(each.kind, units[each.start], units[each.end], at) for at, each in enumerate(example.labels)]
    relations = [_Relation(link.subject, link.object, link.relation) for link in example.links]
    fields = {"text": example.text, "entities": entities, "relations": relations, "report_id": report_id}
    return msgspec.json.encode(fields) + b"\n"


def _units(text: str) -> list[int]:
    """Give the UTF-16 offset of each character, and of the end."""
    return list(accumulate((1 + (ord(letter) > 0xFFFF) for letter in text), initial=0))


def _key(name: str) -> str:
    """CarParts, Carparts, car_part and "CAR PARTS" are one name."""
    return re.sub(r"[\W_]", "", name.casefold()).removesuffix("s")
