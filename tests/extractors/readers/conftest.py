import io
import random

import pytest
from fpdf import FPDF
from PIL import Image

from extractors.readers.dispatch import ReadOptions, read_paths
from ontology.loader import load_ontology
from ontology.records import Report
from ontology.terms import local_name


@pytest.fixture
def read(tmp_path):
    """Save some text or bytes under a name, and give what is read from it. With no content, read what is there."""

    def read(name, content=None, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_paths([path], ReadOptions(**options), load_ontology()))

    return read


@pytest.fixture
def one(read):
    """Read a file that holds exactly one report."""

    def one(*arguments, **options):
        (report,) = read(*arguments, **options)
        assert isinstance(report, Report), report
        return report

    return one


@pytest.fixture
def why(read):
    """Read a file that gives exactly one rejection, and give its place and reason."""

    def why(*arguments, **options):
        (rejection,) = [result for result in read(*arguments, **options) if not isinstance(result, Report)]
        return f"{rejection.where}: {rejection.reason}"

    return why


@pytest.fixture
def stated():
    """List a report's findings as (part, place, damage), followed by any other fields that are named."""

    def stated(report, *more):
        return [
            (local_name(each.part), each.place, local_name(each.damage), *(getattr(each, name) for name in more))
            for each in report.findings
        ]

    return stated


@pytest.fixture
def prose():
    return lambda report: report.text if report.prose is None else "\n".join(report.text[a:b] for a, b in report.prose)


@pytest.fixture
def pdf():
    """Draw pages of (x, y, text). A negative x is the right edge of the text, and bytes are an image."""

    def pdf(*pages, font="Helvetica", size=9, password=None):
        document = FPDF(unit="pt")
        document.core_fonts_encoding = "cp1252"
        document.set_font(font, size=size)
        if password:
            document.set_encryption(password, password)
        for page in pages:
            document.add_page()
            for x, y, content in page:
                if isinstance(content, bytes):
                    document.image(io.BytesIO(content), x, y, w=200 if x else document.w)
                else:
                    document.text(x if x > 0 else -x - document.get_string_width(content), y, content)
        return bytes(document.output())

    return pdf


@pytest.fixture
def jpeg():
    """Make a photo that says where it was taken."""

    def jpeg(seed=0, orientation=1):
        image = Image.frombytes("RGB", (8, 6), random.Random(seed).randbytes(144)).resize((400, 300))
        exif, content = Image.Exif(), io.BytesIO()
        exif[0x0112], exif[0x8825] = orientation, {1: "N", 2: (48.0, 51.0, 24.0), 18: "SECRET-PLACE"}
        image.save(content, "jpeg", exif=exif, comment="SECRET-PLACE" * (orientation > 1))
        return content.getvalue()

    return jpeg


@pytest.fixture
def page():
    """Set rows of cells, with a tab between them, out in columns for `pdf`."""

    def page(*rows):
        cells = ((column, row, text) for row, texts in enumerate(rows) for column, text in enumerate(texts.split("\t")))
        return [(40 + 130 * column, 60 + 14 * row, text) for column, row, text in cells if text]

    return page
