"""Whether an ontology can be true, and each of its classes can have a member.

The OWL 2 RL rules go first: they need no Java, and they name the axioms at fault. HermiT then covers all of OWL 2 DL.
"""

import contextlib
import io
import shutil
import warnings
from collections.abc import Iterator

from ontology.loader import Ontology
from ontology.terms import OWL, RDF, RDFS, Term, Triple, abbreviate, to_ntriples
from reasoning.checks.results import Result, or_passed
from reasoning.owl.closure import Closure, Derivation, Schema
from reasoning.owl.wording import describe_clash

_RULES, _HERMIT = "consistency", "hermit"
_PROBE, _OTHER = "<urn:probe:it>", "<urn:probe:other>"
_SHOWN_AXIOMS = 12


def check_with_rules(schema: Schema) -> list[Result]:
    """Find contradictions among the ontology's individuals, and classes and properties that nothing can have."""
    return or_passed(_RULES, (Result(_RULES, "failed", abbreviate(term), why) for term, why in _contradictions(schema)))


def _contradictions(schema: Schema) -> Iterator[tuple[Term, str]]:
    assert schema.background
    for clash in schema.background.clashes:
        axioms = _axioms_behind(clash, schema.background, schema)
        yield clash[1][0][0], f"The ontology is inconsistent. {describe_clash(clash)} Axioms: {axioms}"
    probes = {cls: (_PROBE, RDF.type, cls) for cls in schema.by_class}
    probes |= {link: (_PROBE, link, _OTHER) for link in schema.by_predicate}
    for term, fact in probes.items():
        if term[0] == "<" and not term.startswith("<http://www.w3.org/"):
            closure = Closure(schema)
            closure.chain([fact])
            if closure.clashes:
                verdict = "Can have no member" if fact[1] == RDF.type else "Can have no value"
                yield term, f"{verdict}, because: {_axioms_behind(closure.clashes[0], closure, schema)}"
    if schema.beyond_rules:
        from reasoning.owl.handover import close_with_owlrl

        yield from (("", f"The ontology is inconsistent. {error}") for error in close_with_owlrl(schema.logical)[1])


def _axioms_behind(clash: Derivation, closure: Closure, schema: Schema) -> str:
    assert schema.background
    steps = [clash]
    axioms: dict[Triple, None] = {}
    for rule, premises in steps:  # which grows
        if rule.name == "cax-dw":
            axioms[(rule.body[0][2], OWL.disjointWith, rule.body[1][2])] = None
        elif rule.axiom:
            axioms[rule.axiom] = None
        earlier = (closure.facts.get(premise) or schema.background.facts.get(premise) for premise in premises)
        steps += [step for step in earlier if step and step not in steps]
    return "; ".join(_written(axiom, schema.ontology) for axiom in reversed(axioms)) + "."


def _written(axiom: Triple, ontology: Ontology, depth: int = 3) -> str:
    def term(node: Term) -> str:
        if node[0] != "_":
            return abbreviate(node)
        inside = [triple for triple in ontology.triples if triple[0] == node and triple[1] != RDF.type] if depth else []
        return f"[{'; '.join(_written(('', *triple[1:]), ontology, depth - 1) for triple in inside) or '...'}]"

    return " ".join(term(node) for node in axiom if node)


def check_with_hermit(ontology: Ontology) -> list[Result]:
    """Run HermiT, or say that it did not run."""
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        import owlready2

        if not shutil.which(owlready2.JAVA_EXE):
            return [Result(_HERMIT, "skipped", "", "HermiT did not run: it needs Java, and none was found.")]
        world = owlready2.World()
        try:
            content = io.BytesIO(to_ntriples(_logical(ontology)).encode())
            world.get_ontology("http://localhost/checked").load(fileobj=content, format="ntriples", only_local=True)
            owlready2.sync_reasoner_hermit(world, debug=0, ignore_unsupported_datatypes=True)
            empty = sorted(f"<{cls.iri}>" for cls in world.inconsistent_classes() if cls is not owlready2.Nothing)
        except owlready2.OwlReadyInconsistentOntologyError:
            return [Result(_HERMIT, "failed", "", "HermiT finds the ontology inconsistent.")]
        except (owlready2.OwlReadyError, TypeError, ValueError) as error:
            lines = [line.strip() for line in str(error).splitlines() if line.strip() and "\tat " not in line]
            return [Result(_HERMIT, "skipped", "", f"HermiT could not check this ontology: {' '.join(lines)[:400]}")]
        finally:
            world.close()
    failures = (Result(_HERMIT, "failed", abbreviate(cls), _unsatisfiable(ontology, cls)) for cls in empty)
    return or_passed(_HERMIT, failures, "Consistent, and every class is satisfiable.")


def _unsatisfiable(ontology: Ontology, cls: Term) -> str:
    logical = (RDFS.subClassOf, OWL.equivalentClass, OWL.disjointWith)
    axioms = [(cls, link, value) for link in logical for value in ontology.objects(cls, link)][:_SHOWN_AXIOMS]
    return f"Can have no member. Its own axioms: {'; '.join(_written(axiom, ontology) for axiom in axioms)}."


def _logical(ontology: Ontology) -> Iterator[Triple]:
    """Leave out annotations, shapes, and imports, which owlready2 would fetch. Declare the classes that are not."""
    from reasoning.shacl.syntax import shape_triples

    shapes = set(shape_triples(ontology))
    annotations = {*ontology.instances(OWL.AnnotationProperty), RDFS.label, RDFS.comment, OWL.imports}
    for triple in ontology.triples:
        subject, predicate, value = triple
        if triple in shapes or predicate in annotations or "/skos/core#" in predicate or "/ns/shacl#" in value:
            continue
        if OWL.Ontology not in ontology.objects(subject, RDF.type):
            yield triple
        if predicate == RDFS.subClassOf and subject[0] == "<":
            yield subject, RDF.type, OWL.Class
