"""Times the workbench's pages: python -m benchmarks.pages [--reports N] [--store DIR]

Without a store, it ingests some generated reports and copies their rows of the catalog, which is all that these pages
read, up to the size asked for. The times are the server's, for a page that it has shown before.
"""

import argparse
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing

from benchmarks.reports import PAPER_SIZE, generate_reports
from endpoint.app import create_app
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph

INGESTED = 1412
_COPY = """
INSERT INTO reports SELECT number + :shift, id || '-' || :shift, digest, source, recipe, generation,
    vehicle || :shift, confidence, needs_review, violations, review FROM reports WHERE number <= :count;
INSERT INTO contents SELECT number + :shift, derivation, '' FROM contents WHERE number <= :count;
INSERT INTO findings SELECT number + :shift, position, kind FROM findings WHERE number <= :count;
INSERT INTO words (rowid, folded) SELECT rowid + :shift, folded FROM words WHERE rowid <= :count
"""


def inflated_store(folder, size):
    graph = KnowledgeGraph(folder)
    graph.ingest(generate_reports(min(size, INGESTED)), workers=1)
    with closing(sqlite3.connect(graph.path / "catalog.sqlite")) as sql, sql:
        for shift in range(INGESTED, size, INGESTED):
            for statement in _COPY.split(";"):
                sql.execute(statement, {"shift": shift, "count": min(INGESTED, size - shift)})
    return graph


def time_pages(graph):
    client = create_app(graph, ServerSettings(token="benchmark")).test_client()
    report_id, last = graph.search(order="oldest", limit=1).reports[0].report.id, len(graph) // 25
    paths = [
        *("/", "/reports", f"/reports?page={last}", "/reports?q=a", "/reports?q=porte+rayure"),
        *("/reports?part=bodywork", "/reports?category=door", "/reports?part=door&damage=scratch&place=front"),
        *("/reports?q=p&part=bodywork&order=confidence", f"/reports?order=confidence&page={last}"),
        *(f"/reports/{report_id}", f"/reports/{report_id}?why=1", "/review", f"/review?page={last}"),
        *(f"/review/{report_id}", "/learning", "/query", "/ontology?term=dg:Bumper", "/costs"),
    ]
    print(f"{len(graph):,} reports; median of 5, in ms")
    for path in paths:
        times = []
        for _ in range(6):
            began = time.perf_counter(), time.process_time()
            assert client.get(path).status_code == 200, path
            times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
        wall, cpu = (1000 * statistics.median(column) for column in zip(*times[1:], strict=True))
        print(f"{wall:6.0f} (CPU {cpu:4.0f})  {path}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reports", type=int, default=10 * PAPER_SIZE)
    parser.add_argument("--store")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        given = arguments.store and KnowledgeGraph(arguments.store, create=False)
        time_pages(given or inflated_store(folder, arguments.reports))


if __name__ == "__main__":
    main()
