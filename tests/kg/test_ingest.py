import os
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import polars
import pytest
from msgspec.structs import replace

from kg import KnowledgeGraph
from kg.identity import content_digest
from ontology.errors import DamageGraphError, InputError
from ontology.records import Origin, Rejection, Report
from tests.kg.stores import FINDINGS, assert_whole, quads, stated


def counts(summary):
    return summary.added, summary.replaced, summary.unchanged, len(summary.rejected)


def test_ingesting_again_changes_nothing(graph):
    graph.ingest(stated(1, cost=Decimal("80.50")))
    generation = graph.generation
    moved = [replace(finding, part_origin=Origin(cell="B7")) for finding in FINDINGS]
    assert counts(graph.ingest(stated(1, moved, cost=Decimal("80.5"), source="copy.csv"))) == (0, 0, 1, 0)
    assert graph.generation == generation


def test_a_changed_report_replaces_the_old_one_whole(graph, tmp_path):
    new = stated(1, FINDINGS[2:], registration="NEW-1")
    graph.ingest(stated(1, registration="OLD-1"))
    assert counts(graph.ingest(new)) == (0, 1, 0, 0)
    fresh = KnowledgeGraph(tmp_path / "fresh")
    fresh.ingest(new)
    assert quads(graph) == quads(fresh)


def test_two_different_reports_with_one_id_in_one_run_are_an_error(graph):
    summary = graph.ingest([stated(1, year=2020), stated(1, year=2021), stated(1, year=2020)], replace=True)
    assert (counts(summary), summary.conflicts) == ((1, 0, 1, 1), 1)
    assert graph.report("1").report.year == 2020


def test_another_source_does_not_overwrite_unless_told_to(graph):
    graph.ingest(stated(56, year=2020), source="north")
    (rejection,) = graph.ingest(stated(56, year=2021), source="south").rejected
    assert "from north" in rejection.reason
    assert graph.ingest(stated(56, year=2021), source="south", id_prefix="south-").ids == ["south-56"]
    assert graph.report("56").report.year == 2020
    assert counts(graph.ingest(stated(56, year=2021), source="south", replace=True)) == (0, 1, 0, 0)


def test_a_conflict_names_both_rows_as_the_user_named_their_files(graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("north.csv").write_text("id,text\n56,Hood dented\n56,Door dented\n")
    Path("south.jsonl").write_text('\n{"id": 56, "text": "Roof dented"}\n')
    assert graph.ingest("north.csv").rejected == [
        Rejection("north.csv, row 3, report 56", "an earlier, different report has this id (north.csv, row 2)")
    ]
    (rejection,) = graph.ingest("south.jsonl").rejected
    assert rejection.where == "south.jsonl, line 2, report 56"
    assert "from north.csv;" in rejection.reason
    assert graph.report("56").report.where == ""


def test_what_is_no_report_is_named(graph):
    summary = graph.ingest([None, stated(1), 5])
    assert [rejection.where for rejection in summary.rejected] == ["python, record 1", "python, record 3"]
    assert summary.added == 1
    for wrong in (None, 5, b"a.csv"):
        with pytest.raises(InputError, match="a dictionary of fields"):
            graph.ingest(wrong)
        with pytest.raises(InputError, match="a dictionary of fields"):
            graph.extract(wrong)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"colour": "red"}, "no filter 'colour'"),
        ({"part": 3}, "part"),
        ({"needs_review": "yes"}, "needs_review"),
        ({"words": None}, "words"),
        ({"severity": "bad"}, "severity"),
        ({"place": "xyzzy"}, "no place"),
        ({"vehicle": "AB-123-CD"}, "vehicle"),
        ({"order": "best"}, "newest"),
        ({"limit": -1}, "limit"),
    ],
)
def test_a_wrong_search_is_named(graph, wrong, cause):
    with pytest.raises(InputError, match=cause):
        graph.search(**wrong)


def test_a_search_takes_names_as_people_write_them(graph):
    graph.ingest([stated("one"), stated("two", FINDINGS[1:])])
    for wanted in ({"place": "left front"}, {"place": "avant gauche"}, {"category": "porte"}):
        assert [found.report.id for found in graph.search(**wanted).reports] == ["one"]
    assert graph.rederive("one").reports == 1


def test_a_wrong_path_makes_no_store(run, tmp_path):
    result = run("ingest", "--store", tmp_path / "new", tmp_path / "missing.csv")
    assert (result.exit_code, "missing.csv" in result.stderr, (tmp_path / "new").exists()) == (1, True, False)


@pytest.mark.parametrize("change", ["driver_side=up", "colour=red", "model_folder=nowhere"])
def test_a_refused_setting_makes_no_store(run, tmp_path, change):
    result = run("settings", "--store", tmp_path / "new", change)
    assert (result.exit_code, change.split("=")[0] in result.stderr, (tmp_path / "new").exists()) == (1, True, False)


def test_what_another_writer_does_during_an_ingest_is_respected(graph):
    def meanwhile(summary):
        if not len(graph):
            graph.ingest(stated(1, year=1999), source="other")
            graph.configure(mileage_unit="mi")

    summary = graph.ingest([stated(1), stated(2, mileage=Decimal(1000))], progress=meanwhile)
    assert counts(summary) == (1, 0, 0, 1)
    assert graph.report("1").report.year == 1999
    assert graph.query("SELECT ?miles { ?car ocd:CarMileage ?miles }").rows == [(1000,)]


def test_an_id_made_from_content_is_the_same_in_every_release():
    assert content_digest(Report(text="hood dented", source="a.txt")) == "cc9bf7bb4a6d38df540a9f2459e24116"
    assert content_digest(Report(cost=Decimal(0))) != content_digest(Report())


def test_a_recipe_has_the_same_digest_in_a_worker(graph):
    graph.configure(currency="EUR")
    assert pickle.loads(pickle.dumps(graph.recipe)).digest == graph.recipe.digest


def test_a_rejection_is_listed_and_the_rest_is_stored(graph):
    summary = graph.ingest([Rejection("a.csv, row 2", "no text"), stated("x" * 501), stated(1, warnings=("unread",))])
    assert counts(summary) == (1, 0, 0, 2)
    assert [warning.reason for warning in summary.warnings] == ["unread"]


def test_a_report_that_cannot_be_derived_spoils_no_other(graph):
    summary = graph.ingest([stated(1), stated(2, mileage=Decimal("NaN")), stated(3), stated(4, color="\ud800")])
    assert summary.ids == ["1", "3"]
    assert sorted(rejection.where for rejection in summary.rejected) == ["python, report 2", "python, report 4"]


def test_broken_models_stop_the_run_with_one_error(graph, tmp_path):
    graph.configure(model_folder=tmp_path)
    with pytest.raises(DamageGraphError):
        graph.ingest(Report(text="Hood dented."))


def test_an_interrupted_run_keeps_its_published_batches(graph, monkeypatch):
    monkeypatch.setattr("kg.workers.BATCH_REPORTS", 50)
    monkeypatch.setattr("kg.ingest.PUBLISH_REPORTS", 50)
    reports = [stated(number, FINDINGS[:1]) for number in range(120)]

    def interrupt(summary):
        if summary.added:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        graph.ingest(reports, progress=interrupt)
    assert counts(graph.ingest(reports)) == (70, 0, 50, 0)
    assert_whole(graph)


def test_a_run_that_merges_its_layers_before_its_last_batches_loses_none(graph, monkeypatch):
    monkeypatch.setattr("kg.workers.BATCH_REPORTS", 25)
    monkeypatch.setattr("kg.ingest.PUBLISH_REPORTS", 50)
    monkeypatch.setattr("kg.store.transaction.Transaction._needs_merging", lambda self: self._layers_allowed < 5)
    assert counts(graph.ingest(map(stated, range(210)), workers=2)) == (210, 0, 0, 0)
    assert_whole(graph)


def test_a_frame_is_read_as_its_file_is(graph, tmp_path):
    lines = {"id": [1, 2, 1], "part": ["door", "roof", "hood"], "date": ["03/02/2025", "13/01/2025", "03/02/2025"]}
    frame = polars.DataFrame(lines)
    frame.write_parquet(tmp_path / "a.parquet")
    assert counts(graph.ingest(frame)) == (2, 0, 0, 0)
    assert counts(graph.ingest(tmp_path / "a.parquet")) == (0, 0, 2, 0)


# It has no main guard. It prints the reports added, and whether its worker is a copy of it.
SCRIPT = """
import sys, psutil, kg.workers
from kg import KnowledgeGraph
from tests.kg.stores import stated

kg.workers.BATCH_REPORTS = 10  # so that the script derives some batches itself
copies = set()
def look(summary):
    copies.update(child for child in psutil.Process().children() if child.cmdline() == psutil.Process().cmdline())
{before}
print(KnowledgeGraph(sys.argv[1]).ingest(map(stated, range(300)), workers=2, progress=look, fork={fork}).added)
print(len(copies))
"""
THREAD = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"


@pytest.mark.parametrize(
    ("fork", "before", "copies"),
    [(False, "", 0), (True, "", int(sys.platform == "linux")), (True, THREAD, 0)],
    ids=["fresh", "forked", "not forked beside a thread"],
)
def test_workers_give_the_same_graph(graph, tmp_path, fork, before, copies):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT.format(fork=fork, before=before))
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, script, tmp_path / "pooled"], capture_output=True, env=environment)
    assert (done.stdout.split(), done.stderr) == ([b"300", b"%d" % copies], b"")
    graph.ingest(map(stated, range(300)), workers=1)
    assert quads(KnowledgeGraph(tmp_path / "pooled")) == quads(graph)
    with KnowledgeGraph(tmp_path / "pooled").read() as pooled, graph.read() as alone:
        assert pooled.ids() == alone.ids()


def test_cells_follow_the_stores_driver_side_and_dollar(graph):
    line = {"part": "door", "place": "driver side", "damage": "dent", "cost": "$90"}
    graph.ingest([line | {"id": "1"}, line | {"id": "2", "driver_side": "left", "cost": "US$90"}])
    assert graph.dataset("line").select("place", "currency").rows() == [("left", "USD"), ("left", "USD")]
    graph.configure(driver_side="right", currency="AUD")
    graph.rederive()
    for level in ("damage", "line"):
        assert graph.dataset(level).select("place", "currency").rows() == [("right", "AUD"), ("left", "USD")]


def test_the_earlier_version_of_a_report_with_no_id_is_named(graph, tmp_path):
    (path := tmp_path / "a.csv").write_text("text,cost\nDoor dented,100\nRoof dented,200")
    first = graph.ingest(path)
    path.write_text("text,cost\nDoor dented,150\nRoof dented,200")
    (warning,) = graph.ingest(path).warnings
    assert (first.warnings, warning.reason.endswith(f"`remove {first.ids[0]}`")) == ([], True)


def test_replace_once_makes_a_moved_file_the_source(graph, tmp_path):
    (old := tmp_path / "a.csv").write_text("id,text\n1,Door dented")
    graph.ingest(old)
    graph.ingest(new := old.rename(tmp_path / "b.csv"), replace=True)
    new.write_text("id,text\n1,Roof dented")
    assert counts(graph.ingest(new)) == (0, 1, 0, 0)
