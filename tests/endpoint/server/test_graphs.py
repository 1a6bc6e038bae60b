import pytest
import rdflib

URL = "/graphs?graph=a:mine"


def put(client, data, content_type="text/turtle", method="PUT"):
    return client.open(URL, method=method, data=data, content_type=content_type)


def objects(client):
    return sorted(map(str, rdflib.Graph().parse(data=client.get(URL).data, format="turtle").objects()))


def test_put_replaces_post_adds_and_delete_drops(client):
    assert put(client, '\ufeff[] <a:p> "a" .\r\n').status_code == 201
    assert put(client, '_:x <a:p> "b" .').status_code == 204
    assert put(client, '_:x <a:p> "b" .', method="POST").status_code == 204
    assert objects(client) == ["b", "b"]  # each document's blank nodes are its own
    assert [client.delete(URL).status_code for _ in range(2)] == [204, 404]
    assert client.get(URL).status_code == 404


def test_a_literal_comes_back_as_it_was_written(client):
    put(client, "<a:s> <a:p> 80.50 .")
    assert "80.50" in client.get(URL).text


@pytest.mark.parametrize("method", ["PUT", "POST", "DELETE"])
def test_the_default_graph_changes_only_through_reports(client, method):
    response = client.open("/graphs?default", method=method, data="<a:s> <a:p> 1 .", content_type="text/turtle")
    assert response.status_code == 403
    assert "only through reports" in response.text


def test_a_named_graph_adds_nothing_to_the_default_graph(client):
    before = client.get("/graphs?default", headers={"Accept": "application/n-triples"}).text
    put(client, "<https://w3id.org/damagegraph/report/1> a <https://w3id.org/damagegraph/Report> .")
    assert client.get("/graphs?default", headers={"Accept": "application/n-triples"}).text == before != ""


@pytest.mark.parametrize(
    ("data", "content_type", "status"),
    [
        ("<a:s> <a:p> 2 . <a:s> <a:p>", "text/turtle", 400),
        (b'<a:s> <a:p> "\xe9" .', "text/turtle", 400),
        ("<a:s> <a:p> <<( <a:s> <a:p> 1 )>> .", "text/turtle", 400),
        ('{"@id": "a:g", "@graph": [{"@id": "a:s", "a:p": 1}]}', "application/ld+json", 400),
        ("<a:s> <a:p> 2 .", "application/x-www-form-urlencoded", 415),
    ],
)
def test_a_bad_document_leaves_the_graph_as_it_was(client, data, content_type, status):
    put(client, "<a:s> <a:p> 1 .")
    assert put(client, data, content_type).status_code == status
    assert objects(client) == ["1"]


@pytest.mark.parametrize("url", ["/graphs", "/graphs?graph=relative", "/graphs?graph=a:1&graph=a:2"])
def test_a_graph_needs_one_absolute_name(client, url):
    assert client.put(url, data="", content_type="text/turtle").status_code == 400


def test_a_misspelt_parameter_or_a_condition_changes_nothing(client):
    given = {"data": '<a:s> <a:p> "b" .', "content_type": "text/turtle"}
    put(client, '<a:s> <a:p> "a" .')
    assert client.post("/graphs?graph-uri=a:mine", **given).status_code == 400
    assert client.put(URL, headers={"If-Match": '"stale"'}, **given).status_code == 412
    assert objects(client) == ["a"]
