"""What the store keeps of a report, and the packed form in which it travels from a worker to the catalog."""

from collections.abc import Iterable, Iterator

import msgspec
import pyoxigraph
from isal import isal_zlib as zlib

from kg.naming import own_prefixes
from ontology.records import Extraction, Finding, Reading, Record, Report
from ontology.terms import Triple
from reasoning.shacl.violations import Violation


class Derivation(Record, frozen=True):
    """A report and each stage of what was made of it."""

    report: Report  # as it was read, without the bytes of its photos and document
    extraction: Extraction = Extraction()
    reading: Reading = Reading()
    findings: tuple[Finding, ...] = ()  # the final ones: findings[0] is the node "damage/1"
    amended: Report | None = None  # the report with the fields that were found in its text or corrected, if any
    violations: tuple[Violation, ...] = ()
    needs_review: bool = False
    review: str = ""  # once a person has been at it: corrected, flagged or reviewed
    document: str | None = None  # the digest of the PDF

    @property
    def fields(self) -> Report:
        """The report as the graph states it."""
        return self.amended or self.report


class StoredReport(Record, frozen=True):
    """A report's derivation with its triples."""

    derivation: Derivation
    asserted: list[Triple]
    inferred: list[Triple]
    generation: int = 0  # in which its triples last changed; 0 in a preview

    @property
    def report(self) -> Report:
        return self.derivation.fields

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.derivation.findings


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A derived report, ready for the catalog, so that the one writer has little left to do."""

    id: str
    digest: str
    source: str
    recipe: str
    vehicle: str | None
    confidence: float
    needs_review: bool
    violations: int
    review: str
    derivation: bytes
    triples: bytes
    listing: bytes
    shared: list[str]
    findings: list[tuple[str, str, str, str]]
    words: str


def pack(content: bytes) -> bytes:
    return zlib.compress(content, 1)


def unpack(packed: bytes) -> bytes:
    return zlib.decompress(packed)


_DERIVATION = msgspec.json.Decoder(Derivation)


def unpack_derivation(packed: bytes) -> Derivation:
    return _DERIVATION.decode(unpack(packed))


def lines_of(ntriples: bytes) -> list[str]:
    """Split N-Triples into lines. `splitlines` would also cut at separators that literals may hold."""
    return [line for line in ntriples.decode().split("\n") if line]


def join_lines(lines: Iterable[str]) -> bytes:
    return "".join([f"{line}\n" for line in lines]).encode()


def triples_of(lines: Iterable[str]) -> list[Triple]:
    """Read back lines that `to_ntriples` wrote."""
    return [(s, p, o[:-2]) for s, p, o in (line.split(" ", 2) for line in lines)]


def split_inferred(packed: bytes) -> tuple[bytes, bytes]:
    """Give a report's asserted and inferred N-Triples."""
    asserted, _, inferred = unpack(packed).partition(b"\n\n")
    return asserted + b"\n", inferred


def shared_lines(report_id: str, lines: Iterable[str]) -> list[str]:
    """Pick the lines that other reports may hold too."""
    own = own_prefixes(report_id)
    return [line for line in lines if not line.startswith(own)]


def quads_of(ntriples: bytes, graph: pyoxigraph.NamedNode | None = None) -> Iterator[pyoxigraph.Quad]:
    """Parse N-Triples that the store wrote. Blank nodes keep their labels."""
    quads = pyoxigraph.parse(ntriples, pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
    return (pyoxigraph.Quad(quad.subject, quad.predicate, quad.object, graph) for quad in quads) if graph else quads
