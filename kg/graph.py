"""The facade. Each method hands its work to the module that does it, and imports that module when first called."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, cast

from kg.arguments import checked
from kg.store.folder import CATALOG, StoreFolder
from ontology.records import Report

if TYPE_CHECKING:
    import polars

    from extractors.readers.dispatch import ReadOptions
    from kg.answers import Answer
    from kg.history import History
    from kg.ingest import Summary
    from kg.querying.engine import QueryEngine
    from kg.recipe import Recipe
    from kg.settings import Settings
    from kg.sources import Source
    from kg.store.catalog import Catalog
    from kg.store.entries import StoredReport
    from kg.store.search import Order, Page
    from kg.store.snapshots import Snapshot
    from kg.writer import Rederived, Writer
    from ontology.loader import Ontology
    from queries.costs.results import Evaluation, Prediction
    from queries.questions import Value

PathLike = str | os.PathLike[str]


class KnowledgeGraph:
    """A store of damage reports, made at `path` if there is none.

    It keeps nothing open, always shows the latest published state, and may be shared between threads.
    A write waits up to `wait` seconds for another writer. With `lazy`, the store is opened or made when first needed,
    so an ingest that finds no report leaves none behind.
    """

    @checked
    def __init__(self, path: PathLike, *, create: bool = True, wait: float = 60, lazy: bool = False) -> None:
        self.path = Path(path).expanduser().absolute()
        self._open = partial(StoreFolder, self.path, create=create, wait=wait)
        if not lazy:
            self.store = self._open()

    @cached_property
    def store(self) -> StoreFolder:
        return self._open()

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path / CATALOG)

    def __repr__(self) -> str:
        return f"KnowledgeGraph({str(self.path)!r})"

    def __len__(self) -> int:
        with self.read() as catalog:
            return len(catalog)

    def __bool__(self) -> bool:
        return True  # an empty graph is still a graph

    @checked
    def __contains__(self, report_id: str) -> bool:
        with self.read() as catalog:
            return report_id in catalog

    @property
    def generation(self) -> int:
        """A number that rises with each published change."""
        with self.read() as catalog:
            return catalog.generation

    @property
    def settings(self) -> Settings:
        with self.read() as catalog:
            return catalog.settings

    @property
    def recipe(self) -> Recipe:
        """The settings and extensions with which reports are derived."""
        with self.read() as catalog:
            return catalog.recipe()

    @property
    def ontology(self) -> Ontology:
        """The bundled ontology with this store's extensions."""
        return self.recipe.ontology()

    @property
    def outdated(self) -> int:
        """How many reports were derived with another ontology, model or setting, and await `rederive`."""
        with self.read() as catalog:
            return catalog.count_outdated()

    @cached_property
    def engine(self) -> QueryEngine:
        """Runs queries in processes that can be killed. Set another to change the limits."""
        from kg.querying.engine import QueryEngine

        return QueryEngine(self.store)

    @checked
    def ingest(
        self,
        sources: Source | Iterable[Source] | polars.DataFrame,
        *,
        options: ReadOptions | None = None,
        source: str = "python",
        id_prefix: str = "",
        replace: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        fork: bool = False,
        progress: Callable[[Summary], object] | None = None,
    ) -> Summary:
        """Add or replace reports from files, folders, dictionaries of fields, a Polars DataFrame or `Report`s.

        What cannot be taken is listed in the summary's `rejected`, and the rest is stored. A changed report replaces
        the stored one from the same source; from another source it does so only with `replace`. `source` names the
        source of dictionaries and of records that have none. `fork` saves time and memory on Linux, as the workers then
        share this process's models: it is for programs that run no threads of their own.
        """
        from kg.ingest import Ingest, Summary
        from kg.recipe import Recipe
        from kg.sources import read_sources, until_a_report
        from kg.workers import start_workers

        if hasattr(sources, "to_dicts"):  # a Polars DataFrame, which would iterate over its columns
            sources = sources.to_dicts()
        with start_workers(self.recipe if self.exists else Recipe(), workers, scheduler, fork=fork) as pool:
            items = read_sources(cast("Iterable[Source]", sources), options, source, pool)
            refused, first = ([], []) if self.exists else until_a_report(items)
            if not (first or self.exists):
                rejected, warnings = ([each for each in refused if each.skipped == kind] for kind in (False, True))
                return Summary(rejected=rejected, warnings=warnings, read=len(refused))
            run = Ingest(self.store, id_prefix=id_prefix, overwrite=replace, progress=progress)
            return run.run(chain(refused, first, items), pool)

    def extract(self, report: str | Mapping[str, Any] | Report) -> StoredReport:
        """Derive the findings and triples of a text, a dictionary of fields or a `Report`, and store nothing."""
        from kg.derive import preview

        return preview(self.recipe, report)

    @checked
    def query(self, query: str, /, **values: Value) -> Answer:
        """Run SPARQL, or a stored query by its name such as "q5". `values` bind its parameters, such as `lang`.

        The usual prefixes (`ocd:`, `dg:`, `rdfs:`...) need no declaration.
        """
        from kg.answers import read_answer

        return read_answer(*self.query_bytes(query, "text/tab-separated-values", "application/n-triples", values))

    @checked
    def query_bytes(
        self, query: str, results_type: str, graph_type: str, values: Mapping[str, Value] | None = None
    ) -> tuple[bytes, str]:
        """Give a query's serialised answer and its media type: `results_type` for SELECT and ASK, else `graph_type`."""
        from kg.querying.jobs import Query
        from kg.store.search import ids_bearing
        from queries.questions import bind, load_questions

        bound: dict[str, Value | list[Value]] = dict(values or {})
        stored = load_questions().get(query) if query.replace("-", "_").isidentifier() else None
        if stored:
            stored.require_key(bound)
        if query == "q5":  # a plate is found however it is typed
            with self.read() as catalog:
                bound["key"] = [str(bound["key"]), *ids_bearing(catalog, str(bound["key"]))]
        text = bind(stored.sparql if stored else query, bound)
        return self.engine.answer(Query(text, results_type, graph_type))

    def dataset(self, level: Literal["report", "damage", "line"] = "report", **options: Any) -> polars.DataFrame:
        """Give a table for modelling, with one row for each "report", "damage" or cost "line"."""
        from kg.datasets import dataset

        return dataset(self, level, **options)

    def train_cost_model(self, **options: Any) -> Evaluation:
        """Compare models of repair cost by cross-validation, and keep the best in the store."""
        from kg.costs import train

        return train(self, **options)

    def predict_cost(self, report: str | Mapping[str, Any] | Report) -> Prediction:
        """Estimate the repair cost of a new report."""
        from kg.costs import predict

        return predict(self, report)

    def history(self, key: str, lang: str = "en") -> History:
        """Say which damage is new, old or gone at each inspection of a vehicle."""
        from kg.history import history

        return history(self, key, lang)

    @checked
    def report(self, report_id: str) -> StoredReport:
        """Give a report with its findings and triples, or raise NotFoundError."""
        with self.read() as catalog:
            return catalog.report(report_id)

    def search(
        self, words: str = "", *, order: Order = "newest", offset: int = 0, limit: int = 50, **filters: Any
    ) -> Page:
        """Give a page of reports and their total. `filters` are the fields of `kg.store.search.Filter`.

        `part`, `category`, `damage` and `place` may be given by their names in any of the languages.
        """
        from kg.filters import filter_named
        from kg.store.search import search

        with self.read() as catalog:
            return search(catalog, filter_named(catalog.recipe(), words, filters), order, offset, limit)

    @checked
    def remove(self, *report_ids: str) -> None:
        """Remove reports and all that was inferred from them. If one is not there, none is removed."""
        with self.write() as writer:
            for report_id in dict.fromkeys(report_ids):
                writer.remove(report_id)

    def configure(self, **settings: Any) -> None:
        """Change settings; None restores a default. Stored reports follow on `rederive`."""
        from kg.settings import Settings

        Settings().changed(**settings)  # so that a refused change makes no store
        with self.write() as writer:
            writer.configure(**settings)

    @checked
    def rederive(self, ids: Iterable[str] | None = None, *, workers: int | None = None) -> Rederived:
        """Derive reports again (by default all) with the present ontology, models and settings, atomically."""
        with self.write() as writer:
            return writer.rederive([ids] if isinstance(ids, str) else ids, workers=workers)

    @checked
    def export(
        self,
        output: IO[bytes] | PathLike,
        format: str | None = None,
        *,
        asserted: bool = False,
        ontology: bool = True,
        vocabulary: str | None = None,
    ) -> None:
        """Write the graph to a path or a binary file. `asserted` leaves out what was inferred.

        The format is by default the one that the path suggests, else turtle.
        With a `vocabulary` ("schema", "vso" or "auto"), only the cars are written, in its terms.
        """
        from kg.export import SUFFIXES, export
        from kg.store.maintenance import whole_file

        with self.read() as catalog, ExitStack() as stack:
            if isinstance(output, str | os.PathLike):
                format = format or SUFFIXES.get(Path(output).suffix.lower())
                output = stack.enter_context(stack.enter_context(whole_file(Path(output).resolve())).open("wb"))
            export(catalog, output, format or "turtle", asserted=asserted, ontology=ontology, vocabulary=vocabulary)

    @checked
    def backup(self, target: PathLike) -> None:
        """Copy the store, as of one moment, to one new file. Readers and writers carry on meanwhile."""
        from kg.store.maintenance import backup

        backup(self.store, Path(target))

    @classmethod
    @checked
    def restore(cls, backup: PathLike, path: PathLike) -> KnowledgeGraph:
        """Make a store from a backup, in a new or empty folder."""
        from kg.store.maintenance import restore

        restore(Path(backup), Path(path))
        return cls(path)

    def compact(self) -> bool:
        """Erase removed reports from the disk. False means that a reader still holds an old copy: run it again."""
        from kg.store.maintenance import compact

        return compact(self.store)

    def read(self) -> AbstractContextManager[Catalog]:
        """See reports, documents, files and changes as of one generation: `with graph.read() as catalog`."""
        return self.store.read()

    def write(self) -> AbstractContextManager[Writer]:
        """Make several changes atomically: `with graph.write() as writer`. An exception undoes them all."""
        from kg.writer import Writer

        return self.store.write(Writer)

    def snapshot(self) -> Snapshot:
        """Hold the current Oxigraph folder against clean-up: `with graph.snapshot() as snapshot`."""
        return self.store.snapshot()
