"""Finds what a correction was about in a report that has changed since."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from kg.corrections.log import Correction, is_alike, key_of
from ontology.records import Finding, Origin


def followed(correction: Correction, text: str, findings: Sequence[Finding]) -> Correction:
    """Restate a correction for the report's new text and findings."""
    return _on_successors(_anchored(correction, text), findings)


def _anchored(correction: Correction, text: str) -> Correction:
    """Point a correction at its words in a changed text, the nearest if they are there twice, or at nothing."""

    def origin(old: Origin) -> Origin:
        words, was = dict(correction.words).get(old), old.start or 0
        found = [match.span() for match in re.finditer(re.escape(words), text)] if words else []
        return Origin(*min(found, key=lambda span: abs(span[0] - was))) if found else Origin(photo=old.photo)

    def finding(old: Finding) -> Finding:
        return replace(old, part_origin=origin(old.part_origin), damage_origin=origin(old.damage_origin))

    before = correction.before
    return replace(
        correction,
        # The same words may now say something new, which the reviewer has not judged: match by meaning alone.
        before=before and replace(before, part_origin=Origin(), damage_origin=Origin()),
        kind="accept" if correction.kind == "add" else correction.kind,
        after=tuple(map(finding, correction.after)),
        origin=correction.origin and origin(correction.origin),
    )


def _on_successors(correction: Correction, findings: Sequence[Finding]) -> Correction:
    """Let a correction follow its findings, where the changed report tells them with another place or severity."""
    judged = {*correction.beside, *map(key_of, correction.after)}
    present = set(map(key_of, findings))

    def successor(old: Finding) -> Finding:
        alike = [each for each in findings if is_alike(each, old) and key_of(each) not in judged]
        is_clear = key_of(old) not in present and len(alike) == 1
        return replace(old, place=alike[0].place, severity=alike[0].severity) if is_clear else old

    before, after = correction.before, correction.after
    if correction.kind == "edit" and before:
        new = successor(before)
        untouched = [name for name in ("place", "severity") if getattr(before, name) == getattr(after[0], name)]
        return replace(correction, before=new, after=(replace(after[0], **{n: getattr(new, n) for n in untouched}),))
    return replace(correction, before=before and successor(before), after=tuple(map(successor, after)))
