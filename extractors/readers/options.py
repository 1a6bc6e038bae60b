"""What a user can tell the readers that a file does not say about itself."""

import codecs
from pathlib import Path
from typing import Literal

import msgspec

from ontology.errors import InputError

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]


class ReadOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The options of `ingest`, which are also the keys of a mapping file."""

    columns: dict[str, str] = {}  # a column's field, or "attribute", or "ignore"
    defaults: dict[str, str] = {}  # a field's value in reports that state none
    missing: dict[str, list[str]] = {}  # the values of a field that mean "not known"
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    sheet: str | None = None
    codes: Path | None = None  # a table of transport damage codes

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"There is no encoding {self.encoding!r}. Try utf-8, cp1252 or cp1256.") from None

    @staticmethod
    def from_file(path: Path) -> "ReadOptions":
        """Read a mapping file, which is TOML. A path in it starts from the file's folder."""
        try:
            content = path.read_text(encoding="utf-8-sig")
            return msgspec.toml.decode(content, type=ReadOptions, dec_hook=lambda _, name: path.parent / name)
        except (OSError, UnicodeError, msgspec.DecodeError) as error:
            raise InputError(f"The mapping {path} cannot be read: {error}") from error
