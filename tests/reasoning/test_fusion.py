from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ontology.loader import load_ontology
from ontology.records import Finding, Origin, Photo, Report
from ontology.terms import DG, OCD
from reasoning.fusion.estimates import join_estimate
from reasoning.fusion.network import Case, Network
from reasoning.fusion.photos import Fusion, Sighting

VAGUE = DG.UnspecifiedDamage
LABELS = {
    "part": (OCD.Door, DG.Bumper, OCD.Window, DG.Headlight),
    "damage": (OCD.Dent, OCD.Scratch, DG.Breakage),
    "severity": ("minor", "moderate", "severe"),
}
PRIORS = {aspect: dict.fromkeys(labels, 1 / len(labels)) for aspect, labels in LABELS.items()}
CASES = [(Case(part, damage), 50) for part in (OCD.Door, DG.Bumper) for damage in (OCD.Dent, OCD.Scratch)]
CASES += [(Case(part, DG.Breakage), 50) for part in (OCD.Window, DG.Headlight)]


def photo(part, damage, severity=None, sure=0.97, name="a", page=None, caption=()):
    beliefs = {
        aspect: {label: sure if label == shown else (1 - sure) / (len(labels) - 1) for label in labels}
        for (aspect, labels), shown in zip(LABELS.items(), (part, damage, severity), strict=True)
        if shown
    }
    return Sighting(Photo(name, name, origin=Origin(page=page)), beliefs, *caption)


def fuse(findings, *sightings, cases=(), mentioned=()):
    network = Network(load_ontology(), [*CASES, *cases])
    fusion = Fusion(load_ontology(), network, PRIORS, Report(page_starts=(0, 100)), findings, mentioned)
    fusion.weigh(sightings)
    return fusion


def damages(*arguments, **options):
    return [found.damage for found in fuse(*arguments, **options).findings]


def test_a_confident_photo_makes_a_vague_damage_exact_and_gives_a_severity():
    (found,) = fuse([Finding(OCD.Door, VAGUE, "left")], photo(OCD.Door, OCD.Dent, "severe")).findings
    assert (found.damage, found.severity, found.place, found.medium) == (OCD.Dent, "severe", "left", "photo")
    assert (found.damage_origin.photo, found.needs_review) == ("a", False)
    assert found.evidence[:2] == ("Text: unspecified damage.", "Photo a: door 0.97, dent 0.97, severe 0.97.")


def test_a_doubtful_photo_changes_nothing():
    seen = photo(OCD.Door, OCD.Dent, "severe", sure=0.55)
    (found,) = fuse([Finding(OCD.Door, VAGUE)], seen).findings
    assert (found.damage, found.severity, found.damage_origin.photo) == (VAGUE, None, None)


def test_the_estimate_tips_a_doubtful_photo_as_the_cases_taught():
    cases = [(Case(None, OCD.Dent, None, "replace"), 30), (Case(None, OCD.Scratch, None, "repair"), 30)]
    seen = photo(OCD.Door, OCD.Dent, sure=0.55)
    for action, taught, damage in (("replace", cases, OCD.Dent), ("repair", cases, VAGUE), ("replace", (), VAGUE)):
        assert damages([Finding(OCD.Door, VAGUE, action=action)], seen, cases=taught) == [damage]


def test_what_is_usual_does_not_stand_in_for_the_photo():
    assert damages([Finding(DG.Headlight, VAGUE)], photo(DG.Headlight, OCD.Dent, sure=0.4)) == [VAGUE]


@pytest.mark.parametrize("stated", [Finding(OCD.Door, OCD.Scratch), Finding(OCD.Door, OCD.Dent, severity="minor")])
def test_a_conflict_keeps_the_words_and_asks_for_review(stated):
    (found,) = fuse([stated], photo(OCD.Door, OCD.Dent, "severe")).findings
    assert (found.damage, found.severity, found.needs_review) == (stated.damage, stated.severity, True)
    assert found.evidence[-1].startswith("Conflict")


def test_a_crack_that_looks_broken_is_no_conflict():
    (found,) = fuse([Finding(DG.Headlight, OCD.Crack)], photo(DG.Headlight, DG.Breakage)).findings
    assert (found.damage, found.needs_review) == (OCD.Crack, False)


@pytest.mark.parametrize("part", [OCD.Door, OCD.Hood])
def test_damage_in_a_photo_of_another_part_is_proposed_once(part):
    sightings = [photo(DG.Headlight, DG.Breakage, name=name) for name in "ab"]
    stated, proposed = fuse([Finding(part, VAGUE)], *sightings).findings
    assert stated == Finding(part, VAGUE)
    assert (proposed.part, proposed.medium, proposed.needs_review) == (DG.Headlight, "photo", True)


def test_a_part_that_the_text_calls_sound_gets_no_finding_but_a_review():
    fusion = fuse([], photo(OCD.Door, OCD.Dent), mentioned=[OCD.Door])
    assert (fusion.findings, fusion.is_disputed) == ([], True)


def test_the_caption_or_the_page_says_which_door():
    doors = [Finding(OCD.Door, VAGUE, "front left", part_origin=Origin(5, 9))]
    doors += [Finding(OCD.Door, VAGUE, "rear right", part_origin=Origin(105, 109))]
    assert damages(doors, photo(OCD.Door, OCD.Dent)) == [VAGUE, VAGUE]
    assert damages(doors, photo(OCD.Door, OCD.Dent, page=2)) == [VAGUE, OCD.Dent]
    assert damages(doors, photo(OCD.Door, OCD.Dent, page=2, caption=(OCD.Door, "left"))) == [OCD.Dent, VAGUE]


def test_a_part_that_was_not_trained_on_needs_a_caption_or_a_lookalike():
    assert damages([Finding(OCD.Hood, VAGUE)], photo(OCD.Door, OCD.Dent, caption=(OCD.Hood,))) == [OCD.Dent]
    assert damages([Finding(OCD.WindShield, VAGUE)], photo(OCD.Window, DG.Breakage)) == [DG.Breakage]


def test_a_model_of_severity_alone_serves_a_report_of_one_part():
    seen, door = photo(None, None, "minor"), Finding(OCD.Door, OCD.Dent)
    assert fuse([door], seen).findings[0].severity == "minor"
    assert [found.severity for found in fuse([door, Finding(OCD.Hood, OCD.Dent)], seen).findings] == [None, None]


def some(aspect, *more):
    return st.sampled_from([*LABELS[aspect], *more])


FINDINGS = st.builds(
    Finding,
    some("part", OCD.Hood),
    some("damage", VAGUE, DG.Corrosion),
    st.sampled_from([None, "left", "right"]),
    some("severity", None),
)
PHOTOS = st.tuples(some("part", None), some("damage", None), some("severity", None), st.floats(0.3, 0.999))


@settings(derandomize=True, deadline=None)
@given(st.lists(FINDINGS, max_size=4), st.lists(PHOTOS, max_size=4))
def test_photos_never_override_the_words_and_their_order_does_not_matter(findings, views):
    sightings = [photo(*view, name=str(at)) for at, view in enumerate(views)]
    fused = fuse(findings, *sightings).findings
    assert fused == fuse(findings, *reversed(sightings)).findings
    assert all(found.needs_review for found in fused[len(findings) :])
    for stated, found in zip(findings, fused[: len(findings)], strict=True):
        assert (found.part, found.place) == (stated.part, stated.place)
        assert stated.damage in (VAGUE, found.damage)
        assert stated.severity in (None, found.severity)


def line(place="front left", damage=DG.WorkNeeded, **more):
    return Finding(OCD.Door, damage, place, medium="estimate", action="replace", **more)


def test_text_and_estimate_become_one_finding():
    (found,), rest = join_estimate(load_ontology(), [line()], [Finding(OCD.Door, OCD.Dent, severity="severe")])
    assert (found.damage, found.place, found.severity, found.action) == (OCD.Dent, "front left", "severe", "replace")
    assert (found.evidence, rest) == (("Text: severe, dent.", "Estimate: replace."), ())


@pytest.mark.parametrize(
    ("stated", "read"),
    [
        ([line()], [Finding(OCD.Door, OCD.Dent, "rear left")]),
        ([line(), line("rear left")], [Finding(OCD.Door, OCD.Dent, "left")]),
        ([line(damage=OCD.Scratch)], [Finding(OCD.Door, OCD.Dent, "front left")]),
        ([line(cost=Decimal(90))], [Finding(OCD.Door, OCD.Dent), Finding(OCD.Door, OCD.Scratch)]),
    ],
)
def test_what_may_be_different_damage_stays_apart(stated, read):
    assert join_estimate(load_ontology(), stated, read) == (tuple(stated), tuple(read))
