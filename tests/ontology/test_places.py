import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ontology.loader import load_ontology
from ontology.places import compose_places, place_on
from ontology.terms import DG, OCD

PLACES = {None, "front", "rear", "left", "right", "front left", "front right", "rear left", "rear right"}


@pytest.mark.parametrize(
    ("positions", "part", "expected"),
    [
        ("Front Rear Right", OCD.Door, "front right, rear right"),
        ("Right Front Left Rear", OCD.Door, "front right, rear left"),
        ("Front DriverSide PassengerSide", OCD.Seat, "front left, front right"),
        ("FrontLeft Right", DG.Bumper, "front left, front right"),
        ("Right RearLeft", DG.Fender, "right, rear left"),
        ("Front RearRight", DG.Fender, "front right, rear right"),
        ("Left FrontLeft", DG.Fender, "front left"),
        ("Both", DG.Bumper, "front, rear"),
        ("Both Left", OCD.Door, "front left, rear left"),
        ("Both", OCD.Door, "None"),
        ("BothSides Front", OCD.Hood, "front left, front right"),
        ("AllFour", OCD.Tire, "front left, front right, rear left, rear right"),
    ],
)
def test_positions_compose(positions, part, expected):
    places = compose_places(load_ontology(), tuple(DG[name] for name in positions.split()), part)
    assert ", ".join(map(str, places)) == expected


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(load_ontology().instances(DG.Position)), max_size=6))
def test_any_positions_give_distinct_valid_places(positions):
    places = compose_places(load_ontology(), tuple(positions), OCD.Door)
    assert places
    assert len(set(places)) == len(places)
    assert set(places) <= PLACES


def test_a_position_in_the_name_is_no_place():
    assert place_on(load_ontology(), DG.Headlight, "front left") == "left"
    assert place_on(load_ontology(), DG.RearWindow, None) == "rear"
