"""Commands that extend a store's ontology."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endpoint.commands.check import print_results
from endpoint.commands.store import print_rederived
from endpoint.console import (
    DEFAULT_STORE,
    FormatOption,
    StoreOption,
    count,
    note_outdated,
    open_graph,
    print_json,
    print_table,
    progress_bar,
)
from ontology.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from kg.extensions import Extended

app = typer.Typer(
    name="extension", help="Add your own classes, labels, axioms, shapes and rules.", no_args_is_help=True
)

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The extension's name, as `extension list` shows.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]


@app.command()
def add(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Turtle, RDF/XML, OWL/XML, JSON-LD or N-Triples.")],
    store: StoreOption = DEFAULT_STORE,
    name: Annotated[str | None, typer.Option(help="By default the file's name without its suffix.")] = None,
    rederive: Annotated[bool, typer.Option(help="Derive the stored reports again in the same step.")] = True,
    dry_run: DryRunOption = False,
    format: FormatOption = "table",
) -> None:
    """Add an extension or replace the one of that name. One that makes the ontology inconsistent is refused."""
    from kg import KnowledgeGraph, discovery_decisions
    from kg.extensions import add_extension
    from kg.learning import lessons

    if (name or file.stem) in (discovery_decisions.EXTENSION_NAME, lessons.EXTENSION_NAME):
        raise InputError(
            f"damagegraph rewrites {name or file.stem!r}, which would lose your edits. Give another --name."
        )
    graph = KnowledgeGraph(store, create=file.is_file() and not dry_run)
    with progress_bar("Deriving reports", len(graph)) as advance:
        result = add_extension(graph, file, name, rederive=rederive, dry_run=dry_run, progress=advance)
    _show(result, "Would add" if dry_run else "Added", format)
    note_outdated(graph)


@app.command()
def remove(
    name: NameArgument,
    store: StoreOption = DEFAULT_STORE,
    dry_run: DryRunOption = False,
    format: FormatOption = "table",
) -> None:
    """Remove an extension, with all that was read or inferred through it."""
    from kg.extensions import remove_extension

    graph = open_graph(store)
    with progress_bar("Deriving reports", len(graph)) as advance:
        result = remove_extension(graph, name, dry_run=dry_run, progress=advance)
    _show(result, "Would remove" if dry_run else "Removed", format)


@app.command("list")
def list_(store: StoreOption = DEFAULT_STORE, format: FormatOption = "table") -> None:
    """List the store's extensions."""
    from kg.extensions import list_extensions

    sizes = {name: len(triples) for name, triples in list_extensions(open_graph(store)).items()}
    if format == "json":
        print_json([{"name": name, "triples": size} for name, size in sizes.items()])
    else:
        print_table(("name", "triples"), sizes.items())


@app.command()
def show(name: NameArgument, store: StoreOption = DEFAULT_STORE) -> None:
    """Print an extension as Turtle."""
    from kg.extensions import list_extensions
    from ontology.formats import to_turtle

    extensions = list_extensions(open_graph(store))
    if name not in extensions:
        raise NotFoundError(f"There is no extension {name!r}. The store has: {', '.join(extensions) or 'none'}.")
    print(to_turtle(extensions[name]), end="")


def _show(result: "Extended", verb: str, format: str) -> None:
    from msgspec.structs import replace

    if format == "json":
        print_json(result)
        return
    if result.notes:
        print_results([replace(note, status="warning") if note.status == "failed" else note for note in result.notes])
    print(f"{verb} the extension {result.name} ({count(result.triples, 'triple')}).")
    if result.rederived.reports:
        print_rederived(result.rederived)
