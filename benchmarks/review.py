"""Plays a reviewer from labels, learns, and scores other reports: python -m benchmarks.review [--elsewhere FILE...]

The reviewer corrects some reports of one shop. The shop's other reports are made from the part of the corpus that no
model was trained on. `--elsewhere` takes labelled reports as JSON Lines, which are only scored.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from benchmarks.shops import SHOPS, Labelled, shop_reports
from extractors.readers.dispatch import report_from_fields
from extractors.text.lexicon import Lexicon
from extractors.training.corpus import read_corpus, split_corpus
from kg import KnowledgeGraph
from kg.corrections.fields import field_text
from kg.corrections.log import Mark, overlap
from kg.corrections.review import Review
from kg.derive import Job, deriver_for
from kg.learning.learner import learn
from ontology.categories import category_of
from ontology.loader import load_ontology
from ontology.records import Finding, Origin
from ontology.terms import local_name


def judged(finding):
    """Give a finding as it is scored: by category."""
    part, damage = (category_of(load_ontology(), cls) for cls in (finding.part, finding.damage))
    return local_name(part or "Other"), finding.place, local_name(damage or "UnspecifiedDamage"), finding.severity


def as_chosen(finding, text):
    """The labels give categories. A reviewer would choose the finer class, where the words are its name."""
    words = text[finding.part_origin.start : finding.part_origin.end]
    finer = replace(finding, part=Lexicon.of(load_ontology()).link(words, "CarParts") or finding.part)
    return finer if judged(finer) == judged(finding) else finding


def play_reviewer(graph, labelled: Labelled):
    """Reject what is wrong, add what is missing with its words, fill in the fields, and approve."""
    review = Review(graph, labelled.id, "benchmark")
    right = {judged(finding): as_chosen(finding, labelled.text) for finding in labelled.findings}
    for index, finding in reversed(list(enumerate(review.stored.findings))):
        if judged(finding) not in right:
            review.reject(index)
    for key in sorted(right.keys() - set(map(judged, review.stored.findings)), key=str):
        review.add(right[key], marks_of(right[key], labelled))
    for name, value in labelled.fields.items():
        if field_text(review.stored.report, name) != value:
            review.set_field(name, value)
    review.approve()
    return len(review.log) - 1


def marks_of(finding: Finding, labelled: Labelled):
    """Give the words of the finding's place and severity, one selection each, as the form allows."""
    mentions, marks = labelled.mentions.mentions, {}
    for link in labelled.mentions.candidates:
        subject, value = mentions[link.subject], mentions[link.object]
        words = Origin(subject.start, subject.end)
        if value.kind in ("Place", "Severity") and any(
            overlap(words, o) for o in (finding.part_origin, finding.damage_origin)
        ):
            marks.setdefault(value.kind, []).append(Mark(value.kind, Origin(value.start, value.end)))
    return [found[0] for found in marks.values() if len(found) == 1]


def read(graph, records):
    reports = [report_from_fields(record, graph.ontology) for record in records]
    return deriver_for(graph.recipe).derive([Job(report) for report in reports])


def shop_errors(graph, reports):
    """Count false and missed findings, and wrong or missing fields."""
    findings = fields = 0
    for labelled, stored in zip(reports, read(graph, [{"id": x.id, "text": x.text} for x in reports]), strict=True):
        findings += len(set(map(judged, labelled.findings)) ^ set(map(judged, stored.findings)))
        fields += sum(field_text(stored.report, name) != value for name, value in labelled.fields.items())
    return findings, fields


def f1_elsewhere(graph, records):
    given = [{key: record[key] for key in ("id", "text", "driver_side") if key in record} for record in records]
    matched = total = 0
    for record, stored in zip(records, read(graph, given), strict=True):
        right = {
            (x["part"], x["place"], x["damage"], x["severity"]) for x in record["findings"] if x["part"] != "Other"
        }
        found = {key for key in map(judged, stored.findings) if key[0] not in ("Paintwork", "Other")}
        matched, total = matched + len(right & found), total + len(right) + len(found)
    return 2 * matched / total


def run_shop(name, arguments, elsewhere, folder):
    trained_on, held_out = split_corpus(read_corpus())
    reviewed = shop_reports(SHOPS[name], trained_on, arguments.reviewed, "reviewed", arguments.seed)
    others = shop_reports(SHOPS[name], held_out, arguments.others, "other", arguments.seed)
    plain = SHOPS[name]._replace(jargon="", stock_phrases=("",))
    graph = KnowledgeGraph(folder)
    floor, _ = shop_errors(graph, shop_reports(plain, held_out, arguments.others, "other", arguments.seed))
    graph.ingest({"id": each.id, "text": each.text} for each in reviewed)
    before, f1_before = shop_errors(graph, others), elsewhere and f1_elsewhere(graph, elsewhere)
    corrections = sum(play_reviewer(graph, each) for each in reviewed)
    began = time.perf_counter()
    lessons = learn(graph).lessons
    seconds = time.perf_counter() - began
    after, f1_after = shop_errors(graph, others), elsewhere and f1_elsewhere(graph, elsewhere)
    kinds = Counter(lesson.kind if lesson.status == "adopted" else lesson.status for lesson in lessons)
    print(f"{name}: {corrections} corrections; learned in {seconds:.0f} s: {dict(kinds)}")
    for title, was, now in (
        ("finding", before[0], after[0]),
        ("field", before[1], after[1]),
        ("all", sum(before), sum(after)),
    ):
        print(f"  {title} errors on {len(others)} other reports: {was} -> {now} ({now / max(was, 1) - 1:+.0%})")
    print(f"  finding errors on the same texts with no jargon or stock phrase, and nothing learned: {floor}")
    if elsewhere:
        print(f"  finding F1 on {len(elsewhere)} reports from elsewhere: {f1_before:.4f} -> {f1_after:.4f}")
    for lesson in lessons if arguments.lessons else ():
        print(f"    {lesson.words} {lesson.describe(graph.ontology)} ({len(lesson.reports)}) {lesson.reason}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shop", choices=SHOPS, action="append", help="by default all")
    parser.add_argument("--reviewed", type=int, default=50)
    parser.add_argument("--others", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--elsewhere", type=Path, nargs="*", default=[])
    parser.add_argument("--lessons", action="store_true", help="list what was learned")
    arguments = parser.parse_args()
    elsewhere = [json.loads(line) for path in arguments.elsewhere for line in path.read_bytes().splitlines()]
    for name in arguments.shop or SHOPS:
        with tempfile.TemporaryDirectory() as folder:
            run_shop(name, arguments, elsewhere, folder)


if __name__ == "__main__":
    main()
