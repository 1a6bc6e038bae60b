"""A SPARQL editor. Its URL holds the query, so the URL is the link to share."""

import io
import re
import time
from decimal import Decimal
from typing import Any, NamedTuple

from flask import Blueprint, Response, render_template, request

from endpoint.failures import explain_failure
from endpoint.pages.frame import Tab, label_language, page_blueprint, paging, report_link
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from kg.answers import Answer, read_answer
from kg.naming import owner_of
from ontology.errors import InputError, QueryError
from ontology.terms import PREFIXES, abbreviate
from queries.datasets.columns import MEDIA_TYPES
from queries.questions import bind, load_questions

ROWS_A_PAGE = 50
_TSV, _NTRIPLES = "text/tab-separated-values", "application/n-triples"
SHEET_FORMATS = {"csv": _TSV, "xlsx": _TSV}  # written from this, so that no text can run as a formula
RESULT_FORMATS = {"json": "application/sparql-results+json", "xml": "application/sparql-results+xml"}
TABLE_FORMATS = SHEET_FORMATS | RESULT_FORMATS
GRAPH_FORMATS = {"ttl": "text/turtle", "nt": _NTRIPLES}
_STARTER = "".join(f"PREFIX {name}: <{PREFIXES[name]}>\n" for name in ("ocd", "dg", "dcterms", "rdfs")) + (
    "\nSELECT ?report ?part ?place ?damage\nWHERE {\n"
    "  ?report dg:car/ocd:hasCarPart ?p .\n"
    "  ?p ocd:PartName ?part ; ocd:hasDamage/ocd:DamageType ?damage .\n"
    "  OPTIONAL { ?p ocd:Place ?place }\n}\nLIMIT 100\n"
)


class Cell(NamedTuple):
    text: str
    url: str | None = None
    numeric: bool = False


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    pages = page_blueprint(graph, "query_page", Tab(50, "Query", "/query"))

    @pages.get("/query")
    def editor() -> tuple[str, int]:
        questions = load_questions()
        query = request.args.get("query", "").replace("\r\n", "\n")
        if not query and (example := questions.get(request.args.get("example", ""))):
            query = bind(example.sparql, {"lang": label_language()} if "lang" in example.parameters else {})
        status, shown = 200, {}
        try:
            shown = _run(graph, query) if query.strip() else {}
        except QueryError as error:
            status, problem = explain_failure(error)
            shown = {"problem": problem, **_position(problem, query)}
        return render_template("query.html", query=query or _STARTER, questions=questions, **shown), status

    @pages.get("/query/download")
    def download() -> Response:
        suffix = request.args.get("format", "")
        if suffix not in TABLE_FORMATS | GRAPH_FORMATS:
            raise InputError(f"The format is one of {', '.join(TABLE_FORMATS | GRAPH_FORMATS)}.")
        types = TABLE_FORMATS.get(suffix, _TSV), GRAPH_FORMATS.get(suffix, _NTRIPLES)
        content, media_type = graph.query_bytes(request.args.get("query", ""), *types)
        if suffix in SHEET_FORMATS:
            content, media_type = _sheet(read_answer(content, media_type), suffix), MEDIA_TYPES[suffix]
        disposition = f"attachment; filename=answer.{suffix}"
        return Response(content, mimetype=media_type, headers={"Content-Disposition": disposition})

    return pages


def _sheet(answer: Answer, suffix: str) -> bytes:
    import polars as pl

    from queries.datasets.files import write_table

    if not answer.columns:
        raise InputError("Only the answer to a SELECT is a table.")
    columns = {name: _of_one_type([row[at] for row in answer.rows]) for at, name in enumerate(answer.columns)}
    write_table(pl.DataFrame(columns, strict=False), file := io.BytesIO(), suffix)
    return file.getvalue()


def _of_one_type(values: list[Any]) -> list[Any]:
    kinds = set(map(type, values)) - {type(None)}
    convert = int if kinds == {int} else float if kinds <= {int, float, Decimal} else str
    return [None if value is None else convert(value) for value in values]


def _run(graph: KnowledgeGraph, query: str) -> dict[str, Any]:
    """Run the query, and parse only the lines of the page that is shown."""
    began = time.perf_counter()
    content, media_type = graph.query_bytes(query, _TSV, _NTRIPLES)
    seconds = time.perf_counter() - began
    is_graph = media_type.startswith(_NTRIPLES)
    lines = content.splitlines(keepends=True)
    heading, lines = ([], lines) if is_graph else (lines[:1], lines[1:])
    page = paging(len(lines), ROWS_A_PAGE)
    answer = read_answer(b"".join(heading + lines[page.offset : page.offset + page.size]), media_type)
    if is_graph:
        rows = [[_term_cell(term) for term in triple] for triple in answer.triples or ()]
    else:
        written = (line.decode().rstrip("\r\n").split("\t") for line in lines[page.offset : page.offset + page.size])
        rows = [list(map(_cell, terms, values)) for terms, values in zip(written, answer.rows, strict=True)]
    return {
        "columns": ("subject", "predicate", "object") if is_graph else answer.columns,
        "rows": rows,
        "boolean": answer.boolean,
        "paging": page,
        "seconds": seconds,
        "formats": GRAPH_FORMATS if is_graph else TABLE_FORMATS if answer.columns else RESULT_FORMATS,
    }


def _cell(term: str, value: object) -> Cell:
    if term.startswith("<"):
        return _term_cell(term)
    is_text = isinstance(value, str)
    return Cell(value if isinstance(value, str) else term.partition("^^")[0].strip('"'), numeric=not is_text)


def _term_cell(term: str) -> Cell:
    owner = owner_of(term)
    return Cell(abbreviate(term), report_link(owner) if owner else None)


def _position(problem: str, query: str) -> dict[str, Any]:
    lines = query.split("\n")
    if (found := re.search(r"line (\d+), column (\d+)", problem)) and 0 < int(found[1]) <= len(lines):
        return {"line": int(found[1]), "column": int(found[2]), "source": lines[int(found[1]) - 1]}
    return {}
