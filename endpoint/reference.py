"""Writes the command reference: python -m endpoint.reference > docs/commands.md"""

import inspect
from collections.abc import Iterator
from typing import Any

import typer

from endpoint.cli import build_app

_INTRODUCTION = """# Commands

`python -m endpoint.reference > docs/commands.md` writes this page from the commands themselves.

Results go to standard output; progress and messages go to standard error. The exit status is 0 when done, 1 when an
input was rejected or a check failed, and 2 on wrong usage.
"""


def command_reference() -> str:
    """Give the page, in Markdown."""
    return "\n".join([_INTRODUCTION, *_sections(typer.main.get_command(build_app()), "damagegraph")])


def _sections(command: Any, path: str) -> Iterator[str]:
    is_group = hasattr(command, "commands")
    if not is_group or (command.invoke_without_command and " " in path):
        yield from _section(command, path)
    for name, child in command.commands.items() if is_group else ():
        yield from _sections(child, f"{path} {name}")


def _section(command: Any, path: str) -> Iterator[str]:
    context = typer.Context(command)
    usage = " ".join([path, *command.collect_usage_pieces(context)])
    yield f"## {path.partition(' ')[2]}\n\n    {usage}\n\n{inspect.cleandoc(command.help)}\n"
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    rows = [f"| `{_escaped(name)}` | {_escaped(meaning)} |" for name, meaning in records]
    if rows:
        yield "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows, ""])


def _escaped(cell: str) -> str:
    return " ".join(cell.split()).replace("|", "\\|")


if __name__ == "__main__":
    print(command_reference(), end="")
