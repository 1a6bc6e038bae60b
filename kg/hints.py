"""Says why a valid query may have found nothing."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from kg.answers import Answer
from kg.graph import KnowledgeGraph
from ontology.terms import DG, OCD, abbreviate

_TERM = re.compile(r"(?<![\w:/#-])(ocd|dg):(\w+)(?![\w\\/-]*\\)")


def hints_on(graph: KnowledgeGraph, query: str, answer: Answer) -> Iterator[str]:
    blank = [name for at, name in enumerate(answer.columns) if all(row[at] is None for row in answer.rows)]
    if answer and not blank:
        return
    yield from _unknown_terms(graph, query)
    if re.search(r"[\w)] ?[*/] ?(?:[\d(?]|[A-Z]+\()", query) and re.search(r"\d\.\d|AVG", query, re.IGNORECASE):
        yield "A product or quotient of decimals with many digits has no value in Oxigraph. Cast one with xsd:double()."
    yield from (f"?{name} is in no pattern." for name in blank if len(re.findall(rf"[?$]{name}\b", query)) == 1)


def _unknown_terms(graph: KnowledgeGraph, query: str) -> Iterator[str]:
    for prefix, name in dict.fromkeys(_TERM.findall(query)):
        if graph.ontology.is_undeclared((OCD if prefix == "ocd" else DG)[name]):
            known = {abbreviate(term).partition(":")[2].lower(): term for term, _, _ in graph.ontology.triples}
            near = get_close_matches(name.lower(), known, 1, 0.8)
            yield f"The ontology has no {prefix}:{name}." + "".join(
                f" Did you mean {abbreviate(known[each])}?" for each in near
            )
