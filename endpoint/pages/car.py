"""A car seen from above, as zones that findings shade. The front is up, so the car's left is on the left."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil
from typing import NamedTuple

from ontology.categories import category_of
from ontology.loader import Ontology
from ontology.terms import DG, OCD, Term

SHADES = 5
_OPPOSITE = {"front": "rear", "rear": "front", "left": "right", "right": "left"}


class Zone(NamedTuple):
    part: Term
    place: str
    outline: str  # an SVG path, for the right side where there are two
    material: str = "panel"


def _box(x: int, y: int, width: int, height: int, radius: int) -> str:
    r, w, h = radius, width - 2 * radius, height - 2 * radius
    return f"M{x + r} {y}h{w}q{r} 0 {r} {r}v{h}q0 {r} -{r} {r}h-{w}q-{r} 0 -{r} -{r}v-{h}q0 -{r} {r} -{r}Z"


_CENTRE = [
    Zone(DG.Bumper, "front", "M-85 63C-83 32-58 14 0 14S83 32 85 63L77 59C70 42 50 32 0 32S-70 42-77 59Z"),
    Zone(DG.Grille, "", "M-31 37Q0 34 31 37L29 46Q0 44-29 46Z", "trim"),
    Zone(
        OCD.Hood,
        "",
        "M-28 50Q0 47 28 50C44 53 55 60 58 70Q63 108 62 146Q0 120-62 146Q-63 108-58 70C-55 60-44 53-28 50Z",
    ),
    Zone(OCD.WindShield, "", "M-61 151Q0 125 61 151L49 200Q0 188-49 200Z", "glass"),
    Zone(OCD.Roof, "", "M-48 205Q0 193 48 205Q44 270 48 338Q0 346-48 338Q-44 270-48 205Z"),
    Zone(OCD.SunRoof, "", _box(-27, 216, 54, 32, 6), "glass"),
    Zone(DG.RearWindow, "", "M-48 343Q0 351 48 343L60 376Q0 396-60 376Z", "glass"),
    Zone(
        OCD.TrunkLid,
        "",
        "M-63 380Q0 402 63 380Q63 402 60 417L36 424L34 436Q0 439-34 436L-36 424L-60 417Q-63 402-63 380Z",
    ),
    Zone(DG.Bumper, "rear", "M-85 419C-78 433-55 442 0 442S78 433 85 419C85 446 62 459 0 459S-85 446-85 419Z"),
]
_SIDE = [
    Zone(OCD.Tire, "front", _box(91, 76, 13, 60, 5), "tyre"),
    Zone(OCD.Tire, "rear", _box(91, 334, 13, 60, 5), "tyre"),
    Zone(OCD.Wheel, "front", _box(106, 87, 8, 38, 4), "trim"),
    Zone(OCD.Wheel, "rear", _box(106, 345, 8, 38, 4), "trim"),
    Zone(DG.Sill, "", _box(91, 184, 7, 140, 3), "trim"),
    Zone(OCD.Mirrors, "", "M90 165C100 158 113 160 115 169C115 177 104 178 90 175Z"),
    Zone(DG.Headlight, "", "M35 37C55 40 68 47 74 60L62 65C55 55 45 50 33 47Z", "lamp"),
    Zone(DG.Fender, "front", "M62 69L76 63L85 67Q90 105 88 158L66 151Q67 105 62 69Z"),
    Zone(OCD.Window, "front", "M64 158L66 159V252H50Q50 225 52 204Z", "glass"),
    Zone(OCD.Window, "rear", "M50 256H66V340L63 368L52 338Q49 295 50 256Z", "glass"),
    Zone(OCD.Door, "front", "M69 156L88 162V252H69Z"),
    Zone(OCD.Door, "rear", "M69 256H88V324Q76 328 69 340Z"),
    Zone(DG.Fender, "rear", "M69 346Q76 333 88 329Q90 380 84 412L64 416Q69 380 69 346Z"),
    Zone(DG.TailLight, "", "M39 427L62 420L82 416C78 427 62 434 37 436Z", "lamp"),
]
ZONES = _CENTRE + [zone._replace(place=f"{zone.place} {side}".strip()) for zone in _SIDE for side in ("left", "right")]
_DRAWN = {zone.part for zone in ZONES}


@dataclass
class Shading:
    zone: Zone
    certain: int = 0
    possible: int = 0  # findings whose place leaves open which of several zones is meant
    weight: float = 0
    shade: int = 0  # from 0 to SHADES


@dataclass
class Drawing:
    zones: list[Shading]
    elsewhere: Counter[Term] = field(default_factory=Counter)  # parts that cannot be seen from above


def draw(ontology: Ontology, counts: Iterable[tuple[Term, str | None, int]]) -> Drawing:
    """Shade the zones by the number of findings on each part at each place."""
    drawing = Drawing([Shading(zone) for zone in ZONES])
    for part, place, findings in counts:
        zones = [drawing.zones[index] for index in _zones_of(ontology, part, place)]
        if not zones:
            drawing.elsewhere[category_of(ontology, part) or part] += findings
        for shading in zones:
            shading.weight += findings / len(zones)
            shading.certain += findings * (len(zones) == 1)
            shading.possible += findings * (len(zones) > 1)
    heaviest = max(shading.weight for shading in drawing.zones) or 1
    for shading in drawing.zones:
        shading.shade = ceil(SHADES * shading.weight / heaviest)
    return drawing


@lru_cache(maxsize=8192)
def _zones_of(ontology: Ontology, part: Term, place: str | None) -> list[int]:
    drawn = next((cls for cls in ontology.superclasses(part) if cls in _DRAWN), None) or category_of(ontology, part)
    barred = {_OPPOSITE.get(word) for word in (place or "").split()}
    return [at for at, zone in enumerate(ZONES) if zone.part == drawn and barred.isdisjoint(zone.place.split())]
