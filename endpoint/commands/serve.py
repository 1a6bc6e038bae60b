"""The command that serves a store. Its options are made from the fields of ServerSettings."""

import inspect
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from endpoint.console import DEFAULT_STORE, StoreOption, open_graph
from endpoint.settings import ServerSettings

app = typer.Typer()


def option_for(setting: Field[Any]) -> Any:
    """Give the annotation that makes a setting an option. One that holds several values can be repeated."""
    name, variable = f"--{setting.name.replace('_', '-')}", f"DAMAGEGRAPH_{setting.name.upper()}"
    option = typer.Option(name, envvar=variable, show_default=bool(setting.default), **setting.metadata)
    return Annotated[list[str] if setting.default == () else setting.type, option]


def serve(store: Path, **options: Any) -> None:
    """Serve the SPARQL endpoint, the JSON API and the pages."""
    from endpoint import server

    given: dict[str, Any] = {
        name: tuple(value or ()) if name.startswith("allow_") else value for name, value in options.items()
    }
    server.serve(open_graph(store), ServerSettings(**given))


_OPTIONS: list[tuple[str, object, object]] = [("store", DEFAULT_STORE, StoreOption)]
_OPTIONS += [(setting.name, setting.default, option_for(setting)) for setting in fields(ServerSettings)]
serve.__dict__["__signature__"] = inspect.Signature(
    [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value, annotation=kind)
        for name, value, kind in _OPTIONS
    ]
)
app.command()(serve)
