"""Checks an ontology, the reports under it, and the competency questions."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from extractors.text.folding import fold
from kg.examples import EXAMPLES
from kg.explain import brief
from kg.extensions import list_extensions
from kg.graph import KnowledgeGraph
from ontology.errors import DamageGraphError, InputError, OntologyError
from ontology.extending import extended
from ontology.formats import read_rdf_file
from ontology.loader import load_ontology
from ontology.terms import SH, Triple
from queries.expectations import find_questions, read_case
from queries.questions import QUESTION_FOLDER
from reasoning.checks.consistency import check_with_hermit, check_with_rules
from reasoning.checks.coverage import coverage
from reasoning.checks.lint import lint
from reasoning.checks.results import Result, or_passed
from reasoning.owl.closure import Schema
from reasoning.reasoner import Reasoner
from reasoning.shacl.violations import Violation, validation_report

_BATCH = 500

Extensions = Mapping[str, list[Triple]]


@dataclass
class Checked:
    """All results, and the standard `sh:ValidationReport` of the data if it was validated."""

    results: list[Result] = field(default_factory=list)
    validation_report: list[Triple] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(result.status != "failed" for result in self.results)


def check(
    graph: KnowledgeGraph | None = None,
    files: Sequence[Path] = (),
    *,
    questions: Sequence[Path] = (),
    hermit: bool = True,
) -> Checked:
    """Check the bundled ontology with the graph's extensions and these files. Nothing is stored.

    The bundled questions are asked of the bundled examples. Shapes and your own `questions` are tried on the graph's
    reports or, with no graph, on the examples. A question of yours replaces a bundled one of the same name.
    """
    own_questions = find_questions(questions)
    try:
        drafts = {path.stem: read_rdf_file(path) for path in files}
        if len(drafts) < len(files):
            raise InputError("Two of the files have the same name.")
        extensions = (list_extensions(graph) if graph else {}) | drafts
        ontology = extended(load_ontology(), [triple for added in extensions.values() for triple in added])
    except (InputError, OntologyError) as error:
        return Checked([Result("syntax", "failed", "", str(error))])
    schema = Schema(ontology)
    checked = Checked(
        [Result("syntax", "passed", "", f"{len(ontology.triples):,} triples."), *check_with_rules(schema)]
    )
    checked.results += check_with_hermit(ontology) if hermit else [Result("hermit", "skipped", "", "Turned off.")]
    checked.results += lint(ontology, fold) + coverage(schema)
    with tempfile.TemporaryDirectory(prefix="damagegraph-check-") as folder:
        try:
            reasoner = Reasoner(ontology)
            examples = _examples_under(extensions, Path(folder))
            data = examples if graph is None else _copy_under(graph, drafts, Path(folder)) if drafts else graph
            _validate(data, reasoner, checked)
        except OntologyError as error:
            checked.results += [Result("shapes", "failed", "", str(error))]
            checked.results += [Result("questions", "skipped", "", "They need shapes and rules that run.")]
            return checked
        stated = [path for path in find_questions([QUESTION_FOLDER]) if path.with_suffix(".toml").exists()]
        replaced = {path.stem for path in own_questions}
        checked.results += [_ask(examples, path) for path in stated if path.stem not in replaced]
        checked.results += [_ask(data, path) for path in own_questions]
    return checked


def _examples_under(extensions: Extensions, folder: Path) -> KnowledgeGraph:
    graph = KnowledgeGraph(folder / "examples")
    with graph.write() as writer:
        for name, triples in extensions.items():
            writer.put_extension(name, triples)
    graph.ingest(EXAMPLES)
    return graph


def _copy_under(graph: KnowledgeGraph, drafts: Extensions, folder: Path) -> KnowledgeGraph:
    """Make a copy of the store as it would be with these files added."""
    graph.backup(folder / "backup")
    copy = KnowledgeGraph.restore(folder / "backup", folder / "copy")
    with copy.write() as writer:
        for name, triples in drafts.items():
            writer.put_extension(name, triples)
        writer.rederive()
    return copy


def _validate(graph: KnowledgeGraph, reasoner: Reasoner, checked: Checked) -> None:
    found = list(_violations(graph, reasoner))
    problems = (
        Result(
            "shapes",
            "failed" if violation.severity == SH.Violation else "warning",
            f"{report_id} {brief(violation.focus, report_id)}",
            f"{violation} ({brief(reasoner.mark(violation)[2], report_id)})",
        )
        for report_id, violation in found
    )
    checked.results += or_passed("shapes", problems, f"Reports that conform: {len(graph):,}.")
    shapes = reasoner.shapes.engine.graph.triples
    checked.validation_report = validation_report((violation for _, violation in found), shapes)


def _violations(graph: KnowledgeGraph, reasoner: Reasoner) -> Iterator[tuple[str, Violation]]:
    with graph.read() as catalog:
        reports = catalog.reports()
        while batch := list(islice(reports, _BATCH)):
            for stored, outcome in zip(batch, reasoner.reason([each.asserted for each in batch]), strict=True):
                yield from ((stored.report.id, violation) for violation in outcome.violations)


def _ask(graph: KnowledgeGraph, path: Path) -> Result:
    try:
        name, sparql, expectation = read_case(path)
        answer = graph.query(sparql, **expectation.bind)
    except DamageGraphError as error:
        return Result("questions", "failed", path.stem, str(error))
    if answer.boolean is not None:
        unmet = [f"Expected {str(expectation.answer).lower()}."] * (answer.boolean != expectation.answer)
    elif not expectation.answer:
        unmet = ["`answer` is for an ASK. To expect no rows, write `max_rows = 0`."]
    else:
        unmet = list(expectation.unmet(answer.columns, list(answer), len(answer)))
    title = sparql.partition("\n")[0].lstrip("# ") if sparql.startswith("#") else ""
    return Result("questions", "failed" if unmet else "passed", name, " ".join(unmet) or title)
