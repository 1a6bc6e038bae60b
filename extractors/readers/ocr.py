"""Reads the picture of a page with Tesseract, where that is installed."""

import io
import os
import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from extractors.readers.layout import Box
from extractors.readers.placement import Placed
from ontology.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

LEGIBLE, CLEAR = 60, 82  # mean confidence of the words, out of 100
_SECONDS_A_PAGE = 120
_LINE, _WORD = "4", "5"  # levels of Tesseract's table


class Scan(NamedTuple):
    words: list[Placed]
    confidence: float


def script_choices() -> list[str]:
    """List the sets of installed languages to try. Tesseract reads Latin text worse when it also expects Arabic."""
    if not (program := shutil.which("tesseract")):
        raise InputError("it is a scan, and Tesseract is not installed")
    installed = _languages(program)
    choices = [[name for name in names if name in installed] for names in (("eng", "fra"), ("ara", "eng"))]
    if not any(choices):
        raise InputError("it is a scan, and Tesseract has none of the languages eng, fra and ara")
    return list(dict.fromkeys("+".join(choice) for choice in choices if choice and choice != ["eng"])) or ["eng"]


def recognise(picture: "Image", languages: str, scale: float, to_page: Callable[[Box], Box]) -> Scan:
    """Read a picture as one block, which keeps each row of a table on one line. `scale` is its pixels a point."""
    content = io.BytesIO()
    _without_rules(picture, scale).save(content, "ppm")
    command = ["tesseract", "stdin", "stdout", "-l", languages, "--psm", "6", "--dpi", str(round(scale * 72)), "tsv"]
    rows = [line.split("\t") for line in _run(command, content.getvalue()).splitlines()[1:]]
    words, weighted = [], 0.0
    for _, group in groupby((row for row in rows if row[0] in (_LINE, _WORD)), lambda row: row[2:5]):
        line, *members = group
        members = [row for row in members if row[11].strip()]
        # The words of a line share its position, so that a page that lay askew still has rows.
        y, height = (
            int(line[7]) + int(line[9]) / 2,
            1.25 * sorted(int(row[9]) for row in [*members, line])[len(members) * 3 // 4],
        )
        for row in members:
            left, top, width, own_height = map(int, row[6:10])
            text, box = row[11].strip("\u200e\u200f"), to_page((left, top + own_height, left + width, top))
            words.append(Placed(text, left / scale, (left + width) / scale, y / scale, height / scale, box))
            weighted += float(row[10]) * len(text)
    return Scan(words, weighted / max(1, sum(len(word.text) for word in words)))


def _without_rules(picture: "Image", scale: float) -> "Image":
    """Erase the lines of tables, which Tesseract takes for letters or gives up on."""
    import numpy
    from PIL import Image
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    pixels = numpy.array(picture.convert("L"))
    ink = pixels < 0.7 * numpy.median(pixels[::8, ::8])
    for axis, points in ((0, 16), (1, 30)):
        length = int(points * scale) | 1
        widened = maximum_filter1d(ink, 3, axis=1 - axis)
        pixels[maximum_filter1d(minimum_filter1d(widened, length, axis=axis), length, axis=axis)] = 255
    return Image.fromarray(pixels)


@cache
def _languages(program: str) -> list[str]:
    return _run([program, "--list-langs"], b"").split()


def _run(command: list[str], content: bytes) -> str:
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}  # ingest has a process a core already
    try:
        done = subprocess.run(
            command, input=content, capture_output=True, check=True, timeout=_SECONDS_A_PAGE, env=one_thread
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise InputError(f"it is a scan, and Tesseract failed on it ({type(error).__name__})") from error
    return done.stdout.decode(errors="replace")
