"""What every reader needs at hand, and the last step that they share."""

from collections.abc import Callable, Sequence
from functools import cached_property

import msgspec

from extractors.readers.codes import CodeTable
from extractors.readers.columns import ColumnNames
from extractors.readers.conventions import Conventions
from extractors.readers.fields import LIKELY_CURRENCY, FieldReader, Fields, settled
from extractors.readers.items import Item
from extractors.readers.options import ReadOptions
from extractors.readers.phrases import names_a_seat
from extractors.readers.vocabulary import Vocabulary
from extractors.readers.wide import WideRows
from ontology.errors import InputError
from ontology.loader import Ontology
from ontology.records import Report, Side, Stated


class Context:
    """The ontology's vocabulary under one set of options, which are checked here."""

    def __init__(self, ontology: Ontology, options: ReadOptions) -> None:
        self.options = options
        self.vocabulary = Vocabulary.of(ontology)
        self.names = ColumnNames(self.vocabulary, options)
        self.wide_rows = WideRows(self.vocabulary, self.names)
        self.codes = CodeTable.at(options.codes) if options.codes else None
        self.defaults: Fields = {}
        reader = FieldReader(self.vocabulary, Conventions(options))
        for field, value in options.defaults.items():
            if field not in Report.__struct_fields__ or field in ("id", "text", "photos", "where"):
                raise InputError(f"The field {field} cannot have a default.")
            try:
                self.defaults |= settled(reader.read(field, value))
            except InputError as error:
                raise InputError(f"The default for {field} cannot be read: {error}.") from error

    @cached_property
    def missing(self) -> dict[str, set[str]]:
        return {field: {value.casefold() for value in values} for field, values in self.options.missing.items()}

    def lines(self, fields: Fields, items: Sequence[Item], read: Callable[[Side], Stated]) -> Fields:
        """Read a report's lines, and for either side of the road if they name a seat and nothing says which."""
        side = (self.defaults | fields).get("driver_side")
        found = msgspec.structs.asdict(read(side or "left"))
        words = (text for item in items for text in (*item.words.values(), item.section))
        if not side and any(names_a_seat(self.vocabulary.ontology, text) for text in words):
            found["if_right_hand"] = read("right")
        return found

    def report(self, fields: Fields, attributes: dict[str, str]) -> Report:
        """Make the report. A claim number is kept, and is the id where there is no other."""
        fields = self.defaults | fields
        fields = settled(fields) | {"bare_dollars": "currency" not in fields and fields.get(LIKELY_CURRENCY) == "USD"}
        if claim := fields.pop("claim_number", None):
            attributes = attributes | {"claim_number": claim}
            fields.setdefault("id", claim)
        if "total" in fields:
            fields["cost"] = fields.pop("total")
        if "mileage" not in fields:
            fields.pop("mileage_unit", None)
        return Report(**fields, attributes=attributes)
