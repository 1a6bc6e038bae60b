"""Tables in every format, as people save them."""

import datetime
import io
import json
from decimal import Decimal

import openpyxl
import polars
import pytest
from odf import opendocument, table, text

from extractors.readers import objects
from kg.identity import content_digest
from ontology.records import Report

NAMES = ["id", "text", "date", "registration", "mileage", "mileage_unit", "cost", "currency", "color", "garage"]
ROWS = [
    [1, "Capot rayé", datetime.date(2025, 4, 3), "AB-123-CD", 12345, "km", 1234.56, "EUR", "white", "Nord"],
    [2, "Aile enfoncée", datetime.date(2025, 4, 25), "EF-456-GH", 800, "km", 1200, "EUR", "grey", "Sud"],
]
CLEAN = "\n".join(",".join(map(str, row)) for row in [NAMES, *ROWS])
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
FRENCH = (
    "Export des sinistres;;\r\n\r\n"
    "N° Dossier;COMMENTAIRE;Date;Immatriculation;Kilométrage;Coût;Couleur;GARAGE\r\n"
    "1;Capot rayé ;03/04/2025;ab-123-cd;12\xa0345 km;1.234,56 €;Blanche;Nord\r\n;;;;\r\n"
    "2;Aile enfoncée;25/04/2025;EF-456-GH;800 KM;1.200 €;gris;Sud\r\n"
    "Total;;;;;2.434,56 €;;\r\n"
)
ARABIC = (
    "رقم التقرير,ملاحظات,التاريخ,رقم اللوحة,العداد (كم),التكلفة,اللون,garage\n"
    "1,Capot rayé,٣ أبريل ٢٠٢٥,AB-123-CD,١٢٣٤٥,١٬٢٣٤٫٥٦ يورو,أبيض,Nord\n"
    "2,Aile enfoncée,٢٥/٠٤/٢٠٢٥,EF-456-GH,800,1200 EUR,رمادي,Sud\n"
)
AMERICAN = (
    "reportId\tNotes\tInspection Date\tLicense Plate\tmileage_km\tRepair Cost (EUR)\tColour\tGarage\n"
    "1\tCapot rayé\t4/3/25 9:30 AM\tAB-123-CD\t12,345\t1,234.56\tWHITE\tNord\n"
    "2\tAile enfoncée\t4/25/25\tEF-456-GH\t800\t1,200\tGray\tSud\n"
)


def xlsx(**sheets):
    workbook, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(content)
    return content.getvalue()


def ods(rows):
    document, sheet, content = opendocument.OpenDocumentSpreadsheet(), table.Table(name="a"), io.BytesIO()
    for values in rows:
        sheet.addElement(row := table.TableRow())
        for value in values:
            typed = (
                {"valuetype": "float", "value": value} if isinstance(value, int | float) else {"valuetype": "string"}
            )
            row.addElement(cell := table.TableCell(**typed))
            cell.addElement(text.P(text=str(value)))
    document.spreadsheet.addElement(sheet)
    document.write(content)
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    polars.DataFrame(RECORDS).write_parquet(content)
    return content.getvalue()


SAVED = {
    "windows.csv": lambda: FRENCH.encode("cp1252"),
    "bom.csv": lambda: FRENCH.encode("utf-8-sig"),
    "pandas.csv": lambda: (
        CLEAN.replace("\n1,", "\n1.0,").replace("Capot ", "Capot\xa0").replace("1234.56", "１２３４．５６")
    ),
    "units.csv": lambda: CLEAN.replace("\n", "\n,,,,km,,€,,,\n", 1),
    "list.jsonl": lambda: json.dumps(RECORDS, default=str, indent=1),
    "arabic.csv": lambda: ARABIC,
    "american.tsv": lambda: AMERICAN,
    "unicode.txt": lambda: AMERICAN.encode("utf-16"),
    "a.xlsx": lambda: xlsx(a=[["Damage report"], [], *([None, *row] for row in [NAMES, *ROWS])]),
    "a.ods": lambda: ods([NAMES, *ROWS]),
    "a.parquet": parquet,
    "a.json": lambda: json.dumps(RECORDS, default=str, indent=2).encode("utf-16"),
    "envelope.json": lambda: json.dumps({"count": 2, "reports": RECORDS}, default=str),
    "lines.json": lambda: "\n".join(json.dumps(record, default=str) for record in RECORDS),
    "a.jsonl": lambda: "\r\n\r\n".join(json.dumps(record, default=str) for record in RECORDS),
    "a.html": lambda: "<table>" + "".join("<tr>" + "".join(f"<td>{value}" for value in row) for row in [NAMES, *ROWS]),
}


def said(reports):
    return [(report.id, content_digest(report)) if isinstance(report, Report) else report for report in reports]


def test_a_clean_file(read):
    first, _ = read("clean.csv", CLEAN)
    assert (first.id, first.date, first.mileage, first.cost) == (
        "1",
        datetime.date(2025, 4, 3),
        12345,
        Decimal("1234.56"),
    )
    assert first.attributes == {"garage": "Nord"}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_clean_file_s_reports(read, name):
    assert said(read(name, SAVED[name]())) == said(read("clean.csv", CLEAN))


def test_a_large_json_list_is_streamed_to_the_same_reports(read, monkeypatch):
    monkeypatch.setattr(objects, "_PARSED_WHOLE", 0)
    assert said(read("a.json", SAVED["a.json"]())) == said(read("clean.csv", CLEAN))


@pytest.mark.parametrize("encoding", ["mac-roman", "cp850"])
@pytest.mark.parametrize("text", ["Capot rayé", "éraflure", "Portière", "Choc à gauche", "Mégane dented", "CAPOT RAYÉ"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_mac_and_dos_accents_are_not_misread(one, why, name, text, encoding):
    content = (f"id,text\n1,{text}" if name == "a.csv" else text).encode(encoding)
    assert "--encoding, such as mac-roman, cp850" in why(name, content)
    assert one(name, encoding=encoding).text == text


@pytest.mark.parametrize("text", ["Škoda dented £650", "créée à l’arrière… cœur “x” – 5 €", "Citroën N° 5 ÉTAT"])
def test_windows_text_is_not_taken_for_garbled(one, text):
    assert one("a.csv", f"id,text\n1,{text}".encode("cp1252")).text == text


def test_an_empty_parquet_row_is_passed_over(read, tmp_path):
    polars.DataFrame({"id": ["1", None, " ", "2"], "text": ["Hood dented", None, "", "Door dented"]}).write_parquet(
        tmp_path / "a.parquet"
    )
    assert [(report.id, report.where[-5:]) for report in read("a.parquet")] == [("1", "row 1"), ("2", "row 4")]


def test_the_encoding_is_found_wherever_the_first_accent_is(read):
    assert (
        read("a.csv", ("id,text\n" + f"1,{'dent ' * 400}\n" * 60 + "2,Capot rayé\n").encode("cp1252"))[-1].text
        == "Capot rayé"
    )
    assert read("a.csv", "id,text\n1,خدش في الباب الأمامي".encode("cp1256"))[0].text == "خدش في الباب الأمامي"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,Dent,about ten", "'about ten' is not a number"),
        ("2,Dent,à chiffrer", "if it means unknown, give --missing 'cost=à chiffrer'"),
        ("2,Dent,100-200", "is not a number"),
        ("2,Dent,1.2.3", "is not a number"),
        ("2,Dent, scratch,5", "4 cells under a header of 3"),
        ("2,,", "its text is empty"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_is_read(read, row, cause):
    first, bad, last = read("a.csv", f"id,text,cost\n1,Dent,N/A\n{row}\n3,Dent,NaN\n")
    assert (first.id, last.id, last.cost) == ("1", "3", None)
    assert bad.where.endswith("a.csv, row 3") and cause in bad.reason


def test_files_that_are_cut_short_or_have_no_header(why):
    assert "truncated?" in why("a.csv", 'id,text\n1,Dent\n2,"Scratch on')
    assert "truncated?" in why("a.csv", "id,text,cost\n1,Dent,5\n2,Scr")
    assert "line 2: it is not valid JSON" in why("a.jsonl", '{"text": "Dent"}\n{"text": "Scr')
    assert "nested too deeply" in why("a.jsonl", "[" * 100_000)
    assert "nested" in why("a.json", '{"a":' * 20 + "1" + "}" * 20)
    assert "--column" in why("a.csv", "Damage report\nfoo,bar\n1,Dent")
    assert "nothing under its header" in why("a.csv", "id,text\n")
    assert "both hold the cost" in why("a.csv", "text,Estimated cost,Final cost\nDent,1,2")


def test_a_formula_without_its_result_is_not_an_empty_cell(why):
    assert "row 2: it has a formula" in why("a.xlsx", xlsx(a=[["text", "cost"], ["Dent", "=2*50"], ["Rust", None]]))


def test_each_sheet_is_read_or_named(read):
    content = xlsx(May=[["text"], ["Dent"]], Legend=[["a", "b"]], June=[["text"], ["Rust"]])
    may, legend, june = read("a.xlsx", content)
    assert (may.text, june.text, legend.skipped, legend.where[-12:]) == ("Dent", "Rust", True, "sheet Legend")
    assert [report.text for report in read("a.xlsx", sheet="june")] == ["Rust"]
