"""Works out what the shapes can see of a report.

Shapes are *local* when they only walk forwards from their focus node, along named properties, and never read how a
node's IRI is spelt. Their verdict on a connected piece of a report then depends on that piece alone, whatever its
nodes are called, so pieces of many reports can share one run of the engine, and a verdict can be used again.
The test is a list of what is allowed: any other construct makes the shapes non-local, which is slower and still right.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from ontology.loader import Ontology
from ontology.terms import RDF, RDFS, SH, Term, abbreviate, text_of
from reasoning.shacl.syntax import FORWARD, SPELLING, shape_triples

# A query is reduced to one character a token (v: variable, c: IRI, l: literal), then matched against a small grammar.
_TOKEN = re.compile(
    r"""(?P<c><[a-z]+:[^<>\s]*>|(?:[A-Za-z][\w-]*)?:(?:[\w-]+(?:\.[\w-]+)*)?|a\b)|(?P<v>[?$]\w+)|\#[^\r\n]*
    |(?P<l>(?:"[^"\\\n]*"|'[^'\\\n]*')(?:@[\w-]+)?|\d+(?:\.\d+)?|true\b|false\b)|(?P<word>\w+|\S)""",
    re.VERBOSE,
)
_KEYWORDS = {"PREFIX": "P", "CONSTRUCT": "C", "SELECT": "S", "DISTINCT": "D", "AS": "A", "WHERE": "W"}
_KEYWORDS |= {"FILTER": "F", "NOT": "N", "EXISTS": "E", "IN": "I"}
_VALUE = r"(?:l\^\^c|[vcl])"
_STEP = r"\(*c[)*+?]*"
_PREDICATE_OBJECTS = rf"{_STEP}(?:[/|]{_STEP})*{_VALUE}(?:,{_VALUE})*"
_OPENING = re.compile(r"(?:Pcc)*(?:C\{[vcl^.;,]*\}|SD?(?:v|\([vcl]Av\))+)W?(?=\{)")
_CLAUSE = re.compile(
    rf"(?P<open>(?:FN?E)?\{{)|(?P<close>\}})|(?P<triples>[vc]{_PREDICATE_OBJECTS}(?:;{_PREDICATE_OBJECTS})*)"
    r"|\.|F\((?:[vcl^=!<>&|]|N?I\([cl,]*\))*\)"
)


@dataclass(frozen=True)
class Footprint:
    """The IRIs that local shapes name, and the properties whose values they read as text."""

    named: frozenset[Term]
    spelt: frozenset[Term]


def footprint_of(ontology: Ontology) -> Footprint | str:
    """Give the shapes' footprint or, if they are not local, the reason."""
    triples = shape_triples(ontology)
    named, spelt = {RDF.type, RDFS.subClassOf}, set()
    namespaces: dict[str, list[str]] = defaultdict(list)
    for declaration, predicate, prefix in triples:
        if predicate == SH.prefix:
            namespaces[f"{text_of(prefix)}:"] += map(text_of, ontology.objects(declaration, SH.namespace))
    for shape, predicate, value in triples:
        if predicate in SPELLING and (path := ontology.value(shape, SH.path) or "_")[0] == "<":
            spelt.add(path)
        elif predicate not in FORWARD and predicate not in (RDF.first, RDF.rest):
            return f"a shape uses {abbreviate(predicate)}"
        elif predicate in (SH.select, SH.construct):
            if (iris := _iris_of_forward_query(text_of(value), namespaces)) is None:
                return "a SPARQL rule or constraint does more than follow properties from $this and compare values"
            named |= iris
        elif value[0] == "<":
            named.add(value)
    return Footprint(frozenset(named), frozenset(spelt))


def _iris_of_forward_query(query: str, declared: dict[str, list[str]]) -> set[Term] | None:
    tokens = [token for token in _TOKEN.finditer(query) if token.lastgroup]
    words = [token[0].replace("$", "?") if token.lastgroup == "v" else token[0] for token in tokens]
    kinds = "".join(map(_kind, tokens))
    if not _walks_forwards(kinds, words):
        return None
    namespaces = declared | {words[at + 1]: [words[at + 2][1:-1]] for at, kind in enumerate(kinds) if kind == "P"}
    iris = {word for word, kind in zip(words, kinds, strict=True) if kind == "c" and word != "a"}
    for name in [iri for iri in iris if iri[0] != "<"]:
        prefix, _, local = name.partition(":")
        if f"{prefix}:" not in namespaces:
            return None
        iris |= {f"<{namespace}{local}>" for namespace in namespaces[f"{prefix}:"]}
    return iris


def _kind(token: re.Match[str]) -> str:
    if token.lastgroup != "word":
        return str(token.lastgroup)
    return _KEYWORDS.get(token[0].upper(), "#") if token[0][0].isalnum() else token[0]


def _walks_forwards(kinds: str, words: list[str]) -> bool:
    """Tell whether each pattern starts at `$this`, at an IRI, or at a variable that an earlier one has reached."""
    clause = _OPENING.match(kinds)
    reached = [{"?this"}]
    while clause and clause.end() < len(kinds) and (clause := _CLAUSE.match(kinds, clause.end())):
        if clause["open"]:
            if clause["open"] == "{" and len(reached) > 1:
                return False
            reached.append(set(reached[-1]))
        elif clause["close"] and len(reached) > 1:
            reached.pop()
        elif clause["triples"]:
            if kinds[clause.start()] == "v" and words[clause.start()] not in reached[-1]:
                return False
            reached[-1].update(words[clause.start() : clause.end()])
    return clause is not None
