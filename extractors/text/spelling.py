"""The paper's spelling corrector: Levenshtein distance over windows of one and two words."""

from collections import defaultdict
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA  # Levenshtein, with two swapped letters counting as one edit


class Speller:
    """Finds the known spellings nearest to a folded word, or to two words written together."""

    def __init__(self, spellings: Iterable[str]) -> None:
        # Sharing the first or the last two letters is a cheap test that a near spelling all but always passes.
        self._by_edge: dict[tuple[str, int], list[str]] = defaultdict(list)
        for spelling in sorted(spellings):
            if len(spelling) > 3:
                self._by_edge[spelling[0], len(spelling)].append(spelling)
                self._by_edge[spelling[-2:], len(spelling)].append(spelling)

    def nearest(self, written: str, edits: int) -> list[str]:
        """List the spellings at the least distance, when that is at most `edits`."""
        if not edits:
            return []
        choices: list[str] = []
        for edge in (written[0], written[-2:]):
            for size in range(len(written) - edits, len(written) + edits + 1):
                choices += self._by_edge.get((edge, size), ())
        found = process.extract(written, choices, scorer=OSA.distance, score_cutoff=edits, limit=4)
        return list(dict.fromkeys(spelling for spelling, distance, _ in found if distance == found[0][1]))


def allowed_edits(written: str) -> int:
    """Short words lie too close to one another to be corrected."""
    return 0 if len(written) < 4 else 1 if len(written) < 8 else 2
