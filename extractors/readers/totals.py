"""Settles a document's total from its printed sums, and checks its lines against them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from msgspec.structs import replace

from extractors.readers.fields import Fields
from extractors.readers.layout import Layout
from extractors.readers.line_tables import LineTable
from extractors.readers.printed_sums import TOTALS, Sum
from ontology.records import CostLine, Origin

_ROUNDING = Decimal("0.05")
_COLUMN_NAMES = {"cost": "amounts", "labour_hours": "labour hours", "paint_hours": "paint hours"}


@dataclass
class Bill:
    """A document's money: its total, the lines that it charges for the whole job, and what does not add up."""

    fields: Fields = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    lines: list[CostLine] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def charges_labour_apart(sums: Sequence[Sum]) -> bool:
    return any(each.kind in ("labour", "labour_total") and each.amount for each in sums)


def settle(layout: Layout, tables: Sequence[LineTable], lines: Sequence[CostLine], sums: Sequence[Sum]) -> Bill:
    unread = [f"a row of its table could not be read: {text[:80]!r}" for table in tables for text in table.unread[:3]]
    bill = Bill(lines=list(lines), warnings=unread)
    for stated in [*(table.stated for table in tables), *(each.stated for each in sums)]:
        bill.fields |= {name: value for name, value in stated.items() if name.endswith("currency")}
    sums = list(_before_payments(sums, _added(lines)))
    # The last of each kind covers the whole job; a weak name such as "amount due" yields.
    printed = {each.kind: each for each in sorted(sums, key=lambda each: -max(1, each.pair.meaning.rank))}
    total = next((printed[kind] for kind in TOTALS if kind in printed), None)
    taxes = [each.amount for each in sums if each.kind == "tax"]
    net = printed.get("net") or (printed.get("subtotal") if taxes or total is printed.get("subtotal") else None)
    tax = _tax(taxes, net, total)
    if total and net and tax and _agree(net.amount - (off := _discount(sums, after=net)) + tax, total.amount):
        net = net._replace(amount=net.amount - off)
    if total and total.kind == "total" and net and _agree(total.amount, net.amount) and tax:
        total = net
    lines_basis = next((table.stated["tax_basis"] for table in tables if "tax_basis" in table.stated), None)
    if total:
        basis = {"gross": "gross", "net": "net"}.get(total.kind) or total.stated.get("tax_basis")
        basis = basis or (("net" if total is net else "gross") if taxes else lines_basis)
        bill.fields |= {"cost": total.amount} | ({"tax_basis": basis} if basis else {})
        bill.origins["cost"] = layout.origin(*total.span)
    elif lines_basis:
        bill.fields["tax_basis"] = lines_basis
    bill.attributes |= {
        name: f"{value:f}" for name, value in (("net_total", net and net.amount), ("tax", tax)) if value is not None
    }
    if total and net and total is not net and tax is not None and not _agree(net.amount + tax, total.amount):
        bill.warnings.append(
            f"the net total {net.amount} and the tax {tax} do not make the printed total {total.amount}"
        )
    expected = (
        (total.amount if total else None)
        if lines_basis == "gross"
        else net.amount
        if net
        else total.amount - (tax or 0)
        if total
        else None
    )
    # A subtotal of money may cover more than its table. That is no fault if the whole adds up.
    adds_up = _reconcile(bill, layout, sums, expected, has_table=bool(tables))
    columns = _COLUMN_NAMES.keys() - ({"cost"} if adds_up else set())
    bill.warnings += [warning for table in tables for warning in _column_mismatches(table, columns)]
    if bill.fields.get("tax_basis") == "gross" and lines_basis != "gross" and (taxes or lines_basis):
        bill.lines = [
            replace(line, attributes=line.attributes | {"tax_basis": "net"}) if line.amount else line
            for line in bill.lines
        ]
    return bill


def _before_payments(sums: Sequence[Sum], of_lines: Decimal) -> Iterator[Sum]:
    """What is left to pay after a deposit or a deductible is not the cost, which is the figure before it."""
    paid = tax = Decimal(0)
    earlier: list[Decimal] = []
    for each in sums:
        if each.kind in TOTALS and paid and not any(_agree(each.amount, figure) for figure in earlier):
            if any(_agree(each.amount + paid, figure) for figure in earlier):
                continue
            if any(_agree(each.amount + paid, figure + tax) for figure in (*earlier, of_lines)):
                each = each._replace(kind="total", amount=each.amount + paid, stated={})
        paid += abs(each.amount) * (each.kind == "payment")
        tax += each.amount * (each.kind == "tax")
        earlier += [each.amount] * (each.kind in TOTALS)
        yield each


def _reconcile(bill: Bill, layout: Layout, sums: Sequence[Sum], expected: Decimal | None, *, has_table: bool) -> bool:
    """Add the charges that stand outside the table, as far as they do not repeat it, and compare with the total."""

    def charges(kind: Literal["parts", "labour", "paint", "other"], *names: str) -> list[CostLine]:
        found = next(filter(None, ([each for each in sums if each.kind == name and each.amount] for name in names)), [])
        return [
            CostLine(
                layout.text[each.pair.key.start : each.pair.key.end].strip(" :"),
                each.amount,
                kind,
                quantity=each.hours,
                origin=layout.origin(*each.span),
            )
            for each in found
        ]

    listed = {line.kind for line in bill.lines if line.amount}
    work = {kind: charges(kind, kind, f"{kind}_total") for kind in ("labour", "paint")}
    likely = [line for kind, found in work.items() if kind not in listed for line in found]
    likely += [] if listed else charges("parts", "parts")
    every = [*likely, *(line for kind, found in work.items() if kind in listed for line in found)]
    choices = [likely, likely + charges("other", "other"), every, every + charges("other", "other"), []]
    own, discount = _added(bill.lines), _discount(sums)
    fitting = (
        choice
        for choice in choices
        for off in (0, discount)
        if expected is not None and _agree(own + _added(choice) - off, expected)
    )
    chosen = next(fitting, None)
    bill.lines += choices[0 if has_table else 1] if chosen is None else chosen
    if chosen is None and expected is not None and any(line.amount for line in bill.lines):
        bill.warnings.append(f"the lines add up to {_added(bill.lines)}, and the printed total for them is {expected}")
    return chosen is not None


def _column_mismatches(table: LineTable, columns: set[str]) -> Iterator[str]:
    """Check each subtotal row against its section, or else against all the rows above it."""
    previous = 0
    for count, printed in table.subtotals:
        for name in sorted(columns & printed.keys()):
            found = [sum(item.numbers.get(name, 0) for item in table.items[start:count]) for start in (previous, 0)]
            if not any(_agree(Decimal(each), printed[name]) for each in found):
                yield f"the {_COLUMN_NAMES[name]} add up to {found[0]}, and their printed subtotal is {printed[name]}"
        previous = count


def _tax(taxes: list[Decimal], net: Sum | None, total: Sum | None) -> Decimal | None:
    """Add up the taxes, unless the last one is already their sum."""
    if not taxes:
        return None
    return taxes[-1] if net and total and _agree(net.amount + taxes[-1], total.amount) else sum(taxes, Decimal(0))


def _discount(sums: Sequence[Sum], after: Sum | None = None) -> Decimal:
    start = after.span.start if after else 0
    return sum((abs(each.amount) for each in sums if each.kind == "discount" and each.span.start > start), Decimal(0))


def _added(lines: Sequence[CostLine]) -> Decimal:
    return sum((line.amount for line in lines if line.amount), Decimal(0))


def _agree(one: Decimal, other: Decimal) -> bool:
    return abs(one - other) <= _ROUNDING
