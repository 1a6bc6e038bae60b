import csv
import datetime
import io
import json
import random
import re
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import openpyxl
import polars as pl
import pyoxigraph
import pytest
from polars.testing import assert_frame_equal

from kg import KnowledgeGraph
from kg.datasets import dataset
from ontology.errors import InputError, QueryError
from ontology.records import CostLine, Finding, Report
from ontology.terms import DG, OCD
from queries.datasets.columns import LEVELS

KEY = "a key that is long enough"
AWKWARD = ['=HYPERLINK("x")', "{=1+1}", "+1", "-2", "@a", "<r><t>x</t></r>", 'a "b" \\n\n\tc .', "خدش \u2028 é", "007"]
OCD_CAR = """@prefix ocd: <https://developer.iziflo.com/research/ocd/> . @prefix : <http://example.org/> .
:car a ocd:Car ; ocd:CarColor "red", "blue" ; ocd:CarMileage 1000 ; ocd:hasCarPart :glass, :door .
:glass a ocd:WindShield ; ocd:hasDamage :crack . :crack a ocd:Crack ; ocd:RepairCost 300 .
:door a ocd:Door ; ocd:hasDamage :dent . :dent a ocd:Dent ; ocd:RepairCost 300 ; ocd:RepairAction "repair" ."""


def gappy_reports():
    """Reports in which any field may be missing, and costs repeat."""
    rng = random.Random(0)

    def maybe(*values):
        return rng.choice([None, *values])

    def cost():
        return maybe(Decimal(100), Decimal("80.10"), Decimal(0))

    for number in range(60):
        findings = [
            Finding(rng.choice([OCD.Door, DG.Bumper]), rng.choice([OCD.Dent, DG.Breakage]), maybe("front"), cost=cost())
            for _ in range(rng.choice([0, 1, 3, 11]))
        ]
        lines = [CostLine("Labour", cost(), attributes={"code": "1"}) for _ in range(rng.randrange(3))]
        fields = {"brand": maybe("Volvo"), "year": maybe(2019), "date": maybe(datetime.date(2025, 1, 2))}
        yield Report(f"r/{number} é", cost=cost(), findings=tuple(findings), cost_lines=tuple(lines), **fields)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    graph = KnowledgeGraph(tmp_path_factory.mktemp("mixed") / "store")
    stated = Finding(OCD.WindShield, OCD.Crack, action="repair", material="plastic")
    line = CostLine("Screen for ab 123 cd", Decimal(5), part=OCD.WindShield, damage=OCD.Crack)
    own = {"registration": "AB-123-CD", "vin": "YV1DZ8256C2271234", "attributes": {"other": "ZZ-999-ZZ"}}
    reports = [
        *gappy_reports(),
        Report("AB-123-CD 1", "Hit by ZZ-999-ZZ", prose=(), findings=(stated,), cost_lines=(line,), **own),
        Report("ab123cd 1", registration="ab123cd", findings=(Finding(OCD.WindShield, OCD.Crack),)),
        *(Report(f"text{number}", text, prose=()) for number, text in enumerate(AWKWARD)),
    ]
    assert not graph.ingest(reports).rejected
    return graph


def test_every_cost_is_there_once_and_at_its_level(mixed):
    reports = list(gappy_reports())
    tables = {level: mixed.dataset(level).filter(pl.col("report_id").str.starts_with("r/")) for level in LEVELS}
    for level, items in (
        ("damage", lambda r: [f.cost for f in r.findings]),
        ("line", lambda r: [c.amount for c in r.cost_lines]),
    ):
        costs = {f"{r.id}/{level}/{n}": cost and float(cost) for r in reports for n, cost in enumerate(items(r), 1)}
        assert len(tables[level]) == len(costs)
        assert dict(tables[level].select(f"{level}_id", "repair_cost").rows()) == costs
    stated = tables["report"].filter(cost_source="stated")
    assert len(tables["report"]) == len(reports)
    assert stated["repair_cost"].sum() == pytest.approx(float(sum(report.cost or 0 for report in reports)))
    assert tables["report"]["lines_cost"].sum() == pytest.approx(tables["line"]["repair_cost"].sum())
    assert set(tables["report"]["cost_source"]) == {None, "stated", "sum of lines", "sum of damages"}


@pytest.mark.parametrize("level", LEVELS)
def test_columns_have_their_declared_types_even_with_no_rows(graph, mixed, level):
    types = {"text": pl.String, "integer": pl.Int64, "date": pl.Date, "boolean": pl.Boolean}
    declared = {column.name: types.get(column.kind, pl.Float64) for column in LEVELS[level]}
    assert dict(graph.dataset(level).schema) == declared
    assert dict(mixed.dataset(level).select(list(declared)).schema) == declared


def test_stated_and_inferred_values_are_told_apart(mixed):
    rows = mixed.dataset("damage").filter(part="windshield")
    assert rows.select("action", "action_source", "material", "material_source").rows() == [
        ("repair", "stated", "plastic", "stated"),
        ("replace", "inferred", "glass", "inferred"),
    ]


def test_a_line_points_at_its_damage(mixed):
    assert mixed.dataset("line").filter(part="windshield")["damage_id"].to_list() == ["AB-123-CD 1/damage/1"]


def test_lines_keep_their_own_tax_basis(graph):
    line = CostLine("Door", Decimal(100), part=OCD.Door, damage=OCD.Dent, attributes={"tax_basis": "net"})
    finding = Finding(OCD.Door, OCD.Dent, cost=Decimal(100))
    graph.ingest(Report("1", cost=Decimal(120), tax_basis="gross", findings=(finding,), cost_lines=(line,)))
    found = [graph.dataset(level).select("repair_cost", "tax_basis").row(0) for level in LEVELS]
    assert found == [(120, "gross"), (100, "net"), (100, "net")]


def test_rdf_from_elsewhere_repeats_no_row(graph, tmp_path):
    (tmp_path / "car.ttl").write_text(OCD_CAR)
    graph.ingest(tmp_path / "car.ttl")
    rows = graph.dataset("damage").select("part", "repair_cost", "action_source", "color", "mileage_km").rows()
    assert sorted(rows) == [
        ("door", 300, "stated", "blue | red", 1609),
        ("windshield", 300, "inferred", "blue | red", 1609),
    ]


def test_files_keep_text_as_text(mixed, run, tmp_path):
    for suffix in ("csv", "parquet", "xlsx"):
        assert run("dataset", "--store", mixed.path, "-o", tmp_path / f"out.{suffix}").exit_code == 0
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), mixed.dataset())
    assert mixed.dataset()["text"].to_list()[-len(AWKWARD) :] == AWKWARD
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        written = [row["text"] for row in csv.DictReader(file)][-len(AWKWARD) :]
    assert written == ["'" * (text[0] in "=+-@") + text for text in AWKWARD]
    workbook = openpyxl.load_workbook(tmp_path / "out.xlsx")
    cells = next(column for column in workbook["data"].columns if column[0].value == "text")[-len(AWKWARD) :]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in AWKWARD]
    assert workbook["columns"].max_row == workbook["data"].max_column + 1


def test_a_text_too_long_for_a_cell_is_refused_not_cut(graph, run, tmp_path):
    graph.ingest(Report("1", "x" * 40_000, prose=()))
    result = run("dataset", "--store", graph.path, "-o", tmp_path / "out.xlsx")
    assert (result.exit_code, "32,767" in result.stderr, (tmp_path / "out.xlsx").exists()) == (1, True, False)


@pytest.mark.parametrize("level", LEVELS)
def test_pseudonyms_leave_no_plate_or_vin(mixed, level):
    table = mixed.dataset(level, pseudonym_key=KEY)
    letters = "".join(filter(str.isalnum, table.write_csv().upper()))
    assert [number for number in ("AB123CD", "YV1DZ8256C2271234", "ZZ999ZZ") if number in letters] == []
    assert table[f"{level}_id"].n_unique() == len(mixed.dataset(level))
    assert set(table["report_id"]) <= set(mixed.dataset(pseudonym_key=KEY)["report_id"])


def test_pseudonyms_follow_the_plate_and_the_key(mixed):
    def plates(key):
        return set(mixed.dataset(pseudonym_key=key)["registration"].drop_nulls())

    assert len(plates(KEY)) == 1
    assert plates(KEY) != plates(KEY + "2")
    assert "ZZ-999-ZZ" in mixed.dataset(pseudonym_key=KEY, keep=["attr_other"])["attr_other"]
    with pytest.raises(InputError, match="16 characters"):
        plates("")


def test_a_select_gives_a_typed_frame(graph):
    frame = graph.query(
        """SELECT ?count ?cost ?day ?mixed ?none { VALUES (?count ?cost ?day ?mixed ?none) {
        (1 2 "2025-01-02"^^xsd:date 1 UNDEF) (UNDEF 2.5 UNDEF "a" UNDEF) } }"""
    ).to_frame()
    assert frame.dtypes == [pl.Int64, pl.Float64, pl.Date, pl.String, pl.String]
    assert set(frame.rows()) == {(1, 2.0, datetime.date(2025, 1, 2), "1", None), (None, 2.5, None, "a", None)}


@pytest.fixture
def remote():
    """Serve RDF from an endpoint that, like some real ones, cuts answers short without saying so."""
    store = pyoxigraph.Store()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            (query,) = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["query"]
            answer = json.loads(store.query(query).serialize(format=pyoxigraph.QueryResultsFormat.JSON))
            del answer["results"]["bindings"][1000:]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode() if self.path == "/sparql" else b"<html>")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def serve(turtle):
            store.load(turtle, pyoxigraph.RdfFormat.TURTLE)
            return f"http://127.0.0.1:{server.server_port}/sparql"

        yield serve
        server.shutdown()


@pytest.mark.parametrize("level", LEVELS)
def test_a_remote_endpoint_gives_the_same_table(mixed, remote, level):
    mixed.export(dump := io.BytesIO(), "ntriples")
    assert_frame_equal(dataset(remote(dump.getvalue()), level), mixed.dataset(level))


def test_a_remote_graph_with_only_ocd_terms(remote):
    table = dataset(remote(OCD_CAR), "damage")
    assert (
        table.select("report_id", "repair_cost", "action_source").rows() == [("http://example.org/car", 300, None)] * 2
    )


def test_remote_failures_name_their_cause(remote):
    url = remote(OCD_CAR.replace(":door", "_:door"))
    with pytest.raises(QueryError, match="blank nodes"):
        dataset(url)
    with pytest.raises(QueryError, match="query address"):
        dataset(url + "/home")
    with pytest.raises(InputError, match="http://"):
        dataset("fleet")


def test_every_column_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text(encoding="utf-8")
    rows = {f"| `{each.name}` | {each.kind} | {each.meaning} |" for columns in LEVELS.values() for each in columns}
    assert rows - set(page.splitlines()) == set()


def test_pseudonyms_replace_a_plate_that_is_joined_to_more(graph):
    graph.ingest([{"id": "RETEF456GH20260301", "registration": "EF-456-GH", "text": "Door dented"}])
    (report_id,) = graph.dataset(pseudonym_key="k" * 16)["report_id"]
    assert re.fullmatch("RETp[0-9a-f]{24}20260301", report_id)
