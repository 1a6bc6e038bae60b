"""The `history` command."""

from typing import Annotated

import typer

from endpoint.console import (
    DEFAULT_STORE,
    FormatOption,
    LangOption,
    StoreOption,
    open_graph,
    print_json,
    print_table,
    say,
)

app = typer.Typer()


@app.command()
def history(
    key: Annotated[str, typer.Argument(help="A registration, a VIN or a report's id.")],
    store: StoreOption = DEFAULT_STORE,
    lang: LangOption = "en",
    format: FormatOption = "table",
) -> None:
    """Show which damage on a vehicle is new at each inspection, which was there before, and which is gone."""
    from msgspec.structs import astuple

    result = open_graph(store).history(key, lang)
    if format == "json":
        return print_json(result)
    rows = (
        (inspection.date, inspection.report, *change)
        for inspection in result.inspections
        for change in [*map(astuple, inspection.changes)] or [("no damage", None, None, None, None)]
    )
    print_table(("date", "report", "status", "part", "place", "damage", "severity"), rows)
    for warning in result.warnings:
        say(f"Note: {warning}")
    return None
