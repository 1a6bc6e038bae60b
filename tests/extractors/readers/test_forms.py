"""Forms whose columns say whose damage it is, and whether it is there."""

import datetime

import pytest


@pytest.fixture(params=["pdf", "html"])
def form(request, one, pdf, page):
    """Read rows of cells as a PDF, and as a real table."""

    def form(*rows):
        table = "".join(f"<tr><td>{row.replace(chr(9), '</td><td>')}</td></tr>" for row in rows)
        return one("a.pdf", pdf(page(*rows))) if request.param == "pdf" else one("a.html", f"<table>{table}</table>")

    return form


def test_a_row_that_is_ticked_under_no_is_not_read(form, prose):
    report = form("Item\tYes\tNo", "Windshield cracked\t\tX", "Rear bumper scratched\tX\t", "Hood dented\t\tX")
    assert prose(report).split() == ["Rear", "bumper", "scratched", "X"]


def test_the_other_vehicles_column_is_not_read(form, prose):
    report = form("\tOther vehicle\tYour vehicle", "Registration\tXY68 ZZT\tAB19 CDE", "Damage\tHood bent\tRoof dented")
    assert (report.registration, prose(report).split(), "Hood bent" in report.text) == (
        "AB19 CDE",
        ["Roof", "dented"],
        True,
    )


def test_a_rental_form_gives_the_state_at_the_return(form):
    report = form("\tDépart\tRetour", "Date\t13/03/2025\t20/03/2025", "Kilométrage\t12 100\t12 640")
    assert (report.date, report.mileage) == (datetime.date(2025, 3, 20), 12640)


def test_a_key_for_a_third_party_heads_no_column(form, prose):
    assert "Roof dented" in prose(form("Third party\tNone", "Roof dented\tat the depot"))


@pytest.mark.parametrize(("yes", "no"), [("X", ""), ("Yes", "No")])
def test_a_grid_of_ticks(form, stated, yes, no):
    rows = [f"Bonnet\t{no}\t{yes}\t£45.00", f"Roof\t{no}\t{no}\t", f"Front bumper\t{yes}\t{no}\t£85.00"]
    report = form("Panel\tScratch\tDent\tCharge", *rows)
    assert stated(report, "cost") == [("Hood", None, "Dent", 45), ("Bumper", "front", "Scratch", 85)]


def test_a_location_names_the_part_that_a_description_leaves_out(form, stated):
    report = form("Location\tDescription", "Bonnet\tDent, shallow", "Rear bumper\tScratch")
    assert stated(report) == [("Hood", None, "Dent"), ("Bumper", "rear", "Scratch")]


@pytest.mark.parametrize("line", ["Lyon, le 4 mars 2025", "Fait à Saint-Denis le 04/03/2025"])
def test_a_french_dateline(one, line):
    assert one("a.txt", f"{line}\nCapot enfoncé.").date == datetime.date(2025, 3, 4)


def test_a_few_words_that_french_shares_do_not_settle_a_date(one):
    assert one("a.txt", "Date: 03/04/2025\nVIN: 1HGCM82633A004352\nLF dent\nTotal: $90").date is None
    assert one("b.txt", "FACTURE\nDate: 03/04/2025\nCapot rayé.").date == datetime.date(2025, 4, 3)
