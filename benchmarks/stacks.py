"""The stacks of ready parts that `benchmarks.ingest` times: python -m benchmarks.stacks STEP FOLDER [ARGUMENT]

Both read with spaCy's recogniser and a random forest. They borrow our lexicon and triple writer, so that they make a
graph of the same shape. Each gets its best case: every core, batches, and only the axioms and shapes, with no labels.
"""

import json
import os
import pickle
import random
import sys
import time
from functools import cache, partial
from itertools import islice, product
from multiprocessing import get_context
from pathlib import Path

import msgspec
import pyoxigraph

from ontology.loader import load_ontology
from ontology.records import Finding, Origin, Reading, Report
from ontology.terms import DG, OWL, RDF, literal, text_of, to_ntriples

BATCH = 1000
PLAIN_BATCH = 50  # batches of 200 take about as long a report
# A less trained recogniser finds less, and leaves its stack less to do. A more trained forest is slower.
TAGGED_EXAMPLES, FOREST_EXAMPLES = 24_000, 2400
KINDS = ("CarParts", "Damage", "Place", "Severity")
RELATED = {("CarParts", "Damage"), ("CarParts", "Place"), ("Damage", "Severity")}


def prepare(folder: Path) -> None:
    """Train the models and cut the schema down. This is not timed."""
    import spacy
    from sklearn.ensemble import RandomForestClassifier

    from extractors.training.corpus import read_corpus
    from reasoning.reasoner import Reasoner

    examples = random.Random(0).sample(read_corpus(), TAGGED_EXAMPLES)
    nlp = spacy.blank("xx")
    nlp.add_pipe("ner")
    docs, rows, labels = [], [], []
    for example in examples:
        doc = nlp.make_doc(example.text)
        spans = [doc.char_span(at.start, at.end, at.kind, alignment_mode="expand") for at in example.labels]
        doc.ents = spacy.util.filter_spans(span for span in spans if span.label_ in KINDS)
        docs.append(spacy.training.Example(nlp.make_doc(example.text), doc))
        linked = {(spans[link.subject].start, spans[link.object].start) for link in example.links}
        for one, other in _pairs(doc) if len(docs) <= FOREST_EXAMPLES else ():
            rows.append(_features(one, other))
            labels.append((one.start, other.start) in linked)
    optimizer = nlp.initialize(lambda: docs)
    for batch in spacy.util.minibatch(docs, 8):
        nlp.update(batch, sgd=optimizer)
    nlp.to_disk(folder / "ner")
    (folder / "forest.pickle").write_bytes(pickle.dumps(RandomForestClassifier(random_state=0).fit(rows, labels)))
    reasoner = Reasoner(load_ontology())
    individuals = {s for s, p, o in reasoner.ontology.triples if p == RDF.type and "/owl#" not in o}
    axioms = [triple for triple in reasoner.schema.logical if triple[0] not in individuals]
    disjoint = {s for s, _, o in axioms if o == OWL.AllDisjointClasses}
    light = [(s, p, o) for s, p, o in axioms if p not in (OWL.disjointWith, RDF.first, RDF.rest) and s not in disjoint]
    for name, triples in (("axioms", axioms), ("light", light), ("shapes", reasoner.shapes.engine.graph.triples)):
        (folder / f"{name}.nt").write_text(to_ntriples(triples), encoding="utf-8")


def _pairs(doc):
    return [(one, other) for one, other in product(doc.ents, repeat=2) if (one.label_, other.label_) in RELATED]


def _features(one, other):
    first, last = min(one.end, other.end), max(one.start, other.start)
    between = one.doc[first:last].text
    kinds = KINDS.index(one.label_), KINDS.index(other.label_)
    return [*kinds, other.start - one.start, len(one), len(other), *map(between.count, ".,\n"), len(between)]


@cache
def _models(folder: Path):
    sys.modules["torch"] = None  # or spaCy imports it, for a second and 180 MB that this stack does not need
    import spacy

    del sys.modules["torch"]
    return spacy.load(folder / "ner"), pickle.loads((folder / "forest.pickle").read_bytes())


def extract(folder: Path, lines: list[str]) -> list:
    """Give the asserted triples of some reports."""
    from extractors.text.lexicon import Lexicon
    from kg.settings import Settings
    from kg.triples import ReportTriples

    nlp, forest = _models(folder)
    ontology = load_ontology()
    lexicon = Lexicon.of(ontology)
    reports = [msgspec.json.decode(line, type=Report) for line in lines]
    pairs = [_pairs(doc) for doc in nlp.pipe((report.text for report in reports), batch_size=256)]
    chances = iter(forest.predict_proba([_features(*pair) for own in pairs for pair in own])[:, 1].tolist())
    triples = []
    for report, own in zip(reports, pairs, strict=True):
        links = [(*pair, chance) for pair, chance in zip(own, islice(chances, len(own)), strict=True) if chance > 0.5]
        detail = {one.start: other.text for one, other, _ in links if other.label_ != "Damage"}
        findings = []
        for part, damage, chance in (link for link in links if link[1].label_ == "Damage"):
            level = lexicon.link(detail[damage.start], "Severity") if damage.start in detail else None
            finding = Finding(
                lexicon.link(part.text, "CarParts") or DG.Trim,
                lexicon.link(damage.text, "Damage") or DG.UnspecifiedDamage,
                lexicon.place(detail[part.start]) if part.start in detail else None,
                level and text_of(ontology.value(level, RDF.value) or literal("minor")),
                chance,
                part_origin=Origin(part.start_char, part.end_char),
                damage_origin=Origin(damage.start_char, damage.end_char),
            )
            findings.append(finding)
        triples += ReportTriples(report, ontology, Settings()).write(findings, Reading(), needs_review=False)
    return triples


def plain_batch(folder: Path, lines: list[str]) -> bytes:
    import owlrl
    import pyshacl
    import rdflib

    graph = rdflib.Graph().parse(folder / "axioms.nt")
    graph.parse(data=to_ntriples(extract(folder, lines) if lines else []), format="nt")
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(graph)
    shapes = rdflib.Graph().parse(folder / "shapes.nt")
    graph += (triple for triple in shapes if triple[1].startswith(text_of(DG[""])))  # annotations that rules read
    pyshacl.validate(graph, shacl_graph=shapes, advanced=True, inplace=True)
    return _about_reports(graph).encode()


def ready_batch(folder: Path, lines: list[str]) -> bytes:
    import reasonable

    data = folder / f"batch-{os.getpid()}.ttl"
    data.write_text((folder / "light.nt").read_text() + to_ntriples(extract(folder, lines)), encoding="utf-8")
    reasoner = reasonable.PyReasoner()
    reasoner.load_file(str(data))
    closed = _about_reports(reasoner.reason()).encode()
    result = _validator(folder).validate_algebra(closed, None, "turtle", run_infer=True, keep_inferred=True)
    return closed + result._inferred_ntriples.encode()


@cache
def _validator(folder: Path):
    from shifty._shifty import PreparedValidator

    return PreparedValidator((folder / "shapes.nt").read_bytes(), None, "turtle")


def _about_reports(triples) -> str:
    """Write rdflib's triples about reports, without the trivial ones."""
    from rdflib import Literal

    def term(node):
        if not isinstance(node, Literal):
            return f"<{node}>"
        return literal(str(node)) + (f"^^<{node.datatype}>" if node.datatype else "")

    reports, trivial = text_of(DG["report/"]), (text_of(OWL.sameAs), text_of(OWL.Thing))
    kept = (t for t in triples if t[0].startswith(reports) and str(t[1]) not in trivial and str(t[2]) not in trivial)
    return "".join([f"<{s}> <{p}> {term(o)} .\n" for s, p, o in kept])


def ready(folder: Path, source: str) -> None:
    """Ingest a file with the fastest ready parts."""
    with Path(source).open(encoding="utf-8") as file, get_context("spawn").Pool() as pool:
        store = pyoxigraph.Store(folder / f"ready-{Path(source).stem}")
        batches = iter(lambda: list(islice(file, BATCH)), [])
        for ntriples in pool.imap_unordered(partial(ready_batch, folder), batches):
            store.bulk_load(ntriples, pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
        store.flush()


def plain(folder: Path, source: str) -> None:
    """Print the plain stack's CPU seconds a report, with its start-up and its work on the schema taken off."""
    lines = Path(source).read_text(encoding="utf-8").rstrip("\n").split("\n")
    extract(folder, lines[:10])
    store = pyoxigraph.Store(folder / "plain-store")

    def timed(batch: list[str]) -> float:
        start = time.process_time()
        store.bulk_load(plain_batch(folder, batch), pyoxigraph.RdfFormat.N_TRIPLES)
        return time.process_time() - start

    timed([])  # imports the libraries
    # The schema is timed beside each batch: it is much of the time, and a machine's speed drifts.
    seconds = sum(timed(lines[at : at + PLAIN_BATCH]) - timed([]) for at in range(0, len(lines), PLAIN_BATCH))
    print(json.dumps(seconds / len(lines)))


if __name__ == "__main__":
    {"prepare": prepare, "ready": ready, "plain": plain}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
