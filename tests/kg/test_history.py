import datetime

import pytest

from ontology.errors import InputError, NotFoundError
from ontology.records import Finding, Report
from ontology.terms import DG, OCD

SCRATCH = Finding(DG.Bumper, OCD.Scratch, "rear", "minor")
DENT = Finding(OCD.Door, OCD.Dent, "front left")


def inspection(name, day, *findings, registration="AB-123-CD", vin=None):
    date = day and datetime.date(2025, 1, day)
    return Report(name, "seen", prose=(), date=date, registration=registration, vin=vin, findings=findings)


def statuses(history):
    return {each.report: [(change.status, change.part) for change in each.changes] for each in history.inspections}


def test_the_command_and_the_stored_query_compare_handovers(graph, run):
    graph.ingest(
        [
            inspection("return", 20, DENT, registration="ab 123 cd"),
            inspection("factory", 1),
            inspection("port", 5, SCRATCH),
            inspection("dealer", 9, SCRATCH, DENT),
            inspection("repaired", 25),
            inspection("another car", 7, DENT, registration="ZZ-1-ZZ"),
        ]
    )
    expected = {
        "factory": [],
        "port": [("new", "bumper")],
        "dealer": [("existing", "bumper"), ("new", "door")],
        "return": [("existing", "door"), ("gone", "bumper")],
        "repaired": [("gone", "door")],
    }
    assert list(statuses(graph.history("ab123cd")).items()) == list(expected.items())
    assert graph.history("port") == graph.history("AB-123-CD")
    rows = [
        (row["report"], row["status"], row["part"]) for row in graph.query("history", key="AB-123-CD") if row["part"]
    ]
    assert rows == [(report, *change) for report, changes in expected.items() for change in changes]
    printed = run("history", "AB-123-CD", "--store", graph.path, "--lang", "fr").stdout
    assert "no damage" in printed and "avant gauche" in printed


def test_a_doubtful_match_is_not_called_new(graph):
    later = {
        Finding(DG.Bumper, OCD.Scratch, "rear", "severe"): ["worse"],
        Finding(DG.Bumper, OCD.Scratch, "rear"): ["existing"],
        Finding(DG.Bumper, OCD.Scratch): ["unclear"],
        Finding(DG.Bumper, OCD.Scratch, "rear left"): ["unclear"],
        Finding(DG.Bumper, DG.UnspecifiedDamage, "rear"): ["unclear"],
        Finding(DG.Bumper, OCD.Scratch, "front"): ["new", "gone"],
        Finding(DG.Bumper, OCD.Dent, "rear"): ["new", "gone"],
    }
    graph.ingest(
        inspection(f"{number}/{day}", day, finding, registration=f"CAR{number}")
        for number, after in enumerate(later)
        for day, finding in ((1, SCRATCH), (2, after))
    )
    found = [graph.history(f"CAR{number}").inspections[1].changes for number in range(len(later))]
    assert [[change.status for change in changes] for changes in found] == list(later.values())


def test_an_uncertain_order_is_said(graph):
    graph.ingest([inspection("10", 1, SCRATCH, DENT), inspection("9", 1, SCRATCH), inspection("lost", None, DENT)])
    history = graph.history("9")
    assert statuses(history) == {
        "9": [("first", "bumper")],
        "10": [("existing", "bumper"), ("new", "door")],
        "lost": [("undated", "door")],
    }
    assert ["one date" in history.warnings[0], "no date" in history.warnings[1]] == [True, True]


def test_a_plate_joins_its_vin_unless_it_was_on_two_cars(graph):
    graph.ingest(
        [
            inspection("1", 1, SCRATCH, vin="VIN1"),
            inspection("2", 2, SCRATCH),
            inspection("3", 3, vin="VIN1", registration=None),
        ]
    )
    assert [list(statuses(graph.history(key))) for key in ("vin1", "AB123CD", "2", "3")] == [["1", "2", "3"]] * 4
    graph.ingest(inspection("4", 4, vin="VIN2"))
    assert list(statuses(graph.history("VIN1"))) == ["1", "3"]
    with pytest.raises(InputError, match="VIN1, VIN2"):
        graph.history("AB-123-CD")


def test_placeholder_plates_make_no_vehicle(graph):
    graph.ingest([inspection("1", 1, SCRATCH, registration="N/A"), inspection("2", 2, registration="N/A")])
    assert list(statuses(graph.history("1"))) == ["1"]
    with pytest.raises(NotFoundError):
        graph.history("N/A")


def test_q5_finds_a_plate_however_it_is_typed_also_beside_a_vin(graph):
    with_vin = {"id": "1", "text": "Hood dented", "registration": "AB-123-CD", "vin": "VF1RFB00066123456"}
    mention = {"id": "3", "text": "Roof dented by AB123CD", "vin": "VF1RFB00066123457"}
    graph.ingest([with_vin, {"id": "2", "text": "Roof dented", "registration": "AB 123 CD"}, mention])
    assert {row["report"] for row in graph.query("q5", key="ab123cd")} == {"1", "2"}


def test_a_cost_with_no_damage_is_not_taken_for_a_clean_inspection_in_silence(graph):
    car = {"registration": "AB-123-CD"}
    graph.ingest(
        [car | {"text": "Hood dented", "date": "2025-01-01"}, car | {"id": "2", "cost": 90, "date": "2025-02-01"}]
    )
    assert "Report 2 has a cost and names no damage" in graph.history("AB-123-CD").warnings[-1]
