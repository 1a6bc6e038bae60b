"""Lays out a PDF: its text by position, its scanned pages through Tesseract, and its photos with their captions."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pypdfium2
from PIL import Image, ImageOps, ImageSequence
from pypdfium2 import raw

from extractors.readers import ocr, photos
from extractors.readers.files import MAX_PAGES, refusing
from extractors.readers.layout import Box, Layout, LayoutWriter, Line, around
from extractors.readers.pdf_words import is_garbled, words_of
from extractors.readers.placement import Placed, write_page
from ontology.errors import InputError
from ontology.records import Origin

PDFIUM_LOCK = threading.RLock()  # PDFium is not thread-safe, even across documents

_SCAN_SCALE = 300 / 72
_LONGEST_SCAN_SIDE = 4500  # pixels
_CAPTION_WITHIN = 30  # points
_A4_WIDTH = 8.27  # inches


class _Picture(NamedTuple):
    box: Box
    image: Image.Image
    is_paper: bool


@contextmanager
def open_pdf(content: bytes) -> Iterator[pypdfium2.PdfDocument]:
    """Open a PDF under the lock, naming the cause if it cannot be read."""
    if b"%PDF-" not in content[:1024]:
        raise InputError("the file is not a PDF")
    if b"%%EOF" not in content[-(1 << 16) :]:
        raise InputError("the PDF is truncated")
    with PDFIUM_LOCK:
        try:
            document = pypdfium2.PdfDocument(content)
        except pypdfium2.PdfiumError as error:
            is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
            cause = "is encrypted: save it without a password" if is_locked else "is damaged, truncated or has no page"
            raise InputError(f"the PDF {cause}") from error
        try:
            if len(document) > MAX_PAGES:
                raise InputError(f"the PDF has {len(document):,} pages, and the limit is {MAX_PAGES}")
            document.init_forms()
            yield document
        finally:
            document.close()


def layout_of_pdf(content: bytes) -> Layout:
    writer = LayoutWriter()
    layout, unread = writer.layout, []
    with open_pdf(content) as document:
        for number in range(1, len(document) + 1):
            layout.page_starts.append(writer.length + bool(writer.length))
            if problem := read_page(writer, document, number):
                layout.warnings.append(f"page {number} was not read: {problem}")
                unread.append(problem)
    if unread and not layout.lines and not layout.photos:
        raise InputError(f"no page could be read: {unread[0]}")
    layout.document = photos.without_photo_metadata(content)
    return writer.finish()


def read_page(writer: LayoutWriter, document: pypdfium2.PdfDocument, number: int) -> str | None:
    """Add a page's lines and photos. If it has words that could not be read, say why."""
    try:
        page = _with_form_values(document, number - 1)
        words, pictures = words_of(page), list(_pictures(page))
    except pypdfium2.PdfiumError:
        return "it is damaged"
    problem, first_line = None, len(writer.layout.lines)
    area = page.get_width() * page.get_height()
    # A scan with words on top has been through OCR already.
    scans = [
        each for each in pictures if each.is_paper and _area(each.box) > area / 4 and len(_inside(words, each.box)) < 5
    ]
    if scans or is_garbled(words) or (not words and raw.FPDFPage_CountObjects(page)):
        is_paper, words = bool(scans or not pictures), [] if is_garbled(words) else words
        try:
            scanned = _scan(page, thorough=is_paper)
            words = [*words, *(word for scan in scans for word in _inside(scanned, scan.box))] if words else scanned
            pictures = [each for each in pictures if not _inside(scanned, each.box)]
        except InputError as error:
            problem = str(error)
    write_page(writer, words, number, page.get_width())
    for picture in pictures:
        if not picture.is_paper and len(writer.layout.photos) < photos.MAX_PHOTOS:
            caption = _caption(writer.layout.lines[first_line:], picture.box)
            name = f"page {number}, photo {len(writer.layout.photos) + 1}"
            writer.layout.photos.append(
                photos.photo_of_pixels(picture.image, name, caption, Origin(page=number, box=around([picture.box])))
            )
    page.close()
    return problem


def pdf_of_image(path: Path) -> bytes:
    """Wrap a scanned image, with all its pages, in a PDF of about A4 size."""
    content = io.BytesIO()
    with refusing(path.suffix), photos.open_image(path.read_bytes()) as image:
        if getattr(image, "n_frames", 1) > MAX_PAGES:
            raise InputError(f"it has more than the limit of {MAX_PAGES} pages")
        for number, frame in enumerate(ImageSequence.Iterator(image)):
            page = ImageOps.exif_transpose(frame).convert("L")
            page.info.clear()
            undated = {"creationDate": None, "modDate": None}  # so that the same image gives the same bytes
            page.save(content, "pdf", append=number > 0, resolution=min(page.size) / _A4_WIDTH, quality=90, **undated)
    return content.getvalue()


def _with_form_values(document: pypdfium2.PdfDocument, index: int) -> pypdfium2.PdfPage:
    """Load a page with what was typed into its form drawn on it, in memory only."""
    page = document[index]
    if document.formenv and raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS:
        page.close()
        return document[index]
    return page


def _pictures(page: pypdfium2.PdfPage) -> Iterator[_Picture]:
    for each in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]):
        width, height = each.get_px_size()
        box = each.get_bounds()
        if photos.has_photo_size(width, height) and min(box[2] - box[0], box[3] - box[1]) > 60:
            with suppress(pypdfium2.PdfiumError):
                image = each.get_bitmap().to_pil().copy()
                yield _Picture(box, image, photos.is_paper(image))


def _scan(page: pypdfium2.PdfPage, *, thorough: bool) -> list[Placed]:
    """Read a page as a picture, trying the other script and turning it while the result is poor."""
    attempts = [(turn, languages) for turn in (0, 180, 90, 270) for languages in ocr.script_choices()]
    scale, best = min(_SCAN_SCALE, _LONGEST_SCAN_SIDE / max(page.get_size())), ocr.Scan([], 0)
    for turn, languages in attempts if thorough else attempts[:1]:
        scan = _recognise(page, scale, turn, languages)
        best = max(best, scan, key=lambda each: each.confidence)
        if best.confidence >= ocr.CLEAR or not scan.words:
            break
    if best.confidence >= ocr.LEGIBLE and len(best.words) > 1:
        return best.words
    if thorough:
        raise InputError("it is a scan in which Tesseract found no legible text")
    return []


def _recognise(page: pypdfium2.PdfPage, scale: float, turn: int, languages: str) -> ocr.Scan:
    bitmap = page.render(scale, rotation=turn, grayscale=True)
    convert = bitmap.get_posconv(page).to_page

    def to_page(box: Box) -> Box:
        (x, y), (other_x, other_y) = convert(int(box[0]), int(box[1])), convert(int(box[2]), int(box[3]))
        return min(x, other_x), min(y, other_y), max(x, other_x), max(y, other_y)

    return ocr.recognise(bitmap.to_pil(), languages, scale, to_page)


def _caption(lines: Sequence[Line], photo: Box) -> str | None:
    """Give the words just under a photo, else just over it."""
    left, bottom, right, top = photo
    cells = [(cell.text, around(word.box for word in cell.words)) for line in lines for cell in line.cells]
    beside = [(text, box) for text, box in cells if min(box[2], right) > max(box[0], left)]
    under = [text for text, box in beside if -3 <= bottom - box[3] < _CAPTION_WITHIN]
    over = [text for text, box in beside if -3 <= box[1] - top < _CAPTION_WITHIN / 2]
    return under[0] if under else over[-1] if over else None


def _inside(words: Sequence[Placed], box: Box) -> list[Placed]:
    return [word for word in words if box[0] <= word.box[0] <= box[2] and box[1] <= word.box[1] <= box[3]]


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
