"""How an HTTP request says how its numbers and dates are written, and is told to."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from extractors.readers.options import ReadOptions
from ontology.records import Rejection

# The readers' advice names the options of the command line.
AS_PARAMETERS = {
    "--replace": "replace=true",
    "--id-prefix": "id_prefix",
    "--date-order ": "date_order=",
    "--decimal ": "decimal=",
}
AS_FORM = {
    "use --replace": "tick “replace”",
    "or --id-prefix": "or ingest it with --id-prefix",
    "with --date-order dmy or --date-order mdy": "under “Dates”",
    "with --decimal point or --decimal comma": "under “Decimals”",
}


class Conventions(msgspec.Struct):
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, msgspec.Meta(description="Settles 03/04/2025.")] = None
    decimal: Annotated[Literal["point", "comma"] | None, msgspec.Meta(description="Settles 1,234.")] = None

    def options(self) -> ReadOptions:
        return ReadOptions(date_order=self.date_order, decimal=self.decimal)


def reworded(rejection: Rejection, wording: Mapping[str, str]) -> Rejection:
    reason = rejection.reason
    for option, words in wording.items():
        reason = reason.replace(option, words)
    return msgspec.structs.replace(rejection, reason=reason)
