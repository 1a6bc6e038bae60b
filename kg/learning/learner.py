"""Learns from a store's corrections, and adopts only what does no harm on the corrected reports."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from kg.corrections.log import overlap
from kg.derive import Deriver, Job
from kg.graph import KnowledgeGraph
from kg.learning.cases import Case, Mistake, read_cases
from kg.learning.forms import field_patterns
from kg.learning.lessons import EXTENSION_NAME, Lesson, extension_of, read_lessons, store_lessons
from kg.learning.words import WordLearner
from kg.recipe import Recipe
from kg.store.entries import Derivation
from ontology.errors import ConflictError, NotFoundError

# Reports are derived again this many at a time, so that a reviewer's correction never waits long for its turn.
_REPORTS_AT_ONCE = 500


class Learned(NamedTuple):
    lessons: list[Lesson]
    reports: int  # the corrected reports
    errors_before: int  # on those reports, with nothing learned
    errors_after: int


def learn(graph: KnowledgeGraph) -> Learned:
    """Learn afresh from all corrections in force. New reports are read with the result; `catch_up` does the rest."""
    with graph.read() as catalog:
        recipe, cases, withdrawn = catalog.recipe(), read_cases(catalog), _withdrawn(read_lessons(catalog))
    trial = _Trial(recipe, cases)
    readings = [(case, trial.unlearned[case.id]) for case in cases]
    words = WordLearner(trial.ontology, readings)
    proposed = [*words.synonyms(), *words.suppressions(), *field_patterns(trial.ontology, readings)]
    lessons, final = trial.vet([lesson for lesson in proposed if lesson.id not in withdrawn])
    with graph.write() as writer:
        withdrawn = _withdrawn(read_lessons(writer))  # somebody may have withdrawn one meanwhile
        lessons = [lesson for lesson in lessons if lesson.id not in withdrawn] + list(withdrawn.values())
        store_lessons(writer, lessons)
    before, after = (sum(case.errors(read[case.id]) for case in cases) for read in (trial.unlearned, final))
    return Learned(lessons, len(cases), before, after)


def withdraw(graph: KnowledgeGraph, lesson_id: str) -> None:
    """Take a lesson out, and keep it from being learned again."""
    with graph.write() as writer:
        lessons = read_lessons(writer)
        at = _index_of(lesson_id, lessons)
        lessons[at] = replace(lessons[at], status="withdrawn", reason="")
        store_lessons(writer, lessons)


def reconsider(graph: KnowledgeGraph, lesson_id: str) -> None:
    """Forget that a lesson was withdrawn, so that `learn` may adopt it again."""
    with graph.write() as writer:
        lessons = read_lessons(writer)
        del lessons[_index_of(lesson_id, lessons)]
        store_lessons(writer, lessons)


def catch_up(graph: KnowledgeGraph, progress: Callable[[int], object] = lambda _: None) -> int:
    """Derive again the reports that are due, a few at a time, and count those that changed."""
    due = "SELECT id FROM reports WHERE recipe < ?1 OR recipe > ?1 LIMIT ?2"
    done = changed = 0
    while True:
        with graph.write() as writer:
            ids = [report_id for (report_id,) in writer.sql.execute(due, (writer.recipe().digest, _REPORTS_AT_ONCE))]
            changed += len(writer.rederive(ids, workers=1).changed) if ids else 0
        if not ids:
            return changed
        progress(done := done + len(ids))


def _withdrawn(lessons: Sequence[Lesson]) -> dict[str, Lesson]:
    return {lesson.id: lesson for lesson in lessons if lesson.status == "withdrawn"}


def _index_of(lesson_id: str, lessons: Sequence[Lesson]) -> int:
    for at, lesson in enumerate(lessons):
        if lesson.id == lesson_id:
            return at
    raise NotFoundError(f"There is no lesson {lesson_id!r}.")


class _Trial:
    """Reads the corrected reports as if they had no corrections, with one set of lessons or another."""

    def __init__(self, recipe: Recipe, cases: Sequence[Case]) -> None:
        others = {name: content for name, content in recipe.extensions.items() if name != EXTENSION_NAME}
        self._recipe, self._cases = Recipe(recipe.settings, others), cases
        self.ontology = self._recipe.ontology()
        self.unlearned = self._read([], cases)

    def vet(self, lessons: list[Lesson]) -> tuple[list[Lesson], dict[str, Derivation]]:
        """Hold lessons back until the rest, together, do no harm. Give all of them, and what the rest read."""
        while adopted := [lesson for lesson in lessons if lesson.status == "adopted"]:
            read = self._read(adopted, self._cases)
            harmed = next(((case, harm) for case in self._cases for harm in self._harms(case, read)), None)
            if harmed:
                case, harm = harmed
                guilty, reason = [self._blame(adopted, case, harm)], f"It would {harm.description} in report {case.id}."
            else:
                guilty, reason = self._unhelpful(adopted, read), "The reports with these words would have more errors."
            if not guilty:
                return lessons, read
            lessons = [replace(each, status="held back", reason=reason) if each in guilty else each for each in lessons]
        return lessons, self.unlearned

    def _blame(self, lessons: list[Lesson], case: Case, harm: Mistake) -> Lesson:
        """Add the lessons in order of suspicion, and find by halving the one with which the harm appears."""

        def suspicion(lesson: Lesson) -> tuple[bool, bool, int]:
            places = lesson.places_in(case.text)
            return (
                any(overlap(one, other) for one in places for other in harm.origins),
                bool(places),
                -len(lesson.reports),
            )

        def is_harmed(count: int) -> bool:
            return harm in self._harms(case, self._read(ordered[:count], [case]))

        ordered = sorted(lessons, key=suspicion)
        last = len(ordered) - 1  # usually the one, so it is tried first
        count = bisect_left(range(last), True, key=is_harmed) if is_harmed(last) else len(ordered)
        if not count:
            raise ConflictError("The models changed while lessons were being tried. Nothing was learned: try again.")
        return ordered[count - 1]

    def _unhelpful(self, lessons: list[Lesson], read: dict[str, Derivation]) -> list[Lesson]:
        """A finding that was missed and is now half right counts twice, as missed and as false."""
        added = {case: case.errors(read[case.id]) - case.errors(self.unlearned[case.id]) for case in self._cases}
        return [each for each in lessons if sum(more for case, more in added.items() if each.places_in(case.text)) > 0]

    def _harms(self, case: Case, read: dict[str, Derivation]) -> list[Mistake]:
        return list(case.harms(self.unlearned[case.id], read[case.id], self.ontology))

    def _read(self, lessons: Sequence[Lesson], cases: Sequence[Case]) -> dict[str, Derivation]:
        learned = {EXTENSION_NAME: msgspec.json.encode(extension_of(lessons))} if lessons else {}
        extensions = dict(sorted((self._recipe.extensions | learned).items()))
        # Not `deriver_for`, which would drop the one that serves reviewers.
        derived = Deriver(Recipe(self._recipe.settings, extensions)).derive([Job(case.original) for case in cases])
        return {stored.report.id: stored.derivation for stored in derived}
