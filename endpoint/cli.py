"""The `damagegraph` command."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from endpoint import commands
from ontology.errors import DamageGraphError

_LISTED_FIRST = ("ingest", "query", "serve")


def build_app() -> typer.Typer:
    """Gather the commands. A module's `app` that has a name becomes a group, such as `cost train`."""
    app = typer.Typer(
        name="damagegraph",
        help="Turn car damage reports in French, English and Arabic into an RDF knowledge graph.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_common_options)
    modules = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in dict.fromkeys([*_LISTED_FIRST, *modules]):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{name}").app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"damagegraph {version('damagegraph')}")
        raise typer.Exit


def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit with 0 when done, 1 when an input was rejected or a check failed, and 2 on wrong usage."""
    # Loading an ontology or a model makes many objects and no garbage. Searching them is a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        build_app()(arguments, prog_name="damagegraph")
    except DamageGraphError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        if os.environ.get("DAMAGEGRAPH_DEBUG"):
            raise
        _fail(f"{error!r}. This is a bug in damagegraph; DAMAGEGRAPH_DEBUG=1 shows where it arose.")


def _fail(message: str) -> None:
    from endpoint.console import say

    say(f"Error: {message}")
    sys.exit(1)
