"""Estimates and invoices: two real ones, four public invented ones, and French ones laid out here."""

import datetime
import io
import shutil
from decimal import Decimal

import docx
import openpyxl
import pypdfium2
import pytest

from extractors.readers.highlight import boxes_of

EXPERTISE = """\
CABINET D'EXPERTISE DU LITTORAL                    RAPPORT D'EXPERTISE

N° Sinistre : 2025-44817      Date d'expertise : 03/04/2025
Marque : RENAULT    Modèle : CLIO IV    Couleur :      Energie : GO
Immatriculation : EK-482-LM   Kilométrage : 96 300
Mise en circulation : 12/06/2018

!-----!----------------------!------!-----------!
! Qté ! Libellé              ! Opé. !    Mnt HT !
!-----!----------------------!------!-----------!
!   1 ! PARE-CHOCS AV        ! E    !    312,40 !
!   1 ! PROJECT AVD          ! E    !  1 104,00 !
!   1 ! AILE AVD             ! R    !      0,00 !
!   1 ! CALANDRE             ! D    !      0,00 !
!   1 ! PORTE AVD            ! P    !      0,00 !
!   6 ! AGRAFE PARE-CHOCS    ! E    !      9,60 !
!-----!----------------------!------!-----------!

! Main d'oeuvre ! Temps !  Taux ! Montant HT !
! T1            !  2,50 ! 58,00 !     145,00 !
! T2            !  1,50 ! 64,00 !      96,00 !
! Peinture      !  3,00 ! 64,00 !     192,00 !

Dommages antérieurs :
Hayon enfoncé, jante ARG rayée.

Total HT : 1 859,00     TVA 20 % : 371,80     Total TTC : 2 230,80 €
"""

FACTURE = """\
GARAGE MARTIN - FACTURE N° F2025-0042 du 05/06/2025
Client : M. Durand          Véhicule : Citroën C3 - Immat. FG-456-HJ - 54 210 km

Réf.        Désignation                      Qté    PU HT     Remise   TVA    Total HT
PIÈCES
98765432    Pare-chocs avant à peindre       1      280,00    10 %     20 %   252,00
12345678    Optique avant gauche             1      310,50             20 %   310,50
            Kit agrafes                      1      8,00               20 %   8,00
MAIN D'OEUVRE
T1          Dépose/repose pare-chocs AV      1,50   55,00              20 %   82,50
T2          Réparation aile AVG              2,00   62,00              20 %   124,00
            Peinture                         3,00   62,00              20 %   186,00
            Geste commercial                 1      -20,00             20 %   -20,00

Total HT      TVA 20 %      Total TTC      Acompte     Net à payer
943,00        188,60        1 131,60       200,00      931,60 €
"""

TWO_TABLES = """\
Smith Bodyworks Ltd                              Estimate No: 7781
Reg: YD19 KLM    Make/Model: Ford Fiesta    Mileage: 41,200
Date: 13 May 2025

PARTS
Description                 Part No.      Qty      Price
N/S/F wing                  2145678       1        £142.10
O/S headlamp                2233445       1        £260.00
Parts total                                        £402.10

LABOUR
Description                       Hours     Rate      Amount
Repair bonnet                     2.5       £45.00    £112.50
Strip and refit front bumper      1.0       £45.00    £45.00
Blend N/S/F door                  1.0       £45.00    £45.00
Labour total                                          £202.50

Paint and materials                                   £120.00
Sub Total                                             £724.60
VAT @ 20%                                             £144.92
Total                                                 £869.52
Less excess                                           £250.00
"""

DEVIS_HEADER = ["Désignation", "Qté", "P.U. HT", "Montant HT"]
DEVIS = [
    ["Remplacement rétroviseur gauche", "1", "189,90", "189,90 €"],
    ["Remplacement feu arrière droit", "1", "1 142,00", "1 142,00 €"],
    ["Redressage porte arrière gauche", "2,5", "60,00", "150,00 €"],
    ["Dépose/repose pare-chocs arrière", "0,5", "60,00", "30,00 €"],
    ["Raccord peinture aile arrière gauche", "1", "60,00", "60,00 €"],
    ["Ingrédients peinture", "1", "45,10", "45,10 €"],
]
DEVIS_KEYS = [["Devis n°", "D-2025-118"], ["Date", "14/03/2025"], ["Véhicule", "Peugeot 208"], ["Immat.", "AB-123-CD"]]
DEVIS_TOTALS = [["Total HT", "1 617,00 €"], ["TVA 20 %", "323,40 €"], ["Total TTC", "1 940,40 €"]]
TERMS = "Devis valable 30 jours, sous réserve de dommages cachés sur le radiateur."


def devis_pdf(pdf, rows=DEVIS):
    """The keys are all drawn before their values, one row wraps, and the table goes on over a page."""

    def row(y, cells, edges=(50, -340, -430, -540)):
        return [(x, y, text) for x, text in zip(edges, cells, strict=True)]

    head = [(50, 40, "Carrosserie des Tilleuls")]
    first = [(50, 80 + 14 * at, f"{key} :") for at, (key, _) in enumerate(DEVIS_KEYS)]
    first += [(140, 80 + 14 * at, value) for at, (_, value) in enumerate(DEVIS_KEYS)]
    first += row(170, DEVIS_HEADER) + row(186, rows[0])
    first += [*row(200, ["Remplacement feu", *rows[1][1:]]), (50, 211, "arrière droit"), (270, 810, "Page 1 / 2")]
    second = [cell for at, cells in enumerate(rows[2:]) for cell in row(70 + 14 * at, cells)]
    second += [cell for at, pair in enumerate(DEVIS_TOTALS) for cell in row(150 + 14 * at, pair, (380, -540))]
    return pdf(head + first, [*head, *second, (50, 230, TERMS), (270, 810, "Page 2 / 2")])


def devis_docx(_):
    document, content = docx.Document(), io.BytesIO()
    for rows in (DEVIS_KEYS, [DEVIS_HEADER, *DEVIS], DEVIS_TOTALS):
        table = document.add_table(len(rows), len(rows[0]))
        for row, texts in zip(table.rows, rows, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    document.add_paragraph(TERMS)
    document.save(content)
    return content.getvalue()


def devis_html(_):
    keys = "".join(f"<dt>{key}<dd>{value}" for key, value in DEVIS_KEYS)
    rows = "".join("<tr>" + "".join(f"<td>{text}" for text in row) for row in [DEVIS_HEADER, *DEVIS])
    totals = "".join(f"<tr><td colspan=3>{name}<td><b>{amount}</b>" for name, amount in DEVIS_TOTALS)
    return f"<style>p{{}}</style><dl>{keys}</dl><table>{rows}{totals}</table><p>{TERMS}".encode("cp1252")


def devis_xlsx(_):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in [*DEVIS_KEYS, [], DEVIS_HEADER, *DEVIS, *(["", "", *pair] for pair in DEVIS_TOTALS), [TERMS]]:
        workbook.active.append(row)
    workbook.save(content)
    return content.getvalue()


def scanned(pdf, content, turn=0.0):
    pages = []
    for page in pypdfium2.PdfDocument(content):
        picture = io.BytesIO()
        page.render(200 / 72).to_pil().rotate(turn, resample=3, fillcolor="white").save(picture, "jpeg")
        pages.append([(0, 0, picture.getvalue())])
    return pdf(*pages)


def check_devis(report, stated, prose):
    assert (report.id, report.date, report.registration) == ("D-2025-118", datetime.date(2025, 3, 14), "AB-123-CD")
    assert (report.brand, report.model) == ("Peugeot", "208")
    assert (report.cost, report.currency, report.tax_basis) == (Decimal("1940.40"), "EUR", "gross")
    assert stated(report, "action") == [
        ("Mirrors", "left", "WorkNeeded", "replace"),
        ("TailLight", "right", "WorkNeeded", "replace"),
        ("Door", "rear left", "WorkNeeded", "repair"),
    ]
    assert [line.operation for line in report.cost_lines] == ["replace", "replace", "repair", "refit", "blend", "paint"]
    assert sum(line.amount for line in report.cost_lines) == Decimal(report.attributes["net_total"]) == 1617
    assert {line.attributes["tax_basis"] for line in report.cost_lines} == {"net"}
    assert not report.warnings
    assert "radiateur" not in prose(report)


@pytest.mark.parametrize("make", [devis_pdf, devis_docx, devis_html, devis_xlsx])
def test_a_devis_reads_the_same_in_every_format(one, pdf, stated, prose, make):
    check_devis(one(make.__name__.replace("_", "."), make(pdf)), stated, prose)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")
@pytest.mark.parametrize("turn", [0.0, 0.8, 180.0])
def test_a_scanned_devis_is_read_even_askew_or_upside_down(one, pdf, stated, prose, turn):
    report = one("scan.pdf", scanned(pdf, devis_pdf(pdf), turn))
    check_devis(report, stated, prose)
    assert not report.photos


def test_without_tesseract_a_scanned_page_is_unread_and_never_undamaged(one, why, pdf, monkeypatch):
    monkeypatch.setenv("PATH", "")
    scan = scanned(pdf, pdf([(50, 50, "Capot rayé")]))
    assert "Tesseract is not installed" in why("scan.pdf", scan)
    mixed, content = pypdfium2.PdfDocument(pdf([(50, 50, "Porte enfoncée")])), io.BytesIO()
    mixed.import_pages(pypdfium2.PdfDocument(scan))
    mixed.save(content)
    assert one("mixed.pdf", content.getvalue()).warnings == (
        "page 2 was not read: it is a scan, and Tesseract is not installed",
    )


@pytest.mark.parametrize("form", ["txt", "pdf"])
def test_a_rapport_d_expertise(one, pdf, stated, prose, form):
    lines = [(40, 40 + 11 * at, line) for at, line in enumerate(EXPERTISE.splitlines())]
    report = one(f"rapport.{form}", EXPERTISE if form == "txt" else pdf(lines, font="Courier"))
    assert (report.id, report.date, report.registration) == ("2025-44817", datetime.date(2025, 4, 3), "EK-482-LM")
    assert (report.brand.upper(), report.model.upper()[:4], report.color, report.fuel) == (
        "RENAULT",
        "CLIO",
        None,
        "diesel",
    )
    assert (report.mileage, report.cost, report.currency, report.tax_basis) == (
        96300,
        Decimal("2230.80"),
        "EUR",
        "gross",
    )
    assert stated(report, "action", "cost") == [
        ("Bumper", "front", "WorkNeeded", "replace", None),
        ("Headlight", "right", "WorkNeeded", "replace", None),
        ("Fender", "front right", "WorkNeeded", "repair", None),
    ]
    sums = [
        sum(line.amount for line in report.cost_lines if line.kind == kind) for kind in ("parts", "labour", "paint")
    ]
    assert sums == [1426, 241, 192]
    assert not report.warnings
    assert "Hayon" not in prose(report)


def test_an_invoice_with_sections_and_totals_in_a_row(one, stated):
    report = one("a.txt", FACTURE)
    assert (report.id, report.date, report.mileage) == ("F2025-0042", datetime.date(2025, 6, 5), 54210)
    assert (report.cost, report.warnings) == (Decimal("1131.60"), ())
    assert [finding[:2] for finding in stated(report)] == [
        ("Bumper", "front"),
        ("Headlight", "left"),
        ("Fender", "front left"),
    ]
    assert [line.kind for line in report.cost_lines[:6]] == ["parts"] * 3 + ["labour", "labour", "paint"]


def test_parts_and_labour_in_two_tables(one, stated):
    report = one("a.txt", TWO_TABLES)
    assert (report.cost, report.currency, report.warnings) == (Decimal("869.52"), "GBP", ())
    assert [(finding[0], finding[3]) for finding in stated(report, "action")] == [
        ("Fender", "replace"),
        ("Headlight", "replace"),
        ("Hood", "repair"),
    ]
    assert sum(line.amount for line in report.cost_lines) == Decimal(report.attributes["net_total"])


def test_a_list_of_prices_needs_no_header(one, stated):
    report = one(
        "a.txt", "Réparation hayon ...... 200,00 €\nDépose/repose feu gauche ...... 20,00 €\nTotal ...... 220,00 €"
    )
    assert (stated(report, "cost"), report.cost, report.warnings) == ([("Tailgate", None, "WorkNeeded", 200)], 220, ())


def test_a_subtotal_of_parts_beside_unpriced_hours_is_checked_and_is_not_the_cost(one):
    report = one("a.txt", "Description\tAmount\tLabor\nHood\t100.00\t1.5\nDoor\t50.00\t2.0\nSubtotals\t150.00\t4.5")
    assert (report.cost, report.warnings) == (
        None,
        ("the labour hours add up to 3.5, and their printed subtotal is 4.5",),
    )


def test_lines_that_do_not_make_the_printed_total_are_flagged(one, pdf):
    report = one("devis.pdf", devis_pdf(pdf, [*DEVIS[:-1], ["Ingrédients peinture", "1", "45,10", "54,10 €"]]))
    assert report.warnings == ("the lines add up to 1626.00, and the printed total for them is 1617.00",)
    assert report.cost == Decimal("1940.40")


def test_fields_and_lines_have_their_place_on_the_page(one, pdf):
    content = devis_pdf(pdf)
    report = one("devis.pdf", content)
    plate, door = report.field_origins["registration"], report.findings[2].part_origin
    assert report.text[plate.start : plate.end] == "AB-123-CD"
    assert (plate.page, door.page, report.field_origins["cost"].page) == (1, 2, 2)
    assert boxes_of(report.document, report, [(plate.start, plate.end), (door.start, door.end)]) == [
        [(1, plate.box)],
        [(2, door.box)],
    ]
    assert pypdfium2.PdfDocument(content)[0].get_textpage().get_text_bounded(*plate.box).strip() == "AB-123-CD"


@pytest.mark.parametrize(
    ("name", "count", "price", "labour", "paint", "total"),
    [("camry", 203, "5096.70", "82.1", "32.1", "14492.74"), ("modelx", 85, "3682.01", "24.7", "13.5", "7244.02")],
)
def test_real_estimates_give_their_true_values(one, shared_data, name, count, price, labour, paint, total):
    report = one(shared_data / f"documents/ccc_{name}_lines_redacted.pdf")
    lines = [line for line in report.cost_lines if "line" in line.attributes]
    assert [int(line.attributes["line"]) for line in lines] == list(range(1, count + 1))
    sums = [sum(getattr(line, column) or 0 for line in lines) for column in ("amount", "labour_hours", "paint_hours")]
    assert [*sums, report.cost] == [Decimal(value) for value in (price, labour, paint, total)]
    assert sum(line.amount or 0 for line in report.cost_lines) + Decimal(report.attributes["tax"]) == report.cost
    assert not report.warnings
    assert not any(line.damage for line in lines if line.operation not in ("repair", "replace"))


def test_sections_and_notes_give_a_real_estimate_s_lines_their_meaning(one, shared_data, stated, prose):
    camry = stated(one(shared_data / "documents/ccc_camry_lines_redacted.pdf"), "action")
    assert {("Door", "front left", "WorkNeeded", "repair"), ("Bumper", "rear", "Scratch", "repair")} <= set(camry)
    assert {"Mirrors", "TailLight", "WindShield"}.isdisjoint(finding[0] for finding in camry)
    assert ("Hood", "left") not in {finding[:2] for finding in camry}
    assert ("Door", "front right") not in {finding[:2] for finding in camry}  # it is only blended
    assert "SENSOR MISSING" not in prose(one(shared_data / "documents/ccc_modelx_lines_redacted.pdf"))


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("hail_claim_form", "4000.01"),
        ("hail_repair_estimate", "4090.56"),
        ("side_claim_form", "3800"),
        ("side_repair_estimate", "3896.18"),
    ],
)
def test_public_forms_reconcile(one, shared_data, name, total):
    report = one(shared_data / f"documents/synthetic_{name}.pdf")
    assert (report.cost, report.currency, report.warnings) == (Decimal(total), "USD", ())
    assert report.cost_lines and report.registration and len(report.vin) == 17
