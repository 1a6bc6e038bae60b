"""Makes a report of a laid-out document: its fields, its lines and totals, and the prose that is left."""

import re
from collections.abc import Iterator, Sequence

from extractors.readers import phrases
from extractors.readers.asides import without_asides
from extractors.readers.bilingual import with_single_labels
from extractors.readers.context import Context
from extractors.readers.fields import Fields, qualifiers, vehicle_named
from extractors.readers.item_reader import ItemReader, merged
from extractors.readers.items import Item
from extractors.readers.keys import Pair, Span, pairs_in
from extractors.readers.layout import Layout, Line
from extractors.readers.line_tables import LineTable, tables_in
from extractors.readers.printed_sums import sums_in
from extractors.readers.sections import NOT_FINDINGS, legal_sentences, sections_of, without_running_heads
from extractors.readers.totals import charges_labour_apart, settle
from extractors.readers.values import Value, ValueReader, chosen, own_values
from extractors.readers.vocabulary import Vocabulary, tokens_of
from extractors.text.everyday import commonness
from ontology.errors import InputError
from ontology.records import CostLine, Finding, Report, Side, Stated
from ontology.terms import DG

Spans = list[tuple[int, int]]

_PLAINLY = 4  # in summed Zipf frequency: "date", "VIN" and "dent" are French words too


def read_document(printed: Layout, context: Context) -> Report:
    if not printed.lines and not printed.photos:
        raise InputError(printed.warnings[0] if printed.warnings else "the file has no text")
    vocabulary = context.vocabulary
    layout = without_asides(with_single_labels(printed, vocabulary), vocabulary)
    if _is_credit_note(layout, vocabulary):
        raise InputError("it is a credit note, and would count a repair twice: ingest the invoice that replaces it")
    lines = without_running_heads(layout)
    sections = list(sections_of(layout, lines, vocabulary))
    reader = ValueReader(layout, context, _usual_date_order(printed))
    tables = tables_in(layout, lines, context, reader)
    in_tables = {at for table in tables for at in table.lines}
    tables = [table for table in tables if sections[table.header.first] not in ("prior", "third_party")]
    outside = [
        (line, section) for at, (line, section) in enumerate(zip(lines, sections, strict=True)) if at not in in_tables
    ]
    ours = [line for line, section in outside if section != "third_party"]

    pairs = pairs_in(layout, ours, vocabulary)
    values = own_values(layout, ours, pairs, reader, vocabulary) + list(_vehicle_lines(layout, ours[:12], vocabulary))
    fields, origins, disputed = chosen(values, layout)
    sums = list(sums_in(layout, pairs, reader, vocabulary))

    taken = [(value.pair.key, value.span) for value in values if value.pair.marked] + [
        (each.pair.key, each.span) for each in sums
    ]
    taken += _keys_of_no_damage(layout, pairs, vocabulary)
    prose = _prose(layout, [line for line, section in outside if section not in NOT_FINDINGS], taken)
    if tables or sums or len(fields) > 1:  # in a bare note, such words are the writer's own
        prose = _less(
            layout.text, prose, [hole for span in prose for hole in legal_sentences(layout, *span, vocabulary)]
        )
    coded = [item for item in context.codes.find(layout.text) if _covers(prose, item)] if context.codes else []
    bills = {}

    def stated_for(side: Side) -> Stated:
        findings, cost_lines = _read_lines(tables, coded, context, side, labour_apart=charges_labour_apart(sums))
        bills[side] = settle(layout, tables, cost_lines, sums)
        return Stated(tuple(findings), tuple(bills[side].lines))

    stated = context.lines({}, [*coded, *(item for table in tables for item in table.items)], stated_for)
    bill = next(iter(bills.values()))

    warnings = [
        *layout.warnings,
        *bill.warnings,
        *(f"it states different values for the {name}, so none was taken" for name in disputed),
    ]
    warnings += [doubt for pair, doubt in reader.doubts if pair.meaning.value not in fields]
    is_all_prose = not re.search(r"\w", _without(printed.text, prose))
    content: Fields = {
        "text": printed.text,
        "prose": None if is_all_prose else tuple(prose),
        "page_starts": tuple(layout.page_starts),
        "field_origins": origins | bill.origins,
        "photos": tuple({photo.digest: photo for photo in layout.photos}.values()),
        "warnings": tuple(dict.fromkeys(warnings)),
        "document": layout.document,
    }
    return context.report(
        _announced_currency(layout, vocabulary) | fields | bill.fields | stated | content, bill.attributes
    )


def _read_lines(
    tables: Sequence[LineTable], coded: list[Item], context: Context, side: Side, *, labour_apart: bool
) -> tuple[list[Finding], list[CostLine]]:
    findings, lines = ItemReader(context.vocabulary, ["damage"], side).read(coded)
    readers = [ItemReader(context.vocabulary, table.fields, side) for table in tables]
    labour_apart |= any(reader.has_labour(table.items) for reader, table in zip(readers, tables, strict=True))
    for reader, table in zip(readers, tables, strict=True):
        items = (
            [line for item in table.items for line in context.codes.spell_out(item)] if context.codes else table.items
        )
        if not context.codes and "part" not in table.fields and "damage" not in table.fields:
            raise InputError("it has damage codes: name the table of their meanings with --codes")
        found, charged = reader.read(items, labour_apart=labour_apart)
        findings += found
        lines += charged
    return merged(findings), lines


def _is_credit_note(layout: Layout, vocabulary: Vocabulary) -> bool:
    titles = (re.split(r"(?i)\bn(?:°|o\b)|[#:\d]", cell.text)[0] for line in layout.lines[:8] for cell in line.cells)
    return any(vocabulary.document_cues.named(title) == "credit" for title in titles)


def _announced_currency(layout: Layout, vocabulary: Vocabulary) -> Fields:
    """Read a sentence such as "All amounts are in CAD"."""
    cues = (cue for cue in vocabulary.document_cues.scan(tokens_of(layout.text)) if cue.meaning.value == "currency")
    for cue in cues:
        after = tokens_of(layout.text, cue.end, cue.end + 40)[:2]
        for token in reversed(after):
            if "currency" in (found := qualifiers(vocabulary, layout.text[cue.end : token.end]) or {}):
                return {"currency": found["currency"]}
    return {}


def _usual_date_order(layout: Layout) -> str | None:
    """Give "dmy" for a document that is plainly in French or Arabic. English is written both ways."""
    words = [commonness(token.word) for token in tokens_of(layout.text, 0, 2000)]
    english, *others = (sum(word[lang] for word in words) for lang in range(3))
    return "dmy" if max(others) - english > _PLAINLY else None


def _vehicle_lines(layout: Layout, lines: Sequence[Line], vocabulary: Vocabulary) -> Iterator[Value]:
    """Read a line at the head of a document that starts as "2023 Toyota Camry" does."""
    for line in lines:
        words = re.match(r"(?:19|20)\d\d(?: \S+){2,3}", line.cells[0].text)
        if words and "model" in (vehicle := vehicle_named(vocabulary.ontology, words[0])):
            span = Span(line, line.start, line.start + words.end())
            yield Value.without_key("vehicle", vehicle, span)
            return


def _keys_of_no_damage(layout: Layout, pairs: Sequence[Pair], vocabulary: Vocabulary) -> Iterator[tuple[Span, Span]]:
    """Give keys such as "Damage:", and with their values those such as "Address", whose words could be misread."""
    for pair in pairs:
        if not (pair.marked and pair.opens):
            continue
        if pair.meaning.value in ("other_key", "payment") and pair.places and pair.places[0].line is pair.key.line:
            value = pair.places[0]
            if not phrases.damages_in(vocabulary.ontology, layout.text[value.start : value.end], sure=True):
                yield pair.key, value
        elif pair.meaning.value == "text" or (
            vocabulary.is_a(pair.meaning, DG.Section) and pair.meaning.value == "damage"
        ):
            yield pair.key, pair.key


def _prose(layout: Layout, lines: Sequence[Line], taken: Sequence[tuple[Span, Span]]) -> Spans:
    """Give the spans of these lines that no key or value has taken."""
    spans: Spans = []
    for line in lines:
        is_next = spans and not re.search(r"\w", layout.text[spans[-1][1] : line.start])
        spans.append((spans.pop()[0] if is_next else line.start, line.end))
    holes = [(start, end) for start, end in layout.blanked if end - start > 1]  # more than the tab between two cells
    for key, value in taken:
        holes += [(key.start, value.end)] if key.line is value.line else [key[1:], value[1:]]
    return _less(layout.text, spans, holes)


def _less(text: str, spans: Spans, holes: Spans) -> Spans:
    """Cut holes in spans, and keep the pieces that still have a word or a code."""
    blanked = bytearray(len(text))
    for (start, end), mark in [*((span, b"1") for span in spans), *((hole, b"\0") for hole in holes)]:
        blanked[start:end] = mark * (end - start)
    runs = (run.span() for run in re.finditer(b"1+", blanked))
    return [(start, end) for start, end in runs if re.search(r"[^\W\d]{2}|\d-|\d\.\d", text[start:end])]


def _without(text: str, spans: Spans) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _covers(spans: Spans, item: Item) -> bool:
    return any(start <= (item.origin("part").start or 0) < end for start, end in spans)
