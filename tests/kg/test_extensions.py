import io
import shutil

import owlready2
import pytest

from kg.extensions import add_extension, list_extensions, remove_extension
from ontology.errors import InputError, NotFoundError, OntologyError
from ontology.records import Finding, Report
from ontology.terms import DG, OCD, PREFIXES

HEADER = "".join(f"@prefix {name}: <{base}> .\n" for name, base in {**PREFIXES, "ex": "urn:ex:"}.items())
URGENT = """
    ex:Urgent owl:equivalentClass [ a owl:Restriction ; owl:onProperty ocd:inPart ; owl:someValuesFrom ocd:Tire ] .
    ex:Rules sh:targetClass ex:Urgent ; sh:rule
        [ a sh:TripleRule ; sh:subject sh:this ; sh:predicate ocd:RepairAction ; sh:object "replace" ] ."""


@pytest.fixture
def write(tmp_path):
    def write(turtle, name="fleet.ttl"):
        (tmp_path / name).write_text(HEADER + turtle, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def graph(graph, monkeypatch):
    monkeypatch.setattr(owlready2, "JAVA_EXE", "no-such-java")
    findings = {"tyre": Finding(OCD.Tire, DG.Tear), "door": Finding(OCD.Door, OCD.Dent)}
    graph.ingest([Report(id=name, findings=(finding,)) for name, finding in findings.items()])
    return graph


def dump(graph):
    graph.export(output := io.BytesIO(), "ntriples")
    return set(output.getvalue().splitlines())


def test_adding_derives_reports_again_and_removing_undoes_it(graph, write):
    before, generation = dump(graph), graph.generation
    added = add_extension(graph, write(URGENT))
    (change,) = added.rederived.changes
    assert (change.id, {value for _, _, value in change.added}) == ("tyre", {"<urn:ex:Urgent>", '"replace"'})
    assert graph.generation == generation + 1
    assert graph.query('ASK { ?damage a <urn:ex:Urgent> ; ocd:RepairAction "replace" }').boolean
    assert ("hermit", "skipped") in [(note.check, note.status) for note in added.notes]
    assert remove_extension(graph, "fleet").rederived.changed == ["tyre"]
    assert dump(graph) == before
    with pytest.raises(NotFoundError):
        remove_extension(graph, "fleet")


def test_extraction_knows_new_words_at_once(graph, write):
    add_extension(
        graph, write('ex:Shelf rdfs:subClassOf ocd:CarParts ; rdfs:label "ladder gantry"@en .'), rederive=False
    )
    assert [found.part for found in graph.extract("The ladder gantry is dented.").findings] == ["<urn:ex:Shelf>"]
    assert graph.outdated == 2


@pytest.mark.parametrize(
    ("turtle", "error", "reason"),
    [
        ("ex:x a ocd:Door, ocd:Dent .", OntologyError, "inconsistent.*ocd:Door rdfs:subClassOf ocd:CarParts"),
        ("ocd:Rim rdfs:subClassOf ocd:Wheel .", OntologyError, "ocd:Rim: Can have no member.*owl:disjointWith"),
        ("ocd:Severity rdfs:domain ocd:CarParts .", OntologyError, "ocd:Severity: Can have no value"),
        ("ex:S sh:targetClass ocd:Car ; sh:propery [] .", OntologyError, "sh:propery of <urn:ex:S> is misspelt"),
        ("ex:a ex:b", InputError, "fleet.ttl is not valid Turtle"),
        ("", OntologyError, "no triples"),
    ],
)
def test_a_bad_extension_is_refused_with_the_reason(graph, write, turtle, error, reason):
    generation = graph.generation
    with pytest.raises(error, match=reason):
        add_extension(graph, write(turtle))
    assert (graph.generation, list_extensions(graph)) == (generation, {})


def test_the_commands(graph, write, run):
    store = ("--store", graph.path)
    trial = run("extension", "add", write(URGENT), "--dry-run", *store)
    assert "1 of 2 reports changed" in trial.stdout
    assert not list_extensions(graph)
    assert run("extension", "add", write(URGENT), "--name", "urgent", *store).exit_code == 0
    assert "urgent" in run("extension", "list", *store).stdout
    assert "sh:targetClass <urn:ex:Urgent>" in run("extension", "show", "urgent", *store).stdout
    assert "2 removed" in run("extension", "remove", "urgent", *store).stdout


def test_a_populated_ontology_gives_its_schema_only(graph, write):
    added = add_extension(graph, write("ex:Wing rdfs:subClassOf dg:Fender . ex:car ocd:hasCarPart [ a ex:Wing ] ."))
    assert added.triples == 1
    assert any("2 triples about cars" in note.message for note in added.notes)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("java"), reason="HermiT needs Java")
def test_hermit_refuses_what_the_rules_cannot_see_and_accepts_ocd_itself(graph, write, monkeypatch, shared_data):
    monkeypatch.undo()
    turtle = (
        "ex:Odd rdfs:subClassOf [ a owl:Restriction ; owl:onProperty ocd:hasDamage ; owl:someValuesFrom ocd:Car ] ."
    )
    with pytest.raises(OntologyError, match="<urn:ex:Odd>: Can have no member"):
        add_extension(graph, write(turtle))
    added = add_extension(graph, shared_data / "ocd" / "ocd-1.1.owl")
    assert any("SWRL" in note.message for note in added.notes)
    assert "skipped" not in [note.status for note in added.notes]


def values(graph, predicate):
    return sorted(row["value"] for row in graph.query(f"SELECT ?value {{ ?node {predicate} ?value }}"))


def having(cls, predicate, value):
    return f'{cls} owl:equivalentClass [ a owl:Restriction ; owl:onProperty {predicate} ; owl:hasValue "{value}" ] .'


def rule(condition, predicate, value, order):
    triple = f"sh:subject sh:this ; sh:predicate {predicate} ; sh:object {value}"
    body = f"a sh:TripleRule ; sh:order {order} ; sh:condition {condition} ; {triple}"
    return f"[] sh:targetClass ocd:Damage ; sh:rule [ {body} ] ."


def test_a_rule_sees_what_owl_makes_of_earlier_rules(graph, write):
    graph.ingest([Report(id="chip", findings=(Finding(OCD.WindShield, DG.Chip),))])
    on_glass = "[ sh:property [ sh:path ocd:inPart ; sh:class ex:Glassy ] ]"
    axioms = having("ex:Glassy", "ocd:CarPartMaterial", "glass"), having("ex:Replaced", "ocd:RepairAction", "replace")
    rules = (
        rule(on_glass, "ocd:RepairAction", '"replace"', 0),
        rule("[ sh:not [ sh:class ex:Replaced ] ]", "ex:kept", "true", 99),
    )
    add_extension(graph, write(" ".join([*axioms, *rules])))
    assert (values(graph, "ocd:RepairAction"), values(graph, "<urn:ex:kept>")) == (["replace"], [True, True])


def test_a_usual_material_replaces_ours(graph, write):
    add_extension(graph, write('ocd:Tire dg:usualMaterial "glass"@en .'))
    assert (OCD.CarPartMaterial, '"glass"') in {triple[1:] for triple in graph.report("tyre").inferred}
    assert values(graph, "ocd:RepairAction") == ["replace"]


@pytest.mark.parametrize(
    "placing",
    [
        "rdfs:subClassOf ex:Part . ocd:CarParts owl:equivalentClass ex:Part",
        "rdfs:subClassOf [ owl:intersectionOf ( ocd:CarParts ex:Fitted ) ]",
        "owl:equivalentClass [ owl:intersectionOf ( ocd:CarParts ex:Fitted ) ]",
    ],
)
def test_a_class_that_axioms_make_a_part_is_read(graph, write, placing):
    add_extension(graph, write(f'ex:Meter rdfs:label "taximeter"@en ; {placing} .'))
    assert [each.part for each in graph.extract("The taximeter is broken.").findings] == ["<urn:ex:Meter>"]


def test_any_value_is_a_literal(graph, write):
    named = "[ a owl:Restriction ; owl:onProperty ocd:PartName ; owl:someValuesFrom rdfs:Literal ]"
    add_extension(graph, write(f"ex:Named owl:equivalentClass {named} ."))
    assert len(graph.query("SELECT * { ?part a <urn:ex:Named> }")) == 2


def test_an_extension_that_is_rewritten_cannot_be_edited(graph, write, run):
    result = run("extension", "add", write("ex:a ex:b ex:c .", "discovered.ttl"), "--store", graph.path)
    assert (result.exit_code, list_extensions(graph)) == (1, {})
