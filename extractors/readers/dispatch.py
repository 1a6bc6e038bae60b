"""Finds the files under the given paths, and hands each to its reader."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, groupby, repeat, tee
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from extractors.readers import bundles, files, objects, photos, tables
from extractors.readers.columns import ColumnNames
from extractors.readers.context import Context
from extractors.readers.documents import read_document
from extractors.readers.layout import Layout, layout_of_text, tidy
from extractors.readers.options import ReadOptions
from extractors.readers.rows import IDENTIFYING, RowReader
from extractors.readers.sheets import read_table, read_workbook, within
from extractors.readers.vocabulary import Vocabulary
from ontology.errors import DamageGraphError, InputError
from ontology.formats import FORMATS
from ontology.loader import Ontology
from ontology.records import Rejection, Report

__all__ = ["ReadOptions", "printable", "read_alone", "read_paths", "read_records", "report_from_fields", "unwrapped"]

Results = Iterator[Report | Rejection]

_RECORDS = {
    ".jsonl": objects.json_lines,
    ".ndjson": objects.json_lines,
    ".json": objects.json_records,
    ".parquet": objects.parquet,
}
_DELIMITED = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TEXTS = (".txt", ".text", "")
_PAGES = (".html", ".htm", ".md")
_SCANS = (".tif", ".tiff")
_DOCUMENTS = (".pdf", ".docx", *_PAGES, *_SCANS)
_READ_IN_FOLDERS = frozenset({*_RECORDS, *_DELIMITED, *_WORKBOOKS, ".txt", ".text", *_DOCUMENTS, *FORMATS})
_TO_CONVERT = {
    ".doc": "DOCX",
    ".odt": "DOCX",
    ".rtf": "DOCX",
    ".msg": "PDF",
    ".eml": "PDF",
    ".xlsb": "XLSX",
    ".numbers": "XLSX",
}
_ARCHIVES = (".zip", ".gz", ".7z", ".rar", ".tar")
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")
_STORE_MARK = "catalog.sqlite"


def report_from_fields(fields: Mapping[str, Any], ontology: Ontology, options: ReadOptions | None = None) -> Report:
    """Read one JSON object. No file is opened for it, so it cannot name photos.

    >>> from ontology.loader import load_ontology
    >>> report_from_fields({"Commentaire": "Capot rayé", "Kilométrage": "12 345 km"}, load_ontology()).mileage
    Decimal('12345')
    """
    context = Context(ontology, options or ReadOptions())
    rows = [objects.row_of_record(fields, "", context.names)]
    result = RowReader(context, partial(iter, rows), None).report(list(map(context.wide_rows.unfolded, rows)))
    if isinstance(result, Rejection):
        raise InputError(result.reason)
    return result


def unwrapped(content: Any, ontology: Ontology) -> list[Any]:
    """Give the reports in what a JSON file might hold: a list, an object around a list, or one report."""
    return objects.records_in(content, ColumnNames(Vocabulary.of(ontology), ReadOptions()))


def read_records(records: Iterable[tuple[str, Mapping[str, Any]]], options: ReadOptions, ontology: Ontology) -> Results:
    """Read objects, each with its place, as the lines of one JSON Lines file.

    An iterator cannot be read twice, so there a value with two readings does not follow the others of its column.
    """
    context = Context(ontology, options)
    again = records if isinstance(records, Sequence) else ()
    passes = chain([records], repeat(again))

    def rows() -> Iterator[tables.Row]:
        return (objects.row_of_record(record, where, context.names) for where, record in next(passes))

    return RowReader(context, rows, None).reports()


def read_alone(path: Path, options: ReadOptions, ontology: Ontology) -> list[Report | Rejection] | None:
    """Read a document away from its folder. Give None if it names photos, which lie there."""
    folder = photos.AbsentFolder()
    results = list(_FileReader(path, Context(ontology, options), folder).results())
    return None if folder.is_needed else results


def read_paths(
    paths: Iterable[Path],
    options: ReadOptions,
    ontology: Ontology,
    read_documents: Callable[[Iterator[Path]], Iterator[list[Report | Rejection] | None]] | None = None,
) -> Results:
    """Read files and folders, one report at a time. `read_documents` does `read_alone` for the slow files."""
    context = Context(ontology, options)
    used: set[Path] = set()
    passed_over: list[Path] = []
    found = (entry for path in paths for entry in _files_under(path, options, passed_over))
    for are_handed_over, run in groupby(found, lambda entry: bool(read_documents) and _stands_alone(entry[0], options)):
        entries: Iterator[tuple[Path, Path]] = run
        done: Iterator[list[Report | Rejection] | None] = repeat(None)
        if are_handed_over and read_documents:
            entries, handed_over = tee(entries)
            done = read_documents(path for path, _ in handed_over)
        for results, (path, root) in zip(done, entries, strict=False):
            if results is None:
                yield from _FileReader(path, context, photos.PhotoFolder(path.parent, root, used)).results()
            else:
                yield from results
    for name in context.names.never_met():
        yield Rejection(f"column {name!r}", "it is mapped to a field, but no table has it", skipped=True)
    for path in passed_over:
        if path.resolve() not in used:
            is_image = path.suffix.lower() in photos.SUFFIXES
            why = "no report lists it under photos" if is_image else "its kind is not read in folders"
            yield Rejection(str(path), f"passed over, because {why}", skipped=True)


def _files_under(path: Path, options: ReadOptions, passed_over: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Give each file with the folder that confines its photos. Hidden files, lock files and stores are left out."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where there is no permission
        yield path, path.parent
        return
    unreadable: list[OSError] = []
    is_empty = True
    for folder, folders, names in os.walk(path, onerror=unreadable.append):
        is_store = _STORE_MARK in names
        folders[:] = [] if is_store else sorted(filter(_is_visible, folders))
        passed_over += [link for name in folders if (link := Path(folder, name)).is_symlink()]
        for file in [] if is_store else [Path(folder, name) for name in sorted(filter(_is_visible, names))]:
            if options.codes and file.resolve() == options.codes.resolve():
                continue
            is_wanted = file.suffix.lower() in (*_READ_IN_FOLDERS, *_TO_CONVERT, *_ARCHIVES)
            if is_wanted and file.stem.lower() not in ("readme", "license"):
                is_empty = False
                yield file, path
            else:
                passed_over.append(file)
    yield from ((Path(error.filename), path) for error in unreadable)
    if is_empty and not unreadable:
        yield path, path


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _LITTER


def _stands_alone(path: Path, options: ReadOptions) -> bool:
    if path.suffix.lower() not in _DOCUMENTS or options.codes or not os.access(path, os.R_OK) or not path.is_file():
        return False
    return path.stat().st_size <= files.MAX_DOCUMENT_BYTES


class _FileReader:
    def __init__(self, path: Path, context: Context, photo_folder: photos.PhotoFolder) -> None:
        self._path = path
        self._suffix = path.suffix.lower()
        self._context = context
        self._photo_folder = photo_folder

    def results(self) -> Results:
        """Give the file's reports, and name whatever in it cannot be read."""
        name, is_empty = printable(self._path), True
        try:
            source = printable(self._path.resolve())
            for result in self._read():
                is_empty = False
                result = result if result.where.startswith(name) else within(name, result)
                yield replace(result, source=source) if isinstance(result, Report) else result
            if is_empty:
                yield Rejection(name, "the file holds no report: it is empty, or has nothing under its header")
        except OSError as error:
            yield Rejection(
                name, "there is no such file" if isinstance(error, FileNotFoundError) else error.strerror or str(error)
            )
        except DamageGraphError as error:
            yield Rejection(name, str(error))
        except Exception as error:  # one odd file must not stop a folder of thousands
            yield Rejection(name, f"the reader failed on it, which is a fault of damagegraph ({error!r:.200})")

    def _read(self) -> Iterable[Report | Rejection]:
        path, suffix, context, options = self._path, self._suffix, self._context, self._context.options
        if path.is_dir():
            next(path.iterdir(), None)  # fails if the folder cannot be listed
            raise InputError("the folder holds no file of a kind that is read")
        if path.stat().st_size == 0 or not path.is_file():
            raise InputError("the file is empty" if path.is_file() else "it is a pipe or a device: save it as a file")
        if suffix in _RECORDS:
            return RowReader(context, partial(_RECORDS[suffix], path, context), self._photo_folder).reports()
        if suffix in _DELIMITED:
            return self._table(tables.find_table(tables.delimited(path, options), context.names))
        if suffix in _WORKBOOKS:
            return read_workbook(path, context, self._photo_folder)
        if suffix in _TEXTS:
            return self._text()
        if suffix in FORMATS:
            from extractors.readers.rdf import read_rdf

            return read_rdf(path, context.vocabulary.ontology)
        if suffix in (*_DOCUMENTS, *photos.SUFFIXES):
            return self._document()
        if suffix in _ARCHIVES:
            raise InputError("archives are not read: unpack it, and ingest the folder")
        advice = (
            f"save it as {_TO_CONVERT[suffix]}"
            if suffix in _TO_CONVERT
            else f"those read are {' '.join(sorted(_READ_IN_FOLDERS))}"
        )
        raise InputError(f"{suffix} files are not read: {advice}")

    def _table(self, table: tables.Table | None) -> Iterable[Report | Rejection]:
        return read_table(table, self._context, self._photo_folder)

    def _text(self) -> Iterable[Report | Rejection]:
        """Read one report, or a table if the file is one: spreadsheets save "Unicode text" under this name."""
        options = self._context.options
        table = tables.find_table(tables.delimited(self._path, options)[1:4], self._context.names)
        if table and self._is_whole_table(table):
            return self._table(table)
        files.check_size(self._path, 4 * files.MAX_TEXT_LENGTH)
        return [read_document(layout_of_text(tidy(files.read_text(self._path, options.encoding))), self._context)]

    def _is_whole_table(self, table: tables.Table) -> bool:
        first = next(table.rows(), None)
        fields = {self._context.names.field_of(name, table.names) for name in table.names}
        return bool(
            first
            and len(first.values) > 1
            and fields & IDENTIFYING
            and table.score * 3 >= len(table.names)
            and not fields & {"quantity", "unit_price"}
        )

    def _names_only_fields(self, table: tables.Table) -> bool:
        return len(table.names) > 1 and all(self._context.names.meanings(name, table.names) for name in table.names)

    def _document(self) -> Iterable[Report | Rejection]:
        files.check_size(self._path)
        context = self._context
        if self._suffix == ".docx" or self._suffix in _PAGES:
            from extractors.readers.markup import layout_of_docx, layout_of_html

            options = context.options
            layout = layout_of_docx(self._path) if self._suffix == ".docx" else layout_of_html(self._path, options)
            grid = list(tables.cells_of_layout(layout))
        else:
            from extractors.readers.pdf import layout_of_pdf, pdf_of_image

            layout = layout_of_pdf(self._path.read_bytes() if self._suffix == ".pdf" else pdf_of_image(self._path))
            grid = list(bundles.rows_of_cars(layout, context))
        table = tables.find_table([partial(iter, grid)], context.names)
        if table and table.header_row <= 5 and self._is_whole_table(table) and sum(1 for _ in table.rows()) > 1:
            return self._table(table)
        if table and len(layout.lines) == 1 and self._names_only_fields(table) and not layout.photos:
            return []  # a header with nothing under it
        documents = bundles.documents_in(layout, context)
        return [read_document(layout, context)] if len(documents) == 1 else map(self._bound_document, documents)

    def _bound_document(self, layout: Layout) -> Report | Rejection:
        where = f"page {layout.lines[0].page}"
        try:
            return replace(read_document(layout, self._context), where=where)
        except InputError as error:
            return Rejection(where, str(error))


def printable(path: Path) -> str:
    """Write a path whose name may be in an old encoding as text that can be stored."""
    return os.fsencode(path).decode(errors="backslashreplace")
