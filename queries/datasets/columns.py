"""The columns of the data sets, each declared once with its type, its meaning and the property that it is read from."""

from typing import Literal, NamedTuple

from ontology.terms import DCTERMS, DG, OCD, Term

Level = Literal["report", "damage", "line"]
Kind = Literal["text", "integer", "number", "money", "date", "boolean"]

MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
# A user's own fields. The prefixes keep them from taking the name of another column.
REPORT_ATTRIBUTE, LINE_ATTRIBUTE = "attr_", "line_attr_"


class Column(NamedTuple):
    name: str
    kind: Kind
    meaning: str
    predicate: Term | None = None  # None for a column that is worked out from others


REPORT = (
    Column("report_id", "text", "The report's id", DCTERMS.identifier),
    Column("currency", "text", "ISO 4217 code of every amount in the row", DG.currency),
    Column("tax_basis", "text", "net or gross of tax", DG.taxBasis),
    Column("date", "date", "The report's date", DCTERMS.date),
    Column("lang", "text", "The language of the report's text", DCTERMS.language),
)
CAR = (
    Column("vehicle_id", "text", "The same for all reports on one vehicle: its VIN, else its registration", DG.vehicle),
    Column("registration", "text", "The plate, as written", OCD.CarRegistration),
    Column("vin", "text", "The vehicle identification number, as written", DG.vin),
    Column("brand", "text", "The car's make", OCD.CarBrand),
    Column("model", "text", "The car's model", OCD.CarModel),
    Column("year", "integer", "The car's year", OCD.CarYear),
    Column("color", "text", "The car's colour", OCD.CarColor),
    Column("fuel", "text", "The car's fuel", OCD.FuelType),
    Column("mileage_km", "integer", "The odometer, in kilometres", DG.kilometres),
    Column("mileage_mi", "integer", "The odometer, in miles", OCD.CarMileage),
    Column("car_price", "money", "The car's value", OCD.CarPrice),
)
TOTALS = (
    Column(
        "repair_cost", "money", "The stated total, else the sum of the lines, else that of the damages", DG.totalCost
    ),
    Column("cost_source", "text", "stated, sum of lines or sum of damages"),
    Column("lines_cost", "money", "The sum of the priced cost lines"),
    Column("damages_cost", "money", "The sum of the costs stated for single damages"),
    Column("damages", "integer", "The number of damages"),
    Column("priced_damages", "integer", "The number of damages that have a cost of their own"),
    Column("lines", "integer", "The number of cost lines"),
    Column("damage_summary", "text", "Each damage in English, separated by semicolons"),
    Column("needs_review", "boolean", "Whether a person should check the report", DG.needsReview),
    Column("text", "text", "The report's text", DG.text),
)
_CLASSES = (
    Column("part_category", "text", "The broad class of the part: a mirror cover counts under mirrors"),
    Column("part_class", "text", "The IRI of the part's class"),
    Column("damage_category", "text", "The broad class of the damage"),
    Column("damage_class", "text", "The IRI of the damage's class"),
)
PART = (
    Column("part", "text", "The part, in English. Null for a damage that the report ties to none", OCD.PartName),
    Column("place", "text", "front or rear, then left or right, or one of them", OCD.Place),
    Column("material", "text", "What the part is made of", OCD.CarPartMaterial),
    Column("material_source", "text", "stated or inferred. Null where a remote graph does not say"),
)
DAMAGE = (
    Column("damage_id", "text", "The report's id and the damage's number, such as 56/damage/1"),
    Column("repair_cost", "money", "The cost stated for this damage alone, never a share of a total", OCD.RepairCost),
    Column("damage", "text", "The kind of damage, in English", OCD.DamageType),
    Column("severity", "text", "minor, moderate or severe. Null unless stated", OCD.Severity),
    Column("action", "text", "repair or replace", OCD.RepairAction),
    Column("action_source", "text", "stated or inferred. Null where a remote graph does not say"),
    Column("medium", "text", "What it was read from: text, table, estimate, code, photo or review", DG.medium),
    Column("confidence", "number", "The probability, from 0 to 1, that it was read rightly", DG.confidence),
    Column("needs_review", "boolean", "Whether a person should check the damage", DG.needsReview),
)
LINE = (
    Column("line_id", "text", "The report's id and the line's number, such as 56/line/1"),
    Column("repair_cost", "money", "What the line comes to", DG.amount),
    Column("description", "text", "The line's words", DCTERMS.description),
    Column("cost_kind", "text", "parts, labour, paint or other", DG.costKind),
    Column("operation", "text", "The work that it names, such as repair, replace or refit", DG.operation),
    Column("quantity", "number", "The number of units", DG.quantity),
    Column("labour_hours", "number", "Hours of labour", DG.labourHours),
    Column("paint_hours", "number", "Hours of painting", DG.paintHours),
    Column("part", "text", "The part that it names, in English"),
    Column("place", "text", "The place of that part", DG.linePlace),
    Column("damage", "text", "The kind of damage that it names, in English"),
    Column("severity", "text", "The severity of that damage"),
    Column("damage_id", "text", "The row of the damage data set that it is for"),
)

LEVELS: dict[Level, tuple[Column, ...]] = {
    "report": (REPORT[0], *TOTALS, *REPORT[1:], *CAR),
    "damage": (REPORT[0], *DAMAGE, *PART, *_CLASSES, *REPORT[1:], *CAR),
    "line": (REPORT[0], *LINE, *_CLASSES, *REPORT[1:], *CAR),
}


def is_attribute(name: str) -> bool:
    return name.startswith((REPORT_ATTRIBUTE, LINE_ATTRIBUTE))


def describe(level: Level, names: list[str]) -> list[Column]:
    """Give the type and meaning of a data set's columns, the user's own included."""
    known = {column.name: column for column in LEVELS[level]}
    return [known.get(name) or Column(name, "text", "A field of the user's own, as written") for name in names]
