import datetime
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.json import encode
from msgspec.structs import replace

from kg.corrections.examples import reviewed_examples
from kg.corrections.log import Correction, Mark, basis_of, key_of
from kg.corrections.queue import next_in_queue, progress, queue
from kg.corrections.replay import CLASS_GONE, FIELD_CHANGED, TEXT_CHANGED, amend
from kg.corrections.review import Review
from kg.store.entries import Derivation
from ontology.errors import ConflictError, InputError, NotFoundError
from ontology.loader import load_ontology
from ontology.records import Finding, Origin, Report
from ontology.terms import DG, OCD, RDFS

TEXT = "The hood is dented. The windshield is cracked."
FINDINGS = "SELECT ?part ?damage { ?p ocd:PartName ?part ; ocd:hasDamage/ocd:DamageType ?damage }"


def found(graph):
    return sorted(graph.query(FINDINGS).rows)


def span(text, words):
    return Origin(text.index(words), text.index(words) + len(words))


@pytest.fixture
def review(graph):
    graph.ingest({"id": "1", "text": TEXT, "mileage": 1000})
    return Review(graph, "1", "desk 1")


def test_corrections_show_in_sparql_with_who_and_when_and_can_be_undone(graph, review):
    untouched = set(graph.report("1").asserted)
    review.edit(0, damage=OCD.Scratch, severity="minor")
    review.reject(1)
    review.add(Finding(OCD.Door, OCD.Dent, "front left"))
    assert found(graph) == [("door", "dent"), ("hood", "scratch")]
    log = graph.query("SELECT * { ?c dg:correctionKind ?kind ; dcterms:creator ?who ; dcterms:created ?when }")
    assert sorted((row["kind"], row["who"]) for row in log) == [(kind, "desk 1") for kind in ("add", "edit", "reject")]
    assert all(row["when"] == review.log[int(row["c"][-1]) - 1].time for row in log)
    for _ in range(3):
        review.undo()
    assert set(graph.report("1").asserted) == untouched
    with pytest.raises(NotFoundError):
        review.undo()


def test_undoing_a_correction_undoes_what_was_built_on_it(graph, review):
    review.edit(0, damage=OCD.Scratch)
    review.reject(1)
    review.accept(0)
    review.approve()
    review.undo(1)
    assert found(graph) == [("hood", "dent")]
    assert review.stored.derivation.review == "corrected"


def test_corrections_survive_a_new_ingest_and_a_new_ontology(graph, review):
    review.reject(1)
    review.set_field("mileage", "12 500 miles")
    graph.ingest({"id": "1", "text": TEXT, "mileage": 1000, "color": "red"})
    with graph.write() as writer:
        writer.put_extension("mine", [(DG.Flap, RDFS.subClassOf, OCD.CarParts)])
        writer.rederive()
    report = graph.report("1").report
    assert (report.mileage, report.mileage_unit, report.color) == (Decimal(12500), "mi", "red")
    assert found(graph) == [("hood", "dent")]
    assert not Review(graph, "1").flags


def test_a_changed_text_flags_corrections_and_keeps_them(graph, review):
    review.edit(0, severity="severe")
    review.reject(1)
    review.approve()
    graph.ingest({"id": "1", "text": "The roof is scratched. " + TEXT, "mileage": 1000})
    review = Review(graph, "1", "desk 2")
    assert set(review.flags.values()) == {TEXT_CHANGED}
    assert found(graph) == [("hood", "dent"), ("roof", "scratch")]
    hood = review.stored.findings[1]
    assert (hood.severity, hood.needs_review, hood.part_origin) == ("severe", True, Origin(27, 31))
    assert graph.query('ASK { ?r dg:reviewStatus "flagged" ; dg:needsReview true ; dg:correction/dg:flag [] }')
    review.approve()
    assert (review.flags, review.stored.derivation.needs_review) == ({}, False)


def test_a_field_that_changed_under_its_correction_is_flagged(graph, review):
    review.set_field("mileage", "2000")
    graph.ingest({"id": "1", "text": TEXT, "mileage": 3000})
    review = Review(graph, "1", "desk 1")
    assert (review.flags, review.stored.report.mileage) == ({1: FIELD_CHANGED}, 2000)
    review.approve()
    assert review.stored.derivation.review == "reviewed"


def test_a_correction_outlives_its_class_and_is_flagged(graph, review):
    with graph.write() as writer:
        writer.put_extension("mine", [(DG.Flap, RDFS.subClassOf, OCD.CarParts)])
    review.add(Finding(DG.Flap, OCD.Dent))
    with graph.write() as writer:
        writer.put_extension("mine", None)
        writer.rederive()
    review = Review(graph, "1")
    assert (review.flags, review.stored.findings[-1].part) == ({1: CLASS_GONE}, DG.Flap)


def test_of_reviewers_who_saw_one_version_only_one_is_heard(graph, review):
    def reject(each):
        try:
            return each.reject(0)
        except ConflictError as error:
            return str(error)

    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(reject, [Review(graph, "1", f"desk {number}") for number in range(3)]))
    winner = outcomes.index(None)
    assert sum(f"by desk {winner}" in (outcome or "") for outcome in outcomes) == 2
    assert found(graph) == [("windshield", "crack")]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda review: review.edit(0, part=OCD.Dent), "no part ocd:Dent"),
        (lambda review: review.edit(0, place="top"), "A place is one of"),
        (lambda review: review.edit(0, part_origin=Origin(3, 999)), "outside the report's text"),
        (lambda review: review.set_field("year", "soon"), "not a year"),
        (lambda review: review.set_field("text", "other"), "no field 'text'"),
    ],
)
def test_a_bad_correction_is_refused_and_stores_nothing(graph, review, step, cause):
    generation = graph.generation
    with pytest.raises(InputError, match=cause):
        step(review)
    assert graph.generation == generation


def test_the_queue_has_flagged_reports_first_then_the_least_certain(graph):
    def report(name, confidence, text=""):
        return Report(name, text, findings=(Finding(OCD.Hood, OCD.Dent, None, None, confidence),))

    graph.ingest([report("sure", 0.99), report("changed", 1), report("unsure", 0.6), report("done", 0.1)])
    for name in ("changed", "done"):
        Review(graph, name, "desk 1").approve()
    graph.ingest(report("changed", 1, "Seen again."))
    with graph.read() as catalog:
        assert [each.report.id for each in queue(catalog).reports] == ["changed", "unsure", "sure"]
        assert [next_in_queue(catalog, name) for name in ("changed", "sure", "done")] == [
            "unsure",
            "changed",
            "changed",
        ]
        assert progress(catalog) == (4, 1, 1, 1)


def test_only_approved_reports_become_examples(graph):
    text = "The hood is dented. The windshield is cracked. Port qzt xv9."
    graph.ingest([{"id": "1", "text": text}, {"id": "2", "text": TEXT}])
    Review(graph, "2", "desk 1").reject(0)
    review = Review(graph, "1", "desk 1")
    while review.stored.findings[1:]:
        review.reject(1)
    door = Finding(OCD.Door, OCD.Scratch, "left", part_origin=span(text, "qzt"), damage_origin=span(text, "xv9"))
    review.add(door, [Mark("Place", span(text, "Port"))])
    review.approve()
    (example,) = reviewed_examples(graph).values()
    words = [text[label.start : label.end] for label in example.labels]
    assert {(words[link.subject], link.relation, words[link.object]) for link in example.links} == {
        ("hood", "hasDamage", "dented"),
        ("qzt", "hasDamage", "xv9"),
        ("qzt", "PlacedIn", "Port"),
    }
    assert example.labels[words.index("qzt")].meaning == "Door"
    assert not example.labels[words.index("cracked")].asserted


REPORT = Report("1", "x" * 40)
origins = st.sampled_from([Origin(0, 5), Origin(10, 15)])
findings = st.builds(
    Finding,
    st.sampled_from([OCD.Door, OCD.Hood]),
    st.sampled_from([OCD.Dent, OCD.Scratch]),
    st.sampled_from([None, "front", "rear"]),
    part_origin=origins,
    damage_origin=origins,
)


def replayed(read, *corrections):
    now = datetime.datetime.now(datetime.UTC)
    log = [replace(each, number=n, time=now, basis=basis_of(REPORT)) for n, each in enumerate(corrections, 1)]
    derivation = amend(Derivation(REPORT, findings=tuple(read)), encode(log), load_ontology()).derivation
    return list(map(key_of, derivation.findings))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(findings, max_size=4, unique_by=key_of), findings, findings)
def test_whatever_a_later_model_reads_the_reviewer_has_the_last_word(read, before, after):
    assert key_of(before) not in replayed(read, Correction("reject", before=before))
    assert replayed(read, Correction("edit", before=before, after=(after,))).count(key_of(after)) == 1
    assert replayed(read, Correction("approve", after=(after,))) == [key_of(after)]


def test_a_rejection_follows_its_words_but_spares_their_other_finding():
    front = Finding(DG.Bumper, OCD.Scratch, "front", part_origin=Origin(0, 5), damage_origin=Origin(10, 15))
    rear, read_otherwise = replace(front, place="rear"), replace(front, damage=OCD.Dent)
    rejection = Correction("reject", before=front, beside=(key_of(rear),))
    assert replayed([read_otherwise, rear], rejection) == [key_of(rear)]


def lines(*damages):
    return {
        "id": "2",
        "damages": [dict(zip(("part", "damage", "cost", "action"), each, strict=False)) for each in damages],
    }


def priced(graph):
    return [(each.place, each.severity, each.cost, each.action) for each in graph.report("2").findings]


@pytest.mark.parametrize("step", [lambda review: review.edit(0, severity="minor"), Review.approve])
def test_a_cost_and_an_action_follow_the_report(graph, step):
    graph.ingest(lines(("hood", "minor dent", 100, "repair")))
    step(Review(graph, "2", "desk 1"))
    graph.ingest(lines(("hood", "minor dent", 900, "replace")))
    assert priced(graph) == [(None, "minor", 900, "replace")]


def test_an_edited_finding_keeps_the_new_cost_of_the_one_that_it_replaced(graph):
    graph.ingest(lines(("hood", "dent", 100)))
    Review(graph, "2", "desk 1").edit(0, severity="minor")
    graph.ingest(lines(("hood", "dent", 900)))
    assert priced(graph) == [(None, "minor", 900, None)]


@pytest.mark.parametrize(("step", "count"), [("approve", 1), ("accept", 1), ("reject", 0)])
def test_a_correction_follows_a_finding_that_becomes_more_exact(graph, step, count):
    graph.ingest(lines(("door", "dent", 100)))
    getattr(Review(graph, "2", "desk 1"), step)(*[0][: step != "approve"])
    graph.ingest(lines(("left door", "deep dent", 900)))
    assert priced(graph) == [("left", "severe", 900, None)] * count


def test_a_rejection_does_not_pass_to_a_like_finding_that_was_there_before(graph):
    graph.ingest(lines(("door", "dent", 100), ("left door", "dent", 200)))
    Review(graph, "2", "desk 1").reject(0)
    graph.ingest(lines(("left door", "dent", 200)))
    assert priced(graph) == [("left", None, 200, None)]


def test_an_edit_keeps_costs_and_lines_with_their_damage(graph):
    graph.ingest(lines(("door", "dent", 100), ("left door", "dent", 200), ("hood", "dent", 50)))
    review = Review(graph, "2", "desk 1")
    review.edit(2, part=OCD.Roof)
    review.edit(0, place="left")
    assert priced(graph) == [("left", None, 300, None), (None, None, 50, None)]
    assert graph.dataset("line")["part"].to_list() == ["door", "door", "roof"]


def test_a_damage_that_is_given_its_part_counts_once(graph):
    graph.ingest({"id": "2", "text": "Lots of rust. A few dents."})
    Review(graph, "2", "desk 1").add(Finding(OCD.Roof, OCD.Dent))
    assert sorted(graph.dataset("damage").select("damage", "part").rows()) == [("corrosion", None), ("dent", "roof")]


def test_an_ambiguous_date_is_refused_in_the_reviewers_terms(review):
    with pytest.raises(InputError, match="Type the one that you mean"):
        review.set_field("date", "03/04/2025")
