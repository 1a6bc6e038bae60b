"""The options that say how to read files, for any command that takes reports."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from extractors.readers.options import ReadOptions


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading files")


MappingOption = Annotated[Path | None, _option("A TOML file that holds any of the options below.", "FILE")]
ColumnOption = Annotated[
    list[str] | None, _option("Read a column as a field, or as 'attribute' or 'ignore'. Repeatable.", "NAME=FIELD")
]
DefaultOption = Annotated[
    list[str] | None, _option("A field's value where a report has none, as currency=EUR. Repeatable.", "FIELD=VALUE")
]
MissingOption = Annotated[
    list[str] | None, _option("A value that means unknown, as cost=0. Repeatable.", "FIELD=VALUE")
]
DateOrderOption = Annotated[Literal["dmy", "mdy", "ymd"] | None, _option("How to read 03/04/2025.")]
DecimalOption = Annotated[Literal["point", "comma"] | None, _option("The decimal mark, which settles 1,234.")]
EncodingOption = Annotated[str | None, _option("The encoding of text files. By default it is detected.", "NAME")]
SheetOption = Annotated[str | None, _option("Read only this sheet of a workbook.", "NAME")]
CodesOption = Annotated[Path | None, _option("A CSV table of transport damage codes.", "FILE")]


def read_options(
    mapping: Path | None, column: list[str] | None, default: list[str] | None, missing: list[str] | None, **others: Any
) -> "ReadOptions":
    """Lay the command line's options over those of the mapping file."""
    from msgspec.structs import replace

    from extractors.readers.options import ReadOptions

    options = ReadOptions.from_file(mapping) if mapping else ReadOptions()
    unknown = dict(options.missing)
    for field, value in _pairs(missing, "--missing"):
        unknown[field] = [*unknown.get(field, []), value]
    return replace(
        options,
        columns=options.columns | dict(_pairs(column, "--column")),
        defaults=options.defaults | dict(_pairs(default, "--default")),
        missing=unknown,
        **{name: value for name, value in others.items() if value is not None},
    )


def _pairs(given: list[str] | None, option: str) -> list[tuple[str, str]]:
    if wrong := [text for text in given or () if "=" not in text]:
        raise typer.BadParameter(f"{wrong[0]!r} needs an equals sign.", param_hint=option)
    return [(left.strip(), right.strip()) for left, _, right in (text.rpartition("=") for text in given or ())]
