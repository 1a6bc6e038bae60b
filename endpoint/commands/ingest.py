"""Commands that read reports: ingest, extract and demo."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endpoint.console import (
    DEFAULT_STORE,
    FormatOption,
    StoreOption,
    WorkersOption,
    open_graph,
    print_json,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from kg.ingest import Summary

app = typer.Typer()

_SHOWN = 50


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files of reports, or folders of them.")],
    store: StoreOption = DEFAULT_STORE,
    id_prefix: Annotated[str, typer.Option(help="Put this before each id, to keep two sources' ids apart.")] = "",
    replace: Annotated[
        bool, typer.Option("--replace", help="Let a report replace one with its id that came from another source.")
    ] = False,
    workers: WorkersOption = None,
    format: FormatOption = "table",
) -> None:
    """Add or replace reports, making the store if there is none."""
    graph = open_graph(store, create=True)
    with progress_bar("Reading reports") as advance:
        summary = graph.ingest(
            paths, id_prefix=id_prefix, replace=replace, workers=workers, progress=lambda so_far: advance(so_far.read)
        )
    print_summary(summary, format)
    raise typer.Exit(1 if summary.rejected else 0)


def print_summary(summary: "Summary", format: str) -> None:
    counts = {"added": summary.added, "replaced": summary.replaced, "unchanged": summary.unchanged}
    if format == "json":
        print_json(counts | {"rejected": summary.rejected, "warnings": summary.warnings})
        return
    for label, problems in (("Warning", summary.warnings), ("Rejected", summary.rejected)):
        for problem in problems[:_SHOWN]:
            say(f"{label}: {problem.where}: {problem.reason}")
        if len(problems) > _SHOWN:
            say(f"{label}: {len(problems) - _SHOWN:,} more, which --format json lists.")
    print(", ".join(f"{number:,} {name}" for name, number in (counts | {"rejected": len(summary.rejected)}).items()))
