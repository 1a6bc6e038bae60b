"""Tables that are not one line a row: wide rows, checklists, sums, merged cells and lists of parts."""

import openpyxl
import pytest

from ontology.records import Report

BOTH = [("Bumper", "front", "Scratch", 120), ("Hood", None, "Dent", 300)]


@pytest.mark.parametrize(
    "header",
    [
        "Part 1,Damage 1,Cost 1,Part 2,Damage 2,Cost 2,Part 3,Damage 3,Cost 3",
        "Part 1,Damage 1,Cost 1 (€),Part 2,Damage 2,Cost 2 (€),Part 3,Damage 3,Cost 3 (€)",
        "part,damage,cost,part.1,damage.1,cost.1,part.2,damage.2,cost.2",
    ],
)
def test_numbered_columns_are_lines(read, stated, header):
    damaged, sound = read("a.csv", f"id,Total,{header}\n1,500,Front bumper,Scratch,120,Bonnet,Dent,300,,,\n2\n")
    assert (damaged.cost, stated(damaged, "cost"), sound.id, sound.findings) == (500, BOTH, "2", ())


def test_a_column_for_each_part_gives_the_damages_that_its_cells_name(one, stated):
    header = "id,Front bumper,Rear bumper,NSF door,Sunroof,Doors,Seats,Labour cost,Cost"
    report = one("a.csv", f"{header}\n1,Scratch,no scratch,Dent,Y,5,leather,90,400\n")
    assert stated(report, "cost") == [("Bumper", "front", "Scratch", None), ("Door", "front left", "Dent", None)]
    assert (report.cost, [line.amount for line in report.cost_lines], report.attributes["doors"]) == (400, [90], "5")


@pytest.mark.parametrize(
    ("yes", "no"), [("X", ""), ("Yes", "No"), ("1", "0"), ("TRUE", "FALSE"), ("✓", "-"), ("Y", "N")]
)
def test_a_checklist_gives_only_what_is_ticked(one, stated, yes, no):
    kinds = one("a.csv", f"id,part,scratch,dent\n1,Bonnet,{yes},{no}\n1,Roof,{no},{no}\n")
    flags = one("a.csv", f"id,part,damaged\n1,Bonnet,{no}\n1,Roof,{yes}\n")
    assert stated(kinds) + stated(flags) == [("Hood", None, "Scratch"), ("Roof", None, "UnspecifiedDamage")]


@pytest.mark.parametrize("row", ["1,Vehicle total,,420", "1,Sous-total carrosserie,,300", ",,,420", "1 Total,,,420"])
def test_a_sum_is_neither_a_line_nor_a_report(read, row):
    results = read("a.csv", f"id,part,damage,cost\n1,Front bumper,Scratch,120\n1,Bonnet,Dent,300\n{row}\n")
    (report,) = [each for each in results if isinstance(each, Report) or not each.skipped]
    assert [line.amount for line in report.cost_lines] == [120, 300]


def test_a_line_that_only_has_the_word_total_is_kept(one):
    report = one("a.csv", "id,part,damage,cost\n1,Bonnet,Dent,300\n1,Huile Total 5W30,,45\n")
    assert [line.amount for line in report.cost_lines] == [300, 45]


@pytest.mark.parametrize(
    ("header", "cells"),
    [("Qty,Unit price", "2,30"), ("Parts,Labour", "40,20"), ("Parts,Labour,Labour rate", "40,0.5,40")],
)
def test_a_total_that_is_its_lines_amount_is_not_the_reports(one, header, cells):
    report = one("a.csv", f"id,part,damage,{header},Total\n1,Bonnet,Dent,{cells},60\n1,Roof,Dent,{cells},60\n")
    assert (report.cost, [finding.cost for finding in report.findings]) == (None, [60, 60])


@pytest.mark.parametrize("header", ["End,Side", "Front/Rear,Left/Right", "Position,Side", "AV/AR,G/D"])
def test_the_end_and_the_side_may_have_a_column_each(one, header):
    report = one("a.csv", f"id,part,{header},damage\n1,door,F,R,dent\n1,door,R,L,dent\n1,door,R,R,dent\n")
    assert [finding.place for finding in report.findings] == ["front right", "rear left", "rear right"]


def test_a_location_that_is_no_place_on_the_car_is_an_attribute(one):
    report = one("a.csv", "id,Location,part,side,damage\n1,Left Bank depot,door,right,dent\n")
    assert (report.findings[0].place, report.attributes) == ("right", {"location": "Left Bank depot"})


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ("Bonnet + Roof", [("Hood", None), ("Roof", None)]),
        ("Front bumper / Rear bumper", [("Bumper", "front"), ("Bumper", "rear")]),
        ("Aile AVG et porte ARD", [("Fender", "front left"), ("Door", "rear right")]),
        ("Left door & wing", [("Door", "left"), ("Fender", "left")]),
    ],
)
def test_each_part_of_a_list_keeps_its_place(one, stated, parts, expected):
    assert [found[:2] for found in stated(one("a.csv", f"id,part,damage\n1,{parts},Dent\n"))] == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,part,side,damage,cost\nB1,Front door,Left,Dent,100\n,,Right,Chip,50\n"),
        (
            "a.html",
            "<table><tr><th>id<th>Part<th>Side<th>Damage<th>Cost"
            "<tr><td rowspan=2>B1<td rowspan=2>Front door<td>Left<td>Dent<td>100<tr><td>Right<td>Chip<td>50</table>",
        ),
    ],
)
def test_merged_cells_reach_down(one, stated, name, content):
    assert stated(one(name, content), "cost") == [
        ("Door", "front left", "Dent", 100),
        ("Door", "front right", "Chip", 50),
    ]


@pytest.mark.parametrize(
    ("columns", "cells", "lines"),
    [
        ("part,unit_price,labour_cost", "Bonnet,400,120", {"parts": 400, "labour": 120}),
        ("part,Qty,Unit price,Labour", "Bonnet,2,200,120", {"parts": 400, "labour": 120}),
        ("part,Unit price,Hours,Labour rate", "Bonnet,400,2,60", {"parts": 400, "labour": 120}),
        ("part,Hours,Rate,Labour cost", "Bonnet,2,60,120", {"labour": 120}),
        ("part,Labour rate,Labour cost", "Bonnet,60,120", {"labour": 120}),
        ("part,Action,Hours,Price", "Bonnet,Replace,2.5,400", {"parts": 400}),
        ("Description,Parts,Labour,Paint", "Bonnet dented,400,120,50", {"parts": 400, "labour": 120, "paint": 50}),
        ("Parts,Labour", "Bonnet,120", {"labour": 120}),
    ],
)
def test_every_amount_of_a_row_is_counted_once(one, columns, cells, lines):
    assert {line.kind: line.amount for line in one("a.csv", f"id,{columns}\n1,{cells}").cost_lines} == lines


def test_a_cost_that_a_join_repeats_on_every_line_is_the_reports(read):
    rows = [f"{cost},{part},Dent,{cost}" for cost in (1500, 800, 950) for part in ("Bonnet", "Roof")]
    table = "\n".join(["id,part,damage,repair_cost", *rows])
    assert [(report.cost, report.cost_lines) for report in read("a.csv", table)] == [(1500, ()), (800, ()), (950, ())]
    for reports in (read("a.csv", columns={"repair_cost": "cost"}), read("b.csv", f"{table}\n950,Door,Dent,70")):
        assert (reports[0].cost, [line.amount for line in reports[0].cost_lines]) == (None, [1500, 1500])


def test_a_report_that_is_listed_twice_counts_once_and_a_row_listed_twice_does_not(read, stated):
    block = "1,Front bumper,Scratch,120\n1,Bonnet,Dent,300\n"
    twice, alike = read("a.csv", f"id,part,damage,cost\n{block}2,Roof,Dent,50\n2,Roof,Dent,50\n{block}")
    assert (stated(twice, "cost"), stated(alike, "cost")) == (BOTH, [("Roof", None, "Dent", 100)])
    assert ("repeated" in twice.warnings[0], alike.warnings) == (True, ())


def test_an_estimate_beside_a_claim_number_is_an_amount(read):
    reports = read("a.csv", "Claim No,Description,Estimate\nC1,Roof dent,450\nC2,Bonnet dent,450")
    assert [(report.id, report.cost) for report in reports] == [("C1", 450), ("C2", 450)]


def test_a_summary_sheet_and_an_average_are_no_reports(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [("id", "Make", "text", "cost"), (1, "Ford", "Roof dent", 100), ("Average", None, None, 100)]:
        book.active.append(row)
    summary = book.create_sheet("By make")
    for row in [("Make", "Repair cost"), ("Ford", 100)]:
        summary.append(row)
    book.save(tmp_path / "a.xlsx")
    report, passed_over = read("a.xlsx")
    assert (report.id, passed_over.skipped, "summary" in passed_over.reason) == ("1", True, True)
    assert [each.cost for each in read("a.xlsx", sheet="By make")] == [100]


def test_columns_named_in_two_languages(one, stated):
    report = one(
        "a.csv", "Plate No / رقم اللوحة,القطعة / Part,Damage / الضرر,Cost (AED) / التكلفة\nK 458,Bonnet,Dent,300"
    )
    assert (report.registration, report.currency, stated(report, "cost")) == ("K 458", "AED", BOTH[1:])


@pytest.mark.parametrize("separator", [", ", "; ", " | ", "/", "\n", " and "])
@pytest.mark.parametrize("columns", ["damage,part", "cost,damage"])
def test_each_listed_part_keeps_its_own_place(one, stated, columns, separator):
    parts = separator.join(["Front bumper", "roof", "RR door", "wing"])
    report = one("a.csv", f'id,{columns}\n1,{"Dent" if "part" in columns else 90},"{parts}"')
    places = [("Bumper", "front"), ("Roof", None), ("Door", "rear right"), ("Fender", "rear right")]
    assert [(part, place, action) for part, place, _, action in stated(report, "action")] == [
        (*each, None) for each in places
    ]


@pytest.mark.parametrize(
    "table",
    [
        "Panel,Type,Cost\n1,Front bumper,Scratch,120\n1,Bonnet,Dent,300",
        "Damage Area,Damage Type,Parts cost\n1,Front bumper,Scratch,120\n1,Bonnet,Dent,300",
        "Part,Damage,Montant HT,Montant TTC\n1,Front bumper,Scratch,100,120\n1,Bonnet,Dent,250,300",
        "Part,Damage,Cost,VAT,Total\n1,Front bumper,Scratch,120,24,144\n1,Bonnet,Dent,300,60,360",
        "Part,Damage,Cost\n1,Front bumper,Scratch,120\n1,Bonnet,Dent,300\n1,Roof,لا يوجد,£ -\n,,VAT 20%,84",
    ],
)
def test_lines_as_firms_keep_them(one, stated, table):
    assert stated(one("a.csv", f"id,{table}"), "cost") == BOTH


def test_a_comment_is_about_its_lines_part_and_prose_is_found_under_any_name(one):
    lines = "1,Front bumper,scuffed on the corner\n1,Bonnet,roof dented too\n1,Door,ask the driver"
    text = "Front bumper: scuffed on the corner\nroof dented too\nask the driver"
    assert one("a.csv", f"id,part,comments\n{lines}").text == text
    assert one("b.csv", "id,Depot,What happened,cost\n1,Leeds,Rear bumper cracked,500").text == "Rear bumper cracked"


def test_an_arabic_model_column_may_hold_the_year(one):
    report = one("a.csv", "نوع السيارة,الموديل,الوصف\nتويوتا كامري,2019,خدش في الباب")
    assert (report.model, report.year) == ("Camry", 2019)


def test_a_sheet_of_claims_is_joined_to_its_sheet_of_damage(read, stated, tmp_path):
    book = openpyxl.Workbook()
    for row in [("Claim No", "Reg", "Cost"), (1, "AB19 CDE", 500), (2, "CD20 EFG", 80)]:
        book.active.append(row)
    lines = book.create_sheet("Damage")
    lines.append(("Claim No", "Part", "Damage", "Cost"))
    for row in [(3, "Roof", "Dent", 9), (1, "Front bumper", "Scratch", 120), (None, "Bonnet", "Dent", 300)]:
        lines.append(row)
    book.save(tmp_path / "a.xlsx")
    joined, alone, orphan = read("a.xlsx")
    assert (joined.registration, joined.cost, stated(joined, "cost")) == ("AB19 CDE", 500, BOTH)
    assert (alone.cost, alone.findings, orphan.id, len(orphan.findings)) == (80, (), "3", 1)


def test_a_dollar_amount_is_not_taken_for_another_currency(why):
    assert "both in EUR and in dollars" in why("a.csv", "text,cost,price\nDent,400 EUR,$9000")


def test_a_total_beside_a_claim_number_stays_the_reports(one):
    assert one("a.csv", "Claim ID,Part,Damage,Cost,Total\nC1,Bonnet,Dent,120,520\nC1,Roof,Dent,400,").cost == 520
