"""The `explain` command."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from endpoint.console import DEFAULT_STORE, FormatOption, StoreOption, open_graph, print_json

if TYPE_CHECKING:
    from kg.explain import Explanation
    from reasoning.proof import Proof

app = typer.Typer()


@app.command()
def explain(
    report: Annotated[str, typer.Argument(metavar="REPORT", help="A report's id, or the IRI of the subject.")],
    pattern: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUBJECT [PREDICATE [OBJECT]]]", help="Such as: damage/1 RepairAction. ? is any."),
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    format: FormatOption = "table",
) -> None:
    """Show why a triple holds or, for a whole report, what was read, dropped, split and added."""
    from kg import explain as explaining

    graph, terms = open_graph(store), pattern or []
    if report not in graph and ":" in report:
        report, terms = explaining.report_holding(graph, report), [report, *terms]
    if len(terms) > 3:
        raise typer.BadParameter("a triple has three terms; put a value of several words in quotes")
    explanation = explaining.explain(graph, report, *terms)
    if format == "json":
        print_json(explanation)
        return
    proofs = (line for proof in explanation.proofs for line in _tree(proof, report))
    for line in proofs if terms else _overview(explanation):
        print("".join(letter if letter.isprintable() else " " for letter in line))


def _overview(explanation: "Explanation") -> Iterator[str]:
    from kg.explain import brief

    report = explanation.report_id
    read, added = ([p for p in explanation.proofs if (p.ground == "asserted") == wanted] for wanted in (True, False))
    sections = {
        "Text": explanation.text.splitlines(),
        "Read": [line for proof in read for line in _tree(proof, report)],
        "Dropped, split or added while reading": [
            f"{decision.outcome} ({decision.reasoning}): {decision.reason}" for decision in explanation.decisions
        ],
        "Added by rules": [line for proof in added for line in _tree(proof, report, premises=False)],
        "Broken shapes": [f"{brief(violation.focus, report)}: {violation}" for violation in explanation.violations],
    }
    for title, lines in sections.items():
        yield title
        yield from (f"  {line}" for line in lines or ["nothing"])


def _tree(proof: "Proof", report: str, indent: str = "", *, premises: bool = True) -> Iterator[str]:
    from kg.explain import brief

    triple = " ".join(brief(term, report) for term in proof.triple)
    if proof.ground == "ontology":
        yield f"{indent}{triple}  (in the ontology)"
        return
    named = f" ({brief(proof.rule, report)})" if proof.rule and proof.ground != "axiom" else ""
    yield f"{indent}{triple}"
    yield f"{indent}  <- {proof.reason}{named}"
    for premise in proof.premises if premises else ():
        yield from _tree(premise, report, f"{indent}     ")
