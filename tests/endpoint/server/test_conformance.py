"""Replays the W3C's SPARQL 1.1 manifests for the protocols and the result formats."""

import csv
import io
import os
import re
from http import HTTPStatus
from pathlib import Path

import pyoxigraph
import pytest
import rdflib
from rdflib import RDF, RDFS, Namespace
from rdflib.compare import isomorphic

from endpoint.app import create_app
from endpoint.settings import ServerSettings

pytestmark = pytest.mark.slow

MF = Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
QT = Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-query#")
UT = Namespace("http://www.w3.org/2009/sparql/tests/test-update#")
HT, CNT = Namespace("http://www.w3.org/2011/http#"), Namespace("http://www.w3.org/2011/content#")
SD = Namespace("http://www.w3.org/ns/sparql-service-description#")

NO_UPDATE = "facts change only through reports, so SPARQL Update is refused"
SKIPPED = {
    "update_dataset_default_graph": NO_UPDATE,
    "update_dataset_default_graphs": NO_UPDATE,
    "update_dataset_named_graphs": NO_UPDATE,
    "update_dataset_full": NO_UPDATE,
    "update_post_form": NO_UPDATE,
    "update_post_direct": NO_UPDATE,
    "update_base_uri": NO_UPDATE,
    "put_get_default": "the default graph holds the reports, so writing to it is refused",
    "tsv03": "the store keeps numbers by value, so xsd:negativeInteger comes back as xsd:integer",
    "csv03": "the store keeps numbers by value, so 1.0E6 comes back as 1000000",
}


def entries(*manifests):
    if not (folder := os.environ.get("DAMAGEGRAPH_TEST_DATA")):
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="DAMAGEGRAPH_TEST_DATA is not set"))]
    found = []
    for path in manifests:
        manifest = rdflib.Graph().parse(Path(folder, "suites/sparql11", path))
        for test in manifest.items(next(manifest.objects(None, MF.entries))):
            name = test.rpartition("#")[2]
            marks = [pytest.mark.skip(reason=f"{name}: {SKIPPED[name]}")] if name in SKIPPED else []
            found.append(pytest.param(manifest, test, id=name, marks=marks))
    return found


def read(iri):
    return Path(iri.removeprefix("file://")).read_bytes()


def headers_of(manifest, message):
    headers = manifest.items(manifest.value(message, HT.headers))
    return {str(manifest.value(h, HT.fieldName)).lower(): str(manifest.value(h, HT.fieldValue)) for h in headers}


def body_of(manifest, message, location):
    if (body := manifest.value(message, HT.body)) is None:
        return None
    return (
        manifest.value(body, CNT.chars)
        .replace("$LOCATION$", location)
        .encode(manifest.value(body, CNT.characterEncoding))
    )


@pytest.fixture
def client(graph):
    client = create_app(graph, ServerSettings(token="secret", allow_host=("www.example",))).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer secret"
    return client


@pytest.mark.parametrize(
    ("manifest", "test"),
    entries(
        "protocol/manifest.ttl",
        "graph-store-protocol/manifest-direct.ttl",
        "graph-store-protocol/manifest-indirect.ttl",
    ),
)
def test_protocol(client, manifest, test):
    for data in manifest.objects(test, UT.graphData):
        name, content = manifest.value(data, RDFS.label), read(manifest.value(data, UT.graph))
        assert (
            client.put("/graphs", query_string={"graph": name}, data=content, content_type="text/turtle").status_code
            == 201
        )
    location = ""
    requests = list(manifest.items(manifest.value(manifest.value(test, MF.action), HT.requests)))
    assert requests
    for request in requests:
        path = manifest.value(request, HT.absolutePath).replace("$LOCATION$", location)
        response = client.open(
            path.replace("/sparql/", "/sparql", 1).replace("/gsp", "/graphs").replace("%2Fgsp", "%2Fgraphs"),
            base_url="http://www.example",
            method=str(manifest.value(request, HT.methodName)),
            headers=headers_of(manifest, request),
            data=body_of(manifest, request, location),
        )
        expected = manifest.value(request, HT.resp)
        if manifest.value(expected, MF.expectedLocation):
            location = response.headers["Location"]
        check_response(manifest, expected, response, location)


def check_response(manifest, expected, response, location):
    names = {HTTPStatus(response.status_code).phrase.replace(" ", ""), f"StatusCode{response.status_code // 100}xx"}
    assert names & {status.rpartition("#")[2] for status in manifest.objects(expected, MF.expectedStatus)}, (
        response.text
    )
    kind = str(manifest.value(expected, MF.expectedFormat))
    if kind == "RDF":
        rdflib.Graph().parse(data=response.data, format=response.mimetype)
    elif kind in ("boolean", "tabular"):
        assert ("boolean" in response.json) == (kind == "boolean")
    if (boolean := manifest.value(expected, MF.expectedBoolean)) is not None:
        assert response.json["boolean"] is boolean.value
    if body := body_of(manifest, expected, location):
        assert response.mimetype == headers_of(manifest, expected)["content-type"].partition(";")[0]
        assert isomorphic(
            *(rdflib.Graph().parse(data=data, format=response.mimetype) for data in (body, response.data))
        )


def table(content, suffix):
    """Read results, with all blank nodes alike, as their labels are free, like the order of columns in SELECT *."""
    if suffix == "csv":
        rows = csv.DictReader(io.StringIO(content.decode()))
        return [{name: re.sub("^_:.*", "_:", cell) for name, cell in row.items()} for row in rows]
    result = pyoxigraph.parse_query_results(content, pyoxigraph.QueryResultsFormat.from_extension(suffix))
    if isinstance(result, pyoxigraph.QueryBoolean):
        return bool(result)
    return [{name: re.sub("^_:.*", "_:", str(row[name])) for name in result.variables} for row in result]


@pytest.mark.parametrize(("manifest", "test"), entries("csv-tsv-res/manifest.ttl", "json-res/manifest.ttl"))
def test_result_format(client, manifest, test):
    action, result = manifest.value(test, MF.action), manifest.value(test, MF.result)
    suffix = result.rpartition(".")[2]
    client.put("/graphs?graph=a:data", data=read(manifest.value(action, QT.data)), content_type="text/turtle")
    response = client.post(
        "/sparql?default-graph-uri=a:data",
        data=read(manifest.value(action, QT.query)),
        content_type="application/sparql-query",
        headers={"Accept": pyoxigraph.QueryResultsFormat.from_extension(suffix).media_type},
    )
    assert table(response.data, suffix) == table(read(result), suffix)


def test_service_description(client):
    """Its manifest only names three tests: RDF is returned, it names the endpoint, and it fits the schema."""
    client.put("/graphs?graph=a:data", data="<a:s> <a:p> 1 .", content_type="text/turtle")
    described = rdflib.Graph().parse(
        data=client.get("/sparql", headers={"Accept": "application/rdf+xml"}).data, format="xml"
    )
    (service,) = described.subjects(RDF.type, SD.Service)
    assert str(described.value(service, SD.endpoint, any=False)) == "http://localhost/sparql"
    dataset = described.value(service, SD.defaultDataset, any=False)
    assert described.value(dataset, SD.defaultGraph, any=False)
    assert [str(described.value(named, SD.name)) for named in described.objects(dataset, SD.namedGraph)] == ["a:data"]
