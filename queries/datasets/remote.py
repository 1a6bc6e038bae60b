"""Fetches the facts from any SPARQL 1.1 endpoint, one property at a time."""

from http.client import HTTPException
from urllib.parse import unquote, urlsplit

import msgspec
import polars as pl
from SPARQLWrapper import JSON, POST, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import SPARQLWrapperException

from ontology.errors import InputError, QueryError
from ontology.loader import Ontology
from ontology.terms import DG, OCD, RDF, RDFS, Term, abbreviate
from queries.datasets.columns import LEVELS
from queries.datasets.facts import ATTRIBUTE, SCHEMA, Facts

_LINKS = (
    *(DG.car, OCD.hasCarPart, OCD.hasDamage, DG.costLine, DG.unattachedDamage, DG.forDamage),
    *(RDF.type, DG.partClass, DG.damageClass, DG.stated),
)
_PREDICATES = sorted({*_LINKS, *(each.predicate for columns in LEVELS.values() for each in columns if each.predicate)})
_PAGE = 100_000
_TIMEOUT_SECONDS = 300


class _Cell(msgspec.Struct, gc=False):
    type: str
    value: str

    def text(self) -> str:
        return f"_:{self.value}" if self.type == "bnode" else self.value


class _Results(msgspec.Struct):
    bindings: list[dict[str, _Cell]]


class _Answer(msgspec.Struct):
    results: _Results


class Endpoint:
    """A remote graph. Every answer is checked against a count, since some servers cut results without saying so."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("An endpoint's address begins with http:// or https://, then its host.")
        self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._credentials = parts.username and unquote(parts.username), unquote(parts.password or "")

    def read(self, bundled: Ontology) -> tuple[Facts, Ontology]:
        """Give the facts, and the ontology with the classes that the remote graph adds to it."""
        counts = self._counts()
        tables = {predicate: self._scan(predicate, count) for predicate, count in counts.items()}
        if self._counts() != counts:
            raise QueryError(f"The graph at {self._url} changed while it was read. Try again.")
        hierarchy = [
            (f"<{below}>", predicate, f"<{above}>")
            for predicate in (RDFS.subClassOf, DG.componentOf)
            if predicate in tables
            for below, above in tables.pop(predicate).select("node", "value").rows()
            if "_:" not in (below[:2], above[:2])
        ]
        return Facts(tables.values()), Ontology([*bundled.triples, *hierarchy])

    def _counts(self) -> dict[Term, int]:
        rows = self._select("SELECT ?p (COUNT(*) AS ?n) WHERE { ?s ?p ?o } GROUP BY ?p")
        counts = {f"<{row['p'].value}>": int(row["n"].value) for row in rows if "p" in row}
        wanted = {*_PREDICATES, RDFS.subClassOf, DG.componentOf}
        return {name: count for name, count in counts.items() if name in wanted or name.startswith(ATTRIBUTE)}

    def _scan(self, predicate: Term, count: int) -> pl.DataFrame:
        query = f"SELECT ?s ?o WHERE {{ ?s {predicate} ?o }}"
        pages = [self._page(query, predicate)] if count <= _PAGE else []
        if sum(map(len, pages)) < count:
            pages, fetched = [], 0
            while fetched < count:
                pages.append(self._page(f"{query} ORDER BY ?s ?o LIMIT {_PAGE} OFFSET {fetched}", predicate))
                if pages[-1].is_empty():
                    raise QueryError(f"{self._url} gave only {fetched:,} of its {count:,} values of {predicate}.")
                fetched += len(pages[-1])
        return pl.concat(pages).unique()  # a union of named graphs may hold a triple twice

    def _page(self, query: str, predicate: Term) -> pl.DataFrame:
        rows = self._select(query)
        node, value = ([row[name].text() for row in rows] for name in ("s", "o"))
        if predicate in (DG.car, OCD.hasCarPart, OCD.hasDamage) and any(each[:2] == "_:" for each in node + value):
            raise QueryError(
                f"Cars, parts or damages at {self._url} are blank nodes, which have no lasting name between queries. "
                "Ingest a dump of that graph instead."
            )
        constant = {"predicate": [abbreviate(predicate)] * len(rows), "inferred": [None] * len(rows)}
        return pl.DataFrame({"node": node, "value": value, **constant}, schema=SCHEMA)

    def _select(self, query: str) -> list[dict[str, _Cell]]:
        client = SPARQLWrapper(self._url, returnFormat=JSON)
        client.setMethod(POST)
        client.setOnlyConneg(True)
        client.setTimeout(_TIMEOUT_SECONDS)
        client.setCredentials(*self._credentials)
        client.setQuery(query)
        try:
            with client.query().response as response:
                return msgspec.json.decode(response.read(), type=_Answer).results.bindings
        except (SPARQLWrapperException, OSError, HTTPException) as error:
            raise QueryError(f"{self._url} did not answer a query: {str(error)[:400]}") from error
        except msgspec.DecodeError as error:
            raise QueryError(f"{self._url} did not answer with SPARQL results. Is that its query address?") from error
