"""Finds where the spans of a report's text stand in its PDF."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache

from extractors.readers.layout import Box, Layout, LayoutWriter, around, boxes_in
from extractors.readers.pdf import open_pdf, read_page
from ontology.records import Report


def boxes_of(pdf: bytes, report: Report, spans: Iterable[tuple[int, int]]) -> list[list[tuple[int, Box]]]:
    """Give each span's (page, box) pairs, one for each line that it touches. Pages count from 1."""
    starts = report.page_starts
    found = []
    for start, end in spans:
        pages = range(max(1, bisect_right(starts, start)), bisect_right(starts, end - 1) + 1)
        found.append([(page, box) for page in pages for box in _on_page(pdf, report, page, start, end)])
    return found


def _on_page(pdf: bytes, report: Report, page: int, start: int, end: int) -> list[Box]:
    layout, offset = _page(pdf, page), report.page_starts[page - 1]
    start = max(start, offset)
    words = report.text[start : min((end, *report.page_starts[page : page + 1]))].rstrip()
    # The page is laid out anew, perhaps by a later release, so the words are looked for nearest to where they were.
    places = [layout.text.find(words, start - offset), layout.text.rfind(words, 0, start - offset + len(words))]
    if not words or max(places) < 0:
        return []
    first = min((place for place in places if place >= 0), key=lambda place: abs(place - start + offset))
    return [around(boxes) for line in layout.lines if (boxes := boxes_in(line, first, first + len(words)))]


@lru_cache(maxsize=16)
def _page(pdf: bytes, number: int) -> Layout:
    writer = LayoutWriter()
    with open_pdf(pdf) as document:
        read_page(writer, document, number)
    writer.layout.photos.clear()
    return writer.finish()
