"""A report's PDF, with a highlight and a note on each finding and field."""

import ctypes
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from extractors.readers.highlight import boxes_of
from extractors.readers.pdf import PDFIUM_LOCK
from kg.graph import KnowledgeGraph
from kg.highlights import Highlight, highlights
from ontology.errors import NotFoundError
from ontology.records import Report

Box = tuple[float, float, float, float]
_COLOURS = {"part": (150, 200, 245), "damage": (255, 185, 145), "field": (255, 235, 130)}


def annotated_pdf(graph: KnowledgeGraph, report_id: str) -> bytes:
    """Give the PDF that a report came from, annotated as the report now stands, corrections included."""
    with graph.read() as catalog:
        derivation, ontology = catalog.report(report_id).derivation, catalog.recipe().ontology()
        content = catalog.blob(derivation.document) if derivation.document else None
    if not content:
        raise NotFoundError(f"Report {report_id!r} did not come from a PDF.")
    marked = [each for each in highlights(derivation, ontology) if each.kind in _COLOURS]
    notes: dict[tuple[int, tuple[Box, ...]], list[Highlight]] = defaultdict(list)
    for highlight, page, boxes in _located(content, derivation.report, marked):
        notes[page, boxes].append(highlight)  # words that several findings share get one annotation
    output = io.BytesIO()
    with PDFIUM_LOCK, closing(pypdfium2.PdfDocument(content)) as document:
        for (number, boxes), shared in notes.items():
            with closing(document[number - 1]) as page:
                _annotate(page, boxes, "\n".join(dict.fromkeys(each.note for each in shared)), _COLOURS[shared[0].kind])
        document.save(output)
    return output.getvalue()


def _located(
    content: bytes, report: Report, marked: Sequence[Highlight]
) -> Iterator[tuple[Highlight, int, tuple[Box, ...]]]:
    spans = [(each.origin.start or 0, each.origin.end or 0) for each in marked]
    for highlight, lines in zip(marked, boxes_of(content, report, spans), strict=True):
        origin = highlight.origin
        if not lines and origin.page and origin.box:
            lines = [(origin.page, origin.box)]
        for number in dict.fromkeys(number for number, _ in lines):
            yield highlight, number, tuple(box for page, box in lines if page == number)


def _annotate(page: pypdfium2.PdfPage, boxes: Sequence[Box], note: str, colour: tuple[int, int, int]) -> None:
    annotation = raw.FPDFPage_CreateAnnot(page, raw.FPDF_ANNOT_HIGHLIGHT)
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    raw.FPDFAnnot_SetRect(annotation, raw.FS_RECTF(min(lefts), max(tops), max(rights), min(bottoms)))
    raw.FPDFAnnot_SetColor(annotation, raw.FPDFANNOT_COLORTYPE_Color, *colour, 255)
    raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_PRINT)
    for left, bottom, right, top in boxes:
        corners = raw.FS_QUADPOINTSF(left, top, right, top, left, bottom, right, bottom)
        raw.FPDFAnnot_AppendAttachmentPoints(annotation, corners)
    for key, text in ((b"Contents", note), (b"T", "damagegraph")):
        encoded = ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le"))
        raw.FPDFAnnot_SetStringValue(annotation, key, ctypes.cast(encoded, raw.FPDF_WIDESTRING))
    raw.FPDFPage_CloseAnnot(annotation)
