import dataclasses
from pathlib import Path
from urllib.parse import quote

import pytest
import rdflib
from jsonschema import validate
from openapi_spec_validator import validate as validate_openapi

from endpoint.settings import ServerSettings

DENT = {"id": "56", "text": "The front left door is dented.", "registration": "AB-123-CD"}
SCRATCH = {"id": "56", "text": "The rear bumper is scratched."}
REPORTS = "https://w3id.org/damagegraph/report/"


def test_a_report_is_submitted_fetched_and_deleted(client):
    added = client.post("/api/reports", json=DENT)
    assert (added.status_code, added.json["ids"]) == (201, ["56"])
    assert client.post("/api/reports", json=DENT).json["unchanged"] == 1
    fetched = client.get(added.location).json
    assert [(f["part"], f["place"], f["damage"]) for f in fetched["findings"]] == [("door", "front left", "dent")]
    assert (fetched["iri"], fetched["fields"]["registration"]) == (f"{REPORTS}56", "AB-123-CD")
    assert client.delete(added.location).status_code == 204
    assert client.get(added.location).json == {"error": "There is no report '56' in the store."}


def test_a_different_report_with_a_taken_id_is_stored_only_on_request(client, graph):
    client.post("/api/reports", json=DENT)
    refused = client.post("/api/reports", json=SCRATCH)
    assert refused.status_code == 409
    assert "use replace=true" in refused.json["rejected"][0]["reason"]
    assert graph.report("56").report.text == DENT["text"]
    assert client.post("/api/reports?id_prefix=b-", json=SCRATCH).json["ids"] == ["b-56"]
    assert client.put("/api/reports/56", json=SCRATCH).json["replaced"] == 1
    assert client.post("/api/reports?replace=true", json=DENT).json["replaced"] == 1
    assert client.put("/api/reports/57", json=DENT).status_code == 400


def test_a_list_that_is_partly_rejected_does_not_look_complete(client):
    response = client.post("/api/reports", json=[DENT, {"brand": "Volvo"}])
    assert (response.status_code, response.json["added"], len(response.json["rejected"])) == (207, 1, 1)
    assert client.post("/api/reports", json={"brand": "Volvo"}).status_code == 422


@pytest.mark.parametrize(
    "body", ["", "{", '"a.jsonl"', '["a.jsonl"]', "[" * 100_000, b'{"text": "\xe9"}'], ids=range(6)
)
def test_a_bad_body_is_400(client, body):
    assert client.post("/api/reports", data=body, content_type="application/json").status_code == 400


def test_a_request_cannot_name_a_file_on_the_server(client, graph, tmp_path):
    from PIL import Image

    Image.new("RGB", (64, 64)).save(photo := tmp_path / "private.png")
    fields = DENT | {"photos": [str(photo)]}
    client.post("/api/reports", json=fields)
    assert "56" not in graph or not graph.report("56").report.photos
    assert not client.post("/api/extract", json=fields).json.get("fields", {}).get("photos")


@pytest.mark.parametrize("report_id", ["2024/17", "/a//b", "a?b#c%41", "تقرير 1"])
def test_any_id_can_be_named_in_a_url(client, report_id):
    location = client.post("/api/reports", json=DENT | {"id": report_id}).location
    iri = client.get(location).json["iri"]
    assert f"<{iri}>" in client.get(iri.replace(REPORTS, "/report/"), headers={"Accept": "application/n-triples"}).text
    assert client.delete(location).status_code == 204


def test_extract_needs_no_token_and_stores_nothing(connect, graph):
    client = connect()
    assert client.post("/api/extract?lang=fr", json=SCRATCH).json["findings"][0]["part"] == "pare-chocs"
    assert client.post("/api/extract", json={"text": "x" * 1_000_001}).status_code == 413
    assert len(graph) == 0


@pytest.mark.parametrize(
    ("parameters", "ids"),
    [("", ["a/car", "1"]), ("order=id&offset=1", ["a/car"]), ("q=ab123", ["1"]), ("part=porte&damage=scratch", [])],
)
def test_listing(reader, parameters, ids):
    assert [report["id"] for report in reader.get(f"/api/reports?{parameters}").json["reports"]] == ids


@pytest.mark.parametrize("path", ["reports?limit=-1", "reports?order=x", "reports?part=qqq", "questions/q1?key=1"])
def test_a_bad_parameter_is_400(reader, path):
    assert reader.get(f"/api/{path}").status_code == 400


def test_questions(reader):
    assert {f"q{number}" for number in range(1, 8)} <= {
        question["name"] for question in reader.get("/api/questions").json
    }
    assert {"part": "door", "damages": 2, "reports": 2} in reader.get("/api/questions/q2").json["rows"]
    assert len(reader.get("/api/questions/q5?key=AB-123-CD&lang=fr").json["rows"]) == 3
    assert reader.get("/api/questions/q5", query_string={"key": '" } ?s ?p ?o #'}).json["rows"] == []
    assert reader.get("/api/questions/ASK{}").status_code == 404


def test_a_reports_iri_is_looked_up_as_rdf(reader, two_reports):
    stored = two_reports.report("a/car")
    for path in ("/report/a%2Fcar", "/report/a%2Fcar/part/1", f"/lookup?iri={quote(f'{REPORTS}a%2Fcar/car')}"):
        assert len(rdflib.Graph().parse(data=reader.get(path).data)) == len(stored.asserted + stored.inferred)
    assert "bumper" in reader.get("/lookup?iri=https://w3id.org/damagegraph/Bumper").text
    assert [reader.get(p).status_code for p in ("/report/a/car", "/lookup?iri=a:b", "/lookup?iri=a:>")] == [
        404,
        404,
        400,
    ]


def test_health_fails_when_the_store_does(client, graph):
    assert client.get("/api/health").json == {"status": "ok"}
    (graph.path / "snapshots").rename(graph.path / "lost")
    assert client.get("/api/health").status_code == 503


def test_the_openapi_document_is_valid_complete_and_true(reader):
    document = reader.get("/api/openapi.json").json
    validate_openapi(document)
    app = reader.application
    assert not [
        rule
        for rule in app.url_map.iter_rules()
        if rule.rule.startswith("/api") and not hasattr(app.view_functions[rule.endpoint], "operation")
    ]
    for path in ("reports", "reports/{id}", "questions", "questions/{name}", "status", "health"):
        answer = document["paths"][f"/api/{path}"]["get"]["responses"]["200"]["content"]["application/json"]
        validate(reader.get(f"/api/{path.format(id=1, name='q1')}").json, document | answer["schema"])


def test_the_manual_names_every_setting():
    manual = (Path(__file__).parents[3] / "docs" / "endpoint.md").read_text(encoding="utf-8")
    assert not [f.name for f in dataclasses.fields(ServerSettings) if f"`--{f.name.replace('_', '-')}" not in manual]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("/api/reports?prat=door", "no parameter 'prat'"),
        ("/api/reports?place=Front", "one of: front, rear"),
        ("/api/reports?severity=high", "one of: minor, moderate, severe"),
        ("/api/questions/q5", "q5 needs a key"),
    ],
)
def test_a_mistake_in_the_url_gets_its_cause_and_no_answer(reader, url, cause):
    response = reader.get(url)
    assert response.status_code == 400
    assert cause in response.json["error"]


def test_a_term_is_looked_up_by_its_short_name(reader):
    assert '"capot"@fr' in reader.get("/lookup?iri=ocd:Hood").text


def test_reports_may_be_wrapped_as_in_a_file(client):
    assert client.post("/api/reports", json={"reports": [DENT, SCRATCH | {"id": "57"}]}).json["ids"] == ["56", "57"]


def test_an_answer_that_is_sent_back_is_refused(client):
    client.put("/api/reports/3.0", json={"damages": [{"part": "hood", "damage": "dent", "cost": 100}]})
    answer = client.get("/api/reports/3.0").json
    assert [client.put("/api/reports/3.0", json=each).status_code for each in (answer, answer["fields"])] == [422, 422]
    assert client.get("/api/reports/3.0").json == answer


def test_a_request_says_how_its_dates_are_written(client):
    dated = DENT | {"date": "03/04/2025"}
    assert "with date_order=dmy or" in client.post("/api/reports", json=dated).json["rejected"][0]["reason"]
    for send, url, day in [(client.post, "?date_order=dmy", "04-03"), (client.put, "/56?date_order=mdy", "03-04")]:
        send(f"/api/reports{url}", json=dated)
        assert client.get("/api/reports/56").json["fields"]["date"] == f"2025-{day}"


@pytest.mark.parametrize(
    ("asked", "ids"),
    [("q=صدام", ["2"]), ("q=الباب", ["3"]), ("part=rear bumper", ["56"]), ("part=bumper&order=id", ["2", "56"])],
)
def test_a_search_reads_its_words_as_people_mean_them(client, asked, ids):
    arabic = [{"id": "2", "text": "الصدام الأمامي مكسور"}, {"id": "3", "text": "خدش بالباب"}]
    client.post("/api/reports", json=[SCRATCH, *arabic])
    assert [each["id"] for each in client.get(f"/api/reports?{asked}").json["reports"]] == ids
