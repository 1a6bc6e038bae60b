"""A report's triples in the short form from which data sets are made.

The store keeps this beside the N-Triples, which are six times longer and took most of a data set's time to parse.
"""

from collections.abc import Iterable
from functools import lru_cache

from ontology.terms import DG, OCD, RDF, Term, Triple, abbreviate, text_of

FIELD, RECORD = "\x1f", "\x1e"

_REPORTS = DG["report/"][:-1]
# Spans, explanations and inverse links. All else is listed, so that a later column finds its values in older stores.
_UNLISTED = frozenset(
    {DG.words, DG.start, DG.end, DG.decision, DG.outcome, DG.reasoning, DG.reason, OCD.inPart, OCD.isPartOf}
)
# A node's finest class is an asserted one, and the classes above it are most of what is inferred.
_UNLISTED_IF_INFERRED = _UNLISTED | {RDF.type, OCD.IsDamaged}

_name = lru_cache(maxsize=1024)(abbreviate)


def listing(asserted: Iterable[Triple], inferred: Iterable[Triple]) -> bytes:
    """Give a record of node, predicate, value and "inferred" (1 or 0) for each triple."""
    records = [
        f"{_short(subject)}{FIELD}{_name(predicate)}{FIELD}{_short(value)}{FIELD}{mark}{RECORD}"
        for triples, unlisted, mark in ((asserted, _UNLISTED, "0"), (inferred, _UNLISTED_IF_INFERRED, "1"))
        for subject, predicate, value in triples
        if predicate not in unlisted
    ]
    return "".join(records).encode()


@lru_cache(maxsize=4096)
def _short(term: Term) -> str:
    if term.startswith(_REPORTS):
        return term[len(_REPORTS) : -1]
    return text_of(term).replace(FIELD, " ").replace(RECORD, " ")
