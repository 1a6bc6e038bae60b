"""The fields that a reviewer can correct. The log keeps their values as plain text."""

import msgspec

from ontology.records import Origin, Report

FIELDS = (
    *("brand", "model", "year", "registration", "vin", "color", "fuel"),
    *("mileage", "mileage_unit", "date", "cost", "price", "currency"),
)


def field_text(report: Report, name: str) -> str | None:
    """Write a field's value so that equal values give equal text: "2025-03-04", "1250.5"."""
    value = getattr(report, name)
    if value is None or isinstance(value, str):
        return value or None
    return format(value.normalize(), "f") if name in ("mileage", "cost", "price") else str(value)


def with_field(report: Report, name: str, text: str | None, origin: Origin | None) -> Report:
    """Give the report with a value that `field_text` wrote, or with none."""
    value = getattr(msgspec.convert({name: text}, Report, strict=name != "year"), name)
    origins = {key: where for key, where in report.field_origins.items() if key != name}
    return msgspec.structs.replace(report, **{name: value}, field_origins=origins | ({name: origin} if origin else {}))
