import pytest

from benchmarks.servers import damagegraph_server
from endpoint.app import create_app
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from tests.kg.stores import stated


@pytest.fixture
def connect(graph):
    """Make a client without the token, for a server on `graph` with the given settings."""
    return lambda **settings: create_app(graph, ServerSettings(token="secret", **settings)).test_client()


@pytest.fixture
def client(connect):
    """A client that sends the token."""
    client = connect()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer secret"
    return client


@pytest.fixture(scope="session")
def two_reports(tmp_path_factory):
    graph = KnowledgeGraph(tmp_path_factory.mktemp("two") / "store")
    graph.ingest([stated(1, text="line\r\nand\fpage é ش", registration="AB-123-CD"), stated("a/car")])
    return graph


@pytest.fixture(scope="session")
def reader(two_reports):
    """A client without the token, for two reports of three damages each."""
    return create_app(two_reports).test_client()


@pytest.fixture(scope="module")
def served(two_reports):
    with damagegraph_server(two_reports.path) as server:
        yield server
