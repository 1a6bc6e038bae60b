"""Data sets, cost estimates and damage history over HTTP."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import msgspec
from flask import Blueprint, Response, request, send_file

from endpoint.guard import reads
from endpoint.messages import json_answer, json_body, url_parameters
from endpoint.openapi import described
from endpoint.routes.api import Fields
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph, costs
from kg.history import History
from kg.querying.errors import BusyError
from kg.querying.jobs import MEGABYTE
from ontology.errors import NotFoundError
from queries.costs.results import Evaluation, Prediction
from queries.datasets.columns import MEDIA_TYPES, Level, describe


class Download(msgspec.Struct, forbid_unknown_fields=True):  # a mistyped option must not give real plates
    level: Level = "report"
    format: Literal["csv", "parquet", "xlsx"] = "csv"
    keep: Annotated[str, msgspec.Meta(description="With pseudonyms, columns to keep, separated by commas.")] = ""


class TrainingOptions(msgspec.Struct, forbid_unknown_fields=True):
    level: Level | None = None
    currency: str | None = None
    where: dict[str, str] = {}
    max_cost: float | None = None
    features: list[str] = []
    split: Literal["vehicle", "date"] = "vehicle"
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0


class Vehicle(msgspec.Struct):
    key: Annotated[str, msgspec.Meta(description="A registration, a VIN or a report's id.")]
    lang: Literal["en", "fr", "ar"] = "en"


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    routes = Blueprint("costs", __name__, url_prefix="/api")
    # This work runs in the server's own process, where it cannot be killed, so one request of each kind runs at once.
    whole_store, one_text = threading.Lock(), threading.Lock()

    @contextmanager
    def turn(lock: threading.Lock) -> Iterator[None]:
        if not lock.acquire(timeout=settings.timeout):
            raise BusyError("Too many requests of this kind are waiting. Try again shortly.")
        try:
            yield
        finally:
            lock.release()

    @routes.get("/dataset")
    @described({200: tuple(MEDIA_TYPES.values())}, query=Download)
    def dataset() -> Response:
        """Download one row per report, damage or cost line.

        With a key in the header `Pseudonym-Key`, plates and VINs are replaced with pseudonyms.
        """
        from queries.datasets.files import write_table

        wanted, file = url_parameters(Download), io.BytesIO()
        keep = [name for name in wanted.keep.split(",") if name]
        with turn(whole_store):
            table = graph.dataset(wanted.level, pseudonym_key=request.headers.get("Pseudonym-Key"), keep=keep)
            write_table(table, file, wanted.format, describe(wanted.level, table.columns))
        file.seek(0)
        return send_file(file, MEDIA_TYPES[wanted.format], True, f"{wanted.level}s.{wanted.format}")

    @routes.get("/cost/model")
    @described({200: Evaluation})
    def cost_model() -> Response:
        """Give the scores of the saved cost model."""
        if saved := costs.evaluation(graph):
            return json_answer(saved)
        raise NotFoundError(costs.NO_MODEL)

    @routes.post("/cost/model")
    @described({200: Evaluation}, body=TrainingOptions)
    def train_cost_model() -> Response:
        """Compare cost models on the stored reports, and save the best."""
        options = msgspec.structs.asdict(json_body(TrainingOptions))
        with turn(whole_store):
            return json_answer(graph.train_cost_model(**options))

    @routes.get("/cost/report")
    @described({200: ("text/html",)})
    def cost_report() -> Response:
        """Give the saved cost model's report, with its plots."""
        return Response(costs.report_page(graph), mimetype="text/html")

    @routes.post("/cost/predict")
    @reads
    @described({200: Prediction}, body=Fields)
    def predict_cost() -> Response:
        """Price one report, of up to 1 MB, and store nothing."""
        request.max_content_length = MEGABYTE
        fields = json_body(Fields)
        with turn(one_text):
            return json_answer(graph.predict_cost(fields))

    @routes.get("/history")
    @described({200: History}, query=Vehicle)
    def history() -> Response:
        """Tell which damage on a vehicle is new at each inspection, which was there before, and which is gone."""
        wanted = url_parameters(Vehicle)
        return json_answer(graph.history(wanted.key, wanted.lang))

    return routes
