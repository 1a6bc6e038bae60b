"""Reads an RDF or OWL file of any usual syntax. No import or remote context is ever fetched."""

import hashlib
import io
from itertools import combinations
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import pyoxigraph
from pyoxigraph import RdfFormat

from ontology.errors import InputError
from ontology.terms import DG, PREFIXES, Term, Triple, from_quads, text_of, to_ntriples

FORMATS = {
    ".ttl": RdfFormat.TURTLE,
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
    ".jsonld": RdfFormat.JSON_LD,
    ".rdf": RdfFormat.RDF_XML,
    ".xml": RdfFormat.RDF_XML,
    ".owx": RdfFormat.RDF_XML,  # OWL/XML is known by its root element, and converted
    ".owl": RdfFormat.RDF_XML,
}
_OWL = f"{{{PREFIXES['owl']}}}"


def read_rdf_file(path: Path) -> list[Triple]:
    """Give the triples of all the file's graphs. The same content always gives the same blank nodes."""
    syntax = FORMATS.get(path.suffix.lower())
    if syntax is None:
        raise InputError(f"{path.name} is not RDF: its name must end in one of {', '.join(FORMATS)}")
    try:
        text = path.read_text(encoding="utf-8-sig").lstrip()
        if path.suffix.lower() == ".owl" and text.startswith(("@", "#", "PREFIX", "BASE")):
            syntax = RdfFormat.TURTLE  # Protégé keeps the .owl name whatever syntax it saves
        elif syntax == RdfFormat.RDF_XML and _root_tag(text) == f"{_OWL}Ontology":
            text = _from_owl_xml(text)
        triples = from_quads(pyoxigraph.parse(text, syntax, base_iri=text_of(DG[f"file/{quote(path.name)}"])))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text: save it as UTF-8") from error
    except (SyntaxError, ValueError) as error:
        reason = getattr(error, "msg", error)
        if "remote context" in str(reason):
            reason = "its @context is a link, and nothing is fetched: put the context in the file"
        raise InputError(f"{path.name} is not valid {syntax.name}: {reason}") from error
    return _numbered(triples, hashlib.sha256(text.encode()).hexdigest()[:8])


def to_turtle(triples: list[Triple]) -> str:
    """Serialise triples with the usual prefixes."""
    parsed = pyoxigraph.parse(to_ntriples(triples), RdfFormat.N_TRIPLES)
    return (pyoxigraph.serialize(parsed, format=RdfFormat.TURTLE, prefixes=PREFIXES) or b"").decode()


def _numbered(triples: list[Triple], stem: str) -> list[Triple]:
    blanks: dict[Term, Term] = {}

    def number(term: Term) -> Term:
        return blanks.setdefault(term, f"_:b{stem}n{len(blanks)}") if term[0] == "_" else term

    return list(dict.fromkeys((number(subject), predicate, number(value)) for subject, predicate, value in triples))


def _root_tag(xml: str) -> str:
    return str(next(ElementTree.iterparse(io.StringIO(xml), ["start"]))[1].tag)


def _from_owl_xml(xml: str) -> str:
    """Convert to RDF/XML. As in Protégé, a relative IRI such as `/Door` or `#Door` is appended to the base."""
    import pyhornedowl

    root = ElementTree.fromstring(xml)
    base = root.get("{http://www.w3.org/XML/1998/namespace}base") or root.get("ontologyIRI", "")
    for element in root.iter():
        if ":" not in element.get("IRI", ":"):
            element.set("IRI", base + element.attrib["IRI"])
        if element.tag == f"{_OWL}IRI" and ":" not in (element.text or ""):
            element.text = base + (element.text or "")
    for axiom in root.findall(f"{_OWL}DisjointClasses"):  # py-horned-owl would keep only the first class's pairs
        root.remove(axiom)
        for pair in combinations([child for child in axiom if child.tag != f"{_OWL}Annotation"], 2):
            ElementTree.SubElement(root, axiom.tag).extend(pair)
    return str(
        pyhornedowl.open_ontology_from_string(ElementTree.tostring(root, "unicode"), "owx").save_to_string("rdf")
    )
