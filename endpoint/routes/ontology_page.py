"""The hierarchies of parts and damages, with their words and how often each is found."""

from collections import defaultdict
from functools import lru_cache

from flask import Blueprint, render_template, request

from endpoint.pages.frame import Tab, label, ontology, page_blueprint
from endpoint.settings import ServerSettings
from extractors.text.folding import fold
from kg import KnowledgeGraph
from kg.overview import classes_above, findings_by_class
from kg.store.search import tally
from ontology.errors import NotFoundError
from ontology.loader import LANGUAGES, Ontology
from ontology.terms import DG, OCD, SKOS, Term, abbreviate, language_of, text_of

ROOTS = {"part": OCD.CarParts, "damage": OCD.Damage}


def blueprint(graph: KnowledgeGraph, settings: ServerSettings) -> Blueprint:
    pages = page_blueprint(graph, "ontology_page", Tab(60, "Ontology", "/ontology"))

    @pages.get("/ontology")
    def hierarchies() -> str:
        known, parents = ontology(), _parents(ontology())
        with graph.read() as catalog:
            counts = findings_by_class(tally(catalog), known)
        children = defaultdict(list)
        for cls in sorted(parents, key=lambda each: (-counts[each], fold(label(each)))):
            children[parents[cls]].append(cls)
        name, wanted = request.args.get("term"), fold(request.args.get("q", "").strip())
        term = next((cls for cls in parents if abbreviate(cls) == name), None)
        if name and not term:
            raise NotFoundError(f"The ontology has no part or damage {name}.")
        path = [term] if term else []
        while path and path[-1] in parents:
            path.append(parents[path[-1]])
        return render_template(
            "ontology.html",
            roots=ROOTS,
            children=children,
            counts=counts,
            path=path,
            matches=[cls for cls, names in _names(known).items() if wanted in names] if wanted else None,
            definition=lambda cls: text_of(known.value(cls, SKOS.definition) or '""'),
            words=_words(known, term) if term else None,
            wholes=known.objects(term, DG.componentOf) if term else (),
        )

    return pages


@lru_cache(maxsize=2)
def _parents(known: Ontology) -> dict[Term, Term]:
    """Give each class one place in a tree: under its superclass or, if that is the root, under the part that has it."""
    parents: dict[Term, Term] = {}
    for root in ROOTS.values():
        classes = known.subclasses(root)
        placed, waiting = {root}, list(classes[1:])
        while waiting:
            above = {cls: [up for up in classes_above(known, cls) if up != root and up in classes] for cls in waiting}
            ready = {cls: (ups or [root])[0] for cls, ups in above.items() if not ups or ups[0] in placed}
            ready = ready or {waiting[0]: root}  # classes that are each other's superclass
            parents |= ready
            placed |= ready.keys()
            waiting = [cls for cls in waiting if cls not in ready]
    return parents


@lru_cache(maxsize=2)
def _names(known: Ontology) -> dict[Term, str]:
    return {cls: "\n".join(map(fold, [abbreviate(cls), *known.names(cls)])) for cls in _parents(known)}


def _words(known: Ontology, cls: Term) -> dict[str, tuple[str, list[str]]]:
    """Give the class's label and its synonyms in each language."""
    synonyms = [*known.objects(cls, SKOS.altLabel), *known.objects(cls, DG.ambiguousLabel)]
    return {
        lang: (known.label(cls, lang), [text_of(each) for each in synonyms if language_of(each) in (lang, None)])
        for lang in LANGUAGES
    }
