"""The queries that ship avoid the forms that Oxigraph's planner makes slow on a large store."""

from pathlib import Path

import pytest
from rdflib import RDF, Literal, Variable
from rdflib.plugins.sparql import prepareQuery
from rdflib.plugins.sparql.parserutils import CompValue

import queries
from ontology.terms import PREFIXES


def within(node):
    yield node
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list | tuple) else ()
    for child in children:
        yield from within(child)


def named(node, name):
    return [part for part in within(node) if isinstance(part, CompValue) and part.name == name]


def traps_in(sparql):
    algebra, found = prepareQuery(sparql, initNs=PREFIXES).algebra, set()
    if any(part == RDF.type for test in named(algebra, "Builtin_NOTEXISTS") for part in within(test)):
        found.add("NOT EXISTS with a type")
    for test in named(algebra, "Filter"):
        kinds = (type(test.expr.expr), test.expr.op, type(test.expr.other)) if isinstance(test.expr, CompValue) else ()
        if kinds == (Variable, "=", Literal):
            found.add("FILTER in place of a pattern")
    for join in named(algebra, "Join"):
        if {join.p1.name, join.p2.name} == {"BGP", "Union"}:
            found.add("a pattern outside a UNION")
    return found


@pytest.mark.parametrize(
    "pattern",
    [
        "?d ?p ?o FILTER NOT EXISTS { ?d a ocd:Dent }",
        '?d ?p ?o FILTER(?o = "x")',
        "?d ?p ?o { ?d ?p 1 } UNION { ?d ?p 2 }",
    ],
)
def test_each_trap_is_seen(pattern):
    assert len(traps_in(f"SELECT * {{ {pattern} }}")) == 1


@pytest.mark.parametrize("path", sorted(Path(queries.__file__).parent.glob("sparql/*.rq")), ids=lambda path: path.stem)
def test_a_stored_query_has_none(path):
    assert not traps_in(path.read_text(encoding="utf-8"))
