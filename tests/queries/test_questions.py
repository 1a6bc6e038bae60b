"""The seven competency questions, and the patterns of the eight queries that were published with OCD."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import Store

from kg import KnowledgeGraph
from ontology.records import Finding
from ontology.terms import DG, OCD, literal, text_of
from queries.questions import bind
from tests.kg.stores import FINDINGS, stated

CAR = {"brand": "Volvo", "model": "XC60", "year": 2021, "color": "black", "price": Decimal(30000), "fuel": "diesel"}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    graph = KnowledgeGraph(tmp_path_factory.mktemp("fleet"))
    priced = Finding(DG.Bumper, OCD.Scratch, "front", "minor", cost=Decimal("80.5"))
    graph.ingest(
        [
            stated("a", registration="AB-123-CD"),
            stated("b", [priced, FINDINGS[1]], registration="FR-759-803", vin="VIN1", mileage=Decimal(16093), **CAR),
            stated("clean", [], registration="ab 123 cd"),
        ]
    )
    return graph


def test_q1_counts_damages_and_reports(fleet):
    assert fleet.query("q1").rows == [("scratch", 3, 2), ("crack", 1, 1), ("dent", 1, 1)]


def test_q2_names_parts_in_the_language_asked_for(fleet):
    assert fleet.query("q2", lang="fr").rows == [("pare-chocs", 3, 2), ("porte", 1, 1), ("pare-brise", 1, 1)]
    assert fleet.query("q2", lang="ar").rows[1][0] == fleet.ontology.label(OCD.Door, "ar")


def test_q3_counts_unstated_severities_too(fleet):
    assert fleet.query("q3").rows == [("scratch", 1, 0, 0, 2), ("crack", 0, 0, 0, 1), ("dent", 1, 0, 0, 0)]


def test_q4_pairs_parts_with_damages(fleet):
    assert fleet.query("q4").rows == [("bumper", "scratch", 3), ("door", "dent", 1), ("windshield", "crack", 1)]


@pytest.mark.parametrize(
    ("key", "reports"),
    [("b", "b b"), ("VIN1", "b b"), ("FR-759-803", "b b"), ("Ab123 cd", "a a a clean"), ('" } UNION {', "")],
)
def test_q5_finds_reports_by_id_vin_or_registration(fleet, key, reports):
    assert [row["report"] for row in fleet.query("q5", key=key)] == reports.split()


def test_q5_and_q6_show_the_words_and_what_reasoning_did(graph):
    graph.ingest({"id": "1", "text": "Front and rear bumpers scratched. Windshield cracked."})
    assert [(row["words"], row["place"]) for row in graph.query("q5", key="1")] == [
        ("bumpers / scratched", "front"),
        ("bumpers / scratched", "rear"),
        ("Windshield / cracked", ""),
    ]
    assert {("validation", "split", 1, 1), ("implicit", "added", 1, 1)} <= {row[:4] for row in graph.query("q6").rows}


def test_q7_gives_direct_links_only(fleet):
    links = {(row["parent"], row["link"], row["child"]) for row in fleet.query("q7")}
    assert {("car part", "kind", "door"), ("wheel", "component", "rim")} <= links
    assert ("damage", "kind", "dent") not in links


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_a_bound_value_stays_one_literal(text):
    (row,) = Store().query(bind('SELECT * {\n  VALUES ?key { "" }\n}', {"key": text}))
    assert row["key"].value == text_of(literal(text))


@pytest.mark.parametrize(
    ("pattern", "rows"),
    [
        ("?d a ocd:Damage", 5),
        ("?p a ocd:CarParts", 5),
        ("?d a ocd:Damage ; ocd:Severity ?s", 2),
        ("?p a ocd:CarParts ; ocd:hasDamage ?d", 5),
        ("?c a ocd:Car ; ocd:CarBrand ?b ; ocd:CarModel ?m ; ocd:hasCarPart/ocd:hasDamage [ ocd:Severity ?s ]", 1),
        ("VALUES (?top ?class) { (ocd:CarParts ocd:Door) (ocd:Damage ocd:BodyDamage) } ?class rdfs:subClassOf ?top", 2),
    ],
)
def test_ocds_patterns_match_each_fact_once(fleet, pattern, rows):
    assert len(fleet.query(f"SELECT * {{ {pattern} }}")) == rows


def test_ocds_look_up_by_registration(fleet):
    answer = fleet.query("""SELECT ?brand ?name ?place ?type ?action {
        ?car a ocd:Car ; ocd:CarBrand ?brand ; ocd:CarRegistration ?plate ; ocd:hasCarPart ?part .
        ?part a ocd:CarParts ; ocd:PartName ?name ; ocd:hasDamage ?damage . ?damage a ocd:Damage ; ocd:DamageType ?type
        OPTIONAL { ?part ocd:Place ?place } OPTIONAL { ?damage ocd:RepairAction ?action }
        FILTER CONTAINS(?plate, "759") } ORDER BY ?place""")
    assert answer.rows == [
        ("Volvo", "bumper", "front", "scratch", "repair"),
        ("Volvo", "bumper", "rear", "scratch", None),
    ]


def test_ocds_table_for_price_prediction(fleet):
    answer = fleet.query("""SELECT ?year ?color ?price ?fuel ?miles ?material ?damaged ?cost {
        ?car ocd:CarYear ?year ; ocd:CarColor ?color ; ocd:CarPrice ?price ; ocd:FuelType ?fuel ;
            ocd:CarMileage ?miles ; ocd:hasCarPart ?part .
        ?part ocd:CarPartMaterial ?material ; ocd:IsDamaged ?damaged ; ocd:hasDamage [ ocd:RepairCost ?cost ] }""")
    assert answer.rows == [(2021, "black", 30000, "diesel", 10000, "plastic", True, Decimal("80.5"))]
