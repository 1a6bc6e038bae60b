"""Times `damagegraph dataset --level damage` against one SPARQL join for that table on `oxigraph serve`.

python -m benchmarks.dataset [--reports N] [--store DIR]
"""

import argparse
import io
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import Request, urlopen

import polars as pl

from benchmarks.reports import PAPER_SIZE, generate_reports
from kg import KnowledgeGraph
from queries.datasets import columns

OXIGRAPH = Path(sys.executable).with_name("oxigraph")


def join_query():
    """Ask for the columns that are read straight from the graph. The server is spared classes and sources."""

    def optional(node, group):
        return "\n".join(f"OPTIONAL {{ ?{node} {each.predicate} ?{each.name} }}" for each in group if each.predicate)

    groups = (columns.REPORT, columns.CAR, columns.PART, columns.DAMAGE)
    names = " ".join(f"?{each.name}" for group in groups for each in group if each.predicate)
    # Each value is fetched as early as it can be, so that a car's are looked up once and not once per damage.
    return f"""PREFIX dg: <https://w3id.org/damagegraph/> PREFIX ocd: <https://developer.iziflo.com/research/ocd/>
        SELECT ?d {names} WHERE {{
            ?r dg:car ?car . {optional("r", columns.REPORT)} {optional("car", columns.CAR)}
            ?car ocd:hasCarPart ?p . {optional("p", columns.PART)}
            ?p ocd:hasDamage ?d . {optional("d", columns.DAMAGE)}
        }}"""


def fastest(work, runs):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_oxigraph(graph, folder, runs):
    with (folder / "graph.nt").open("wb") as file:
        graph.export(file, "ntriples")
    location = ["--location", folder / "oxigraph"]
    for command in (["load", *location, "--file", folder / "graph.nt"], ["optimize", *location]):
        subprocess.run([OXIGRAPH, *command], check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    headers = {"Content-Type": "application/sparql-query", "Accept": "text/csv"}
    request = Request(f"http://{address}/query", join_query().encode(), headers)
    with subprocess.Popen([OXIGRAPH, "serve", *location, "--bind", address], stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()  # it prints one line once it listens
            return fastest(lambda: urlopen(request).read(), runs)
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=PAPER_SIZE)
    parser.add_argument("--store", type=Path, help="use this store in place of generated reports")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        graph = KnowledgeGraph(options.store or Path(scratch, "store"))
        if not len(graph):
            graph.ingest(generate_reports(options.reports))
        command = [sys.executable, "-m", "endpoint", "dataset", "--level", "damage", "--store", graph.path]
        whole, ours = fastest(lambda: subprocess.run(command, check=True, capture_output=True).stdout, options.runs)
        call, _ = fastest(lambda: graph.dataset("damage").write_csv(), options.runs)
        join, theirs = time_oxigraph(graph, Path(scratch), options.runs)
        ours, theirs = (pl.read_csv(io.BytesIO(table), infer_schema=False) for table in (ours, theirs))
        shared = ["report_id", "brand", "part", "place", "damage", "severity", "action", "repair_cost"]
        same = ours.drop_nulls("part").select(shared).sort(shared).equals(theirs.select(shared).sort(shared))
        print(f"{len(graph):,} reports, {len(ours):,} damages; the tables {'agree' if same else 'DIFFER'}")
    print(f"one join on oxigraph serve, already running  {join:6.2f} s")
    print(f"damagegraph dataset, with its start-up       {whole:6.2f} s  {join / whole:4.1f} times faster")
    print(f"graph.dataset() in a running process         {call:6.2f} s  {join / call:4.1f} times faster")


if __name__ == "__main__":
    main()
