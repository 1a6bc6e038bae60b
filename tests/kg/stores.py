"""What the store's tests share. These reports state their findings, so no model is involved."""

import pyoxigraph

from ontology.records import Finding, Report
from ontology.terms import DG, OCD

FINDINGS = (
    Finding(OCD.Door, OCD.Dent, "front left", "minor", medium="table"),
    Finding(DG.Bumper, OCD.Scratch, "rear", medium="table"),
    Finding(OCD.WindShield, OCD.Crack, medium="table"),
)


def stated(report_id, findings=FINDINGS, **fields):
    return Report(id=str(report_id), findings=tuple(findings), **fields)


def parse(ntriples):
    return list(pyoxigraph.parse(ntriples, pyoxigraph.RdfFormat.N_TRIPLES))


def quads(graph):
    """All that SPARQL can see."""
    with graph.snapshot() as snapshot:
        return set(snapshot.open())


def assert_whole(graph):
    """The snapshot holds the catalog's triples and no others, and the catalog gives each once."""
    with graph.read() as catalog:
        recorded = parse(b"".join(catalog.ntriples()))
        assert catalog.scalar("PRAGMA integrity_check") == "ok"
    assert len(recorded) == len(set(recorded))
    assert {quad for quad in quads(graph) if quad.graph_name == pyoxigraph.DefaultGraph()} == set(recorded)


def bytes_on_disk(graph):
    return b"".join(path.read_bytes() for path in graph.path.rglob("*") if path.is_file())
