"""Time and peak memory of reading a CSV file whose reports' lines are scattered through it."""

import argparse
import random
import resource
import tempfile
import time
from pathlib import Path

from extractors.readers.dispatch import ReadOptions, read_paths
from ontology.loader import load_ontology
from ontology.records import Report

PARTS = ("door", "hood", "pare-chocs", "aile", "mirror", "headlight")
PLACES = ("front left", "arrière droit", "left", "")
DAMAGES = ("scratch", "enfoncé", "cracked")
LINES_A_REPORT = 5


def write_lines(path: Path, rows: int) -> None:
    pick = random.Random(0)
    with path.open("w", encoding="cp1252") as file:
        file.write("Dossier;Pièce;Emplacement;Dommage;Coût\n")
        for row in range(rows):
            words = ";".join(map(pick.choice, (PARTS, PLACES, DAMAGES)))
            file.write(f"{row % (rows // LINES_A_REPORT)};{words};{pick.randrange(900)},50 €\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    largest = parser.parse_args().rows
    ontology = load_ontology()
    print("| Rows | Reports | CPU seconds | Peak memory, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (largest // 100, largest // 10, largest):
            write_lines(path := Path(folder, "lines.csv"), rows)
            start = time.process_time()
            reports = sum(isinstance(each, Report) for each in read_paths([path], ReadOptions(), ontology))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            print(f"| {rows:,} | {reports:,} | {time.process_time() - start:.1f} | {peak} |")


if __name__ == "__main__":
    main()
