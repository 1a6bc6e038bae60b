"""The `check` command."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from endpoint.console import DEFAULT_STORE, open_graph, output_file, print_json, print_table, say

if TYPE_CHECKING:
    from reasoning.checks.results import Result

app = typer.Typer()

_SHOWN_RESULTS = 20  # of each check


@app.command()
def check(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Turtle or OWL files to try as extensions.")
    ] = None,
    store: Annotated[
        Path | None,
        typer.Option(
            envvar="DAMAGEGRAPH_STORE",
            metavar="DIR",
            help=f"The store to check. By default {DEFAULT_STORE} if it exists, else the bundled examples.",
        ),
    ] = None,
    questions: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Your own questions: an .rq file or a folder of them.")
    ] = None,
    hermit: Annotated[bool, typer.Option(help="Run HermiT, which needs Java.")] = True,
    validation_report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the SHACL validation report to this file, as Turtle.")
    ] = None,
    format: Annotated[Literal["table", "json", "junit"], typer.Option(help="How to print the results.")] = "table",
) -> None:
    """Check the ontology, the stored reports and the competency questions. Exits with 1 if a check fails."""
    from kg import checks
    from ontology.formats import to_turtle
    from reasoning.checks.results import to_junit

    store = store or (DEFAULT_STORE if DEFAULT_STORE.exists() else None)
    checked = checks.check(open_graph(store) if store else None, files or (), questions=questions or (), hermit=hermit)
    if validation_report and checked.validation_report:
        with output_file(validation_report) as file:
            file.write(to_turtle(checked.validation_report).encode())
    if format == "json":
        print_json({"passed": checked.passed, "results": checked.results})
    elif format == "junit":
        with output_file(None) as file:
            file.write(to_junit(checked.results))
    else:
        print_results(checked.results)
    statuses = [result.status for result in checked.results]
    say(", ".join(f"{status}: {statuses.count(status):,}" for status in sorted(set(statuses))).capitalize() + ".")
    raise typer.Exit(0 if checked.passed else 1)


def print_results(results: Sequence["Result"]) -> None:
    print_table(("check", "status", "subject", "message"), _rows(results))


def _rows(results: Sequence["Result"]) -> Iterator[tuple[str, str, str, str]]:
    for name, group in groupby(results, lambda result: result.check):
        found = sorted(group, key=lambda result: result.status != "failed")
        yield from ((name, result.status, result.subject, result.message) for result in found[:_SHOWN_RESULTS])
        if len(found) > _SHOWN_RESULTS:
            yield name, "", "", f"... and {len(found) - _SHOWN_RESULTS:,} more, which --format json lists."
