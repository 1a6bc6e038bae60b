import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from extractors.text import catalogue
from kg.corrections.review import Review
from kg.evaluation import evaluate
from ontology.terms import OCD

REPORTS = [
    {"id": "1", "text": "🚗 The front bumper is scratched. No rust."},
    {"id": "2", "text": "The hood is dented."},
]


def write_lines(path, objects):
    path.write_text("".join(json.dumps(each) + "\n" for each in objects))
    return path


@pytest.fixture
def export(run, graph, tmp_path):
    graph.ingest(REPORTS)
    assert run("doccano", "--store", graph.path, "-o", tmp_path / "export.jsonl").exit_code == 0
    return tmp_path / "export.jsonl"


@pytest.fixture
def without_neural_extra(monkeypatch):
    monkeypatch.setattr(catalogue, "find_spec", lambda _: None)


def test_predictions_are_exported_with_utf16_offsets(export):
    first = json.loads(export.read_text().splitlines()[0])
    units = first["text"].encode("utf-16-le")
    words = {e["id"]: units[2 * e["start_offset"] : 2 * e["end_offset"]].decode("utf-16-le") for e in first["entities"]}
    relations = {(words[each["from_id"]], each["type"], words[each["to_id"]]) for each in first["relations"]}
    assert relations == {("bumper", "PlacedIn", "front"), ("bumper", "hasDamage", "scratched")}


def test_only_approved_reports_can_be_exported(run, graph):
    graph.ingest(REPORTS)
    Review(graph, "2", "reviewer").approve()
    (line,) = run("doccano", "--store", graph.path, "--only", "reviewed").stdout.splitlines()
    assert json.loads(line)["report_id"] == "2"


def test_an_export_is_scored_at_each_level(run, export):
    first, second = map(json.loads, export.read_text().splitlines())
    write_lines(export, [first, second | {"relations": []}])
    scored = json.loads(run("evaluate", export, "--format", "json").stdout)
    assert scored["entities"]["all"]["f1"] == 1
    assert (scored["relations"]["hasDamage"]["precision"], scored["relations"]["hasDamage"]["recall"]) == (0.5, 1)
    assert (scored["findings"]["right"], scored["findings"]["extra"]) == (1, 1)
    assert [(error["level"], error["outcome"]) for error in scored["errors"]] == [
        ("relation", "extra"),
        ("finding", "extra"),
    ]


def test_an_export_without_relations_scores_entities_only(run, export):
    write_lines(export, [json.loads(line) | {"relations": []} for line in export.read_text().splitlines()])
    result = run("evaluate", export)
    assert "no hasDamage or PlacedIn relation: those, and findings, are not scored" in result.stderr
    assert "CarParts" in result.stdout and "hasDamage" not in result.stdout


def test_findings_are_scored_as_pairs_and_whole(run, tmp_path):
    wanted = [{"part": "bumper", "place": "Rear", "damage": "Scratch"}, {"part": "Other", "damage": "Dent"}]
    labelled = [REPORTS[0] | {"findings": wanted}, REPORTS[1] | {"findings": [{"part": "Hood", "damage": "Dent"}]}]
    path = write_lines(tmp_path / "labelled.jsonl", labelled)
    scored = evaluate(path)
    assert (scored.pairs.f1, scored.findings.f1) == (1, 0.5)
    assert sum(band.findings for band in scored.calibration) == 2
    assert sum(band.findings * (band.right or 0) for band in scored.calibration) == 1
    assert re.search(r"missed finding +Scratch on rear Bumper", run("evaluate", path).stdout)


def test_a_misspelt_class_is_not_counted_as_an_error_of_the_model(run, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [REPORTS[1] | {"findings": [{"part": "Bonet", "damage": "Dent"}]}])
    result = run("evaluate", path)
    assert result.exit_code == 1
    assert "line 1: 'Bonet' is none of" in result.stderr


@pytest.mark.usefixtures("without_neural_extra")
def test_a_store_uses_a_model_trained_without_pytorch(run, graph, export, tmp_path):
    graph.ingest([{"id": "3", "text": "The roof is cracked."}])
    Review(graph, "3", "reviewer").approve()
    options = ["--store", graph.path, "--reviewed", "--corpus", 100, "--format", "json"]
    result = run("train", export, "-o", tmp_path / "model", *options)
    assert "tagger crf, relations forest" in result.stderr
    assert json.loads(result.stdout)["own_reports"] == 3
    graph.configure(model_folder=tmp_path / "model")
    assert [(each.part, each.damage) for each in graph.extract("The hood is dented.").findings] == [
        (OCD.Hood, OCD.Dent)
    ]


@pytest.mark.usefixtures("without_neural_extra")
def test_a_failed_training_leaves_nothing_and_no_folder_is_overwritten(run, export, tmp_path):
    before = set(tmp_path.iterdir())
    result = run("train", export, "-o", tmp_path / "model", "--tagger", "joint")
    assert 'needs the "neural" extra' in result.stderr
    assert "is not empty" in run("train", export, "-o", tmp_path).stderr
    assert set(tmp_path.iterdir()) == before


@pytest.mark.slow
def test_fine_tuning_learns_a_new_word_and_keeps_the_rest(run, graph, tmp_path):
    def labelled(part):
        entities = [(4, 4 + len(part), "CarParts"), (8 + len(part), 16 + len(part), "Damage")]
        return {
            "text": f"The {part} is February.",
            "entities": [
                {"id": at, "start_offset": a, "end_offset": b, "label": c} for at, (a, b, c) in enumerate(entities)
            ],
            "relations": [{"from_id": 0, "to_id": 1, "type": "hasDamage"}],
        }

    export = write_lines(tmp_path / "own.jsonl", map(labelled, ["door", "roof", "bumper", "grille", "mirror", "seat"]))
    assert not graph.extract("The hood is February.").findings
    assert "Fine-tuning" in run("train", export, "-o", tmp_path / "model", "--corpus", 200).stderr
    graph.configure(model_folder=tmp_path / "model")
    assert [each.part for each in graph.extract("The hood is February.").findings] == [OCD.Hood]
    assert [each.damage for each in graph.extract("Capot rayé, pas de rouille.").findings] == [OCD.Scratch]


@pytest.mark.slow
def test_the_scores_are_those_of_the_stored_graph(shared_data):
    files = [shared_data / "evaluation" / f"{name}.jsonl" for name in ("inspection", "real-ar", "real-en", "real-fr")]
    command = Path(sys.executable).with_name("damagegraph")
    scorer = [sys.executable, shared_data / "evaluation/score.py", "--command", command, *files]
    printed = subprocess.run(scorer, check=True, capture_output=True, text=True).stdout
    ours = [(f"{each.pairs.f1:.3f}", f"{each.findings.f1:.3f}") for each in map(evaluate, files)]
    assert ours == re.findall(r"pair F1 (\S+), finding F1 (\S+)", printed)


def test_training_on_nothing_is_refused_without_the_neural_extra_too(run, tmp_path, monkeypatch):
    monkeypatch.setattr("kg.training.has_neural_extra", lambda: False)
    monkeypatch.setattr("kg.training.train_models", lambda *_: pytest.fail("it began to train"))
    result = run("train", "-o", tmp_path / "model")
    assert (result.exit_code, "nothing new to learn" in result.stderr) == (1, True)


def test_a_finer_class_counts_as_its_category(tmp_path):
    labelled = {"text": "The mirror is cracked.", "findings": [{"part": "MirrorCover", "damage": "Crack"}]}
    assert evaluate(write_lines(tmp_path / "a.jsonl", [labelled])).findings.f1 == 1


def test_a_place_of_two_words_is_exported_whole(run, graph):
    graph.ingest({"text": "The left front door is dented."})
    entities = json.loads(run("doccano", "--store", graph.path).stdout)["entities"]
    assert [(each["start_offset"], each["end_offset"]) for each in entities if each["label"] == "Place"] == [(4, 14)]
