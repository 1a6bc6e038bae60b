"""Reads the catalog. All that one `Catalog` gives is of one generation."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from kg.recipe import Recipe
from kg.settings import Settings
from kg.store.entries import (
    Derivation,
    StoredReport,
    join_lines,
    lines_of,
    shared_lines,
    split_inferred,
    triples_of,
    unpack,
    unpack_derivation,
)
from ontology.errors import NotFoundError
from ontology.records import Report
from ontology.terms import Triple

# The kinds of document that the store itself acts on. Features may keep other kinds.
EXTENSION, GRAPH, CORRECTIONS = "extension", "graph", "corrections"
PHOTO_MODEL = ("photos", "model")

_WITH_CONTENTS = "reports JOIN contents USING (number)"


class Delta(NamedTuple):
    """What brings a copy of the store up to date: take `removed` out, then put `added` in. Both are N-Triples."""

    removed: Iterator[bytes]
    added: Iterator[bytes]  # may repeat triples, and hold some that the copy has
    graphs: dict[str, bytes | None]  # the named graphs that changed, whole; None for one that was dropped


class Catalog:
    """A consistent view of a store's reports, settings and documents."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.sql = connection

    def scalar(self, query: str, *values: object) -> Any:
        """Give the first value of a query's first row, or None."""
        row = self.sql.execute(query, values).fetchone()
        return row[0] if row else None

    def state(self, name: str) -> Any:
        return self.scalar("SELECT value FROM state WHERE name = ?", name)

    @property
    def generation(self) -> int:
        """The number of changes published so far."""
        return int(self.state("generation") or 0)

    @property
    def settings(self) -> Settings:
        return msgspec.json.decode(self.state("settings") or "{}", type=Settings)

    def snapshots(self) -> set[str]:
        """Name the snapshots in use: the current one, and the base from which the next will be made."""
        return {name for (name,) in self.sql.execute("SELECT value FROM state WHERE name IN ('snapshot', 'base')")}

    def recipe(self) -> Recipe:
        return Recipe(self.settings, self.documents(EXTENSION), self.document(*PHOTO_MODEL))

    def __len__(self) -> int:
        return int(self.scalar("SELECT count(*) FROM reports"))

    def __contains__(self, report_id: str) -> bool:
        return self.scalar("SELECT 1 FROM reports WHERE id = ?", report_id) is not None

    def ids(self) -> list[str]:
        """List the reports' ids, oldest first."""
        return [report_id for (report_id,) in self.sql.execute("SELECT id FROM reports ORDER BY number")]

    def count_outdated(self) -> int:
        """Count the reports that were derived with another ontology, model or setting than the present ones."""
        digest = self.recipe().digest
        return int(self.scalar("SELECT count(*) FROM reports WHERE recipe < ? OR recipe > ?", digest, digest))

    def report(self, report_id: str) -> StoredReport:
        """Give a report with its triples, or raise NotFoundError."""
        for stored in self._reports("WHERE id = ?", report_id):
            return stored
        raise NotFoundError(f"There is no report {report_id!r} in the store.")

    def reports(self) -> Iterator[StoredReport]:
        """Go through all reports with their triples, oldest first."""
        return self._reports("ORDER BY number")

    def _reports(self, clause: str, *values: object) -> Iterator[StoredReport]:
        rows = self.sql.execute(f"SELECT derivation, triples, generation FROM {_WITH_CONTENTS} {clause}", values)
        for derivation, triples, generation in rows:
            asserted, inferred = (triples_of(lines_of(half)) for half in split_inferred(triples))
            yield StoredReport(unpack_derivation(derivation), asserted, inferred, generation)

    def derivations(self) -> Iterator[Derivation]:
        """Go through all reports without their triples, which is faster, oldest first."""
        return (
            unpack_derivation(row[0]) for row in self.sql.execute("SELECT derivation FROM contents ORDER BY number")
        )

    def original(self, report_id: str) -> Report:
        """Give a report as it was read, with the bytes of its photos and document."""
        packed = self.scalar(f"SELECT derivation FROM {_WITH_CONTENTS} WHERE id = ?", report_id)
        derivation = unpack_derivation(packed) if packed else self.report(report_id).derivation
        report, replace = derivation.report, msgspec.structs.replace
        photos = tuple(replace(photo, content=self.blob(photo.digest)) for photo in report.photos)
        return replace(report, photos=photos, document=self.blob(derivation.document) if derivation.document else None)

    def blob(self, digest: str) -> bytes | None:
        """Give the bytes of a photo or a PDF."""
        content: bytes | None = self.scalar("SELECT content FROM blobs WHERE digest = ?", digest)
        return content

    def document(self, kind: str, name: str) -> bytes | None:
        """Give what `Transaction.put_document` stored."""
        content: bytes | None = self.scalar("SELECT content FROM documents WHERE kind = ? AND name = ?", kind, name)
        return content

    def documents(self, kind: str) -> dict[str, bytes]:
        """Give all documents of a kind, by name."""
        query = "SELECT name, content FROM documents WHERE kind = ? AND content IS NOT NULL ORDER BY name"
        return dict(self.sql.execute(query, (kind,)))

    def extensions(self) -> dict[str, list[Triple]]:
        """Give the triples of each extension of the ontology."""
        return {name: msgspec.json.decode(text, type=list[Triple]) for name, text in self.documents(EXTENSION).items()}

    def stored_ontology(self) -> bytes:
        """Give the ontology that the default graph holds, as N-Triples."""
        packed = self.state("ontology")
        return unpack(packed) if packed else b""

    def ntriples(self, *, inferred: bool = True, ontology: bool = True) -> Iterator[bytes]:
        """Go through the default graph in pieces, giving each triple once."""
        seen = set(lines_of(self.stored_ontology()))
        if ontology:
            yield self.stored_ontology()
        for report_id, packed in self.sql.execute(f"SELECT id, triples FROM {_WITH_CONTENTS} ORDER BY number"):
            lines = lines_of(unpack(packed) if inferred else split_inferred(packed)[0])
            yield join_lines(line for line in lines if line not in seen)
            seen.update(shared_lines(report_id, lines))

    def changes_since(self, generation: int) -> Delta | None:
        """Give what changed after a generation, or None if `compact` has erased that history."""
        if not (self.state("horizon") or 0) <= generation <= self.generation:
            return None
        return self._delta(generation)

    def _delta(self, generation: int) -> Delta:
        removed = self.sql.execute("SELECT triples FROM removals WHERE generation > ?", (generation,))
        graphs = "SELECT name, content FROM documents WHERE kind = ? AND generation > ?"
        changed = dict(self.sql.execute(graphs, (GRAPH, generation)))
        return Delta((unpack(packed) for (packed,) in removed), self._added_since(generation), changed)

    def _added_since(self, generation: int) -> Iterator[bytes]:
        if (self.state("ontology_generation") or 0) > generation:
            yield self.stored_ontology()
        for (packed,) in self.sql.execute(f"SELECT triples FROM {_WITH_CONTENTS} WHERE generation > ?", (generation,)):
            yield unpack(packed)
