"""The ontology's mappings to other vocabularies, and their form in SSSOM."""

import csv
import io

from ontology.loader import Ontology
from ontology.terms import PREFIXES, SKOS, Term, Triple, text_of

FOREIGN_PREFIXES = {
    "auto": "https://spec.edmcouncil.org/auto/ontology/VC/VehicleCore/",
    "automiddle": "https://spec.edmcouncil.org/auto/ontology/MO/MiddleOntology/",
    "autoparts": "https://spec.edmcouncil.org/auto/ontology/VC/VehicleParts/",
    "dot": "https://w3id.org/dot#",
    "gr": "http://purl.org/goodrelations/v1#",
    "schema": "https://schema.org/",
    "vso": "http://purl.org/vso/ns#",
    "vsso": "https://github.com/w3c/vsso#",
    "vssocore": "https://github.com/w3c/vsso-core#",
}
STRENGTHS = (SKOS.exactMatch, SKOS.closeMatch, SKOS.broadMatch, SKOS.narrowMatch, SKOS.relatedMatch)

_COLUMNS = ("subject_id", "subject_label", "predicate_id", "object_id", "mapping_justification")
# Not ManualMappingCuration, as no person chose them.
_JUSTIFICATION = "semapv:UnspecifiedMatching"
_METADATA = """\
# mapping_set_id: https://w3id.org/damagegraph/alignments
# mapping_set_description: A model chose the bundled mappings by comparing definitions. No person has reviewed them.
# license: https://w3id.org/sssom/license/unspecified
"""


def alignments(ontology: Ontology) -> list[Triple]:
    """List the SKOS mappings between named terms, those of extensions included."""
    return sorted(
        triple for triple in ontology.triples if triple[1] in STRENGTHS and triple[0][0] == triple[2][0] == "<"
    )


def to_sssom(ontology: Ontology) -> str:
    """Write the mappings as SSSOM/TSV."""
    known = {base: prefix for prefix, base in (PREFIXES | FOREIGN_PREFIXES).items()}
    used = {"semapv": "https://w3id.org/semapv/vocab/"}

    def curie(term: Term) -> str:
        iri = text_of(term)
        base = iri[: max(map(iri.rfind, "/#:")) + 1]
        prefix = known.setdefault(base, f"ns{len(known)}")  # SSSOM has no place for a bare IRI
        used[prefix] = base
        return f"{prefix}:{iri[len(base) :]}"

    table = io.StringIO()
    rows = [(curie(s), ontology.label(s), curie(p), curie(o), _JUSTIFICATION) for s, p, o in alignments(ontology)]
    csv.writer(table, delimiter="\t", lineterminator="\n").writerows([_COLUMNS, *rows])
    prefixes = "".join(f'#   {prefix}: "{base}"\n' for prefix, base in sorted(used.items()))
    return f"# curie_map:\n{prefixes}{_METADATA}{table.getvalue()}"
