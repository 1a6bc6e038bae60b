"""Each check passes on what is bundled, and fails on a seeded fault."""

import json
import shutil
from xml.etree import ElementTree

import owlready2
import pytest
import rdflib

from extractors.text.folding import fold
from kg.checks import check
from ontology.loader import Ontology, load_ontology, read_turtle
from ontology.records import Finding, Report
from ontology.terms import OCD, PREFIXES
from reasoning.checks.consistency import check_with_hermit, check_with_rules
from reasoning.checks.coverage import coverage
from reasoning.checks.lint import lint
from reasoning.owl.closure import Schema

HEADER = "".join(f"@prefix {name}: <{base}> .\n" for name, base in {**PREFIXES, "ex": "urn:ex:"}.items())
LABELS = 'rdfs:label "zyx"@en, "zyx"@fr, "zyx"@ar'
needs_java = pytest.mark.skipif(not shutil.which("java"), reason="HermiT needs Java")


@pytest.fixture
def write(tmp_path):
    def write(turtle):
        (tmp_path / "draft.ttl").write_text(HEADER + turtle, encoding="utf-8")
        return tmp_path / "draft.ttl"

    return write


def extended(path):
    return Ontology(load_ontology().triples + read_turtle(path))


def problems(results):
    return {(result.check, result.subject) for result in results if result.status != "passed"}


@pytest.mark.parametrize(
    ("turtle", "found"),
    [
        ("", set()),
        ('ex:C a owl:Class ; rdfs:label "c"@en ; skos:definition "d" .', {("labels", "<urn:ex:C>")}),
        (f"ex:C a owl:Class ; {LABELS} .", {("definitions", "<urn:ex:C>")}),
        ("ex:C rdfs:subclassOf ocd:Door .", {("references", "rdfs:subclassOf")}),
        ('ex:C rdfs:subClassOf "ocd:Door" .', {("references", "<urn:ex:C>")}),
        ("ex:C dg:componentOf ocd:Door .", {("references", "<urn:ex:C>")}),
        (
            f"ex:C rdfs:subClassOf {OCD.Door.replace('https', 'http')} .",
            {("references", OCD.Door.replace("https", "http"))},
        ),
        ('ocd:Hood skos:altLabel "PARE CHOCS"@fr .', {("synonyms", "ocd:Hood")}),
        ("dg:Bumper dg:componentOf dg:Valance .", {("cycles", "dg:Bumper"), ("cycles", "dg:Valance")}),
        ("dg:Bumper rdfs:subClassOf ocd:CarPart .", {("references", "ocd:CarPart")}),
        ("dg:Hardtop rdfs:subClassOf ocd:Dent .", {("consistency", "dg:Hardtop")}),
        ("ex:x a ocd:Car, ocd:Dent .", {("consistency", "<urn:ex:x>")}),
        (
            "ocd:Car rdfs:subClassOf [ owl:onProperty ocd:hasCarPart ; owl:minCardinality 1 ] .",
            {("coverage", "ocd:Car")},
        ),
        ("ocd:Car rdfs:subClassOf [ owl:unionOf ( ex:Van ex:Saloon ) ] .", {("coverage", "ocd:Car")}),
        ("ex:S sh:targetClass ocd:Car ; sh:closed true .", {("coverage", "")}),
    ],
)
def test_checks_of_the_ontology(write, turtle, found):
    ontology = extended(write(turtle))
    schema = Schema(ontology)
    assert problems(lint(ontology, fold) + check_with_rules(schema) + coverage(schema)) == found


def test_without_java_hermit_is_said_not_to_have_run(monkeypatch):
    monkeypatch.setattr(owlready2, "JAVA_EXE", "no-such-java")
    (result,) = check_with_hermit(load_ontology())
    assert result.status == "skipped"
    assert "did not run" in result.message


@pytest.mark.slow
@needs_java
@pytest.mark.parametrize(
    ("turtle", "found"),
    [
        ("<urn:ex:o> a owl:Ontology ; owl:imports <urn:ex:nowhere> .", set()),
        (
            "ex:C owl:equivalentClass [ a owl:Class ; owl:intersectionOf ( ocd:Car ocd:Dent ) ] .",
            {("hermit", "<urn:ex:C>")},
        ),
        ("ex:x a ocd:Car, [ a owl:Class ; owl:unionOf ( ocd:Door ocd:Dent ) ] .", {("hermit", "")}),
    ],
)
def test_hermit(write, turtle, found):
    results = check_with_hermit(extended(write(turtle)))
    assert problems(results) == found
    assert {result.status for result in results} == {"failed" if found else "passed"}


def test_all_passes_with_no_store(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("check", "--no-hermit", "--format", "json")
    results = json.loads(result.stdout)["results"]
    assert [each for each in results if each["status"] != "passed" and each["check"] != "hermit"] == []
    assert [each["subject"] for each in results if each["check"] == "questions"] == [f"q{n}" for n in range(1, 8)]
    assert result.exit_code == 0
    assert not list(tmp_path.iterdir())


def test_bad_data_and_unmet_expectations_fail(graph, run, tmp_path):
    graph.ingest(Report(id="odd", findings=(Finding(OCD.WindShield, OCD.Dent),)))
    names = "SELECT ?name { ?part ocd:PartName ?name }"
    cases = {
        "met": (names, 'max_rows = 1\ncontains = [{ name = "windshield" }]\nexcludes = [{ name = "door" }]'),
        "no-such-row": (names, 'contains = [{ name = "door" }]'),
        "no-such-column": (names, 'excludes = [{ nome = "door" }]'),
        "too-many": (names, "max_rows = 0"),
        "misspelt": (names, "min_row = 1"),
        "empty": ("SELECT * { ?part a ocd:Door }", ""),
        "false": ("ASK { ?part a ocd:Door }", ""),
        "malformed": ("SELECT", ""),
        "own-prefix": (f"PREFIX o: {OCD['']} SELECT ?c {{ ?part a ?c }}", 'excludes = [{ c = "o:WindShield" }]'),
        "list": (names, 'excludes = [{ name = ["windshield"] }]'),
        "not-an-ask": (names, "answer = false"),
    }
    (folder := tmp_path / "questions").mkdir()
    for name, (sparql, expectation) in cases.items():
        (folder / f"{name}.rq").write_text(sparql)
        (folder / f"{name}.toml").write_text(expectation)
    options = ("--questions", folder, "--validation-report", tmp_path / "report.ttl", "--format", "junit")
    result = run("check", "--store", graph.path, "--no-hermit", *options)
    failed = {case.get("name") for case in ElementTree.fromstring(result.stdout).iterfind(".//testcase[failure]")}
    assert (result.exit_code, failed) == (1, {"odd part/1", *cases} - {"met"})
    report = rdflib.Graph().parse(tmp_path / "report.ttl")
    assert list(report.objects(None, rdflib.SH.conforms)) == [rdflib.Literal(False)]
    assert [len(list(report.items(path))) for path in report.objects(None, rdflib.SH.resultPath)] == [3]


def test_a_draft_is_tried_on_a_copy_of_the_store(graph, write):
    graph.ingest(Report(id="r", findings=(Finding(OCD.Door, OCD.Dent),)))
    generation = graph.generation
    draft = write("""ex:S sh:targetClass ocd:Door ; sh:property [ sh:path ocd:Place ; sh:minCount 1 ] .
        dg:MinorOnPlasticRule sh:deactivated true .""")
    assert problems(check(graph, [draft], hermit=False).results) == {
        ("hermit", ""),
        ("shapes", "r part/1"),
        ("questions", "q5"),
    }
    assert graph.generation == generation


def test_a_file_that_does_not_parse_fails_with_its_line(write):
    (result,) = check(files=[write("ex:a ex:b .")]).results
    assert (result.check, result.status) == ("syntax", "failed")
    assert "line 11" in result.message
