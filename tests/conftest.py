import io
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from endpoint.cli import main
from kg import KnowledgeGraph
from kg.examples import EXAMPLES

os.environ["DAMAGEGRAPH_DEBUG"] = "1"
os.environ.pop("DAMAGEGRAPH_STORE", None)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of outside data, which the project may not hold."""
    if not os.environ.get("DAMAGEGRAPH_TEST_DATA"):
        pytest.skip("DAMAGEGRAPH_TEST_DATA does not name a folder of outside test data")
    return Path(os.environ["DAMAGEGRAPH_TEST_DATA"])


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    return KnowledgeGraph(tmp_path_factory.mktemp("empty") / "store").path


@pytest.fixture
def graph(empty_store, tmp_path):
    """A new, empty graph."""
    return KnowledgeGraph(shutil.copytree(empty_store, tmp_path / "store"))


@pytest.fixture(scope="session")
def example_graph(tmp_path_factory):
    """The bundled examples. All tests share it, so none may change it."""
    graph = KnowledgeGraph(tmp_path_factory.mktemp("examples") / "store")
    assert not graph.ingest(EXAMPLES).rejected
    generation = graph.generation
    yield graph
    assert graph.generation == generation, "a test wrote to the shared example graph"


class Result(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def run(capsys, monkeypatch):
    """Run the command line in this process: `run("query", "--store", graph.path, "-", stdin="ASK {}")`."""

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8"))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code or 0, *capsys.readouterr())

    return run
