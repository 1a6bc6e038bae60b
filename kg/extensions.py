"""A store's own classes, labels, axioms, shapes and rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from extractors.text.folding import fold
from kg.graph import KnowledgeGraph
from kg.writer import Rederived, Writer
from ontology.errors import NotFoundError, OntologyError
from ontology.formats import read_rdf_file
from ontology.loader import Ontology
from ontology.terms import OCD, OWL, RDF, Triple
from reasoning.checks.consistency import check_with_hermit, check_with_rules
from reasoning.checks.coverage import coverage
from reasoning.checks.lint import lint
from reasoning.checks.results import Result
from reasoning.owl.closure import Schema
from reasoning.owl.rules import is_axiom
from reasoning.reasoner import Reasoner

_SHOWN_REASONS = 5
_TRIAL = [("<urn:trial:car>", OCD.hasCarPart, "<urn:trial:part>"), ("<urn:trial:part>", OCD.hasDamage, "<urn:trial:d>")]

Progress = Callable[[int], object] | None


@dataclass(frozen=True)
class Extended:
    """What adding or removing an extension did."""

    name: str
    triples: int
    notes: list[Result]  # what does not stop an extension, such as a missing label or an axiom outside OWL 2 RL
    rederived: Rederived


def list_extensions(graph: KnowledgeGraph) -> dict[str, list[Triple]]:
    """Give the triples of each of the store's extensions."""
    with graph.read() as catalog:
        return catalog.extensions()


def add_extension(
    graph: KnowledgeGraph,
    source: str | Path | Sequence[Triple],
    name: str | None = None,
    *,
    rederive: bool = True,
    dry_run: bool = False,
    progress: Progress = None,
) -> Extended:
    """Add a file or triples, in place of any extension of that name, and derive the reports again, all at once.

    Raises OntologyError, and changes nothing, if the ontology would be inconsistent or a class could have no member.
    """
    if isinstance(source, str | Path):
        name = name or Path(source).stem
        source = read_rdf_file(Path(source))
    if not name or not source:
        raise OntologyError(f"The extension {name} holds no triples." if name else "An extension needs a name.")
    with graph.write() as writer:
        known = set(_advice(writer.recipe().ontology()))
        writer.put_extension(name, source)
        schema, notes = _vet(name, writer.recipe().ontology())
        triples = _without_reports(source, schema)
        if left_out := len(source) - len(triples):
            why = f"{left_out:,} triples about cars, parts or damages were left out: `ingest` takes those."
            notes.append(Result("coverage", "warning", "", why))
            writer.put_extension(name, triples)
        notes += [note for note in _advice(writer.recipe().ontology()) if note not in known]
        return Extended(name, len(triples), notes, _finish(writer, rederive, dry_run, progress))


def remove_extension(graph: KnowledgeGraph, name: str, *, dry_run: bool = False, progress: Progress = None) -> Extended:
    """Remove an extension and all that was read or inferred through it, all at once."""
    with graph.write() as writer:
        extensions = writer.extensions()
        if name not in extensions:
            raise NotFoundError(f"There is no extension {name!r}. The store has: {', '.join(extensions) or 'none'}.")
        writer.put_extension(name, None)
        return Extended(name, len(extensions[name]), [], _finish(writer, True, dry_run, progress))


def _finish(writer: Writer, rederive: bool, dry_run: bool, progress: Progress) -> Rederived:
    rederived = writer.rederive(progress=progress) if rederive else Rederived()
    if dry_run:
        writer.abandon()
    return rederived


def _vet(name: str, ontology: Ontology) -> tuple[Schema, list[Result]]:
    """Refuse an ontology that is inconsistent or whose shapes cannot run. Give the checks that did not run."""
    reasoner = Reasoner(ontology)
    reasoner.shapes.engine.run(_TRIAL)
    results = check_with_rules(reasoner.schema)
    if results[0].status == "passed":
        results = check_with_hermit(ontology)
    if failures := [f"{each.subject}: {each.message}".lstrip(": ") for each in results if each.status == "failed"]:
        more = [f"... and {len(failures) - _SHOWN_REASONS:,} more."] * (len(failures) > _SHOWN_REASONS)
        raise OntologyError("\n".join([f"The extension {name} was refused.", *failures[:_SHOWN_REASONS], *more]))
    return reasoner.schema, [result for result in results if result.status == "skipped"]


def _advice(ontology: Ontology) -> list[Result]:
    return [result for result in lint(ontology, fold) + coverage(Schema(ontology)) if result.status != "passed"]


def _without_reports(triples: Sequence[Triple], schema: Schema) -> list[Triple]:
    """Leave out the individuals of a populated ontology, unless an axiom names them."""
    assert schema.background
    kinds = {(RDF.type, OCD.Car), (RDF.type, OCD.CarParts), (RDF.type, OCD.Damage)}
    data = {fact[0] for fact in schema.background.facts if fact[1:] in kinds}
    data -= {term for triple in triples if is_axiom(triple) or triple[1] == RDF.first for term in triple}
    data -= set(schema.ontology.instances(OWL.Class))
    return [triple for triple in triples if triple[0] not in data]
