"""Times the SPARQL endpoint beside `oxigraph serve` on the same triples: python -m benchmarks.query [--reports N]

Neither server caches results. Both get the same requests in turn, and must give the same rows.
Then 16 clients query damagegraph while reports are ingested, and look for failures and for half a report.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import psutil

from benchmarks.reports import PAPER_SIZE, generate_reports
from benchmarks.servers import damagegraph_server, oxigraph_server
from benchmarks.virtuoso import PASSWORD, USER, run_virtuoso
from kg import KnowledgeGraph
from kg.naming import report_node
from ontology.terms import PREFIXES
from queries.questions import bind, load_questions

CLIENTS = 16
PROLOGUE = "".join(f"PREFIX {prefix}: <{base}>\n" for prefix, base in PREFIXES.items())
COST_TABLE = """
SELECT ?id ?brand ?model ?year ?kilometres ?part ?place ?damage ?severity ?action ?cost ?currency {
  ?report dg:totalCost ?cost ; dg:currency ?currency ; dcterms:identifier ?id ; dg:car ?car .
  ?car ocd:CarBrand ?brand ; ocd:CarModel ?model ; ocd:CarYear ?year ; dg:kilometres ?kilometres ; ocd:hasCarPart ?p .
  ?p ocd:PartName ?part ; ocd:hasDamage ?d . ?d ocd:DamageType ?damage .
  OPTIONAL { ?p ocd:Place ?place } OPTIONAL { ?d ocd:Severity ?severity } OPTIONAL { ?d ocd:RepairAction ?action }
}"""
LOOK_UP = """
SELECT ?part ?damage {
  ?report dcterms:identifier "%s" ; dg:car/ocd:hasCarPart ?p .
  ?p ocd:PartName ?part ; ocd:hasDamage/ocd:DamageType ?damage
}"""
WHOLE_REPORT = "SELECT ?node ?p ?o { %s (dg:car|ocd:hasCarPart|ocd:hasDamage)* ?node . ?node ?p ?o }"


def ask(url, query):
    """Give the seconds that a query takes, and its rows."""
    headers = {"Accept": "text/csv"}
    start = time.perf_counter()
    with urlopen(Request(url, urlencode({"query": PROLOGUE + query}).encode(), headers)) as response:
        content = response.read()
    return time.perf_counter() - start, sorted(content.splitlines()[1:])


def compare(name, queries, urls, view=list):
    """Print and give the ratio of the median times. The first query only warms both servers."""
    pairs = [[ask(url, query) for url in urls] for query in queries]
    assert all(view(ours[1]) == view(theirs[1]) for ours, theirs in pairs), f"the servers disagree on {name}"
    ours, theirs = (1000 * statistics.median(pair[side][0] for pair in pairs[1:]) for side in (0, 1))
    print(f"| {name} | {len(pairs[-1][0][1]):,} | {ours:,.1f} | {theirs:,.1f} | {theirs / ours:.1f} |", flush=True)
    return theirs / ours


def joins_on(report_id):
    questions = load_questions()
    joins = {f"q{number}": questions[f"q{number}"].sparql for number in range(1, 7)} | {"cost table": COST_TABLE}
    return joins | {"q5": bind(joins["q5"], {"key": report_id})}


def side_by_side(urls, ids, repeats):
    rng = random.Random(0)
    joins = joins_on(rng.choice(ids))
    print("| Query | Rows | damagegraph, ms | oxigraph serve, ms | Ratio |\n|---|--:|--:|--:|--:|")
    ratios = [compare(name, [query] * (repeats + 1), urls) for name, query in joins.items()]
    compare("one report", [LOOK_UP % report_id for report_id in rng.choices(ids, k=101)], urls)
    print(f"\nGeometric mean over q1 to q6 and the cost table: {statistics.geometric_mean(ratios):.2f} times faster")


def beside_virtuoso(graph, url, report_id, repeats, folder):
    """Publish the graph to a new Virtuoso, and time the joins on both. It spells values its own way, so count rows."""
    with run_virtuoso(folder) as address:
        command = [sys.executable, "-m", "endpoint", "publish", "--store", graph.path, f"{address}/sparql-auth"]
        subprocess.run(
            [*command, "--user", USER], env=os.environ | {"DAMAGEGRAPH_PUBLISH_SECRET": PASSWORD}, check=True
        )
        urls = url, f"{address}/sparql"
        print("| Query | Rows | damagegraph, ms | Virtuoso, ms | Ratio |\n|---|--:|--:|--:|--:|")
        for name, query in joins_on(report_id).items():
            compare(name, [query] * (repeats + 1), urls, len)


def under_load(graph, url, count):
    reports = list(generate_reports(count, seed=1))
    queries = [WHOLE_REPORT % report_node(report["id"]) for report in reports[:: max(1, count // 50)]]
    join, done = load_questions()["q3"].sparql, threading.Event()

    def client(number):
        rng, answers = random.Random(number), []
        while not done.is_set():
            query = join if number == 0 else rng.choice(queries)
            try:
                answers.append((query, *ask(url, query)))
            except OSError:
                answers.append((query, None, None))
            time.sleep(0.1)  # leaves the ingest some of the processor
        return answers

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, number) for number in range(CLIENTS)]
        try:
            for batch in range(5):
                graph.ingest(reports[batch::5], workers=1)
                time.sleep(1)
        finally:
            done.set()
    answers = [answer for future in clients for answer in future.result()]
    whole = {query: ask(url, query)[1] for query in queries}
    looked_up = [(query, seconds, rows) for query, seconds, rows in answers if query != join and seconds]
    partial = sum(rows not in ([], whole[query]) for query, _, rows in looked_up)
    times = statistics.quantiles([1000 * seconds for _, seconds, _ in looked_up], n=20)
    print(
        f"{CLIENTS} clients while {count:,} reports were ingested: {len(answers):,} requests, "
        f"{sum(seconds is None for _, seconds, _ in answers)} failed, {partial} showed part of a report; "
        f"look-ups took {times[9]:.0f} ms (median) and {times[18]:.0f} ms (95th percentile)"
    )


def megabytes(process):
    family = psutil.Process(process.pid)
    return sum(member.memory_full_info().pss for member in (family, *family.children(recursive=True))) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=PAPER_SIZE)
    parser.add_argument("--store", type=Path, help="use a copy of this store, and ingest nothing first")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--virtuoso", action="store_true", help="also time Debian's Virtuoso")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.store:
            graph = KnowledgeGraph(shutil.copytree(arguments.store, folder / "store"))
        else:
            graph = KnowledgeGraph(folder / "store")
            graph.ingest(generate_reports(arguments.reports))
        with graph.read() as catalog, (folder / "all.nt").open("wb") as file:
            ids = catalog.ids()
            file.writelines(catalog.ntriples())
        with oxigraph_server(folder / "all.nt", folder / "oxigraph") as theirs:
            start = time.perf_counter()
            with damagegraph_server(graph.path) as ours:
                ours.wait_until_in_memory()
                ready = time.perf_counter() - start
                triples = int(ask(theirs, "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")[1][0])
                print(f"{len(ids):,} reports, {triples:,} triples, in memory {ready:.1f} s after the start\n")
                side_by_side((ours.sparql, theirs), ids, arguments.repeats)
                print(f"All of damagegraph's processes then held {megabytes(ours.process):,.0f} MB")
                if arguments.virtuoso:
                    beside_virtuoso(graph, ours.sparql, ids[0], arguments.repeats, folder)
                under_load(graph, ours.sparql, min(1000, len(ids) // 4))


if __name__ == "__main__":
    main()
