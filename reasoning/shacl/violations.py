"""What validation found, and the standard report of it."""

from collections.abc import Iterable

from ontology.records import Record
from ontology.terms import RDF, SH, Term, Triple, abbreviate, literal


class Violation(Record, frozen=True):
    """One `sh:ValidationResult`."""

    focus: Term
    shape: Term
    message: str
    component: Term
    severity: Term = SH.Violation
    path: Term | None = None  # a blank node is a complex path, which the ontology describes
    value: Term | None = None

    def __str__(self) -> str:
        return self.message + (f" Found: {abbreviate(self.value)}" if self.value else "")


def validation_report(violations: Iterable[Violation], shapes: Iterable[Triple]) -> list[Triple]:
    """Write a `sh:ValidationReport`. Complex paths are copied from `shapes`."""
    triples: list[Triple] = []
    for number, violation in enumerate(violations):
        result = f"_:result{number}"
        properties = {
            RDF.type: SH.ValidationResult,
            SH.focusNode: violation.focus,
            SH.sourceShape: violation.shape,
            SH.sourceConstraintComponent: violation.component,
            SH.resultSeverity: violation.severity,
            SH.resultMessage: literal(violation.message),
            SH.resultPath: violation.path,
            SH.value: violation.value,
        }
        triples += [("_:report", SH.result, result), *((result, key, term) for key, term in properties.items() if term)]
    heading = [("_:report", RDF.type, SH.ValidationReport), ("_:report", SH.conforms, literal(not triples))]
    shapes = list(shapes)
    paths = list({value: None for _, predicate, value in triples if predicate == SH.resultPath and value[0] == "_"})
    for node in paths:  # which grows
        described = [triple for triple in shapes if triple[0] == node]
        triples += described
        paths += [value for _, _, value in described if value[0] == "_" and value not in paths]
    return heading + triples
