"""Lays a concept lattice out from left to right, so that its phrases can be read."""

from collections.abc import Sequence
from statistics import mean
from textwrap import wrap
from typing import NamedTuple

from extractors.discovery.records import Node

BOX_WIDTH, LINE = 200, 17
_COLUMN, _GAP, _PADDING, _LETTERS = 320, 10, 12, 30


class Box(NamedTuple):
    x: float
    y: float
    height: int
    title: str
    lines: list[str]

    @property
    def middle(self) -> float:
        return self.y + self.height / 2


class Drawing(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    edges: list[tuple[Box, Box]]


def draw_lattice(nodes: Sequence[Node]) -> Drawing:
    """Each phrase is written once, in the node of all the topics that have it. The top and the bottom are left out."""
    depths: dict[int, int] = {}
    for at, node in enumerate(nodes):
        if node.topics and node.phrases:
            depths[at] = 1 + max((depths[above] for above in node.above if above in depths), default=-1)
    boxes: dict[int, Box] = {}
    for depth in sorted(set(depths.values())):
        column = [at for at in depths if depths[at] == depth]
        wanted = {at: mean([boxes[up].y for up in nodes[at].above if up in boxes] or [0]) for at in column}
        y = 0.0
        for at in sorted(column, key=lambda at: (wanted[at], nodes[at].topics)):
            lines = _lines(nodes, at)
            title = f"Topic{'s' * (len(nodes[at].topics) > 1)} {' '.join(map(str, nodes[at].topics))}"
            boxes[at] = Box(depth * _COLUMN, y, LINE * (len(lines) + 1) + _PADDING, title, lines)
            y += boxes[at].height + _GAP
        tallest = max(box.y + box.height for box in boxes.values())
        boxes |= {at: boxes[at]._replace(y=boxes[at].y * tallest / (y - _GAP)) for at in column}
    edges = [(boxes[above], box) for at, box in boxes.items() for above in nodes[at].above if above in boxes]
    width = max((box.x + BOX_WIDTH for box in boxes.values()), default=0)
    return Drawing(width, max((box.y + box.height for box in boxes.values()), default=0), list(boxes.values()), edges)


def _lines(nodes: Sequence[Node], at: int) -> list[str]:
    below = {phrase for node in nodes if at in node.above for phrase in node.phrases}
    own = ", ".join(phrase.replace(" ", "\xa0") for phrase in nodes[at].phrases if phrase not in below)
    return wrap(own, _LETTERS, break_on_hyphens=False)
