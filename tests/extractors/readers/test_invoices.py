"""The totals, keys and bindings of invoices as garages in several countries print them."""

import shutil
import subprocess

import pytest

from ontology.records import Report

LINES = (
    "Description\tQty\tUnit Price\tAmount\nReplace front bumper\t1\t300.00\t300.00\nReplace bonnet\t1\t700.00\t700.00\n"
)


@pytest.mark.parametrize(
    ("foot", "total"),
    [
        ("Total (AED)\t1,000.00", (1000, "AED", None)),
        ("Total\tQR 1,000.00", (1000, "QAR", None)),
        ("Total\tريال سعودي 1,000.00", (1000, "SAR", None)),
        ("Total\tDhs 1,000.00", (1000, None, None)),
        ("Total\t$1,000.00\nAll amounts are in Canadian dollar.", (1000, "CAD", None)),
        ("Total excl VAT: £1,000.00", (1000, "GBP", "net")),
        ("Grand Total Excl VAT\t1,000.00\nVAT @ 20%\t200.00\nGrand Total Incl VAT\t£1,200.00", (1200, "GBP", "gross")),
        ("Subtotal\t1,000.00\nDiscount 10%\t-100.00\nVAT 20%\t180.00\nTotal\t£1,080.00", (1080, "GBP", "gross")),
        ("Subtotal\t1,000.00\nVAT 20%\t200.00\nLess excess\t-250.00\nTotal due\t£950.00", (1200, "GBP", "gross")),
        ("Subtotal\t£1,000.00\nDeposit paid\t£400.00\nTotal to pay\t£600.00", (1000, "GBP", None)),
        ("Deductible\t-500.00\nNet Total\t$500.00", (1000, "USD", None)),
        ("Total for these repairs\t£1,000.00", (None, "GBP", None)),
    ],
)
def test_the_total_is_the_cost_of_the_repair_and_no_line(one, foot, total):
    columns = foot.replace("\t", "\t\t\t")
    report = one("a.txt", f"Invoice No: 7\n{LINES}{columns}")
    assert (report.cost, report.currency, report.tax_basis) == total
    assert ([line.amount for line in report.cost_lines], report.warnings) == ([300, 700], ())


def test_a_summary_with_columns_for_net_tax_and_gross(one):
    rows = (
        "Pièces\t1 000,00\t200,00\t1 200,00\nMain d'oeuvre\t500,00\t100,00\t600,00\nTotal\t1 500,00\t300,00\t1 800,00"
    )
    report = one("a.txt", f"Hayon enfoncé.\nPoste\tMontant HT\tTVA\tMontant TTC\n{rows}")
    assert (report.cost, report.attributes, report.warnings) == (1800, {"net_total": "1500.00", "tax": "300.00"}, ())
    assert {line.kind: line.amount for line in report.cost_lines} == {"parts": 1000, "labour": 500}


def test_the_sum_that_opens_a_page_is_no_line(one, pdf, page):
    header = "Désignation\tQté\tPU HT\tTotal HT"
    first = page(header, "Capot\t1\t500,00\t500,00", "Calandre\t1\t150,00\t150,00")
    report = one("a.pdf", pdf(first, page("Suite", header, "Report\t\t\t650,00", "Hayon\t1\t200,00\t200,00")))
    assert [line.amount for line in report.cost_lines] == [500, 150, 200]


def test_dinars_settle_the_lines_above_their_total(one):
    report = one("a.txt", "Description\tQty\tRate\tAmount\nReplace bonnet\t1\t85.500\t85.500\nTotal\t\t\tKWD 85.500")
    assert [str(each) for each in (report.cost, report.cost_lines[0].amount)] == ["85.500", "85.500"]


@pytest.mark.parametrize("key", ["VAT Reg No: GB 123 4567 89", "Company Registration No: 04512378"])
def test_the_number_of_a_garage_is_no_plate(one, key):
    assert one("a.txt", f"{key}\n{LINES}").registration is None
    assert one("b.txt", f"{key}\nReg No: YD21 KXP\n{LINES}").registration == "YD21 KXP"


@pytest.mark.parametrize("title", ["CREDIT NOTE", "Credit Note No: CN-12", "AVOIR N° AV-12"])
def test_a_credit_note_is_refused(why, title):
    assert "credit note" in why("a.txt", f"{title}\n{LINES}")


def test_keys_in_two_languages(one, stated):
    head = "Quotation No / رقم العرض\tQ-5521\nرقم اللوحة / Plate No\tDubai K 45821\nMake / الماركة: Toyota\n"
    table = "Description / الوصف\tAmount (AED) / المبلغ\nDoor denting and painting\t900.00\nTotal / الإجمالي\t900.00"
    report = one("a.txt", head + table)
    assert (report.id, report.registration, report.brand) == ("Q-5521", "DUBAI K 45821", "Toyota")
    assert (report.text, report.cost, report.currency) == (head + table, 900, "AED")
    assert stated(report, "action") == [("Door", None, "Dent", "repair")]


@pytest.mark.parametrize(
    ("line", "is_heading"),
    [("Previous damage noted at delivery", True), ("Previous damage none", False), ("Prior damage repaired", False)],
)
def test_a_heading_for_prior_damage_may_go_on(one, prose, line, is_heading):
    report = one("a.txt", f"Accident damage\nTailgate dented.\n{line}\nScratch on the door.")
    assert ("Scratch" not in prose(report)) == is_heading


def test_invoices_bound_together_are_a_report_each(read, pdf, page, stated):
    first = page("Invoice No: 1", "Reg: AB12 CDE", *LINES.splitlines())
    second = page("Invoice No: 2", "Reg: XY68 ZZT", "Cracked windscreen.", "Total\t£400.00")
    one, other = read("a.pdf", pdf(first, page("Invoice No: 1", "Job number: 55", "Total\t£1,000.00"), second))
    assert (one.id, one.registration, one.cost, len(stated(one)), one.document) == ("1", "AB12 CDE", 1000, 2, None)
    assert (other.id, other.registration, other.cost, other.field_origins["cost"].page) == ("2", "XY68 ZZT", 400, 3)
    assert "AB12" not in other.text


def test_a_pdf_with_a_row_for_each_car_is_a_table(read, pdf, page):
    rows = [
        "Reg\tNotes\tCost",
        "AB12 CDE\tDent on the bonnet and\t£120.00",
        "\ta scratch",
        "XY68 ZZT\tRoof dent\t£400.00",
    ]
    reports = read("a.pdf", pdf(page("Fleet damage summary", *rows, "Total\t\t£520.00", "Printed on 3 April")))
    assert all(isinstance(report, Report) for report in reports)
    assert [(report.registration, report.text, report.cost) for report in reports] == [
        ("AB12 CDE", "Dent on the bonnet and a scratch", 120),
        ("XY68 ZZT", "Roof dent", 400),
    ]


def test_markdown(one, stated):
    table = "| Part | Damage | Cost |\n|---|---|---|\n| Bonnet | Dent | £120 |\n| Front bumper | Scratch | £80 |"
    report = one("a.md", f"**Claim number:** 77\n**Registration:** AB12 CDE\n\n{table}\n\n**Total:** £200")
    assert (report.id, report.registration, report.cost) == ("77", "AB12 CDE", 200)
    assert stated(report, "cost") == [("Hood", None, "Dent", 120), ("Bumper", "front", "Scratch", 80)]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")
def test_arabic_that_a_browser_printed(one, tmp_path):
    lines = ["الصدام الأمامي مكسور ويوجد خدش عميق في الباب الخلفي الأيمن", "ضريبة القيمة المضافة 15%"]
    html = "".join(f"<p>{line}</p>" for line in lines)
    (tmp_path / "a.html").write_text(f"<meta charset=utf-8><body dir=rtl style=\"font: 12pt 'DejaVu Sans'\">{html}")
    options = ["--headless", "--no-sandbox", "--no-pdf-header-footer", "--disable-background-networking"]
    subprocess.run(["chromium", *options, "--print-to-pdf=a.pdf", "a.html"], cwd=tmp_path, check=True)
    assert one("a.pdf").text.splitlines() == lines


def test_a_number_in_groups_is_one_id(one):
    assert one("a.txt", "Facture n° 48 217\nCapot rayé.").id == "48 217"
