import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import rdflib

from endpoint.reference import command_reference
from kg import KnowledgeGraph
from kg.settings import describe_settings
from tests.kg.stores import quads, stated

DOCS = Path(__file__).parents[2] / "docs"
IDS = "SELECT ?id { ?report dcterms:identifier ?id } ORDER BY ?id"


def test_the_demo_answers_seven_questions_and_can_be_run_again(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = run("demo"), run("demo", "--lang", "fr")
    assert (first.exit_code, second.exit_code) == (0, 0)
    assert re.findall(r"^(q\d)\. .*\n.*\n-.*\n\w", first.stdout, re.MULTILINE) == [f"q{n}" for n in range(1, 8)]
    assert "40 unchanged" in second.stdout
    assert "rayure" in second.stdout.split("q2.")[0]


def test_a_bad_row_is_named_and_the_rest_is_ingested(run, tmp_path):
    source, store = tmp_path / "reports.jsonl", tmp_path / "new" / "store"
    source.write_text('{"id": "1", "text": "Hood dented."}\n{"id": \n{"id": "3", "text": "No damage."}\n')
    result = run("ingest", "--store", store, source, tmp_path / "missing.txt")
    assert (result.exit_code, result.stdout) == (1, "2 added, 0 replaced, 0 unchanged, 2 rejected\n")
    assert re.search(r"reports.jsonl, \w+ 2", result.stderr)
    assert "missing.txt" in result.stderr
    assert run("query", "--store", store, "--format", "csv", "-", stdin=IDS).stdout.split() == ["id", "1", "3"]


def test_extract_prints_findings_and_makes_no_store(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("extract", "-", "--driver-side", "right", "--format", "json", stdin="Driver seat torn.")
    assert [(found["part"], found["place"]) for found in json.loads(result.stdout)["findings"]] == [("seat", "right")]
    assert "capot" in run("extract", "Hood dented.", "--lang", "fr").stdout
    assert len(rdflib.Graph().parse(data=run("extract", "Hood dented.", "--format", "turtle").stdout)) > 20
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("format", ["csv", "tsv", "json", "xml"])
def test_results_are_in_the_standard_formats(run, example_graph, tmp_path, format):
    (tmp_path / "ids.rq").write_text(IDS.replace(" {", "\r\n{"), encoding="utf-8-sig")
    output = run("query", "--store", example_graph.path, "--format", format, tmp_path / "ids.rq").stdout
    rows = rdflib.query.Result.parse(io.BytesIO(output.encode()), format=format)
    assert [str(row[0]) for row in rows] == [row["id"] for row in example_graph.query(IDS)]


def test_a_question_takes_its_key_and_language(run, example_graph):
    output = run(
        "query", "--store", example_graph.path, "q5", "example-en-03", "--lang", "fr", "--format", "csv"
    ).stdout
    assert [row["part"] for row in csv.DictReader(io.StringIO(output))] == ["pare-brise"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["query", "q9"], 1, "q1, q2"),
        (["query", "SELECT * { ?s ?p }"], 1, "line 1"),
        (["query", "q1", "--bind", "colour=red"], 1, "no parameter colour"),
        (["query", "q1", "--format", "turtle"], 2, "csv, tsv"),
        (["query", "DESCRIBE <a:b>", "--format", "csv"], 2, "turtle"),
        (["remove", "nobody"], 1, "no report 'nobody'"),
        (["rederive", "nobody"], 1, "no report 'nobody'"),
        (["settings", "driver_side"], 2, "NAME=VALUE"),
        (["settings", "driver_side=up"], 1, "left or right"),
        (["export", "--output", "/missing/graph.ttl"], 1, "/missing/graph.ttl"),
    ],
)
def test_a_mistake_is_named(run, example_graph, arguments, status, message):
    result = run(*arguments, "--store", example_graph.path)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


def test_a_reports_text_cannot_drive_the_terminal(run, graph):
    graph.ingest(stated(1, color="[bold]red\x9b2J"))
    assert run("query", "--store", graph.path, "SELECT ?c { ?car ocd:CarColor ?c }").stdout.endswith("[bold]red 2J\n")


def test_an_asserted_export_leaves_out_inferences(run, graph, tmp_path):
    graph.ingest(stated(1))
    assert run("export", "--store", graph.path, "--output", tmp_path / "all.nt").exit_code == 0
    everything = (tmp_path / "all.nt").read_text().splitlines()
    asserted = run("export", "--store", graph.path, "--format", "ntriples", "--asserted").stdout.splitlines()
    assert len(everything) == len(quads(graph)) == len(asserted) + len(graph.report("1").inferred)


def test_a_store_is_looked_after_from_the_command_line(run, graph, tmp_path):
    def command(*arguments):
        result = run(*arguments, "--store", graph.path)
        assert result.exit_code == 0, result.stderr
        return result.stdout + result.stderr

    graph.ingest([{"id": "1", "text": "Driver seat torn."}, stated(2)])
    assert "rederive` is due for 2 reports" in command("settings", "driver_side=right")
    assert re.search(r"\+ +part/1 +ocd:Place +right", command("rederive", "--dry-run"))
    assert graph.outdated == 2
    assert "1 of 2 reports changed" in command("rederive")
    assert "rederive" not in command("remove", "2") + command("compact") + command("backup", tmp_path / "backup")
    assert "Restored 1 report" in run("restore", tmp_path / "backup", "--store", tmp_path / "restored").stdout
    assert quads(KnowledgeGraph(tmp_path / "restored")) == quads(graph)


def test_help_imports_nothing_heavy():
    code = "import sys, endpoint.cli; endpoint.cli.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"flask", "numpy", "polars", "rdflib", "sklearn", "spacy"}.isdisjoint(loaded)


def test_the_command_reference_is_up_to_date():
    written = (DOCS / "commands.md").read_text(encoding="utf-8")
    assert written == command_reference(), "run: python -m endpoint.reference > docs/commands.md"


def test_every_setting_is_documented():
    page = (DOCS / "store.md").read_text(encoding="utf-8")
    assert [name for name in describe_settings() if f"| `{name}` |" not in page] == []


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    assert len(KnowledgeGraph("fleet")) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["query", "q5"], "q5 needs a key"), (["export", "-o", "all.csv"], "end it in .ttl")]
)
def test_a_command_does_not_guess_what_was_left_out(run, example_graph, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    result = run(*arguments, "--store", example_graph.path)
    assert (bool(result.exit_code), result.stdout, list(tmp_path.iterdir())) == (True, "", [])
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("SELECT * { ?part a ocd:Bumper }", "no ocd:Bumper. Did you mean dg:Bumper?"),
        ("SELECT ?nam { ?part ocd:PartName ?name }", "?nam is in no pattern"),
        ("SELECT (700 / 3 * 1.2 AS ?gross) {}", "xsd:double"),
    ],
)
def test_an_empty_answer_names_its_likely_cause(run, example_graph, query, hint):
    assert hint in run("query", query, "--store", example_graph.path).stderr


def test_a_bound_value_and_a_file_take_their_kind_from_the_query_and_the_name(run, example_graph, tmp_path):
    query = "SELECT ?twice {\nVALUES ?n { 1 }\nBIND(2 * ?n AS ?twice) }"
    run("query", query, "--bind", "n=21", "-o", tmp_path / "a.csv", "--store", example_graph.path)
    assert (tmp_path / "a.csv").read_text().split() == ["twice", "42"]
    assert "not a number" in run("query", query, "--bind", "n=1 } ?s ?p ?o {", "--store", example_graph.path).stderr
    example_graph.export(tmp_path / "a.nt", ontology=False)
    assert rdflib.Graph().parse(tmp_path / "a.nt", format="nt")
