"""Says in words what an OWL 2 RL rule did."""

from ontology.terms import Triple, abbreviate, local_name
from reasoning.owl.closure import OWLRL, Derivation

_MEANINGS = {
    "cax-sco": "A member of a class is a member of its superclass",
    "cax-eqc": "Equivalent classes have the same members",
    "cax-dw": "Disjoint classes have no member in common",
    "cls-int1": "A member of every class of an intersection is a member of it",
    "cls-int2": "A member of an intersection is a member of each of its classes",
    "cls-uni": "A member of one class of a union is a member of it",
    "cls-hv1": "Every member of this class has this value",
    "cls-hv2": "Whatever has this value is a member of this class",
    "cls-svf": "Whatever has such a value is a member of this class",
    "cls-avf": "All values of this property on this class are of one class",
    "cls-maxc1": "Members of this class have no such value",
    "cls-maxc2": "Members of this class have at most one such value",
    "cls-nothing2": "owl:Nothing has no members",
    "scm-svf/avf": "One restriction implies the other",
    "prp-dom": "Whatever has a property is of the property's domain",
    "prp-rng": "The value of a property is of the property's range",
    "prp-spo1": "A property implies its superproperty",
    "prp-spo2": "This chain of properties implies this property",
    "prp-eqp": "Equivalent properties have the same values",
    "prp-inv": "A property implies its inverse",
    "prp-symp": "The property is symmetric",
    "prp-trp": "The property is transitive",
    "prp-fp": "The property has at most one value",
    "prp-ifp": "A value of this property belongs to one individual",
    "prp-key": "Individuals with the same key are the same",
    "prp-asyp": "The property is asymmetric",
    "prp-irp": "The property is irreflexive",
    "prp-pdw": "Disjoint properties have no pair in common",
    "prp-npa": "The ontology denies this fact",
    "eq-sym": "Sameness is symmetric",
    "eq-rep": "What holds of an individual holds under its other names",
    "eq-diff": "Different individuals are not the same",
    "dt-type2": "A literal is of its datatype",
    "dt-diff": "Two different values cannot be the same",
    "dt-not-type": "A value must be of its datatype",
    OWLRL: "The ontology's axioms imply it, by owlrl",
}


def meaning(rule_name: str) -> str:
    return f"{_MEANINGS[rule_name]} (OWL 2 RL, {rule_name})" if rule_name in _MEANINGS else rule_name


def describe_clash(clash: Derivation) -> str:
    rule, premises = clash
    return f"{meaning(rule.name)}, but {' and '.join(map(_short, premises))}."


def _short(triple: Triple) -> str:
    short = map(abbreviate, triple)
    return " ".join(local_name(term) if term[0] == "<" else term for term in short).replace(" rdf:type ", " is a ")
