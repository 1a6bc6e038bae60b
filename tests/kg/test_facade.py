"""What a newcomer passes to `KnowledgeGraph` and to the command line."""

import subprocess
import sys

import polars
import pytest

from ontology.errors import InputError
from ontology.terms import OCD


def test_a_data_frame_gives_a_report_for_each_row(graph):
    frame = polars.DataFrame({"id": [1, 2], "text": ["Hood dented.", "Roof dented."], "cost": [420.5, None]})
    assert graph.ingest(frame).ids == ["1", "2"]
    assert graph.dataset("report")["repair_cost"].to_list() == [420.5, None]


def test_a_part_or_damage_is_searched_by_its_name(example_graph):
    by_class = example_graph.search(part=OCD.Door, damage=OCD.Dent).total
    assert 0 < by_class == example_graph.search(part="porte", damage="dent").total
    with pytest.raises(InputError, match="no part called 'zzzz'"):
        example_graph.search(part="zzzz")


def test_a_data_set_ends_quietly_when_its_pipe_is_closed(example_graph):
    command = [sys.executable, "-m", "endpoint", "dataset", "--store", example_graph.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
