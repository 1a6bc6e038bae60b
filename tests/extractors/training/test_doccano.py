import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extractors.training.completion import Completer, with_assertions
from extractors.training.doccano import document_of, read_export, read_lines
from extractors.training.examples import Example, Label
from ontology.errors import InputError
from ontology.loader import load_ontology
from ontology.records import Candidate


def document(text, *entities, relations=()):
    return {
        "text": text,
        "entities": [
            {"id": 10 + at, "label": label, "start_offset": start, "end_offset": end}
            for at, (start, end, label) in enumerate(entities)
        ],
        "relations": [{"from_id": 10 + one, "to_id": 10 + other, "type": kind} for one, kind, other in relations],
    }


DENTED = document("hood dented", (0, 4, "CarParts"), (5, 11, "Damage"), relations=[(0, "hasDamage", 1)])
LABELS = (Label("CarParts", 0, 4), Label("Damage", 5, 11))
LINKS = (Candidate(0, "hasDamage", 1),)


def read(*documents, renamed=None):
    return read_export([(f"file, line {at}", each) for at, each in enumerate(documents, 1)], renamed)


def test_offsets_count_utf16_units():
    (example,) = read(document("🚗🚗 hood dented", (5, 9, "CarParts"), (10, 16, "Damage"))).examples
    assert [example.text[label.start : label.end] for label in example.labels] == ["hood", "dented"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(*[st.text("1🚗ب\u2028\r\n ", max_size=6)] * 2)
def test_what_is_written_reads_back(tmp_path_factory, before, between):
    start = len(before) + 4 + len(between)
    labels = (Label("CarParts", len(before), len(before) + 4), Label("Damage", start, start + 2))
    example = Example(f"{before}hood{between}💥x", labels, LINKS, genre="doccano")
    path = tmp_path_factory.getbasetemp() / "round-trip.jsonl"
    path.write_bytes(document_of(example, "1"))
    assert read_export(read_lines(path)).examples == [example]


def test_case_spaces_and_a_reversed_arrow_are_forgiven():
    sloppy = document("hood dented", (4, 11, "DAMAGE"), (0, 5, "car_part"), relations=[(0, "HasDamage", 1)])
    (example,) = read(sloppy).examples
    assert (example.labels, example.links) == (LABELS, LINKS)


def test_a_zip_gives_each_text_once_as_it_was_labelled(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("admin.jsonl", f"{json.dumps(document('hood dented'))}\n{json.dumps(document('door bent'))}")
        archive.writestr("sam.jsonl", f"\ufeff{json.dumps(DENTED)}\r\n\r\n")
        archive.writestr("__MACOSX/._sam.jsonl", b"\0\xff")
    export = read_export(read_lines(tmp_path / "export.zip"))
    assert [(each.labels, each.links) for each in export.examples] == [(LABELS, LINKS)]
    assert list(export.left_out.values()) == [1]


def test_labels_can_be_renamed_or_left_out():
    own = document("hood dented red", (0, 4, "Pièce"), (5, 11, "Damage"), (12, 15, "Colour"), relations=[(0, "has", 1)])
    (example,) = read(own, renamed={"pièce": "CarParts", "Colour": "", "has": "hasDamage"}).examples
    assert (example.labels, example.links) == (LABELS, LINKS)


def test_of_nested_entities_the_outer_one_is_kept():
    export = read(document("front door", (0, 5, "Place"), (0, 10, "CarParts"), relations=[(1, "PlacedIn", 0)]))
    assert export.examples[0].labels == (Label("CarParts", 0, 10),)
    assert export.left_out == {"entities that overlap another": 1}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (document("hood", (0, 4, "Piece")), "line 2: the label 'Piece' is none of"),
        (document("hood", (0, 9, "CarParts")), "line 2: the entity from 0 to 9 does not lie in the text"),
        (document("hood", (0, 4, "CarParts"), relations=[(0, "hasDamage", 5)]), "line 2: a relation names the entity"),
        (document("🚗 hood dented", (2, 6, "CarParts"), (7, 13, "Damage")), "line 2: most entities cut a word"),
        ({"entities": []}, "line 2: .*`text`"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(bad, cause):
    with pytest.raises(InputError, match=cause):
        read(DENTED, bad)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", b"", "holds no JSON Lines"),
        ("a.jsonl", b"id,text", "line 1 is not a JSON object"),
        ("a.jsonl", b'{"text": "hood"}', "No text of .* has `entities`"),
        ("a.zip", b"PK\3\4 cut short", "truncated"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_export(read_lines(tmp_path / name))


def test_a_damage_with_no_relation_is_not_asserted():
    example = Example("hood dented, no rust", (*LABELS, Label("Damage", 16, 20)), LINKS)
    assert [label.asserted for label in with_assertions(example).labels] == [True, True, False]


def test_an_export_without_relations_does_not_teach_that_there_are_none():
    export = read({"text": "hood dented", "label": [[0, 4, "CarParts"], [5, 11, "Damage"]]})
    assert export.unlabelled == ["hasDamage"]
    completed = Completer(load_ontology())(export.examples[0], export.unlabelled)
    assert (completed.labels, completed.links) == (LABELS, LINKS)


def test_one_relation_that_was_never_labelled_is_filled_in():
    entities = (0, 5, "Place"), (6, 10, "CarParts"), (11, 17, "Damage")
    export = read(document("front door dented", *entities, relations=[(1, "hasDamage", 2)]))
    assert export.unlabelled == ["PlacedIn"]
    completed = Completer(load_ontology())(export.examples[0], export.unlabelled)
    assert completed.links == (Candidate(1, "PlacedIn", 0), Candidate(1, "hasDamage", 2))
