"""An expert's decisions on proposed terms, and the extension of the ontology that the accepted ones make."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

import msgspec

from extractors.text.folding import fold
from extractors.text.labels import concepts_by_kind
from extractors.text.tokens import PHRASE_PIECE
from kg.extensions import Progress, add_extension, remove_extension
from kg.graph import KnowledgeGraph
from kg.store.catalog import Catalog
from kg.writer import Rederived, Writer
from ontology.errors import ConflictError, InputError, NotFoundError
from ontology.loader import LANGUAGES, Ontology
from ontology.records import Record
from ontology.terms import DG, OCD, OWL, RDF, RDFS, SKOS, Term, Triple, abbreviate, literal, text_of

EXTENSION_NAME = "discovered"
OUTCOMES = {
    "exists": "Exists: a synonym of the class",
    "exists-in-another-form": "Exists in another form: a variant or misspelling",
    "add": "Add: a new class below the class",
    "add-in-another-form": "Add in another form: under the name given",
    "too-general": "Too general",
    "no": "No",
    "query": "A query: too specific for a class",
}
_PAPER_CODES = dict(zip(("exist", "exist-m", "add", "add-m", "no-g", "no", "q"), OUTCOMES, strict=True))
_DOCUMENT = ("discovery", "decisions")
_LONGEST_NAME = 100


class Decision(Record, frozen=True):
    term: str
    lang: str
    outcome: str
    cls: Term | None = None  # the class that the term names, or the parent of a new one
    name: str = ""  # of a new class
    part_of: Term | None = None
    synonyms: tuple[str, ...] = ()  # each with its language: "capot@fr"
    definition: str = ""
    note: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.lang, fold(self.term)

    @property
    def new_class(self) -> Term | None:
        words = filter(str.isalnum, PHRASE_PIECE.findall(fold(self.name)))
        return DG[f"discovered/{quote(''.join(map(str.capitalize, words)))}"] if self.name else None


def read_decisions(catalog: Catalog) -> list[Decision]:
    return msgspec.json.decode(catalog.document(*_DOCUMENT) or b"[]", type=list[Decision])


def parse_decision(fields: Mapping[str, str], ontology: Ontology) -> Decision:
    """Check a row of a file or a form. Its keys are those of `Decision`, with "decision" and "class"."""
    given = {key: " ".join(fields.get(key, "").split()) for key in (*Decision.__struct_fields__, "decision", "class")}
    typed = given["decision"].lower().replace(" ", "-").replace("_", "-").removeprefix("a-")
    term, lang, outcome = _checked(given["term"]), given["lang"].lower(), _PAPER_CODES.get(typed, typed)
    if outcome not in OUTCOMES:
        raise InputError(f"“{given['decision']}” is no decision. Use one of: {', '.join(OUTCOMES)}.")
    if lang not in LANGUAGES:
        raise InputError(f"The language of “{term}” must be one of {', '.join(LANGUAGES)}.")
    if not outcome.startswith(("exists", "add")):
        return Decision(term, lang, outcome, note=given["note"])
    cls = _class_named(given["class"], ontology)
    synonyms = tuple(_tagged(each.strip(), lang) for each in given["synonyms"].split(";") if each.strip())
    if outcome.startswith("exists"):
        if cls in (OCD.CarParts, OCD.Damage):
            raise InputError(f"Name the class that “{term}” stands for: {abbreviate(cls)} can only be a parent.")
        return Decision(term, lang, outcome, cls, synonyms=synonyms, note=given["note"])
    if bool(given["name"] and given["name"] != term) != (outcome == "add-in-another-form"):
        raise InputError(f"To add “{term}” under another name, choose add-in-another-form and give that name.")
    whole = _class_named(given["part_of"], ontology) if given["part_of"] else None
    if whole and not all(OCD.CarParts in ontology.superclasses(each) for each in (cls, whole)):
        raise InputError(f"Only a part can be part of another, and “{term}” or “{given['part_of']}” is a damage.")
    name = _checked(given["name"] or term)
    return Decision(term, lang, outcome, cls, name, whole, synonyms, given["definition"], given["note"])


def decide(graph: KnowledgeGraph, decisions: Iterable[Decision]) -> None:
    """Remember decisions, in place of earlier ones on their terms. The ontology follows only on `accept`."""
    with graph.write() as writer:
        _store(writer, {each.key: each for each in [*read_decisions(writer), *decisions]}.values())


def forget(graph: KnowledgeGraph, term: str, lang: str | None = None) -> None:
    """Drop the decision on a term, so that it may be proposed again."""
    with graph.write() as writer:
        decisions = read_decisions(writer)
        kept = [each for each in decisions if each.key != (lang or each.lang, fold(term))]
        if len(kept) == len(decisions):
            raise NotFoundError(f"There is no decision on “{term}”.")
        _store(writer, kept)


def pending(catalog: Catalog) -> str:
    """Give a digest of what `accept` would put in force, or "" if the ontology follows the decisions already."""
    triples = extension_of(read_decisions(catalog))
    in_force = triples == catalog.extensions().get(EXTENSION_NAME, [])
    return "" if in_force else hashlib.sha256(msgspec.json.encode(triples)).hexdigest()[:16]


def accept(
    graph: KnowledgeGraph, *, dry_run: bool = False, previewed: str | None = None, progress: Progress = None
) -> Rederived:
    """Make the decisions the extension "discovered", and read the reports again. A dry run only counts the changes."""
    with graph.read() as catalog:
        triples, digest = extension_of(read_decisions(catalog)), pending(catalog)
    if previewed not in (None, digest):
        raise ConflictError("The decisions have changed since their effect was counted. Count it again.")
    if not digest:
        return Rederived()
    if not triples:
        return remove_extension(graph, EXTENSION_NAME, dry_run=dry_run, progress=progress).rederived
    return add_extension(graph, triples, EXTENSION_NAME, dry_run=dry_run, progress=progress).rederived


def extension_of(decisions: Iterable[Decision]) -> list[Triple]:
    return sorted({triple for decision in decisions for triple in _triples(decision)})


def _triples(decision: Decision) -> Iterator[Triple]:
    if not decision.cls:
        return
    cls, term = decision.new_class or decision.cls, f"{literal(decision.term)}@{decision.lang}"
    if decision.name:
        yield from [(cls, RDF.type, OWL.Class), (cls, RDFS.subClassOf, decision.cls)]
        yield cls, RDFS.label, f"{literal(decision.name)}@{decision.lang}"
    if decision.name != decision.term:
        yield cls, SKOS.hiddenLabel if decision.outcome == "exists-in-another-form" else SKOS.altLabel, term
    if decision.part_of:
        yield cls, DG.componentOf, decision.part_of
    if decision.definition:
        yield cls, SKOS.definition, literal(decision.definition)
    named = {decision.lang} if decision.name else set(LANGUAGES)  # a new class takes a translation as its label
    for words, _, lang in (synonym.rpartition("@") for synonym in decision.synonyms):
        yield cls, SKOS.altLabel if lang in named else RDFS.label, f"{literal(words)}@{lang}"
        named.add(lang)


def _store(writer: Writer, decisions: Iterable[Decision]) -> None:
    kept = list(decisions)
    classes = {each.new_class for each in kept}
    for each in kept:
        if each.new_class and each.new_class in (each.cls, each.part_of):
            raise InputError(f"“{each.name}” cannot be its own parent, or part of itself.")
        for needed in filter(None, (each.cls, each.part_of)):
            if text_of(needed).startswith(text_of(DG["discovered/"])) and needed not in classes:
                raise ConflictError(f"The decision on “{each.term}” needs {abbreviate(needed)}. Change that one first.")
    writer.put_document(*_DOCUMENT, msgspec.json.encode(kept) if kept else None)


def _checked(words: str) -> str:
    if not any(map(str.isalpha, words)) or len(words) > _LONGEST_NAME:
        raise InputError(
            f"“{words[:_LONGEST_NAME]}” is no term: it needs a letter, and at most {_LONGEST_NAME} characters."
        )
    return words


def _tagged(synonym: str, lang: str) -> str:
    words, _, own = synonym.partition("@")
    if own and own not in LANGUAGES:
        raise InputError(f"The language of “{synonym}” must be one of {', '.join(LANGUAGES)}.")
    return f"{_checked(words.strip())}@{own or lang}"


def _class_named(typed: str, ontology: Ontology) -> Term:
    """Find a part or damage by its IRI, prefixed name or label. A decision is no place for a guess."""
    kinds = concepts_by_kind(ontology)
    classes = [OCD.CarParts, OCD.Damage, *kinds["CarParts"], *kinds["Damage"]]
    for names_of in (
        lambda cls: (cls, text_of(cls), abbreviate(cls)),
        lambda cls: [text_of(label) for label in ontology.objects(cls, RDFS.label)],
        ontology.names,
    ):
        found = [cls for cls in classes if fold(typed) in map(fold, names_of(cls))]
        if len(found) > 1:
            raise InputError(f"“{typed}” names {' and '.join(map(abbreviate, found))}. Give one of those.")
        if found:
            return found[0]
    raise InputError(f"No part or damage is called “{typed}”." if typed else "This decision needs a class.")
