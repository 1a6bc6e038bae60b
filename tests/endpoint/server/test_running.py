"""`damagegraph serve` as a process, with the clients that people use."""

import http.client
import json
import shutil
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import psutil
import pyoxigraph
import pytest
import rdflib
import SPARQLWrapper
from rdflib.plugins.stores.sparqlstore import SPARQLStore

from benchmarks.servers import damagegraph_server, wait_until
from endpoint.server import _stored_token
from tests.kg.querying.test_engine import ENDLESS, is_busy
from tests.kg.stores import FINDINGS, stated

IDS = "SELECT ?id { ?r a dg:Report ; dcterms:identifier ?id } ORDER BY ?id"
REPORT = rdflib.URIRef("https://w3id.org/damagegraph/Report")


def rows(server, query):
    with urlopen(f"{server.sparql}?{urlencode({'query': query})}") as response:
        return [[cell["value"] for cell in row.values()] for row in json.load(response)["results"]["bindings"]]


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("method", [SPARQLWrapper.GET, SPARQLWrapper.POST])
def test_sparqlwrapper(served, method):
    def ask(query, wanted):
        client = SPARQLWrapper.SPARQLWrapper(served.sparql, returnFormat=wanted)
        client.setMethod(method)
        client.setQuery(query)
        return client.queryAndConvert()

    assert [row["id"]["value"] for row in ask(IDS, "json")["results"]["bindings"]] == ["1", "a/car"]
    assert len(ask(IDS, "xml").getElementsByTagName("result")) == 2
    assert ask(IDS, "csv").split() == [b"id", b"1", b"a/car"]
    assert ask(IDS, "turtle")["head"]["vars"] == ["id"]  # a format that does not fit the form
    assert len(ask("CONSTRUCT WHERE { ?r a dg:Report }", "xml")) == 2
    assert len(ask("CONSTRUCT WHERE { ?r a dg:Report }", "json-ld")) == 2
    with pytest.raises(SPARQLWrapper.SPARQLExceptions.QueryBadFormed):
        ask("SELECT * {", "json")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", ["GET", "POST", "POST_FORM"])
def test_rdflib(served, method):
    dataset = rdflib.Dataset(SPARQLStore(served.sparql, method=method))
    assert [str(row.id) for row in dataset.query(IDS)] == ["1", "a/car"]
    assert len(list(dataset.default_graph.subjects(rdflib.RDF.type, REPORT))) == 2
    assert len(dataset.query("CONSTRUCT WHERE { ?r a dg:Report }").graph) == 2


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_curl(served):
    command = [
        "curl",
        "-sf",
        "--compressed",
        "-H",
        "Accept: text/csv",
        "--data-urlencode",
        f"query={IDS}",
        served.sparql,
    ]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == ["id", "1", "a/car"]


def test_service_from_another_oxigraph(served):
    assert len(list(pyoxigraph.Store().query(f"SELECT * {{ SERVICE <{served.sparql}> {{ ?r a <{REPORT}> }} }}"))) == 2


def test_a_query_ends_when_its_client_goes(served):
    server = psutil.Process(served.process.pid)
    served.wait_until_in_memory()
    connection = http.client.HTTPConnection(served.url.removeprefix("http://"))
    connection.request("POST", "/sparql", ENDLESS, {"Content-Type": "application/sparql-query"})
    wait_until(
        lambda: any(child.cpu_times().user > 0.2 and not child.children() for child in is_busy(server) or ()), "it runs"
    )
    connection.close()
    wait_until(lambda: not is_busy(server), "it is killed", 20)


def test_it_listens_on_loopback_only(served):
    listening = [c for c in psutil.Process(served.process.pid).net_connections() if c.status == psutil.CONN_LISTEN]
    assert [connection.laddr.ip for connection in listening] == ["127.0.0.1"]


def test_the_stores_token_is_private_and_lasts(tmp_path):
    assert _stored_token(tmp_path / "token") == _stored_token(tmp_path / "token") != _stored_token(tmp_path / "other")
    assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600


def test_serve_names_what_stops_it(graph, run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for options, words in (([], "--port"), (["--token", "x"], "16"), (["--allow-service", "x"], "not the URL")):
            result = run("serve", "--store", graph.path, "--port", port, *options)
            assert result.exit_code == 1 and words in result.stderr


@pytest.mark.slow
def test_shutdown_answers_what_has_begun_leaves_no_process_and_logs_no_secret(graph, tmp_path):
    with (tmp_path / "log").open("w") as log, damagegraph_server(graph.path, log=log) as server:
        server.wait_until_in_memory()
        parent = psutil.Process(server.process.pid)
        urlopen(f"{server.sign_in}&next=/api/health").close()
        rows(server, 'SELECT * { ?car ocd:CarRegistration "AB-123-CD" }')
        with ThreadPoolExecutor() as pool:
            endless = pool.submit(rows, server, ENDLESS)
            wait_until(
                lambda: any(c.cpu_times().user > 0.3 and not c.children() for c in parent.children(True)), "it runs"
            )
            family = parent.children(recursive=True)
            server.process.send_signal(signal.SIGTERM)
        assert isinstance(endless.exception(), HTTPError) and endless.exception().code == 503
        assert server.process.wait(30) == 0
    wait_until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family), "all end", 20)
    logged = (tmp_path / "log").read_text()
    assert "GET /sparql 200" in logged
    assert not any(word in logged for word in (server.token, server.sign_in.rpartition("=")[2], "AB-123", "Traceback"))


@pytest.mark.slow
def test_sixteen_clients_see_only_whole_reports_while_they_are_written(graph):
    query = """SELECT (COUNT(?type) AS ?n) {
        ?r a dg:Report OPTIONAL { ?r dg:car/ocd:hasCarPart/ocd:hasDamage/ocd:DamageType ?type }
    } GROUP BY ?r"""
    done = threading.Event()

    def client(server):
        seen = set()
        while not done.is_set():
            counts = [count for (count,) in rows(server, query)]
            assert len(set(counts)) <= 1  # each batch replaces all the reports at once
            seen.update(counts)
        return seen

    with damagegraph_server(graph.path) as server, ThreadPoolExecutor(16) as pool:
        clients = [pool.submit(client, server) for _ in range(16)]
        try:
            for batch in range(1, 7):
                graph.ingest([stated(number, FINDINGS[: 2 + batch % 2]) for number in range(10 * batch)])
                assert len(rows(server, query)) == 10 * batch
                if batch % 2:
                    server.wait_until_in_memory()
            graph.backup(graph.path.with_name("backup"))
        finally:
            done.set()
        assert set().union(*(future.result() for future in clients)) == {"2", "3"}
