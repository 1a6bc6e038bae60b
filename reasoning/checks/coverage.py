"""Names what an ontology says that reasoning over reports does not apply, or applies slowly."""

from collections.abc import Iterator

from ontology.extending import conjuncts
from ontology.loader import Ontology
from ontology.terms import OWL, RDF, RDFS, Term, abbreviate, text_of
from reasoning.checks.results import Result, or_passed
from reasoning.owl.closure import Schema
from reasoning.shacl.footprint import footprint_of

_BEYOND_RL = {OWL.cardinality, OWL.qualifiedCardinality, OWL.minCardinality, OWL.minQualifiedCardinality}
_BEYOND_RL |= {OWL.hasSelf, OWL.disjointUnionOf, OWL.withRestrictions, OWL.datatypeComplementOf, OWL.onDataRange}
_NEVER_CONCLUDED = (OWL.someValuesFrom, OWL.unionOf, OWL.oneOf)
_SWRL_RULE = "<http://www.w3.org/2003/11/swrl#Imp>"
_CHECK = "coverage"


def coverage(schema: Schema) -> list[Result]:
    """Give a warning for each term with an axiom that is not applied to reports, and for each slow path."""
    ontology = schema.ontology
    notes = dict.fromkeys((abbreviate(_owner(ontology, node)), why) for node, why in _not_applied(ontology))
    if schema.beyond_rules:
        notes["", "An axiom is about RDF's or OWL's own terms, so owlrl reasons over each report: seconds each."] = None
    if isinstance(reason := footprint_of(ontology), str):
        notes["", f"Reports are validated one by one, at some milliseconds each, because {reason}."] = None
    warnings = (Result(_CHECK, "warning", subject if subject[:1] != "_" else "", why) for subject, why in notes)
    return or_passed(_CHECK, warnings, "Every axiom is applied to reports.")


def _not_applied(ontology: Ontology) -> Iterator[tuple[Term, str]]:
    beyond = "is outside OWL 2 RL: HermiT checks it, but it is not applied to reports. A SHACL shape or rule would be."
    for subject, predicate, value in ontology.triples:
        limit = predicate in (OWL.maxCardinality, OWL.maxQualifiedCardinality) and text_of(value) not in ("0", "1")
        if predicate in _BEYOND_RL or limit:
            yield subject, f"This use of {abbreviate(predicate)} {beyond}"
        elif (predicate, value) == (RDF.type, OWL.ReflexiveProperty):
            yield subject, f"owl:ReflexiveProperty {beyond}"
        elif (predicate, value) == (RDF.type, _SWRL_RULE):
            yield "_:", "SWRL rules are not applied to reports. A SHACL rule would be."
        elif predicate == OWL.imports:
            yield subject, f"The import of {value} is not fetched: add that file too."
        elif predicate in (RDFS.subClassOf, RDFS.domain, RDFS.range):
            for cls in conjuncts(ontology, value):
                for kind in _NEVER_CONCLUDED:
                    if cls[0] == "_" and ontology.value(cls, kind):
                        yield subject, f"{abbreviate(kind)} as a superclass, domain or range {beyond}"


def _owner(ontology: Ontology, node: Term) -> Term:
    """Give the named term whose description holds a blank node."""
    seen = set()
    while node[0] == "_" and node not in seen:
        seen.add(node)
        node = next((subject for subject, _, value in ontology.triples if value == node), node)
    return node
