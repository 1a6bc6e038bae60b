"""Drops the findings that say nothing which another finding does not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ontology.records import Finding
from ontology.terms import DG, Term


def without_repeats(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Give the findings to keep, and the unspecified ones that an exact damage on the same part makes needless."""
    surest: dict[tuple[Term, str | None, Term, str | None], Finding] = {}
    for finding in findings:
        key = (finding.part, finding.place, finding.damage, finding.severity)
        if key not in surest or surest[key].confidence < finding.confidence:
            surest[key] = finding
    on_part = defaultdict(list)
    for finding in surest.values():
        on_part[finding.part].append(finding)
    vague = [finding for finding in surest.values() if _is_named_better(finding, on_part[finding.part])]
    kept = [
        finding
        for finding in surest.values()
        if finding not in vague and not any(_repeats(finding, other) for other in on_part[finding.part])
    ]
    return kept, vague


def _is_named_better(finding: Finding, others: Iterable[Finding]) -> bool:
    return finding.damage == DG.UnspecifiedDamage and any(
        other.damage != DG.UnspecifiedDamage and finding.place in (None, other.place) for other in others
    )


def _repeats(finding: Finding, other: Finding) -> bool:
    """A repeat leaves out the other's severity or, when its damage is not told first, the other's place."""
    if finding is other or finding.damage != other.damage or finding.severity not in (None, other.severity):
        return False
    told_later = (other.damage_origin.start or 0) <= (finding.damage_origin.start or 0)
    return finding.place == other.place or (finding.place is None and told_later)
