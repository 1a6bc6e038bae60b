"""The alignments, the export of cars in other vocabularies, and the federation example."""

import csv
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyoxigraph
import pytest

from kg import KnowledgeGraph, vocabularies
from ontology.alignments import FOREIGN_PREFIXES, alignments, to_sssom
from ontology.loader import Ontology, load_ontology
from ontology.terms import DG, PREFIXES, RDF, SKOS, from_quads, text_of
from tests.kg.stores import stated

CAR = {"brand": "Volvo", "model": "XC60", "year": 2018, "color": "red", "fuel": "diesel", "price": Decimal(9000)}
VIN = "YV1EXAMPLE0000001"


@pytest.fixture(scope="module")
def cars(tmp_path_factory):
    graph = KnowledgeGraph(tmp_path_factory.mktemp("cars") / "store")
    full = stated(1, vin=VIN, registration="AB-123-CD", mileage=Decimal(1000), mileage_unit="mi", currency="EUR", **CAR)
    graph.ingest([full, stated(2, brand="Volvo"), stated(3, (), text="No damage.")])
    return graph


def exported(graph, vocabulary):
    with graph.read() as catalog:
        return b"".join(vocabularies.cars_in(catalog, vocabulary))


@pytest.mark.parametrize(
    ("vocabulary", "cls", "pattern"),
    [
        (
            "schema",
            "schema:Car",
            f"""schema:vehicleIdentificationNumber "{VIN}" ; schema:brand/schema:name "Volvo" ; schema:model "XC60" ;
            schema:mileageFromOdometer [ a schema:QuantitativeValue ; schema:value 1609 ; schema:unitCode "KMT" ] ;
            schema:additionalProperty [ schema:value 9000.0 ; schema:unitText "EUR" ] ;
            schema:identifier/schema:value "AB-123-CD" ; schema:vehicleModelDate "2018"^^xsd:gYear ;
            schema:knownVehicleDamages "front left door: dent (minor)", "windshield: crack" """,
        ),
        (
            "vso",
            "vso:Automobile",
            f"""vso:VIN "{VIN}" ; vso:fuelType <http://dbpedia.org/resource/Diesel> ; vso:color "red" ;
            vso:mileageFromOdometer [ gr:hasValueFloat "1609"^^xsd:float ; gr:hasUnitOfMeasurement "KMT" ] ;
            vso:modelDate "2018-01-01"^^xsd:date ; vso:damages "rear bumper: scratch" """,
        ),
        (
            "auto",
            "auto:Car",
            """auto:hasOwnershipInfo/auto:licensePlate "AB-123-CD" ; automiddle:hasPart [ a autoparts:Windshield ] ;
            auto:mileageFromOdometer [ automiddle:hasValue "1609"^^xsd:float ; automiddle:hasUnit "KMT" ]""",
        ),
    ],
    ids=vocabularies.VOCABULARIES,
)
def test_export_converts_values_and_keeps_every_car(cars, run, vocabulary, cls, pattern):
    store, prefixes = pyoxigraph.Store(), PREFIXES | FOREIGN_PREFIXES
    store.load(run("export", "--store", cars.path, "--vocabulary", vocabulary).stdout, pyoxigraph.RdfFormat.TURTLE)
    assert store.query(f"ASK {{ ?car a {cls} ; {pattern} }}", prefixes=prefixes)
    assert len(list(store.query(f"SELECT * {{ ?car a {cls} }}", prefixes=prefixes))) == 3
    assert not any(PREFIXES["ocd"] in str(quad) for quad in store)


def test_batches_change_nothing_and_repeat_no_shared_node(cars, monkeypatch):
    whole = sorted(exported(cars, "schema").splitlines())
    monkeypatch.setattr(vocabularies, "_BATCH", 1)
    assert sorted(exported(cars, "schema").splitlines()) == whole


def test_alignments_add_no_triples_to_reports(cars):
    stored, bases = cars.report("1"), tuple(f"<{base}" for base in FOREIGN_PREFIXES.values())
    assert not [term for triple in stored.asserted + stored.inferred for term in triple if term.startswith(bases)]


def test_each_mapping_is_from_a_term_of_ours_and_has_one_strength():
    ontology = load_ontology()
    mappings = alignments(ontology)
    assert not [subject for subject, _, _ in mappings if not ontology.objects(subject, RDF.type)]
    assert len({(subject, target) for subject, _, target in mappings}) == len(mappings)
    exact = [target for _, strength, target in mappings if strength == SKOS.exactMatch]
    assert len(set(exact)) == len(exact)  # or two of our terms would be the same


@pytest.mark.slow
def test_every_foreign_term_is_declared_in_its_vocabulary(cars, shared_data):
    files = [path for path in (shared_data / "vocabularies").iterdir() if path.suffix in (".ttl", ".nq", ".rdf")]
    published = [quad for path in files for quad in pyoxigraph.parse(path=path, base_iri="a:/", lenient=True)]
    declared = {text_of(subject) for subject, predicate, _ in from_quads(published) if predicate == RDF.type}
    triples = alignments(load_ontology())
    for vocabulary in vocabularies.VOCABULARIES:
        triples += from_quads(pyoxigraph.parse(exported(cars, vocabulary), pyoxigraph.RdfFormat.N_TRIPLES))
    bases = tuple(
        base for prefix, base in FOREIGN_PREFIXES.items() if prefix != "gr"
    )  # there is no copy of GoodRelations
    used = {text_of(term) for triple in triples for term in triple if text_of(term).startswith(bases)}
    assert used - declared == set()
    assert all(any(iri.startswith(base) for iri in used) for base in bases)


def test_sssom_gives_back_every_mapping(run):
    lines = run("alignments").stdout.splitlines()
    bases = {
        words[1][:-1]: words[2].strip('"') for line in lines if line.startswith("#   ") and (words := line.split())
    }

    def expand(curie):
        prefix, _, name = curie.partition(":")
        return f"<{bases[prefix]}{name}>"

    rows = csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t")
    found = [tuple(expand(row[f"{role}_id"]) for role in ("subject", "predicate", "object")) for row in rows]
    assert found == alignments(load_ontology()) != []


def test_sssom_makes_a_prefix_for_an_extensions_namespace():
    assert '"https://parts.example/v1#"' in to_sssom(
        Ontology([(DG.Bumper, SKOS.closeMatch, "<https://parts.example/v1#B>")])
    )


@pytest.mark.slow
def test_the_federation_example_joins_in_both_directions():
    command = [sys.executable, "-m", "examples.federation.run"]
    output = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True).stdout
    assert {"Volvo XC60 B4,31900,windshield,crack", "Volvo XC60 B4,2", "Fiat Panda,0"} <= set(output.splitlines())
