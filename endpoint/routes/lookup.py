"""Looks up an IRI as RDF."""

from urllib.parse import unquote, urlsplit

import msgspec
from flask import Blueprint, Response, request

from endpoint.messages import url_parameters
from endpoint.negotiation import GRAPH_TYPES, N_TRIPLES, graph_type, send_answer, wants_page
from endpoint.openapi import described
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from kg.graphs import check_iri
from kg.naming import owner_of, segment
from kg.querying.jobs import Conversion, Query
from ontology.errors import NotFoundError
from ontology.terms import PREFIXES, Term, to_ntriples


class Lookup(msgspec.Struct):
    iri: str


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    routes = Blueprint("lookup", __name__)

    @routes.get("/report/<text:id>")
    @described({200: tuple(GRAPH_TYPES)})
    def report(id: str) -> Response:
        """Give all the triples of a report. The path is that of its IRI, or of the IRI of a node within it."""
        # The path as it was sent tells "a/car", a node of report "a", from "a%2Fcar", a report.
        sent = urlsplit(request.environ.get("REQUEST_URI", request.path)).path.partition("/report/")[2]
        return _report(graph, unquote(sent.partition("/")[0]))

    @routes.get("/lookup")
    @described({200: tuple(GRAPH_TYPES)}, query=Lookup)
    def lookup() -> Response:
        """Describe any IRI: a report or one of its nodes, a vehicle, a brand, or a term of the ontology."""
        iri = url_parameters(Lookup).iri
        prefix, _, name = iri.partition(":")
        node = check_iri(PREFIXES[prefix] + name if prefix in PREFIXES else iri)
        return _report(graph, owner) if (owner := owner_of(node)) else _shared_node(graph, node)

    return routes


def _report(graph: KnowledgeGraph, report_id: str) -> Response:
    stored = graph.report(report_id)
    if wants_page():
        return Response(status=303, headers={"Location": f"/reports/{segment(report_id)}", "Vary": "Accept"})
    ntriples = to_ntriples(sorted(stored.asserted + stored.inferred)).encode()
    return send_answer(graph, Conversion(ntriples, N_TRIPLES, graph_type()))


def _shared_node(graph: KnowledgeGraph, node: Term) -> Response:
    if not graph.query(f"ASK {{ {node} ?p ?o }}"):
        raise NotFoundError(f"The store says nothing of {node}.")
    return send_answer(graph, Query(f"DESCRIBE {node}", None, graph_type()))
