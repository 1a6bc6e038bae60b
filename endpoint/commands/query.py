"""Commands that read the graph: query and export."""

import os
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from endpoint.console import (
    DEFAULT_STORE,
    OutputOption,
    StoreOption,
    open_graph,
    output_file,
    print_table,
    read_input,
    say,
)
from ontology.errors import InputError

if TYPE_CHECKING:
    from kg.answers import Answer

app = typer.Typer()

_RESULT_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "json": "application/sparql-results+json",
    "xml": "application/sparql-results+xml",
}
_GRAPH_TYPES = {"json": "application/ld+json", "xml": "application/rdf+xml", "turtle": "text/turtle"}
_ANSWER_SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".json": "json", ".xml": "xml", ".ttl": "turtle"}


@app.command()
def query(
    source: Annotated[
        str,
        typer.Argument(metavar="QUERY", help="A file, - for standard input, a stored query such as q1, or SPARQL."),
    ],
    key: Annotated[
        str | None, typer.Argument(metavar="[KEY]", help="For q5: a registration, a VIN or a report's id.")
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    format: Annotated[
        Literal["table", "csv", "tsv", "json", "xml", "turtle"],
        typer.Option(help="csv, tsv, json and xml are the W3C result formats; turtle is for CONSTRUCT and DESCRIBE."),
    ] = "table",
    lang: Annotated[
        Literal["en", "fr", "ar"] | None, typer.Option(help="The language of labels, English by default.")
    ] = None,
    bind: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help='Give a value to a line `VALUES ?NAME { "default" }`.'),
    ] = None,
    output: OutputOption = None,
    timeout: Annotated[
        float | None, typer.Option(min=0.01, max=86400, metavar="SECONDS", help="Stop the query after this long.")
    ] = None,
    allow_service: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL", envvar="DAMAGEGRAPH_ALLOW_SERVICE", help="A SPARQL endpoint that SERVICE may call."
        ),
    ] = None,
) -> None:
    """Run a SPARQL query or one of the competency questions q1 to q7."""
    from kg.hints import hints_on
    from kg.querying.engine import QueryEngine
    from kg.querying.jobs import Limits

    if any("=" not in pair for pair in bind or ()):
        raise typer.BadParameter("write it as NAME=VALUE", param_hint="--bind")
    chosen = _ANSWER_SUFFIXES.get(output.suffix.lower()) if output and format == "table" else format
    if not chosen:
        raise typer.BadParameter(f"end it in {', '.join(_ANSWER_SUFFIXES)}, or give --format", param_hint="--output")
    values = dict(pair.split("=", 1) for pair in bind or ())
    values |= {name: value for name, value in (("key", key), ("lang", lang)) if value is not None}
    text, graph = _query_text(source), open_graph(store)
    graph.engine = QueryEngine(graph.store, Limits(seconds=timeout, services=tuple(allow_service or ())))
    if chosen == "table":
        print_answer(answer := graph.query(text, **values))
        for hint in hints_on(graph, text, answer):
            say(f"Note: {hint}")
        return
    wanted = _RESULT_TYPES.get(chosen), _GRAPH_TYPES.get(chosen)
    content, media_type = graph.query_bytes(text, wanted[0] or "text/csv", wanted[1] or "text/turtle", values)
    if media_type.partition(";")[0] not in wanted:
        fitting = _GRAPH_TYPES if wanted[0] else _RESULT_TYPES
        raise typer.BadParameter(f"this query's answer can be written as {', '.join(fitting)}", param_hint="--format")
    with output_file(output) as file:
        file.write(content if content.endswith(b"\n") else content + b"\n")


def _query_text(source: str) -> str:
    from queries.questions import load_questions

    if source in load_questions():
        return source
    if ("{" in source or "<" in source) and not os.path.exists(source):  # noqa: PTH110
        return source
    try:
        return read_input(source)
    except FileNotFoundError:
        raise InputError(
            f"{source} is not a file, nor one of the stored queries {', '.join(load_questions())}."
        ) from None


def print_answer(answer: "Answer", title: str | None = None) -> None:
    from ontology.terms import PREFIXES, abbreviate

    if answer.boolean is not None:
        print(str(answer.boolean).lower())
    elif answer.triples is not None:
        print_table(("subject", "predicate", "object"), (tuple(map(abbreviate, triple)) for triple in answer.triples))
    else:
        bases = tuple(PREFIXES.values())
        rows = (
            [abbreviate(f"<{cell}>") if isinstance(cell, str) and cell.startswith(bases) else cell for cell in row]
            for row in answer.rows
        )
        print_table(answer.columns, rows, title=title)


@app.command()
def export(
    store: StoreOption = DEFAULT_STORE,
    format: Annotated[
        Literal["ntriples", "nquads", "turtle", "jsonld", "rdfxml"] | None,
        typer.Option(help="By default the one that the file's name suggests, else turtle. nquads adds named graphs."),
    ] = None,
    asserted: Annotated[bool, typer.Option("--asserted", help="Leave out what was inferred.")] = False,
    ontology: Annotated[bool, typer.Option(help="Write the ontology as well as the reports.")] = True,
    vocabulary: Annotated[
        Literal["schema", "vso", "auto"] | None, typer.Option(help="Write the cars in this vocabulary instead.")
    ] = None,
    output: OutputOption = None,
) -> None:
    """Write the graph as RDF."""
    from kg.export import SUFFIXES

    if not (chosen := format or SUFFIXES.get(output.suffix.lower() if output else "")):
        endings = ", ".join(filter(None, SUFFIXES))
        raise typer.BadParameter(
            f"end it in {endings}, or give --format. `dataset` writes tables.", param_hint="--output"
        )
    graph = open_graph(store)
    with output_file(output) as file:
        graph.export(file, chosen, asserted=asserted, ontology=ontology, vocabulary=vocabulary)
