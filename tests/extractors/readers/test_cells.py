"""Numbers, sums and dates as people type them in a cell."""

import datetime
from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from extractors.readers.dispatch import report_from_fields
from ontology.loader import load_ontology


@pytest.mark.parametrize(
    ("name", "cell", "field", "value"),
    [
        ("mileage", "61k", "mileage", 61000),
        ("mileage", "150000k", "mileage", 150000),
        ("Mileage (000s)", "61", "mileage", 61000),
        ("Kilométrage (x1000 km)", "61", "mileage", 61000),
        ("cost", "1,2 k€", "cost", 1200),
        ("Coût (kEUR)", "1,2", "cost", 1200),
        ("Coût (k€)", "1,2k", "cost", 1200),
    ],
)
def test_numbers_in_thousands(one, name, cell, field, value):
    assert getattr(one("a.csv", f"text;{name}\nDent;{cell}\n"), field) == value


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.decimals(0, 10**7, places=2), st.sampled_from(["en", "fr", "de", "de_CH"]), st.sampled_from(["#,##0.00", "0.00"])
)
def test_an_amount_with_cents_is_read_in_any_locale(amount, locale, pattern):
    written = format_decimal(amount, pattern, locale)
    assert report_from_fields({"cost": f"{written} €"}, load_ontology()).cost == amount


@pytest.mark.parametrize(
    "written",
    [
        "2025-04-03T23:30:00Z",
        "2025/4/3",
        "3.4.2025",
        "3 April 2025",
        "Apr 3, 2025",
        "03-Apr-25",
        "jeudi 3 avril 2025",
        "20250403",
        45750,
        1743638400000,
    ],
)
def test_date_spellings(written):
    assert report_from_fields({"text": "Dent", "date": written}, load_ontology()).date == datetime.date(2025, 4, 3)


@pytest.mark.parametrize("written", ["£1,200", "1.200 €", "$1,200", "1,200 MAD"])
def test_a_currency_with_no_thousandths_settles_a_sum(one, written):
    assert one("a.csv", f'text,cost\nDent,"{written}"').cost == 1200


@pytest.mark.parametrize("written", ["1,200 TND", "KWD 1,200", "1,200 k€"])
def test_a_sum_that_may_have_three_decimals_stays_in_doubt(why, written):
    assert "say which with --decimal" in why("a.csv", f'text,cost\nDent,"{written}"')


def test_what_is_ambiguous_names_the_option_that_settles_it(one, why):
    dated, priced = "text,date\nDent,03/04/2025", 'text,cost\nDent,"1,234"'
    assert "row 2: column 'date': '03/04/2025' may be 2025-04-03 or 2025-03-04: say which" in why("a.csv", dated)
    assert "may be 1.234 or 1234: say which with --decimal" in why("a.csv", priced)
    assert one("a.csv", dated, date_order="mdy").date == datetime.date(2025, 3, 4)
    assert one("a.csv", priced, decimal="comma").cost == Decimal("1.234")
    assert "--date-order" in why("a.csv", f"{dated}\nDent,25/04/2025\nDent,04/25/2025")


def test_another_column_can_decide_and_a_typed_number_is_never_in_doubt(one):
    report = one("a.csv", "text;cost;price;date;paid\nDent;1.234;9 000,50;03/04/2025;04/30/2025")
    assert (report.cost, report.date) == (1234, datetime.date(2025, 3, 4))
    assert one("a.jsonl", '{"cost": 1.234}').cost == Decimal("1.234")


@pytest.mark.parametrize(
    ("table", "costs"),
    [
        ('cost\nDent,"£1,250"\nDent,"450,50 €"', ["1250", "450.50"]),
        ('cost\nDent,"412,125"\nDent,"450,50"', ["412.125", "450.50"]),
        ('Cost (AED)\nDent,"1,250"', ["1250"]),
        ("cost\nDent,KWD 85.500", ["85.500"]),
    ],
)
def test_a_sign_beside_a_sum_counts_before_its_column_and_one_in_the_heading_after(read, table, costs):
    assert [str(report.cost) for report in read("a.csv", f"text,{table}")] == costs
