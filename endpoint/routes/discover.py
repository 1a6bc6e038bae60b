"""Proposed terms, the expert's decisions on them, and how the terms hang together."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from flask import Blueprint, g, render_template, request
from werkzeug.utils import redirect
from werkzeug.wrappers import Response

from endpoint.console import count
from endpoint.pages.chores import Chore
from endpoint.pages.frame import Tab, here, page_blueprint, paging
from endpoint.pages.lattice import draw_lattice
from endpoint.settings import ServerSettings
from extractors.discovery.records import Discovery
from extractors.text.folding import fold
from kg import KnowledgeGraph
from kg import discovery_decisions as decisions
from ontology.errors import DamageGraphError, InputError
from ontology.terms import OCD


@dataclass
class _Desk:
    """What was last found and counted. It quotes reports, so it is kept in memory and never in the store."""

    graph: KnowledgeGraph
    found: Discovery | None = None
    counted: tuple[str, int] | None = None  # the digest of the decisions, and the reports that they would change

    def search(self) -> str:
        from extractors.discovery.structure import Thresholds
        from extractors.discovery.wordnet import DEBIAN_FOLDER, WordNet
        from kg.discovery import discover

        try:
            dictionaries, note = [WordNet(DEBIAN_FOLDER)], ""
        except DamageGraphError:
            dictionaries, note = [], " Definitions need Debian's wordnet-base and the “discover” extra."
        self.found = discover(self.graph, structure=Thresholds(), dictionaries=dictionaries)
        return f"{count(len(self.found.proposals), 'proposal')} from {count(len(self.graph), 'report')}.{note}"

    def count(self, digest: str) -> str:
        self.counted = digest, len(decisions.accept(self.graph, dry_run=True, previewed=digest).changed)
        return ""

    def accept(self, digest: str) -> str:
        return f"Accepted. {count(len(decisions.accept(self.graph, previewed=digest).changed), 'report')} changed."


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    pages = page_blueprint(graph, "discover_page", Tab(45, "Discover", "/discover"))
    chore, desk = Chore(), _Desk(graph)

    @pages.get("/discover")
    def show(problem: str | None = None) -> str:
        return render_template("discover.html", chore=chore, desk=desk, problem=problem, **_shown(graph, desk.found))

    @pages.post("/discover")
    def act() -> Response | tuple[str, int]:
        form = request.form
        action, digest = form.get("do"), form.get("digest", "")
        try:
            if action == "search":
                chore.start(desk.search)
            elif action in ("count", "accept"):
                chore.start(partial(desk.count if action == "count" else desk.accept, digest))
            elif action == "forget":
                decisions.forget(graph, form["term"], form["lang"])
            else:
                fields = form.to_dict() | {"synonyms": ";".join(form.getlist("synonyms"))}
                fields |= {"decision": "no"} if action == "no" else {}
                decisions.decide(graph, [decisions.parse_decision(fields, g.ontology)])
        except InputError as error:
            return show(str(error)), 400
        return redirect(here(), 303)

    return pages


def _shown(graph: KnowledgeGraph, found: Discovery | None) -> dict[str, Any]:
    languages = list(found.structure) if found else []
    lang = request.args.get("lang") if request.args.get("lang") in languages else None
    with graph.read() as catalog:
        taken, pending = decisions.read_decisions(catalog), decisions.pending(catalog)
        decided = {each.key for each in taken}
        undecided = [
            proposal
            for proposal in (found.proposals if found else ())
            if lang in (None, proposal.lang) and (proposal.lang, fold(proposal.term)) not in decided
        ]
        pager = paging(len(undecided), 10)
        proposals = [
            (proposal, [each for each in proposal.examples if each.report in catalog])
            for proposal in undecided[pager.offset : pager.offset + pager.size]
        ]
    view = request.args.get("view", "proposals")
    if view == "structure" and languages:
        lang = lang or languages[0]
    structure = found.structure[lang] if found and lang and view == "structure" else None
    return {
        **{"view": view, "lang": lang, "languages": languages, "proposals": proposals, "paging": pager},
        **{"decisions": taken, "pending": pending, "outcomes": decisions.OUTCOMES, "structure": structure},
        "classes": [*g.ontology.subclasses(OCD.CarParts), *g.ontology.subclasses(OCD.Damage)],
        "drawing": draw_lattice(structure.lattice) if structure else None,
    }
