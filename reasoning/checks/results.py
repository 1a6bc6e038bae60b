"""The outcome of a check, and JUnit XML of many."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ontology.records import Record
from ontology.terms import literal, text_of

Status = Literal["passed", "failed", "warning", "skipped"]


class Result(Record, frozen=True, omit_defaults=False):
    """What one check found about one term, report or question. Only `failed` makes `check` exit with 1."""

    check: str
    status: Status
    subject: str = ""
    message: str = ""


def or_passed(check: str, problems: Iterable[Result], message: str = "") -> list[Result]:
    """Give the problems or, if there is none, one result that says so."""
    return list(problems) or [Result(check, "passed", "", message)]


def to_junit(results: Sequence[Result]) -> bytes:
    """Write a suite for each check and a case for each result."""
    root = Element("testsuites", _totals(results), name="damagegraph check")
    for check, group in groupby(results, lambda result: result.check):
        cases = list(group)
        suite = SubElement(root, "testsuite", _totals(cases), name=check)
        for result in cases:
            subject, message = (text_of(literal(text)) for text in (result.subject or check, result.message))
            case = SubElement(suite, "testcase", classname=check, name=subject)
            if result.status in ("failed", "skipped"):
                SubElement(case, "failure" if result.status == "failed" else "skipped", message=message)
            elif message:
                SubElement(case, "system-out").text = f"{result.status}: {message}"
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _totals(results: Sequence[Result]) -> dict[str, str]:
    statuses = [result.status for result in results]
    counts = {"tests": len(results), "failures": statuses.count("failed"), "skipped": statuses.count("skipped")}
    return {name: str(count) for name, count in counts.items()}
