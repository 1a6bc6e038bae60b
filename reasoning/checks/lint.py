"""Faults of an ontology that are not logical ones."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain

from ontology.loader import LANGUAGES, NAMING_PROPERTIES, OUR_NAMESPACES, Ontology, reachable
from ontology.terms import DG, OCD, OWL, RDF, RDFS, SH, SKOS, Term, abbreviate, language_of, text_of
from reasoning.checks.results import Result, or_passed
from reasoning.owl.rules import AXIOM_PREDICATES

_KINDS = (OWL.Class, RDFS.Class, OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty, RDF.Property)
_HIERARCHIES = (RDFS.subClassOf, RDFS.subPropertyOf, DG.componentOf)
_REFERENCES = AXIOM_PREDICATES.union(
    [RDF.type, RDF.first, SH.targetClass, SH.targetSubjectsOf, SH["class"], SH.path, SH.predicate],
    [DG.componentOf, DG.cannotAffect, DG.proneTo, DG.narrowsTo],
)
_NEARLY_OURS = re.compile(r"(?i)<https?://(www\.)?developer\.iziflo\.com/research/ocd[/#].")

Problems = Iterator[tuple[Term, str]]


def lint(ontology: Ontology, fold: Callable[[str], str] = str.casefold) -> list[Result]:
    """Check labels, definitions, synonyms, cycles and references. `fold` gives the form in which words are matched."""
    terms = _own_terms(ontology)
    checks = {
        "labels": _missing_labels(ontology, terms),
        "definitions": _missing_definitions(ontology, terms),
        "synonyms": _ambiguous_synonyms(ontology, fold),
        "cycles": _cycles(ontology),
        "references": chain(_unknown_terms(ontology), _unplaced(ontology)),
    }
    return [
        result
        for check, problems in checks.items()
        for result in or_passed(check, (Result(check, "failed", abbreviate(term), why) for term, why in problems))
    ]


def _own_terms(ontology: Ontology) -> list[Term]:
    """List the named classes and properties, but not those of other vocabularies that are merely declared."""
    declared = dict.fromkeys(term for kind in _KINDS for term in ontology.instances(kind))
    declared |= dict.fromkeys(ontology.subclasses(OCD.CarParts) + ontology.subclasses(OCD.Damage))
    described = {subject for subject, predicate, _ in ontology.triples if predicate != RDF.type}
    return [term for term in declared if term[0] == "<" and (term in described or term.startswith(OUR_NAMESPACES))]


def _missing_labels(ontology: Ontology, terms: list[Term]) -> Problems:
    for term in terms:
        languages = [language_of(label) for label in ontology.objects(term, RDFS.label)]
        if missing := [language for language in LANGUAGES if language not in languages]:
            yield term, f"Has no rdfs:label in {', '.join(missing)}."


def _missing_definitions(ontology: Ontology, terms: list[Term]) -> Problems:
    return ((term, "Has no skos:definition.") for term in terms if not ontology.objects(term, SKOS.definition))


def _ambiguous_synonyms(ontology: Ontology, fold: Callable[[str], str]) -> Problems:
    named: dict[str, dict[Term, str]] = defaultdict(dict)
    for cls in ontology.subclasses(OCD.CarParts)[1:] + ontology.subclasses(OCD.Damage)[1:]:
        for predicate in NAMING_PROPERTIES:
            for name in map(text_of, ontology.objects(cls, predicate) if predicate != DG.ambiguousLabel else ()):
                named[" ".join(re.findall(r"\w+", fold(name)))].setdefault(cls, name)
    for classes in named.values():
        first, *others = classes
        same = (*ontology.objects(first, OWL.equivalentClass), *ontology.subjects(OWL.equivalentClass, first))
        for other in others:
            if other not in same:
                advice = "Drop it from one of them, or make it a dg:ambiguousLabel."
                yield other, f'"{classes[other]}" also names {abbreviate(first)}. {advice}'


def _cycles(ontology: Ontology) -> Problems:
    for lower, link, upper in ontology.triples:
        if link in _HIERARCHIES and lower in reachable(upper, lambda term, link=link: ontology.objects(term, link)):  # type: ignore[misc]
            yield lower, f"Is below itself by {abbreviate(link)}, through {abbreviate(upper)}."


def _unknown_terms(ontology: Ontology) -> Problems:
    used = [term for triple in ontology.triples for term in triple[: 3 if triple[1] in _REFERENCES else 2]]
    queries = (text_of(value) for _, link, value in ontology.triples if link in (SH.select, SH.construct, SH.ask))
    used += [OCD[name] for query in queries for name in re.findall(r"\bocd:(\w+)", query)]
    for term in dict.fromkeys(used):
        if ontology.is_undeclared(term) or _is_misspelt_standard(term):
            yield term, "Is used but not declared. Is it misspelt?"
        elif _NEARLY_OURS.match(term) and not term.startswith(OUR_NAMESPACES):
            yield term, f"Is not in {OUR_NAMESPACES[0][1:]}. Is its prefix mistyped?"


def _is_misspelt_standard(term: Term) -> bool:
    import rdflib

    standards = (rdflib.RDFS, rdflib.OWL, rdflib.SKOS)
    return any(term.startswith(f"<{each._NS}") and text_of(term) not in each for each in standards)


def _unplaced(ontology: Ontology) -> Problems:
    for cls, link, value in ontology.triples:
        if link in _HIERARCHIES and value[0] == '"':
            yield cls, f"Has the text {value} as its {abbreviate(link)}. Write the class without quotes."
        elif link == DG.componentOf and OCD.CarParts not in ontology.superclasses(cls):
            yield cls, "Is a component but no part. Add `rdfs:subClassOf ocd:CarParts`."
