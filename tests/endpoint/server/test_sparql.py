import gzip
import io

import pytest
import rdflib
from rdflib.query import Result

from tests.kg.querying.test_engine import ENDLESS
from tests.kg.stores import stated

COUNT = "SELECT (COUNT(*) AS ?n) { ?d a ocd:Damage }"
TEXT = "SELECT ?text { ?r dg:text ?text }"
TEXT_AS_GRAPH = "CONSTRUCT WHERE { ?r dg:text ?text }"
JSON, XML = "application/sparql-results+json", "application/sparql-results+xml"
VOID, SD = rdflib.VOID, rdflib.Namespace("http://www.w3.org/ns/sparql-service-description#")


def ask(client, query, accept="text/csv", headers=None, **parameters):
    given = {name.replace("_", "-"): value for name, value in parameters.items()}
    return client.get("/sparql", query_string={"query": query, **given}, headers={"Accept": accept, **(headers or {})})


def number(response):
    return int(response.text.split()[1])


@pytest.mark.parametrize("suffix", ["", "; charset=utf-8", ";charset=UTF-8"])
def test_both_forms_of_post(reader, suffix):
    headers = {"Accept": "text/csv"}
    form = "query=SELECT+(STRLEN('%C3%A9')+AS+?n){}&format=json&output=json&results=json&format=xml"
    assert (
        number(
            reader.post(
                "/sparql", data=form, content_type=f"application/x-www-form-urlencoded{suffix}", headers=headers
            )
        )
        == 1
    )
    assert (
        number(
            reader.post(
                "/sparql", data=f"\ufeff{COUNT}", content_type=f"application/sparql-query{suffix}", headers=headers
            )
        )
        == 6
    )


@pytest.mark.parametrize(
    ("accept", "for_select", "for_construct"),
    [
        ("", JSON, "text/turtle"),
        ("*/*", JSON, "text/turtle"),
        ("text/*", "text/csv", "text/turtle"),
        ("application/json", JSON, "application/ld+json"),
        (f"{XML}, application/rdf+xml", XML, "application/rdf+xml"),
        (
            f"{JSON};q=0.2, text/csv;q=0.9, text/turtle;q=0.1, application/n-triples",
            "text/csv",
            "application/n-triples",
        ),
        (f"{JSON};q=0, text/turtle;q=0, */*", XML, "application/n-triples"),
        ("TEXT/CSV; charset=utf-8; header=present", "text/csv", 406),
        ('application/ld+json;profile="http://www.w3.org/ns/json-ld#expanded"', 406, "application/ld+json"),
        ("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", JSON, "text/turtle"),
        ("image/png", 406, 406),
    ],
)
def test_the_format_is_negotiated_once_the_form_is_known(reader, accept, for_select, for_construct):
    responses = [ask(reader, query, accept) for query in (TEXT, TEXT_AS_GRAPH)]
    assert [r.mimetype if r.status_code == 200 else r.status_code for r in responses] == [for_select, for_construct]


@pytest.mark.parametrize("accept", [JSON, XML, "text/csv", "text/tab-separated-values"])
def test_a_text_survives_each_result_format(reader, accept):
    (row,) = Result.parse(io.BytesIO(ask(reader, TEXT, accept).data), content_type=accept)
    assert str(row[0]) == "line\r\nand page é ش"


@pytest.mark.parametrize(
    "accept", ["text/turtle", "application/n-triples", "application/rdf+xml", "application/ld+json"]
)
def test_a_text_survives_each_graph_format(reader, accept):
    parsed = rdflib.Graph().parse(data=ask(reader, TEXT_AS_GRAPH, accept).data, format=accept)
    assert list(map(str, parsed.objects())) == ["line\r\nand page é ش"]


@pytest.mark.parametrize("query", ['SELECT ("\\f" AS ?x) {}', "CONSTRUCT { <a:s> <http://a/1> 1 } {}"])
def test_what_xml_cannot_carry_is_refused_and_not_sent_broken(reader, query):
    assert ask(reader, query, "application/xml").status_code == 406
    assert ask(reader, query, "application/json").status_code == 200


def test_gzip(reader):
    query = "SELECT * { ?s ?p ?o }"
    packed = ask(reader, query, headers={"Accept-Encoding": "gzip"})
    assert packed.content_encoding == "gzip" and packed.content_length == len(packed.data)
    assert gzip.decompress(packed.data) == ask(reader, query, headers={"Accept-Encoding": "gzip;q=0"}).data


def test_an_etag_holds_until_the_store_or_the_request_changes(client, graph):
    known = {"If-None-Match": ask(client, COUNT).headers["ETag"]}
    assert ask(client, COUNT, headers=known).status_code == 304
    assert ask(client, COUNT, JSON, headers=known).status_code == 200
    assert ask(client, COUNT, headers=known, default_graph_uri="a:g").status_code == 200
    graph.ingest(stated(1))
    assert number(ask(client, COUNT, headers=known)) == 3
    assert "ETag" not in ask(client, "SELECT (NOW () AS ?x) {}").headers


def test_a_syntax_error_is_400_with_line_and_column(reader):
    response = ask(reader, "SELECT *\nWHERE { ?s ?p ?o . ) }")
    assert response.status_code == 400
    assert "line 2, column 20" in response.text


@pytest.mark.parametrize(
    "request_",
    [
        {"data": "CLEAR ALL", "content_type": "application/sparql-update"},
        {"data": {"update": "CLEAR ALL"}},
        {"data": {"query": "PREFIX a: <a:>\n# note\ndelete where { ?s ?p ?o }"}},
    ],
)
def test_an_update_is_told_how_facts_change(client, request_):
    response = client.post("/sparql", **request_)
    assert response.status_code == 403
    assert "only through reports" in response.text


def test_datasets(client):
    for name, turtle in (("a:1", "<a:s> <a:p> 1, 2 ."), ("a:2", "<a:s> <a:p> 2, 3, 4 .")):
        client.put(f"/graphs?graph={name}", data=turtle, content_type="text/turtle")
    plain, named = "{ <a:s> ?p ?o }", "{ GRAPH ?g { ?s ?p ?o } }"

    def count(rest, **parameters):
        return number(ask(client, f"PREFIX from: <a:> SELECT (COUNT(*) AS ?n) {rest}", **parameters))

    assert (count(plain), count(named)) == (0, 5)
    assert count(plain, default_graph_uri=["a:1", "a:2"]) == 4  # a triple that both have counts once
    assert count(f"FROM <a:1> FROM from:2 {plain}") == count(f"FROM<a:1>FROM<a:2>FROM<a:2>{plain}") == 4
    assert count("FROM <a:1> # FROM <a:2>\n { from:s from:p ?o }") == 2
    assert count(f"FROM <a:1> FROM <a:2> FROM NAMED <a:2> {named}") == 3
    assert count(f"FROM <a:1> {plain}", default_graph_uri="a:2") == 3
    assert count(named, default_graph_uri="a:1") == 0
    assert count(named, named_graph_uri=["a:1", "a:1"]) == 2
    assert count("{ ?s ?p ?o }", named_graph_uri="a:1") == 0
    assert count("{ ?s ?p ?o }", default_graph_uri="urn:x-rdflib:default") == count("{ ?s ?p ?o }") > 1000
    assert ask(client, COUNT, default_graph_uri="not an IRI").status_code == 400


def test_the_service_description_counts_what_is_there(reader):
    described = rdflib.Graph().parse(data=reader.get("/sparql").data, format="turtle")
    service = rdflib.URIRef("http://localhost/sparql")
    assert (service, SD.endpoint, service) in described
    assert len(list(described.objects(service, SD.resultFormat))) == 8
    default = described.value(described.value(service, SD.defaultDataset), SD.defaultGraph)
    triples = number(ask(reader, "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"))
    assert int(described.value(default, VOID.triples)) == triples
    assert (
        sum(int(described.value(p, VOID.triples)) for p in described.objects(default, VOID.propertyPartition))
        == triples
    )
    reports = described.value(None, VOID["class"], rdflib.URIRef("https://w3id.org/damagegraph/Report"))
    assert int(described.value(reports, VOID.entities)) == 2


@pytest.mark.parametrize(
    ("settings", "query", "status"),
    [
        ({"timeout": 0.3}, f"SELECT * {{ {{ ?s ?p ?o }} UNION {{ {ENDLESS} }} }}", 504),
        ({"result_size": 1}, "SELECT * { ?a ?b ?c . ?d ?e ?f }", 422),
        ({"query_memory": 50}, "SELECT * { ?a ?b ?c . ?d ?e ?f } ORDER BY ?c", 422),
        ({"request_size": 1}, "ASK {}" + " " * 1_000_000, 413),
        ({}, "ASK {" + "{" * 50_000 + "}" * 50_001, 500),
    ],
    ids=["time", "size", "memory", "request", "crash"],
)
def test_a_stopped_query_has_an_error_status_and_no_rows(connect, settings, query, status):
    response = connect(**settings).post("/sparql", data=query, content_type="application/sparql-query")
    assert (response.status_code, response.mimetype) == (status, "text/plain")
    assert response.text.count("\n") == 1
