"""The data set, the cost model's scores, and an estimate for a pasted text."""

from flask import Blueprint, render_template, request
from werkzeug.utils import redirect
from werkzeug.wrappers import Response

from endpoint.failures import explain_failure
from endpoint.guard import reads
from endpoint.pages.chores import Chore
from endpoint.pages.frame import Tab, link, page_blueprint
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph, costs
from kg.querying.jobs import MEGABYTE
from ontology.errors import InputError, NotFoundError


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    pages = page_blueprint(graph, "costs_page", Tab(70, "Costs", "/costs"))
    chore = Chore()

    @pages.get("/costs")
    def show(**shown: object) -> str:
        return render_template("costs.html", evaluation=costs.evaluation(graph), chore=chore, **shown)

    @pages.post("/costs")
    @reads
    def estimate() -> tuple[str, int]:
        request.max_content_length = MEGABYTE
        fields = {name: request.form.get(name, "") for name in ("text", "brand", "model", "year")}
        try:
            return show(prediction=costs.predict(graph, fields)), 200
        except (InputError, NotFoundError) as error:
            status, problem = explain_failure(error)
            return show(problem=problem), status

    @pages.post("/costs/model")
    def train() -> Response:
        currency = request.form.get("currency", "").strip().upper() or None
        chore.start(lambda: f"The model was trained on {costs.train(graph, currency=currency).rows:,} rows.")
        return redirect(link("/costs"), 303)

    return pages
