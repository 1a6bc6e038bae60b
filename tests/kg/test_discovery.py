import csv
import json

import openpyxl
import pytest

from endpoint.app import create_app
from endpoint.settings import ServerSettings
from kg.discovery import discover
from kg.discovery_decisions import accept, decide, extension_of, forget, parse_decision, pending, read_decisions
from kg.discovery_sheet import read_sheet
from kg.extensions import list_extensions
from ontology.errors import ConflictError, InputError
from ontology.loader import load_ontology
from ontology.terms import DG, OCD, OWL, RDF, RDFS, SKOS

TEXTS = ["The taximeter is cracked.", "=1+1 <b>taximeter</b> is scratched", "Taximeter broken.", "The hood is dented."]


@pytest.fixture
def fleet(graph):
    graph.ingest([{"id": str(at), "text": text, "lang": "en"} for at, text in enumerate(TEXTS)], workers=1)
    return graph


def decision(outcome, cls="", term="taximeter", **more):
    return parse_decision({"term": term, "lang": "en", "decision": outcome, "class": cls, **more}, load_ontology())


def test_an_empty_store_has_no_proposals(graph, run):
    assert json.loads(run("discover", "--store", graph.path, "--format", "json").stdout) == []
    assert json.loads(run("discover", "structure", "--store", graph.path, "--format", "json").stdout) == {}


@pytest.mark.slow
def test_a_term_enters_by_a_file_and_only_once_accepted(fleet, run, tmp_path):
    path, store = tmp_path / "terms.csv", ("--store", fleet.path)
    assert run("discover", *store, "-o", path).exit_code == 0
    assert run("discover", *store, "-o", path).exit_code == 2
    assert "0 decisions" in run("discover", "decide", path, *store).stderr
    rows = list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
    assert (rows[0]["term"], rows[0]["count"]) == ("taximeter", "3")
    rows[0] |= {"decision": "Add", "class": "ocd:CarParts", "synonyms": "taximètre@fr"}
    with path.open("w", encoding="cp1252", newline="") as file:  # as a French Excel saves it
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    assert "3 of 4 reports" in run("discover", "decide", path, *store).stdout
    assert not list_extensions(fleet)
    assert "taximeter" not in [each.term for each in discover(fleet).proposals]
    assert run("discover", "accept", *store).exit_code == 0
    new = DG["discovered/Taximeter"]
    assert [each.part for each in fleet.report("0").findings] == [new]
    assert [each.part for each in fleet.extract("taximètre cassé").findings] == [new]
    run("discover", "forget", "Taximeter", *store)
    run("discover", "accept", *store)
    assert not list_extensions(fleet)


@pytest.mark.slow
def test_the_page_counts_before_it_accepts(fleet, monkeypatch):
    monkeypatch.setattr("endpoint.pages.chores._WORTH_WAITING", None)
    client = create_app(fleet, ServerSettings(token="t")).test_client()

    def post(**form):
        return client.post("/discover", data=form, headers={"Authorization": "Bearer t"}, follow_redirects=True)

    assert client.post("/discover", data={"do": "search"}).status_code == 401
    page = post(do="search").text
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<svg" in client.get("/discover?view=structure").text
    fleet.remove("1")
    assert "&lt;b&gt;" not in client.get("/discover").text
    chosen = {"term": "taximeter", "lang": "en", "decision": "add"}
    assert "No part or damage is called" in post(**chosen, **{"class": "wibble"}).text
    post(**chosen, do="no")
    assert "<td>No</td>" in client.get("/discover?view=decisions").text
    assert 'value="accept"' not in post(**chosen, **{"class": "ocd:CarParts"}).text
    with fleet.read() as catalog:
        digest = pending(catalog)
    assert "would change 2 reports" in post(do="count", digest=digest).text
    assert "have changed since" in post(do="accept", digest="other").text
    assert "2 reports changed" in post(do="accept", digest=digest).text


def test_each_outcome_gives_its_triples():
    new = DG["discovered/FareMeter"]
    assert extension_of([decision("EXIST", "dashboard")]) == [(DG.Dashboard, SKOS.altLabel, '"taximeter"@en')]
    assert extension_of([decision("exists in another form", "ocd:Door")])[0][1] == SKOS.hiddenLabel
    assert set(extension_of([decision("ADD-m", "ocd:CarParts", name="fare meter", part_of="ocd:Door")])) == {
        (new, RDF.type, OWL.Class),
        (new, RDFS.subClassOf, OCD.CarParts),
        (new, RDFS.label, '"fare meter"@en'),
        (new, SKOS.altLabel, '"taximeter"@en'),
        (new, DG.componentOf, OCD.Door),
    }
    assert extension_of(decision(outcome, "ocd:Door") for outcome in ("no", "too general", "a query")) == []


def test_the_last_decision_on_a_term_stands_until_forgotten(graph):
    decide(graph, [decision("add", "ocd:Door")])
    decide(graph, [decision("no", term="Taximeter")])
    with graph.read() as catalog:
        assert ([each.outcome for each in read_decisions(catalog)], pending(catalog)) == (["no"], "")
    with pytest.raises(ConflictError):
        accept(graph, previewed="something else")
    forget(graph, "taximeter")
    with graph.read() as catalog:
        assert read_decisions(catalog) == []


def test_every_wrong_row_of_a_workbook_is_named(tmp_path):
    book = openpyxl.Workbook()
    rows = [
        "Term lang Decision class",
        "a en maybe",
        "b en add wibble",
        "c en no",
        "c en query",
        "d en exists ocd:Damage",
    ]
    for row in rows:
        book.active.append(row.split())
    book.save(tmp_path / "terms.xlsx")
    with pytest.raises(InputError, match=r"(?s)Row 2: .*maybe.*Row 3: .*wibble.*Row 5: An earlier.*Row 6: Name"):
        read_sheet(tmp_path / "terms.xlsx", load_ontology())
