"""Turns the position words that bear on a part into its places."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, product

from ontology.loader import Ontology
from ontology.records import Side
from ontology.terms import DG, RDF, Term, text_of

_ENDS = ("front", "rear")
_SIDES = ("left", "right")
Spot = tuple[str | None, str | None]  # an end and a side


def position_words(ontology: Ontology, position: Term) -> list[str]:
    """Give what a `dg:Position` stands for, among front, rear, left, right, driver, passenger, side, both, all."""
    return text_of(ontology.value(position, RDF.value) or '""').split()


def axes_of(ontology: Ontology, position: Term) -> set[Term]:
    """Give the axes along which a position says something. A count, such as "both", has none."""
    words = set(position_words(ontology, position))
    named = {DG.FrontRear: {*_ENDS}, DG.LeftRight: {*_SIDES, "driver", "passenger"}}
    return {axis for axis, own in named.items() if words & own}


@lru_cache(maxsize=65_536)
def compose_places(
    ontology: Ontology, positions: tuple[Term, ...], part: Term | None, driver_side: Side = "left"
) -> tuple[str | None, ...]:
    """Give the part's places, from positions in the order of the text. A part with no place gives `(None,)`."""
    seats = {"driver": driver_side, "passenger": "right" if driver_side == "left" else "left"}
    stated = [[seats.get(word, word) for word in position_words(ontology, position)] for position in positions]
    spots = _combine([_spot(words) for words in stated]) or [(None, None)]
    axes = ontology.inherited(part, DG.pairedAlong) if part else ()
    ends = _ENDS if DG.FrontRear in axes else ()
    sides = _SIDES if DG.LeftRight in axes else ()
    if ["both", "side"] in stated:
        spots = _spread(spots, (), _SIDES)
    elif ["all"] in stated:
        spots = _spread(spots, ends, sides)
    elif ["both"] in stated and len(spots) == 1:
        pair = _spread(spots, ends, sides)
        spots = pair if len(pair) == 2 else spots  # "two doors" could be any two of the four
    return tuple(dict.fromkeys(map(_written, spots)))


@lru_cache(maxsize=65_536)
def place_on(ontology: Ontology, part: Term, stated: str | None) -> str | None:
    """Fit a place to its part: a headlight is not said to be at the front, and a rear window always is at the rear."""

    def words(predicate: Term) -> list[str]:
        return [word for position in ontology.inherited(part, predicate) for word in position_words(ontology, position)]

    kept = [word for word in (stated or "").split() if word not in words(DG.nameImplies)]
    return _written(_spot(words(DG.alwaysAt) + kept))


def _written(spot: Spot) -> str | None:
    return " ".join(filter(None, spot)) or None


def _spot(words: Sequence[str]) -> Spot:
    return next((word for word in words if word in _ENDS), None), next((word for word in words if word in _SIDES), None)


def _combine(stated: Sequence[Spot]) -> list[Spot]:
    """Pair runs of ends with runs of sides: "front and rear left" is two spots, as is "front left and rear right"."""
    runs = [list(run) for _, run in groupby(filter(any, stated), key=lambda spot: (bool(spot[0]), bool(spot[1])))]
    spots: list[Spot] = []
    while runs:
        run = runs.pop(0)
        if runs and not all(run[0]) and not all(runs[0][0]):
            spots += [(one[0] or other[0], one[1] or other[1]) for one, other in product(run, runs.pop(0))]
        elif spots and not all(run[0]) and all(spots[-1]):
            # In "AVG et D" the second spot borrows what it leaves out.
            spots += [(end or spots[-1][0], side or spots[-1][1]) for end, side in run]
        elif runs and not run[0][1] and run[0][0] != runs[0][0][0]:
            # In "AV/ARD" the last letter serves both.
            spots += [(end, runs[0][0][1]) for end, _ in run]
        else:
            spots += run
    complete = {word for spot in spots if all(spot) for word in spot}
    return [spot for spot in dict.fromkeys(spots) if all(spot) or (spot[0] or spot[1]) not in complete]


def _spread(spots: Sequence[Spot], ends: Sequence[str], sides: Sequence[str]) -> list[Spot]:
    return [
        spot
        for end, side in spots
        for spot in product([end] if end or not ends else ends, [side] if side or not sides else sides)
    ]
