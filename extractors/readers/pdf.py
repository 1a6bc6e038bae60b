"""Reads a PDF."""

import threading

from extractors.readers.layout import Layout, layout_of_text

PDFIUM_LOCK = threading.RLock()


def layout_of_pdf(content: bytes) -> Layout:
    import pypdfium2

    return layout_of_text("\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content)))


pdf_of_image = bytes
