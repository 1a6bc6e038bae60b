"""What has been learned from corrections."""

from functools import partial

from flask import Blueprint, g, render_template, request
from werkzeug.utils import redirect
from werkzeug.wrappers import Response

from endpoint.console import count
from endpoint.pages.chores import Chore
from endpoint.pages.frame import Tab, link, page_blueprint
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from kg.learning.lessons import read_lessons


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    pages = page_blueprint(graph, "learning_page", Tab(40, "Learning", "/learning"))
    chore = Chore()

    @pages.get("/learning")
    def lessons() -> str:
        with graph.read() as catalog:
            corrected = catalog.scalar("SELECT count(*) FROM reports WHERE review IN ('corrected', 'reviewed')")
            shown = {"lessons": read_lessons(catalog), "outdated": catalog.count_outdated()}
        return render_template("learning.html", chore=chore, corrected=corrected, ontology=g.ontology, **shown)

    @pages.post("/learning")
    def act() -> Response:
        chore.start(partial(_work, graph, *request.form.get("do", "").partition(" ")[::2]))
        return redirect(link("/learning"), 303)

    return pages


def _work(graph: KnowledgeGraph, action: str, lesson_id: str) -> str:
    from kg.learning.learner import catch_up, learn, reconsider, withdraw

    outcome = ""
    if action == "withdraw":
        withdraw(graph, lesson_id)
    if action == "reconsider":
        reconsider(graph, lesson_id)
    if action in ("learn", "reconsider"):
        learned = learn(graph)
        reports = count(learned.reports, "corrected report")
        outcome = f"Errors on the {reports} went from {learned.errors_before:,} to {learned.errors_after:,}. "
    return f"{outcome}{count(catch_up(graph), 'stored report')} changed."
