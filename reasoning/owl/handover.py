"""What is left to owlrl: whole schemas, unusual literals, and axioms about RDF's and OWL's own vocabulary.

Importing this module loads rdflib, so import it only where it is needed.
"""

import logging
import warnings
from collections.abc import Iterable

import owlrl
import pyoxigraph
import rdflib
from owlrl.XsdDatatypes import OWL_Datatype_Subsumptions

from ontology.terms import RDF, Term, Triple, text_of

# rdflib logs a traceback for each ill-typed literal, which owlrl then reports properly.
logging.getLogger("rdflib.term").setLevel(logging.ERROR)


def close_with_owlrl(triples: Iterable[Triple]) -> tuple[set[Triple], list[str]]:
    """Give the OWL 2 RL closure, in which a literal may be a subject, and a sentence for each inconsistency."""
    triples = list(triples)
    nodes = {term: to_node(term) for triple in triples for term in triple}
    graph = rdflib.Graph()
    for subject, predicate, value in triples:
        graph.add((nodes[subject], nodes[predicate], nodes[value]))
    semantics = owlrl.OWLRL_Semantics(graph, axioms=False, daxioms=False)
    errors: list[str] = []
    semantics.add_error = errors.append  # otherwise owlrl writes them into the graph
    semantics.closure()
    terms: dict[rdflib.term.Node, Term] = {node: term for term, node in nodes.items()}
    closed = {(terms.get(s) or s.n3(), terms.get(p) or p.n3(), terms.get(o) or o.n3()) for s, p, o in graph}
    return closed, sorted(set(errors))


def to_node(term: Term) -> rdflib.term.Identifier:
    """Convert a term for rdflib, keeping a literal's lexical form."""
    if term[0] == "_":
        return rdflib.BNode(term[2:])
    if term[0] == "<":
        return rdflib.URIRef(term[1:-1])
    (quad,) = pyoxigraph.parse(f"<a:s> <a:p> {term} .", pyoxigraph.RdfFormat.N_TRIPLES)
    assert isinstance(quad.object, pyoxigraph.Literal)
    if quad.object.language:
        return rdflib.Literal(quad.object.value, lang=quad.object.language)
    with warnings.catch_warnings(action="ignore"):
        return rdflib.Literal(quad.object.value, datatype=quad.object.datatype.value, normalize=False)


def contradicts(literal: Term, datatype: Term) -> bool:
    """Tell whether the literal is ill-typed, or cannot be of that datatype."""
    types = [(literal, RDF.type, each) for each in (datatype, *wider_datatypes(datatype))]
    return bool(close_with_owlrl([("<a:s>", "<a:p>", literal), *types])[1])


def differ(one: Term, another: Term) -> bool:
    """Tell whether two literals have different values."""
    try:
        return not to_node(one).eq(to_node(another))
    except TypeError:  # a datatype that rdflib does not know
        return False


def wider_datatypes(datatype: Term) -> list[Term]:
    """List the datatypes that hold all the values of this one."""
    wider = OWL_Datatype_Subsumptions.get(rdflib.URIRef(text_of(datatype)), ())
    return [each.n3() for each in (*wider, rdflib.RDFS.Literal)]
