import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import owlready2
import pytest
import rdflib

from extractors.readers.rdf import read_rdf
from kg import KnowledgeGraph
from ontology.errors import InputError, OntologyError
from ontology.loader import Ontology, load_ontology, read_turtle
from ontology.records import Rejection
from ontology.terms import DG, OCD, PREFIXES
from reasoning.reasoner import Reasoner

HEADER = "".join(f"@prefix {name}: <{base}> .\n" for name, base in {**PREFIXES, "ex": "http://example.org/"}.items())
FLEET = """
    ex:one a ocd:Car ; ocd:CarBrand "Volvo" ; ocd:CarYear "2019"^^xsd:int ; ex:owner ex:firm ;
        ocd:hasCarPart [ a ocd:WindShield ; ocd:hasDamage [ a ocd:Crack ; ocd:RepairCost 310.50 ] ] .
    ex:door a ocd:Door ; ocd:isPartOf ex:two ; ocd:IsDamaged "1"^^xsd:boolean .
    ex:dent a ocd:Dent ; ocd:inPart ex:door ; ocd:Severity "dreadful" .
    ex:two ex:owner ex:firm .
    ex:firm rdfs:label "A firm" ; ex:owns ex:one, ex:two .
    ex:invoice ex:for ex:two .
"""
OWL_XML = """<Ontology xmlns="http://www.w3.org/2002/07/owl#" xml:base="http://example.org/o" ontologyIRI="http://example.org/o">
    <Prefix name="ocd" IRI="https://developer.iziflo.com/research/ocd/"/>{}
    <ClassAssertion><Class abbreviatedIRI="ocd:Car"/><NamedIndividual IRI="#car"/></ClassAssertion>
    <ClassAssertion><Class abbreviatedIRI="ocd:MissingDamage"/><AnonymousIndividual nodeID="d"/></ClassAssertion>
    <ObjectPropertyAssertion><ObjectProperty abbreviatedIRI="ocd:hasCarPart"/>
        <NamedIndividual IRI="#car"/><NamedIndividual IRI="#cap"/></ObjectPropertyAssertion>
    <ObjectPropertyAssertion><ObjectProperty abbreviatedIRI="ocd:hasDamage"/>
        <NamedIndividual IRI="#cap"/><AnonymousIndividual nodeID="d"/></ObjectPropertyAssertion>
</Ontology>"""


@pytest.fixture
def write(tmp_path):
    def write(content, name="fleet.ttl"):
        (tmp_path / name).write_text(HEADER + content if name.endswith(".ttl") else content, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def server():
    """A server of our own that records what it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_POST = do_GET  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}/remote", asked
        listening.shutdown()


def read(path):
    return list(read_rdf(path, load_ontology()))


def dump(graph, format="ntriples", **options):
    graph.export(output := io.BytesIO(), format, **options)
    return output.getvalue()


@pytest.mark.parametrize(("suffix", "syntax"), [("ttl", "turtle"), ("nt", "nt"), ("rdf", "xml"), ("jsonld", "json-ld")])
def test_each_car_is_reasoned_over_and_validated(graph, tmp_path, suffix, syntax):
    path = tmp_path / f"fleet.{suffix}"
    rdflib.Graph().parse(data=HEADER + FLEET).serialize(path, syntax, encoding="utf-8")
    assert sorted(graph.ingest(path).ids) == ["http://example.org/one", "http://example.org/two"]
    rows = graph.query("""SELECT ?name ?action ?shape { ?report dg:car/ocd:hasCarPart ?part .
        ?part ocd:PartName ?name ; ocd:IsDamaged true ; ocd:hasDamage ?damage . ?damage a ocd:BodyDamage .
        OPTIONAL { ?damage ocd:RepairAction ?action } OPTIONAL { ?damage dg:breaksShape ?shape } } ORDER BY ?name""")
    assert rows.rows == [("door", None, DG.SeverityShape[1:-1]), ("windshield", "replace", None)]
    stored = graph.report("http://example.org/one")
    assert (stored.report.year, stored.findings[0].damage, stored.findings[0].cost) == (2019, OCD.Crack, 310.5)
    assert graph.ingest(path).unchanged == 2


def test_a_shared_node_stays_until_its_last_car_goes(graph, write):
    graph.ingest(write(FLEET))
    graph.remove("http://example.org/two")
    subjects = {line.split()[0] for line in dump(graph, ontology=False).decode().splitlines() if line.strip()}
    assert {subject for subject in subjects if subject.startswith("<http://example.org/")} == {
        "<http://example.org/one>",
        "<http://example.org/firm>",
    }
    assert b"example.org/two" not in dump(graph)


def test_owl_xml(write):
    (report,) = read(write(OWL_XML.format(""), "fleet.owl"))
    assert report.id == "http://example.org/o#car"
    assert [finding.damage for finding in report.findings] == [OCD.MissingDamage]


def test_strays_and_unapplied_axioms_are_named(write):
    turtle = "ex:Wing rdfs:subClassOf dg:Fender . ex:car ocd:hasCarPart [ a ex:Wing ] . ex:loose a ocd:Dent ."
    report, rejection = read(write(turtle))
    assert "<http://example.org/Wing> are not applied" in report.warnings[0]
    assert "tied to no car" in rejection.reason
    assert "loose" in rejection.reason
    assert [type(item) for item in read(write("ex:Wing a owl:Class ."))] == [Rejection]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ttl", "ex:a ex:b"),
        ("a.rdf", "<rdf:RDF"),
        ("a.owl", ""),
        ("a.jsonld", "{"),
        ("a.owx", OWL_XML.format("<Oops/>")),
    ],
)
def test_a_malformed_file_is_an_input_error(write, name, content):
    with pytest.raises(InputError, match=f"{name} is not valid"):
        read(write(content, name))


def test_nothing_is_fetched(write, server):
    url, asked = server
    assert read(write(f"<urn:o> a owl:Ontology ; owl:imports <{url}> . ex:car a ocd:Car ."))[0].triples
    assert read(write(OWL_XML.format(f"<Import>{url}</Import>"), "fleet.owx"))[0].triples
    with pytest.raises(InputError, match="put the context in the file"):
        read(write(json.dumps({"@context": url, "@id": "urn:car"}), "fleet.jsonld"))
    rule = f"""ex:S sh:targetClass ocd:Car ; sh:rule [ a sh:SPARQLRule ;
        sh:construct "CONSTRUCT {{ $this ?p ?o }} WHERE {{ SERVICE <{url}> {{ ?s ?p ?o }} }}" ] ."""
    with pytest.raises(OntologyError):
        Reasoner(Ontology(load_ontology().triples + read_turtle(write(rule)))).reason(
            [[("<a:c>", OCD.hasCarPart, "<a:p>")]]
        )
    assert asked == []


@pytest.mark.parametrize(("format", "suffix"), [("turtle", "ttl"), ("rdfxml", "rdf"), ("jsonld", "jsonld")])
def test_an_asserted_export_gives_the_same_graph(example_graph, graph, tmp_path, format, suffix):
    (path := tmp_path / f"export.{suffix}").write_bytes(dump(example_graph, format, asserted=True))
    summary = graph.ingest(path)
    assert (summary.added, summary.rejected, summary.warnings) == (len(example_graph), [], [])
    assert set(dump(graph).splitlines()) == set(dump(example_graph).splitlines())


def test_cars_that_came_as_rdf_survive_an_export(graph, write, tmp_path):
    graph.ingest(write(FLEET))
    (path := tmp_path / "export.nt").write_bytes(dump(graph, asserted=True))
    copy = KnowledgeGraph(tmp_path / "copy")
    assert not copy.ingest(path).rejected
    assert set(dump(copy).splitlines()) == set(dump(graph).splitlines())


@pytest.mark.slow
def test_an_export_opens_in_rdflib_and_owlready2(example_graph):
    content = dump(example_graph, "rdfxml")
    cars = set(rdflib.Graph().parse(data=content, format="xml").subjects(rdflib.RDF.type, rdflib.URIRef(OCD.Car[1:-1])))
    world = owlready2.World()
    world.get_ontology("urn:export").load(fileobj=io.BytesIO(content))
    assert len(cars) == len(list(world[OCD.Car[1:-1]].instances())) == len(example_graph)


def test_a_whole_export_leaves_its_inferences_open_to_later_rules(example_graph, graph, tmp_path):
    (path := tmp_path / "export.nt").write_bytes(dump(example_graph))
    graph.ingest(path)
    assert set(dump(graph).splitlines()) == set(dump(example_graph).splitlines())
    assert OCD.RepairAction in {predicate for _, predicate, _ in graph.report("example-fr-02").inferred}


def test_damage_on_a_component_counts_and_a_misspelt_term_is_named(graph, write):
    tyre = 'ex:tyre a ocd:Tire ; ocd:hasDamage [ a ocd:Tear ; ocd:severity "severe" ] .'
    summary = graph.ingest(
        write(f"ex:car a ocd:Car ; ocd:hasCarPart [ a ocd:Wheel ; ocd:hasComponent ex:tyre ] . {tyre}")
    )
    assert [row["damages"] for row in graph.query("q2")] == [1]
    assert [each.reason for each in summary.warnings] == ["OCD has no ocd:severity: is it misspelt?"]
