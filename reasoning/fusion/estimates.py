"""Makes one finding of what the text and a line of an estimate or table say about the same part."""

from collections.abc import Sequence

from msgspec.structs import replace

from ontology.loader import Ontology
from ontology.records import Finding
from reasoning.resolution.knowledge import is_unspecified


def join_estimate(
    ontology: Ontology, stated: Sequence[Finding], read: Sequence[Finding]
) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Give the stated findings, each joined with what the text says of it, and the rest of the text's."""
    joined, rest = [], list(read)
    for line in stated:
        told = [each for each in rest if _is_about(ontology, each, line, stated, read)]
        if len(told) > 1 and line.cost is not None:
            told = []  # one cost cannot be shared out between several damages
        joined += [_joined(ontology, text, line) for text in told] or [line]
        rest = [each for each in rest if each not in told]
    return tuple(joined), tuple(rest)


def testimony(ontology: Ontology, finding: Finding) -> str:
    """Say what the medium that a finding came from gave."""
    said = [finding.severity, ontology.label(finding.damage)]
    if finding.action and is_unspecified(ontology, finding.damage):
        said.pop()
    return f"{finding.medium.capitalize()}: {', '.join(filter(None, [*said, finding.action]))}."


def _is_about(
    ontology: Ontology, text: Finding, line: Finding, stated: Sequence[Finding], read: Sequence[Finding]
) -> bool:
    if text.part != line.part:
        return False
    if text.damage != line.damage:
        has_own_line = any(
            (each.part, each.damage, each.place) == (text.part, text.damage, text.place) for each in stated
        )
        if has_own_line or not any(is_unspecified(ontology, each.damage) for each in (text, line)):
            return False
    if text.place == line.place:
        return True
    # "The door" is the estimate's front left door only where neither speaks of another door.
    shorter, longer = sorted((set((each.place or "").split()) for each in (text, line)), key=len)
    places = ({each.place for each in medium if each.part == line.part} for medium in (stated, read))
    return shorter < longer and all(len(each) == 1 for each in places)


def _joined(ontology: Ontology, text: Finding, line: Finding) -> Finding:
    is_exacter = is_unspecified(ontology, line.damage) and not is_unspecified(ontology, text.damage)
    disputed = bool(text.severity and line.severity and text.severity != line.severity)
    return replace(
        text if is_exacter else line,
        place=max(line.place, text.place, key=lambda place: len(place or "")),
        severity=line.severity or text.severity,
        action=line.action or text.action,
        material=line.material or text.material,
        cost=line.cost,
        needs_review=line.needs_review or (is_exacter and text.needs_review) or disputed,
        evidence=(testimony(ontology, text), testimony(ontology, line)),
    )
