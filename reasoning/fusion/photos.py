"""Ties each photo to a finding, and lets it add what the words leave out. It never changes what they state."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, cast

from msgspec.structs import replace

from ontology.categories import category_of
from ontology.loader import Ontology
from ontology.records import Decision, Finding, Origin, Photo, Report, Severity
from ontology.terms import DG, Term
from reasoning.fusion.estimates import testimony
from reasoning.fusion.network import Belief, Case, Network
from reasoning.resolution.knowledge import is_unspecified

FILLS_IN = 0.8  # the posterior at which a photo adds to a finding
SPEAKS_UP = 0.9  # and at which it takes a reviewer's time, by differing from the words or going beyond them
_SHOWS_A_FINDING = 0.9  # the prior that a report's photo is of a part that the report calls damaged


class Sighting(NamedTuple):
    """What the classifiers made of a photo, and the part and place that its caption names."""

    photo: Photo
    beliefs: Mapping[str, Belief]  # by "part", "damage" and "severity"; empty when the photo abstains
    part: Term | None = None
    place: str | None = None


def likeliest(belief: Belief) -> tuple[str, float]:
    return max(belief.items(), key=lambda item: item[1], default=("", 0.0))


class Fusion:
    """The findings of one report, as its photos are weighed one by one."""

    def __init__(
        self,
        ontology: Ontology,
        network: Network,
        priors: Mapping[str, Belief],
        report: Report,
        findings: Sequence[Finding],
        mentioned: Sequence[Term] = (),
    ) -> None:
        """`priors` are the classifiers' own, and `mentioned` has every part that the text names, damaged or not."""
        self._ontology, self._network, self._priors = ontology, network, priors
        self._report, self._mentioned = report, mentioned
        self.findings = list(findings)
        self.decisions: list[Decision] = []
        self.is_disputed = False

    def weigh(self, sightings: Sequence[Sighting]) -> None:
        """Take the surest photo first, so that the order in which they were attached decides nothing."""
        for seen in sorted(sightings, key=lambda s: (-likeliest(s.beliefs.get("damage", {}))[1], s.photo.digest)):
            tied = self._tied(seen) if seen.beliefs else []
            if not seen.beliefs:
                self._decide("dropped", seen, "abstains: it is unlike the car parts that the model was trained on")
            elif not tied:
                self._propose(seen)
            elif len({(self.findings[at].part, self.findings[at].place) for at in tied}) > 1:
                self._decide("dropped", seen, f"could be of several damaged parts ({self._view(seen)})")
            else:
                self._bear_on(tied, seen)

    def _tied(self, seen: Sighting) -> list[int]:
        """Find the findings that a photo may show: by its caption, else by its look, and then by its page."""
        findings, place = self.findings, set((seen.place or "").split())
        tied = [at for at, found in enumerate(findings) if _nested(place, set((found.place or "").split()))]
        if seen.part:
            tied = [at for at in tied if self._is_alike(findings[at].part, seen.part)]
        elif "part" in seen.beliefs:
            odds = {findings[at].part: self._ratio_of_part(findings[at].part, seen) for at in tied}
            others = [label for label in seen.beliefs["part"] if not any(label in self._labels_of(p) for p in odds)]
            named = {part: _SHOWS_A_FINDING * ratio / len(odds) for part, ratio in odds.items()}
            total = sum(named.values()) + (1 - _SHOWS_A_FINDING) * self._ratio(others, seen)
            likely = [part for part, weight in named.items() if weight >= (1 - FILLS_IN) * total]
            is_sure = sum(named[part] for part in likely) >= FILLS_IN * total
            tied = [at for at in tied if is_sure and findings[at].part in likely]
        page = seen.photo.origin.page
        return [at for at in tied if page and self._page(findings[at].part_origin) == page] or tied

    def _bear_on(self, tied: list[int], seen: Sighting) -> None:
        """Weigh a photo against the findings of the one part that it shows."""
        shown, sureness = likeliest(self._infer(Case(self.findings[tied[0]].part), seen)[0])
        agreeing = [at for at in tied if shown and self._is_alike(self.findings[at].damage, shown)]
        vague = [at for at in tied if is_unspecified(self._ontology, self.findings[at].damage)]
        at = (agreeing or vague or tied)[0]
        found = self.findings[at]
        view = f"Photo {seen.photo.name}: {self._view(seen)}."
        found = replace(found, evidence=(*(found.evidence or [testimony(self._ontology, found)]), view))
        if not agreeing and not vague and sureness >= SPEAKS_UP and not self._passes_for(found.damage, shown):
            found = self._disputed(found, self._ontology.label(shown))
        elif agreeing or len(vague or tied) == 1:
            found = self._filled_in(found, seen)
        self.findings[at] = found

    def _filled_in(self, found: Finding, seen: Sighting) -> Finding:
        is_vague = is_unspecified(self._ontology, found.damage)
        stated = Case(found.part, None if is_vague else found.damage, found.severity, found.action)
        damage, sureness = likeliest(self._infer(stated, seen)[0])
        # What is usual for the part may tip the balance, but the photo itself must favour the answer.
        if is_vague and sureness >= FILLS_IN and seen.beliefs["damage"][damage] > 0.5:
            found = _marked(found, seen, f"damage {self._ontology.label(damage)}", sureness)
            found = replace(found, damage=damage, medium="photo", confidence=found.confidence * sureness)
        severity, sureness = likeliest(self._infer(stated._replace(severity=None), seen)[1])
        if sureness < FILLS_IN or seen.beliefs.get("severity", {}).get(severity, 0) <= 0.5:
            return found
        if not found.severity:
            return replace(_marked(found, seen, f"severity {severity}", sureness), severity=cast(Severity, severity))
        return self._disputed(found, severity) if severity != found.severity and sureness >= SPEAKS_UP else found

    def _propose(self, seen: Sighting) -> None:
        """Put a damage that only a photo shows before a reviewer."""
        part, is_part = (seen.part, 1.0) if seen.part else likeliest(seen.beliefs.get("part", {}))
        damage, is_damage = likeliest(self._infer(Case(part or None), seen)[0])
        if is_part * is_damage < FILLS_IN or seen.beliefs["damage"][damage] <= 0.5:
            self._decide("dropped", seen, f"shows no finding surely enough ({self._view(seen)})")
            return
        self.is_disputed = True
        damaged = [found.part for found in self.findings]
        if any(self._is_alike(part, named) and named not in damaged for named in self._mentioned):
            self._decide("dropped", seen, f"shows damage on a part that the text names with none ({self._view(seen)})")
            return
        origin, evidence = Origin(photo=seen.photo.digest), (f"Photo {seen.photo.name}: {self._view(seen)}.",)
        found = Finding(part, damage, seen.place, None, is_part * is_damage, "photo", origin, origin)
        self.findings.append(self._filled_in(replace(found, needs_review=True, evidence=evidence), seen))
        self._decide("added", seen, f"alone shows {self._ontology.label(damage)} on the {self._ontology.label(part)}")

    def _disputed(self, found: Finding, shown: str) -> Finding:
        return replace(found, needs_review=True, evidence=(*found.evidence, f"Conflict: the photo shows {shown}."))

    def _infer(self, stated: Case, seen: Sighting) -> tuple[Belief, Belief]:
        damage, severity = (
            {label: belief / self._priors[node][label] for label, belief in seen.beliefs.get(node, {}).items()}
            for node in ("damage", "severity")
        )
        return self._network.infer(stated, damage, severity)

    def _ratio_of_part(self, part: Term, seen: Sighting) -> float:
        return self._ratio(self._labels_of(part), seen)

    def _ratio(self, labels: Sequence[Term], seen: Sighting) -> float:
        """Say how much likelier the photo makes these parts than they were."""
        prior = sum(self._priors["part"][label] for label in labels)
        return sum(seen.beliefs["part"][label] for label in labels) / prior if labels else 1e-9

    def _labels_of(self, part: Term) -> list[Term]:
        """List the classifier's labels that a photo of this part would be given."""
        labels, lookalikes = self._priors["part"], self._ontology.inherited(part, DG.looksLike)
        return [label for label in labels if self._is_alike(part, label)] or [p for p in labels if p in lookalikes]

    def _is_alike(self, one: Term, other: Term) -> bool:
        ontology = self._ontology
        if one in ontology.superclasses(other) or other in ontology.superclasses(one):
            return True
        return (category_of(ontology, one) or one) == (category_of(ontology, other) or other)

    def _passes_for(self, stated: Term, shown: Term) -> bool:
        """A classifier that never saw a crack calls it a breakage, which is no conflict."""
        is_known = any(self._is_alike(stated, label) for label in self._priors["damage"])
        return not is_known and stated in self._ontology.objects(shown, DG.worseThan)

    def _page(self, origin: Origin) -> int | None:
        return origin.page or sum(start <= (origin.start or 0) for start in self._report.page_starts) or None

    def _view(self, seen: Sighting) -> str:
        best = map(likeliest, seen.beliefs.values())
        return ", ".join(f"{self._ontology.label(s) if s[0] == '<' else s} {belief:.2f}" for s, belief in best)

    def _decide(self, outcome: Literal["added", "dropped"], seen: Sighting, what: str) -> None:
        self.decisions.append(Decision(outcome, "implicit", f"Photo {seen.photo.name} {what}."))


def _marked(found: Finding, seen: Sighting, what: str, posterior: float) -> Finding:
    return replace(
        found,
        damage_origin=replace(found.damage_origin, photo=found.damage_origin.photo or seen.photo.digest),
        evidence=(*found.evidence, f"Fused: {what}, from photo {seen.photo.name}, posterior {posterior:.2f}."),
    )


def _nested(one: set[str], other: set[str]) -> bool:
    return one <= other or other <= one
