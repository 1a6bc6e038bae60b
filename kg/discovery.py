"""Proposes, from a store's reports, the terms that its ontology lacks."""

from collections.abc import Sequence
from itertools import chain

from extractors.discovery.proposals import Miner
from extractors.discovery.records import Discovery
from extractors.discovery.senses import Dictionary, SenseChooser
from extractors.discovery.sentences import Text
from extractors.discovery.structure import Thresholds, structure_of
from extractors.discovery.wikidata import Wikidata, WikidataError
from kg.derive import prose_of
from kg.discovery_decisions import read_decisions
from kg.graph import KnowledgeGraph
from kg.store.entries import Derivation


def discover(
    graph: KnowledgeGraph,
    *,
    limit: int = 100,
    min_count: int = 2,
    lang: str | None = None,
    structure: Thresholds | None = None,
    dictionaries: Sequence[Dictionary] = (),
) -> Discovery:
    """Rank the terms that nobody has decided on, at most `limit` for each language. The store is not changed.

    With `structure`, also give topics, rules and verb classes. `dictionaries` add definitions and synonyms.
    """
    with graph.read() as catalog:
        ontology, decided = catalog.recipe().ontology(), {each.key for each in read_decisions(catalog)}
        miner = Miner(map(_text, catalog.derivations()), ontology, min_count)
    proposals = [each for each in miner.proposals(limit=limit, decided=decided) if lang in (None, each.lang)]
    notes = []
    chooser = SenseChooser(chain.from_iterable(miner.sentences.values()), ontology)
    for at, proposal in enumerate(proposals):
        try:
            proposals[at] = chooser.enrich(proposal, dictionaries)
        except WikidataError as error:
            notes.append(f"{error} It was not asked about the last {len(proposals) - at} of the proposals.")
            dictionaries = [each for each in dictionaries if not isinstance(each, Wikidata)]
            proposals[at] = chooser.enrich(proposal, dictionaries)
    languages = [each for each in sorted(miner.sentences) if lang in (None, each)]
    return Discovery(proposals, {each: structure_of(miner, each, structure) for each in languages if structure}, notes)


def _text(derivation: Derivation) -> Text:
    """Add to the prose what a table's lines call their parts, since estimates have words of their own."""
    report = derivation.fields
    text = "\n".join([prose_of(report), *(line.description for line in report.cost_lines)])
    return Text(report.id, text, report.lang, derivation.extraction.mentions)
