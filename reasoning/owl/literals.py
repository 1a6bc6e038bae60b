"""Checks literals against datatypes. The usual ones pass at a glance; owlrl judges the others."""

import re
from functools import lru_cache

from ontology.terms import RDF, RDFS, XSD, Term

_USUAL = {
    XSD.boolean: re.compile('"(true|false)"'),
    XSD.integer: re.compile(r'"-?[0-9]+"'),
    XSD.decimal: re.compile(r'"-?[0-9]+(\.[0-9]+)?"'),
    XSD.nonNegativeInteger: re.compile(r'"[0-9]+"'),
    XSD.date: re.compile(r'"[0-9]{4}-[0-9]{2}-[0-9]{2}"'),
    XSD.dateTime: re.compile(r'"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}(\.[0-9]+)?(Z|[+-][0-9:]{5})?"'),
    XSD.double: re.compile(r'"-?[0-9]+(\.[0-9]+)?"'),
    XSD.float: re.compile(r'"-?[0-9]+(\.[0-9]+)?"'),
    XSD.anyURI: re.compile(r'"[a-z]+:'),
    XSD.string: re.compile('"'),
    RDF.langString: re.compile('"'),
}


def is_datatype(term: Term) -> bool:
    return term.startswith(XSD[""][:-1]) or term in (RDFS.Literal, RDF.PlainLiteral, RDF.XMLLiteral)


def datatype_of(literal: Term) -> Term:
    if literal[-1] == '"':
        return XSD.string
    return literal[literal.rindex("<") :] if literal[-1] == ">" else RDF.langString


@lru_cache(maxsize=4096)
def fits(literal: Term, datatype: Term | None = None) -> bool:
    """Tell whether the literal is well formed and can be of that datatype, which by default is its own."""
    own = datatype_of(literal)
    expected = datatype in (None, own, RDFS.Literal) or (own, datatype) == (XSD.integer, XSD.decimal)
    if expected and own in _USUAL and _USUAL[own].match(literal):
        return True
    from reasoning.owl.handover import contradicts

    return not contradicts(literal, datatype or own)
