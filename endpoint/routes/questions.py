"""The competency questions, and any other stored query, as JSON."""

from typing import Any, Literal

import msgspec
from flask import Blueprint, Response, request

from endpoint.messages import json_answer, url_parameters
from endpoint.openapi import described
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from ontology.errors import NotFoundError
from queries.questions import load_questions


class StoredQuestion(msgspec.Struct):
    name: str
    title: str
    parameters: list[str]
    sparql: str


class QuestionParameters(msgspec.Struct):
    lang: Literal["en", "fr", "ar"] = "en"
    key: str = ""


class QuestionAnswer(msgspec.Struct):
    title: str
    columns: list[str]
    rows: list[dict[str, Any]]


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    routes = Blueprint("questions", __name__, url_prefix="/api/questions")

    @routes.get("")
    @described({200: list[StoredQuestion]})
    def list_questions() -> Response:
        """List the stored questions, with their SPARQL."""
        return json_answer([StoredQuestion(q.name, q.title, q.parameters, q.sparql) for q in load_questions().values()])

    @routes.get("/<name>")
    @described({200: QuestionAnswer}, query=QuestionParameters)
    def answer_question(name: str) -> Response:
        """Answer a stored question. For q5, `key` is a registration, a VIN or a report's id."""
        questions, lang = load_questions(), url_parameters(QuestionParameters).lang
        if not (question := questions.get(name)):
            raise NotFoundError(f"There is no question {name!r}. The questions are {', '.join(questions)}.")
        values = {key: value for key, value in request.args.items() if key != "lang"}
        answer = graph.query(name, **values, **({"lang": lang} if "lang" in question.parameters else {}))
        return json_answer(QuestionAnswer(question.title, list(answer.columns), list(answer)))

    return routes
