"""Commands that learn from reviewers' corrections."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from endpoint.console import (
    DEFAULT_STORE,
    FormatOption,
    StoreOption,
    count,
    open_graph,
    print_json,
    print_table,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from kg import KnowledgeGraph
    from kg.learning.lessons import Lesson

app = typer.Typer(
    name="learn", help="Learn synonyms, false matches and form fields from corrections.", no_args_is_help=True
)

LessonArgument = Annotated[str, typer.Argument(metavar="ID", help="The lesson's id, as `learn list` shows.")]


@app.command()
def run(store: StoreOption = DEFAULT_STORE, format: FormatOption = "table") -> None:
    """Learn from all corrections, adopt what does no harm, and read the stored reports again."""
    from kg.learning.learner import learn

    graph = open_graph(store)
    learned = learn(graph)
    reports = count(learned.reports, "corrected report")
    if format == "json":
        print_json(learned._asdict())
    else:
        _print(learned.lessons, graph)
    say(f"Errors on {reports}: {learned.errors_before} before, {learned.errors_after} after.")
    _catch_up(graph)


@app.command("list")
def list_(store: StoreOption = DEFAULT_STORE, format: FormatOption = "table") -> None:
    """List the lessons that are adopted, held back or withdrawn."""
    from kg.learning.lessons import read_lessons

    graph = open_graph(store)
    with graph.read() as catalog:
        lessons = read_lessons(catalog)
    if format == "json":
        print_json(lessons)
    else:
        _print(lessons, graph)


@app.command()
def withdraw(lesson: LessonArgument, store: StoreOption = DEFAULT_STORE) -> None:
    """Take a lesson out, and keep it from being learned again."""
    from kg.learning import learner

    graph = open_graph(store)
    learner.withdraw(graph, lesson)
    _catch_up(graph)


@app.command()
def reconsider(lesson: LessonArgument, store: StoreOption = DEFAULT_STORE) -> None:
    """Forget that a lesson was withdrawn, and learn again."""
    from kg.learning import learner

    learner.reconsider(open_graph(store), lesson)
    run(store)


def _print(lessons: Sequence["Lesson"], graph: "KnowledgeGraph") -> None:
    ontology = graph.ontology
    rows = [
        (each.id, each.words, each.describe(ontology), len(each.reports), each.status, each.reason) for each in lessons
    ]
    print_table(("id", "words", "lesson", "reports", "status", "why"), rows)


def _catch_up(graph: "KnowledgeGraph") -> None:
    from kg.learning.learner import catch_up

    with progress_bar("Reading reports again", graph.outdated) as advance:
        changed = catch_up(graph, advance)
    say(f"{count(changed, 'report')} changed.")
