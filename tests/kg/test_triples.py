import io
from decimal import Decimal

import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

from kg.naming import attribute_property, owner_of, report_node, vehicle_node
from ontology.loader import load_ontology
from ontology.records import CostLine, Finding, Origin, Photo, Report
from ontology.terms import DG, OCD, PREFIXES, RDF, to_ntriples
from tests.kg.stores import FINDINGS, assert_whole, parse, stated


def test_a_report_is_written_as_documented(graph):
    report = {"id": "r 1", "text": "Light scratch on the front bumper.", "brand": "volvo", "model": "xc60"}
    graph.ingest(report | {"registration": "AB-123-CD"})
    assert graph.query("""ASK {
        ?report a dg:Report ; dcterms:identifier "r 1" ; dcterms:language "en" ; dg:car ?car .
        ?car a ocd:Car ; ocd:CarBrand "Volvo" ; ocd:CarModel "XC60" ; ocd:CarRegistration "AB-123-CD" ;
            dg:brand dg:brand\\/volvo ; dg:vehicle [ a dg:Vehicle ] ; ocd:hasCarPart ?part .
        ?part a dg:Bumper, ocd:CarParts ; ocd:PartName "bumper" ; ocd:Place "front" ; ocd:IsDamaged true ;
            ocd:CarPartMaterial "plastic" ; dg:words "bumper" ; dg:start 27 ; dg:end 33 ; ocd:hasDamage ?damage .
        ?damage a ocd:Scratch, ocd:BodyDamage, ocd:Damage ; ocd:DamageType "scratch" ; ocd:Severity "minor" ;
            ocd:RepairAction "repair" ; dg:confidence ?confidence ; ocd:inPart ?part .
    }""")


def test_three_findings_take_at_most_150_triples(example_graph):
    with example_graph.read() as catalog:
        sizes = [len(each.asserted + each.inferred) for each in catalog.reports() if len(each.findings) == 3]
    assert 0 < max(sizes) <= 150


def test_costs_stay_at_their_level_and_every_term_is_declared(graph):
    lines = (
        CostLine("door", Decimal("80.50"), "parts", OCD.Door, "front left", OCD.Dent),
        CostLine("refit", part=OCD.Hood),
    )
    found = Finding(OCD.Door, OCD.Dent, "front left", cost=Decimal(120), damage_origin=Origin(photo="d1", cell="B2"))
    graph.configure(currency="EUR")
    graph.ingest(stated(1, [found], cost=Decimal("200.5"), cost_lines=lines, photos=(Photo("d1", "a.jpg"),), vin="V1"))
    answer = graph.query("""SELECT ?total ?currency ?amount ?cost {
        ?report dg:totalCost ?total ; dg:currency ?currency ; dg:costLine [ dg:amount ?amount ; dg:forDamage ?damage ] .
        ?damage ocd:RepairCost ?cost ; dg:seenIn/dcterms:title "a.jpg" }""")
    assert answer.rows == [(Decimal("200.5"), "EUR", Decimal("80.5"), 120)]
    parts = graph.query("SELECT ?price { ?part a ocd:CarParts OPTIONAL { ?part ocd:PartPrice ?price } }")
    assert parts.rows == [(Decimal("80.5"),)]
    ours = {p for _, p, _ in graph.report("1").asserted if p.startswith("<" + PREFIXES["dg"])}
    assert [term for term in ours if not load_ontology().objects(term, RDF.type)] == []


def test_findings_on_one_part_share_it(graph):
    findings = [Finding(OCD.Door, damage, place) for damage in (OCD.Dent, OCD.Scratch) for place in ("front", "rear")]
    graph.ingest(stated(1, findings))
    counted = "SELECT (COUNT(DISTINCT ?part) AS ?parts) (COUNT(?damage) AS ?damages) { ?part ocd:hasDamage ?damage }"
    assert graph.query(counted).rows == [(2, 4)]


def test_only_prose_is_read_and_a_stated_finding_is_not_repeated(graph):
    text = "Hood dented.\nFront left door dented.\nRoof scratched."
    findings = graph.extract(stated(1, FINDINGS[:1], text=text, prose=((13, len(text)),))).findings
    assert [(found.part, found.medium) for found in findings] == [(OCD.Door, "table"), (OCD.Roof, "text")]
    assert text[findings[1].part_origin.start : findings[1].part_origin.end] == "Roof"


def test_the_text_makes_an_estimates_finding_exact_and_its_line_follows(graph):
    line = CostLine("bumper", Decimal(90), "labour", DG.Bumper, "front", DG.WorkNeeded)
    finding = Finding(DG.Bumper, DG.WorkNeeded, "front", action="repair", medium="estimate")
    graph.ingest(stated(1, [finding], cost_lines=(line,), text="Bumper cracked."))
    assert [(found.damage, found.place, found.action) for found in graph.report("1").findings] == [
        (OCD.Crack, "front", "repair")
    ]
    assert graph.query("SELECT ?type { ?line dg:forDamage/ocd:DamageType ?type }").rows == [("crack",)]


def test_a_field_beats_the_text_for_the_make(graph):
    asserted = graph.extract(Report(text="Hit by a Volvo XC60. Hood dented.", brand="Ford")).asserted
    assert {p: o for _, p, o in asserted if p in (OCD.CarBrand, OCD.CarModel)} == {OCD.CarBrand: '"Ford"'}


@pytest.mark.parametrize(("stated", "kept"), [("320d", "320d"), ("3 series", "3 Series")])
def test_a_stated_model_loses_nothing(graph, stated, kept):
    asserted = graph.extract(Report(text="Hood dented.", brand="BMW", model=stated)).asserted
    assert [o for _, p, o in asserted if p in (DG.model, OCD.CarModel)] == [DG["model/bmw/3-series"], f'"{kept}"']


def test_a_vehicle_is_known_by_its_vin_else_its_registration():
    assert vehicle_node(Report(registration="ab 123 cd")) == vehicle_node(Report(registration="AB-١٢٣-CD", vin="n/a"))
    assert vehicle_node(Report(vin="V1", registration="A")) == vehicle_node(Report(vin="v1", registration="B"))
    assert [vehicle_node(Report(registration=blank)) for blank in ("N/A", "-", "unknown", "XX-000-XX")] == [None] * 4


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(min_size=1))
def test_any_id_or_field_name_gives_a_valid_iri(name):
    node = report_node(name, "part/1")
    assert len(parse(to_ntriples([(node, attribute_property(name), DG.Report)]))) == 1
    assert owner_of(node) == name


@pytest.mark.parametrize(
    ("format", "syntax"), [("ntriples", "nt"), ("turtle", "turtle"), ("jsonld", "json-ld"), ("rdfxml", "xml")]
)
def test_awkward_text_survives_every_export(graph, format, syntax):
    awkward = 'a "b" \\ <c> & _:d\n\n.\u2028e\x85f \U0001f697'
    graph.ingest(stated("../a b/é", color=awkward, attributes={"N° d'ordre": "1", "2024": "2", "رقم": "3", "%": "4"}))
    assert_whole(graph)
    graph.export(output := io.BytesIO(), format, ontology=False)
    exported, stored = rdflib.Graph().parse(output.getvalue(), format=syntax), graph.report("../a b/é")
    assert len(exported) == len(stored.asserted + stored.inferred)
    assert rdflib.Literal(awkward) in set(exported.objects())
