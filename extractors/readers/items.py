"""One line of a table or an estimate, and what it comes to."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from ontology.records import Medium, Origin

Kind = Literal["parts", "labour", "paint", "other"]

SHARES: dict[str, Kind] = {"parts_cost": "parts", "labour_cost": "labour", "paint_cost": "paint"}


@dataclass
class Item:
    """One line, as its columns state it."""

    words: dict[str, str] = field(default_factory=dict)  # part, place, damage, severity, operation, material, note
    numbers: dict[str, Decimal] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    section: str = ""
    is_heading: bool = False
    medium: Medium = "table"

    @property
    def amount(self) -> Decimal | None:
        """What the line comes to: as printed, else from its parts, else from its price and quantity."""
        numbers = self.numbers
        if "cost" in numbers:
            return numbers["cost"]
        if shares := self.shares:
            return sum(shares.values(), Decimal(0))
        price = numbers.get("unit_price", numbers.get("hourly_rate"))
        return None if price is None else price * numbers.get("quantity", numbers.get("labour_hours", 1))

    @property
    def shares(self) -> dict[Kind, Decimal]:
        """What its parts, labour and paint each cost, if its columns part them."""
        numbers = self.numbers
        shares = {kind: numbers[name] for name, kind in SHARES.items() if name in numbers}
        price, rate, hours = map(numbers.get, ("unit_price", "hourly_rate", "labour_hours"))
        is_rate = rate is None and price and hours and shares.get("labour", price * hours) == price * hours
        if is_rate and "quantity" not in numbers:
            price, rate = None, price
        if price is not None and (shares or rate is not None):
            shares = {"parts": price * numbers.get("quantity", 1), **shares}
        if shares and rate is not None and hours is not None:
            shares.setdefault("labour", hours * rate)
        return shares

    def origin(self, name: str) -> Origin:
        return self.origins.get(name) or next(iter(self.origins.values()), Origin())
