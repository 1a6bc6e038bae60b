"""Says in words and in triples who corrected what, and when."""

from collections.abc import Mapping, Sequence

from kg.corrections.log import Correction, key_of
from kg.naming import report_node
from kg.store.entries import Derivation
from ontology.loader import Ontology
from ontology.records import Finding
from ontology.terms import DCTERMS, DG, RDF, XSD, Triple, literal


def name_finding(finding: Finding, ontology: Ontology) -> str:
    """Write "minor scratch on the rear bumper"."""
    damage, part = ontology.label(finding.damage), ontology.label(finding.part)
    return " ".join(filter(None, (finding.severity, damage, "on the", finding.place, part)))


def describe(correction: Correction, ontology: Ontology) -> str:
    before = correction.before and name_finding(correction.before, ontology)
    after = ", ".join(name_finding(finding, ontology) for finding in correction.after)
    field = (correction.field or "").replace("_", " ")
    return {
        "accept": f"Accepted {before}",
        "reject": f"Rejected {before}",
        "edit": f"Changed {before} to {after}",
        "add": f"Added {after}",
        "field": f"Set the {field} to {correction.value}" if correction.value else f"Cleared the {field}",
        "approve": "Approved the report",
        "undo": f"Undid correction {', '.join(map(str, correction.undoes))}",
    }[correction.kind]


def correction_triples(
    derivation: Derivation, corrections: Sequence[Correction], flags: Mapping[int, str], ontology: Ontology
) -> list[Triple]:
    report_id = derivation.report.id
    report = report_node(report_id)
    damages = {key_of(found): report_node(report_id, f"damage/{n}") for n, found in enumerate(derivation.findings, 1)}
    triples = [(report, DG.reviewStatus, literal(derivation.review))]
    for correction in corrections:
        node = report_node(report_id, f"correction/{correction.number}")
        triples += [
            (report, DG.correction, node),
            (node, RDF.type, DG.Correction),
            (node, DG.correctionKind, literal(correction.kind)),
            (node, DCTERMS.creator, literal(correction.reviewer)),
            (node, DCTERMS.created, f'"{correction.time:%Y-%m-%dT%H:%M:%SZ}"^^{XSD.dateTime}'),
            (node, DCTERMS.description, literal(describe(correction, ontology))),
        ]
        triples += [(node, DG.confirms, damages[key]) for key in map(key_of, correction.after) if key in damages]
        if correction.number in flags:
            triples.append((node, DG.flag, literal(flags[correction.number])))
    return list(dict.fromkeys(triples))
