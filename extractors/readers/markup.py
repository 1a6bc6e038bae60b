"""Lays out DOCX, HTML and Markdown documents, whose paragraphs and tables are marked and need no geometry."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from extractors.readers import files, photos
from extractors.readers.fields import plain_characters
from extractors.readers.layout import Layout, LayoutWriter, Line, cells_of_text
from extractors.readers.options import ReadOptions
from ontology.errors import InputError
from ontology.records import Origin

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_IMAGE_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}embed"
_WORD_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WORD_UNSEEN = ("del", "moveFrom", "Fallback", "pPr", "rPr", "instrText")
_HTML_UNSEEN = ("head", "script", "style", "template", "noscript", "nav", "del", "s", "strike", "svg", "button")
_HTML_BLOCK = re.compile(
    "p|div|li|ul|ol|dl|dt|h[1-6]|br|hr|section|article|header|footer|figure|figcaption|blockquote|t[rdh]|table|pre|form|fieldset|legend|caption"
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_LONGEST_CAPTION = 150


class _Flow:
    """Writes paragraphs, tables and images in the order in which they come."""

    def __init__(self) -> None:
        self._writer = LayoutWriter()
        self._after_gap = False
        self._uncaptioned: list[int] = []
        self.page: int | None = None
        self.spans: dict[int, tuple[str, int]] = {}  # by column, an HTML cell's text and the rows that it still covers

    def paragraph(self, text: str, *, is_title: bool = False) -> None:
        for written in plain_characters(text).split("\n"):
            self._writer.add(Line(cells_of_text(written), 1, self._after_gap, is_title, "\t" in written.strip()))
            self._after_gap = not written.strip()
        if text.strip():
            self._caption([text.strip()] * len(self._uncaptioned) if not is_title else [])

    def row(self, texts: list[str], *, is_first: bool) -> None:
        self._writer.add_row([plain_characters(text) for text in texts], after_gap=is_first)
        if filled := [text.strip() for text in texts if text.strip()]:
            self._caption(
                filled if len(filled) == len(self._uncaptioned) else [" ".join(filled)] * len(self._uncaptioned)
            )

    def image(self, content: bytes, description: str | None) -> None:
        found = self._writer.layout.photos
        with suppress(InputError), photos.open_image(content) as image:
            if photos.has_photo_size(*image.size) and not photos.is_paper(image) and len(found) < photos.MAX_PHOTOS:
                self._uncaptioned.append(len(found))
                found.append(
                    photos.photo_of(content, f"photo {len(found) + 1}", description or None, Origin(page=self.page))
                )
            elif min(image.size) > 1000:
                self._writer.layout.warnings.append("a scanned page in it was not read: save the document as PDF")

    def finish(self) -> Layout:
        return self._writer.finish()

    def _caption(self, texts: list[str]) -> None:
        """Give the photos that came last the short text that follows them."""
        found = self._writer.layout.photos
        for index, text in zip(self._uncaptioned, texts, strict=False):
            if len(text) <= _LONGEST_CAPTION:
                found[index] = replace(found[index], caption=" ".join(text.split()))
        self._uncaptioned = []


def layout_of_docx(path: Path) -> Layout:
    import docx

    files.check_archive(path)
    flow = _Flow()
    flow.page = 1
    with files.refusing(".docx"):
        document = docx.Document(str(path))
        headers = [each.target_part for each in document.part.rels.values() if each.reltype.endswith("/header")]
        for part, body in [*((header, header.element) for header in headers), (document.part, document.element.body)]:
            _word_blocks(flow, body, part.related_parts)
    return flow.finish()


def _word_blocks(flow: _Flow, parent: Any, parts: Any) -> None:
    for block in parent:
        if block.tag == f"{_WORD}p":
            style = block.find(f"{_WORD}pPr/{_WORD}pStyle")
            is_title = style is not None and bool(re.match("Heading|Tit[lr]e", style.get(f"{_WORD}val", "")))
            text = "".join(_word_text(flow, block, parts))
            flow.paragraph(text, is_title=is_title)
        elif block.tag == f"{_WORD}tbl":
            for number, row in enumerate(block.findall(f"{_WORD}tr")):
                _word_row(flow, row, parts, is_first=number == 0)
        elif _name(block) not in _WORD_UNSEEN:  # such as a content control
            _word_blocks(flow, block, parts)


def _word_row(flow: _Flow, row: Any, parts: Any, *, is_first: bool) -> None:
    cells = [*row.iterfind(f"{_WORD}tc"), *row.iterfind(f"{_WORD}sdt/{_WORD}sdtContent/{_WORD}tc")]
    texts = []
    for cell in cells:
        span = cell.find(f"{_WORD}tcPr/{_WORD}gridSpan")
        if cell.find(f".//{_WORD}tbl") is not None or len(cells) == 1:
            _word_blocks(flow, cell, parts)  # a table that only frames the page
        else:
            texts += [
                "".join(_word_text(flow, cell, parts)),
                *[""] * _further(span.get(f"{_WORD}val") if span is not None else None),
            ]
    flow.row(_lines_apart(texts), is_first=is_first)


def _word_text(flow: _Flow, element: Any, parts: Any) -> Iterator[str]:
    for child in element:
        name = _name(child)
        if name == "t":
            yield child.text or ""
        elif name == "blip" and child.get(_IMAGE_ID) in parts:
            flow.image(parts[child.get(_IMAGE_ID)].blob, None)
        elif name == "lastRenderedPageBreak" or child.get(f"{_WORD}type") == "page":
            is_counted = name == "br" and element.getroottree().find(f".//{_WORD}lastRenderedPageBreak") is not None
            flow.page = (flow.page or 1) + (not is_counted)
            yield "\n" * (name == "br")
        elif name not in _WORD_UNSEEN and (name != "r" or child.find(f"{_WORD}rPr/{_WORD}vanish") is None):
            yield from (_WORD_SIGNS.get(name, ""), *_word_text(flow, child, parts), "\n" * (name == "p"))


def layout_of_html(path: Path, options: ReadOptions) -> Layout:
    from lxml import etree, html

    flow = _Flow()
    text = files.read_text(path, options.encoding)
    if path.suffix.lower() == ".md":
        from markdown_it import MarkdownIt

        text = MarkdownIt("js-default", {"breaks": True}).render(text)
    with files.refusing(".html"):
        parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
        root = etree.fromstring(text.encode(), parser)
        if root is not None:
            _html_paragraphs(flow, "".join(_html_text(flow, root, [], in_cell=False)))
    return flow.finish()


def _html_text(flow: _Flow, element: Any, pending: list[str], *, in_cell: bool) -> list[str]:
    """Gather text in `pending`. Outside a table's cell, the edge of a block writes it out as a paragraph."""
    tag = element.tag
    if tag in _HTML_UNSEEN or "hidden" in element.attrib or _HIDDEN.search(element.get("style", "")):
        return pending

    def close_block(*, is_title: bool = False) -> None:
        if in_cell:
            pending.append("\n")
        else:
            _html_paragraphs(flow, "".join(pending), is_title=is_title)
            pending.clear()

    if is_block := bool(_HTML_BLOCK.fullmatch(tag)):
        close_block()
    cells = [cell for cell in element if cell.tag in ("td", "th")]
    if tag == "table":
        flow.spans = {}
    if tag == "tr" and (len(cells) > 1 or flow.spans) and element.find(".//table") is None:
        is_first = element.getprevious() is None and element.getparent().getprevious() is None
        flow.row(_html_cells(flow, cells), is_first=is_first)
        return pending
    if tag == "img" and (data := re.match(r"data:image/\w+;base64,(.*)", element.get("src", ""), re.DOTALL)):
        with suppress(ValueError):
            flow.image(base64.b64decode(data[1]), element.get("alt"))
    typed = (
        element.get("value", "") if tag == "input" and element.get("type", "text") in ("text", "number", "date") else ""
    )
    pending += [
        "\t" * (tag == "dd"),
        f" {typed} " * bool(typed),
        (element.text or "") if tag == "pre" else _spaced(element.text),
    ]
    for child in element:
        if child.tag != "option" or "selected" in child.attrib:
            _html_text(flow, child, pending, in_cell=in_cell)
        pending.append(_spaced(child.tail))
    if is_block and tag != "dt":
        close_block(is_title=bool(re.fullmatch(r"h\d", tag)))
    return pending


def _html_cells(flow: _Flow, cells: list[Any]) -> list[str]:
    """Give a row's texts. A cell that reaches down from above repeats its words, but no number: it may be an amount."""
    texts: list[str] = []
    above = flow.spans
    spans = {column: (text, rows - 1) for column, (text, rows) in above.items() if rows > 1}
    for cell in [*cells, None]:
        while len(texts) in above:
            texts.append(above[len(texts)][0])
        if cell is not None:
            own = ["".join(_html_text(flow, cell, [], in_cell=True)), *[""] * _further(cell.get("colspan"))]
            if rows := _further(cell.get("rowspan")):
                spans |= {at: ("" if re.search(r"\d", text) else text, rows) for at, text in enumerate(own, len(texts))}
            texts += own
    flow.spans = spans
    return _lines_apart(texts)


def _html_paragraphs(flow: _Flow, text: str, *, is_title: bool = False) -> None:
    if text.strip():
        flow.paragraph(text.strip("\n") if "\n" in text else re.sub(" +", " ", text).strip(), is_title=is_title)


def _lines_apart(texts: list[str]) -> list[str]:
    """Keep the paragraphs of a cell from running together as one sentence."""
    return [re.sub(r"(?<![\s.,:;])\s*\n\s*(?=[A-ZÀ-Ý][a-zà-ÿ]+ \w+ \w)", "; ", text.strip()) for text in texts]


def _spaced(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")


def _further(span: str | None) -> int:
    """Count the columns or rows that a merged cell covers after its first."""
    return min(int(span), 100) - 1 if span and span.isdecimal() and len(span) < 6 else 0


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
