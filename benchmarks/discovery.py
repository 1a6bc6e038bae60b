"""Hides words of the ontology and sees whether discovery finds them again.

python -m benchmarks.discovery recall REPORTS.jsonl [--seeds 1 2 3] [--names]
python -m benchmarks.discovery speed [--size 14118]
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from extractors.discovery.proposals import Miner
from extractors.discovery.ranking import STAGES
from extractors.discovery.sentences import KINDS, Text, read_sentences
from extractors.discovery.structure import Thresholds
from extractors.text.extractor import TextExtractor
from extractors.text.labels import Fit, entries_of
from extractors.text.lexicon import Lexicon
from extractors.text.tokens import PHRASE_PIECE
from ontology.categories import category_of
from ontology.loader import LANGUAGES, NAMING_PROPERTIES, Ontology, load_ontology
from ontology.terms import text_of

TOP, FREQUENT = 100, 5


def frequent_labels(texts, ontology, names):
    """Give the part and damage words (or names of several words) that occur five times in a language, with classes."""
    uses = defaultdict(list)
    for lang, sentences in read_sentences(texts, ontology).items():
        for hit in (hit for sentence in sentences for hit in sentence.labels()):
            entry = hit.entries[0]
            if hit.kind in KINDS and not entry.is_denial and (hit.end - hit.first > 1) == names:
                uses[lang, entry.label.lower()].append(entry)
    return {key: Counter(found).most_common(1)[0][0] for key, found in uses.items() if len(found) >= FREQUENT}


class Matcher:
    """Tells whether words are a form of a label, by the lexicon of the whole ontology."""

    def __init__(self, ontology):
        self._word = Lexicon.of(ontology).word

    def stems(self, phrase):
        words = [self._word(piece) for piece in PHRASE_PIECE.findall(phrase) if piece.isalnum()]
        return [{word.folded, *(stem for stem, fit in word.stems if fit == Fit.EXACT)} for word in words]

    @staticmethod
    def holds(stems, wanted):
        starts = range(len(stems) - len(wanted) + 1)
        return any(all(one & other for one, other in zip(stems[at:], wanted, strict=False)) for at in starts)


def without(ontology, labels, matcher):
    """Take out, in every language, each part and damage label that is or holds a form of one of these."""
    hidden = [matcher.stems(label) for label in labels]
    any_stem = set().union(*(stems[0] for stems in hidden))
    gone = set()
    for entry in entries_of(ontology):
        stems = matcher.stems(entry.label) if entry.kind in KINDS else []
        if any(each & any_stem for each in stems) and any(matcher.holds(stems, wanted) for wanted in hidden):
            gone.add((entry.concept, entry.label))
    return Ontology(t for t in ontology.triples if t[1] not in NAMING_PROPERTIES or (t[0], text_of(t[2])) not in gone)


def score(ranked, hidden, matcher, ontology):
    """Give each hidden word's rank, the precision there, and whether its kind and category were told right."""
    results = {}
    for lang in LANGUAGES:
        missing = {key: matcher.stems(key[1]) for key in hidden if key[0] == lang}
        found = 0
        for rank, proposal in enumerate((each for each in ranked if each.lang == lang), 1):
            stems = matcher.stems(proposal.term)
            keys = [
                key for key, wanted in missing.items() if len(wanted) == len(stems) and matcher.holds(stems, wanted)
            ]
            for key in keys:
                del missing[key]
                found += 1
                categories = {category_of(ontology, cls) for cls in (proposal.suggested_class, hidden[key].concept)}
                right = (proposal.kind == "part") == (hidden[key].kind == "CarParts")
                results[key] = (rank, min(1, found / rank), right, right and len(categories) == 1)
        results |= dict.fromkeys(missing, (None, 0, False, False))
    return results


def trial(texts, seed, names, rows):
    ontology = load_ontology()
    matcher, labels = Matcher(ontology), frequent_labels(texts, ontology, names)
    rng, hidden = random.Random(seed), {}
    for lang in LANGUAGES:
        own = sorted(key for key in labels if key[0] == lang)
        hidden |= {key: labels[key] for key in rng.sample(own, round(len(own) / 5))}
    reduced = without(ontology, [label for _, label in hidden], matcher)
    extractions = TextExtractor(reduced).extract([text.text for text in texts])
    miner = Miner([t._replace(mentions=e.mentions) for t, e in zip(texts, extractions, strict=True)], reduced)
    for name, stages in rows.items():
        yield name, hidden, score(miner.proposals(stages, limit=1000), hidden, matcher, ontology)


def summary(results):
    back = [result for result in results if result[0] and result[0] <= TOP]
    kind, category = (mean([result[at] for result in back] or [0]) for at in (2, 3))
    return f"{len(back) / len(results):.0%} | {kind:.0%} | {category:.0%} | {mean(each[1] for each in results):.3f}"


def recall(path, seeds, names):
    with path.open(encoding="utf-8") as file:
        texts = [Text(str(at), row["text"], row.get("lang")) for at, row in enumerate(map(json.loads, file))]
    rows = {"plain TF-IDF": STAGES[:1]} | {f"+ {STAGES[at]}": STAGES[: at + 1] for at in range(1, len(STAGES))}
    pooled = defaultdict(list)
    for seed in seeds:
        for name, hidden, results in trial(texts, seed, names, rows):
            pooled[name] += results.values()
            for key, result in results.items() if name in ("plain TF-IDF", "+ spelling", "+ tagger") else ():
                for group in (
                    key[0],
                    f"seed {seed}",
                    "words marked ambiguous" if hidden[key].fit else "words not so marked",
                ):
                    pooled[f"{name}: {group}"].append(result)
    print(
        f"| Stages | Hidden | In the top {TOP} | Kind right | Category right | Average precision |\n" + "|---" * 6 + "|"
    )
    for name in [*rows, *sorted(pooled.keys() - rows.keys())]:
        print(f"| {name} | {len(pooled[name])} | {summary(pooled[name])} |")


def speed(size):
    from benchmarks.reports import generate_reports
    from kg import KnowledgeGraph
    from kg.discovery import discover

    with tempfile.TemporaryDirectory() as folder:
        graph = KnowledgeGraph(Path(folder) / "store")
        graph.ingest(generate_reports(size))
        started, cpu = time.perf_counter(), time.process_time()
        found = discover(graph, structure=Thresholds())
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    print(
        f"{size:,} reports: {len(found.proposals)} proposals and their structure in {seconds:.1f} s ({cpu:.1f} s CPU)"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("recall", "speed"))
    parser.add_argument("reports", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--names", action="store_true", help="hide names of several words, not single words")
    parser.add_argument("--size", type=int, default=14_118)
    given = parser.parse_args()
    speed(given.size) if given.measure == "speed" else recall(given.reports, given.seeds, given.names)
