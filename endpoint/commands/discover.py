"""Commands that grow the ontology from the stored reports."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from endpoint.commands.store import print_rederived
from endpoint.console import (
    DEFAULT_STORE,
    FormatOption,
    StoreOption,
    count,
    open_graph,
    output_file,
    print_json,
    print_table,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from extractors.discovery.senses import Dictionary

app = typer.Typer(name="discover", help="Propose terms that the ontology lacks, and decide on them.")

LanguageOption = Annotated[Literal["en", "fr", "ar"] | None, typer.Option("--lang", help="Only this language.")]


@app.callback(invoke_without_command=True)
def propose(
    context: typer.Context,
    store: StoreOption = DEFAULT_STORE,
    format: FormatOption = "table",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a .csv or .xlsx file to decide in.")
    ] = None,
    lang: LanguageOption = None,
    limit: Annotated[int, typer.Option(min=1, help="The most proposals for each language.")] = 100,
    min_count: Annotated[int, typer.Option(min=1, help="How often a term must occur.")] = 2,
    wordnet: Annotated[Path | None, typer.Option(metavar="DIR", help="Look terms up in this WordNet 3.0.")] = None,
    wikidata: Annotated[
        str | None, typer.Option(metavar="CONTACT", help="Send the terms to Wikidata, with this e-mail address or URL.")
    ] = None,
    wikidata_url: Annotated[str | None, typer.Option(metavar="URL", help="The API of another Wikibase.")] = None,
) -> None:
    """Rank the terms of the stored reports that the ontology lacks."""
    if context.invoked_subcommand:
        if given := [
            name for name in context.params if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"
        ]:
            context.fail(f"Put --{given[0].replace('_', '-')} after `{context.invoked_subcommand}`.")
        return
    from msgspec.structs import replace

    from kg.discovery import discover
    from ontology.terms import abbreviate, text_of

    if output and (output.suffix.lower() not in (".csv", ".xlsx") or output.exists()):
        context.fail("--output must name a new .csv or .xlsx file: one that exists may hold decisions.")
    graph, dictionaries = open_graph(store), _dictionaries(wordnet, wikidata, wikidata_url)
    found = discover(graph, limit=limit, min_count=min_count, lang=lang, dictionaries=dictionaries)
    if output:
        from kg.discovery_sheet import write_sheet

        with output_file(output) as file:
            write_sheet(found.proposals, file, output.suffix.lower()[1:])
        say(f"Fill in the column “decision” of {output}, then run `damagegraph discover decide {output}`.")
    elif format == "json":
        print_json([replace(each, suggested_class=text_of(each.suggested_class)) for each in found.proposals])
    else:
        rows = [
            (p.term, p.lang, p.count, p.score, p.kind, abbreviate(p.suggested_class), f"{e.before}{e.words}{e.after}")
            for p in found.proposals
            for e in p.examples[:1]
        ]
        print_table(("term", "lang", "count", "score", "kind", "suggested class", "example"), rows)
    say("\n".join([f"{count(len(found.proposals), 'proposal')} from {count(len(graph), 'report')}.", *found.notes]))
    raise typer.Exit(1 if found.notes else 0)


@app.command()
def structure(
    store: StoreOption = DEFAULT_STORE,
    format: FormatOption = "table",
    lang: LanguageOption = None,
    topics: Annotated[int, typer.Option(min=1, max=40, help="The number of topics.")] = 10,
    support: Annotated[float, typer.Option(min=0, max=1, help="The least share of sentences for a rule.")] = 0.001,
    confidence: Annotated[float, typer.Option(min=0, max=1, help="The least confidence of a rule.")] = 0.2,
) -> None:
    """Show topics with their lattice, association rules and verb classes."""
    from extractors.discovery.structure import Thresholds
    from kg.discovery import discover

    found = discover(open_graph(store), lang=lang, structure=Thresholds(topics, support, confidence)).structure
    if format == "json":
        return print_json(found)
    for language, own in found.items():
        nodes = [(" ".join(map(str, n.topics)), ", ".join(n.phrases)) for n in own.lattice if n.topics and n.phrases]
        rules = [
            (f"{r.given} → {r.then}", r.support, r.confidence, f"{r.subject} {r.relation} {r.object}", "new" * r.new)
            for r in own.rules
        ]
        verbs = [(each.verb, each.count, ", ".join(each.frames)) for each in own.verbs]
        print_table(("topics", "phrases"), sorted(nodes, key=lambda n: (len(n[0]), n)), title=f"Topics ({language})")
        print_table(("rule", "support", "confidence", "read as", ""), rules, title=f"Rules ({language})")
        print_table(("verb", "count", "arguments"), verbs, title=f"Verb classes ({language})")
    return None


@app.command()
def decide(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `discover --output` wrote, with decisions.")],
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """Remember a file's decisions, and show how many reports they would change."""
    from kg import discovery_decisions
    from kg.discovery_sheet import read_sheet

    graph = open_graph(store)
    taken = read_sheet(file, graph.ontology)
    discovery_decisions.decide(graph, taken)
    say(f"{count(len(taken), 'decision')} remembered.")
    accept(store, dry_run=True)


@app.command()
def accept(
    store: StoreOption = DEFAULT_STORE,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
) -> None:
    """Put the decisions in force as the extension "discovered", and read the stored reports again."""
    from kg import discovery_decisions

    graph = open_graph(store)
    with graph.read() as catalog:
        if not discovery_decisions.pending(catalog):
            return say("No decision would change the ontology.")
    with progress_bar("Deriving reports", len(graph)) as advance:
        result = discovery_decisions.accept(graph, dry_run=dry_run, progress=advance)
    print_rederived(result)
    return say("That was a trial. `damagegraph discover accept` makes it so." if dry_run else "Accepted.")


@app.command()
def decisions(store: StoreOption = DEFAULT_STORE, format: FormatOption = "table") -> None:
    """List the decisions that are remembered."""
    from kg.discovery_decisions import read_decisions
    from ontology.terms import abbreviate

    with open_graph(store).read() as catalog:
        taken = read_decisions(catalog)
    if format == "json":
        return print_json(taken)
    rows = [(d.term, d.lang, d.outcome, d.cls and abbreviate(d.cls), d.name, d.note) for d in taken]
    return print_table(("term", "lang", "decision", "class", "name", "note"), rows)


@app.command()
def forget(term: str, store: StoreOption = DEFAULT_STORE, lang: LanguageOption = None) -> None:
    """Drop the decision on a term, and show how many reports that would change."""
    from kg import discovery_decisions

    discovery_decisions.forget(open_graph(store), term, lang)
    accept(store, dry_run=True)


def _dictionaries(wordnet: Path | None, contact: str | None, url: str | None) -> list["Dictionary"]:
    from extractors.discovery.wikidata import API, Wikidata
    from extractors.discovery.wordnet import WordNet

    return [*([WordNet(wordnet)] if wordnet else []), *([Wikidata(contact, url or API)] if contact is not None else [])]
