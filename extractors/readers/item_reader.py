"""Turns the lines of a table or an estimate into findings and cost lines."""

import dataclasses
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import cast

from msgspec.structs import replace

from extractors.readers import phrases
from extractors.readers.items import SHARES, Item, Kind
from extractors.readers.vocabulary import AMBIGUOUS, LABEL, Vocabulary, tokens_of
from extractors.text.labels import Fit
from ontology.places import compose_places, place_on, position_words
from ontology.readings import damage_read_on, part_read_at
from ontology.records import Action, CostLine, Finding, Side
from ontology.terms import DG, OCD, Term

_ACTIONS = ("repair", "replace")
_SURE, _FROM_SECTION, _GUESSED = 1.0, 0.8, 0.6


class ItemReader:
    """Reads the lines of one report. `columns` are the fields that their table has."""

    def __init__(self, vocabulary: Vocabulary, columns: Iterable[str], driver_side: Side) -> None:
        self._vocabulary = vocabulary
        self._ontology = vocabulary.ontology
        self._columns = frozenset(columns)
        self._driver_side = driver_side

    def read(self, items: Iterable[Item], *, labour_apart: bool = False) -> tuple[list[Finding], list[CostLine]]:
        """Give findings and cost lines. Where labour is charged apart, no line is the whole cost of a damage."""
        read = [(self._with_unread_words(item), self._findings_of_each(item)) for item in items]
        is_split = not self._columns.isdisjoint(SHARES) or {"unit_price", "hourly_rate"} <= self._columns
        labour_apart = not is_split and (labour_apart or self.has_labour(item for item, _ in read))
        findings: list[Finding] = []
        lines: list[CostLine] = []
        for item, found in read:
            is_whole_cost = len(found) == 1 and not labour_apart
            findings += [replace(finding, cost=item.amount if is_whole_cost else None) for finding in found]
            is_lost = not found or found[0].needs_review
            if item.numbers or item.attributes or (is_lost and "part" in item.words and not self._is_sound(item)):
                lines += self._cost_lines(item, found, labour_apart)
        return merged(findings), lines

    def has_labour(self, items: Iterable[Item]) -> bool:
        return any(
            self._charge(item) == "labour" or self._is_work(item) or "labour_hours" in item.numbers for item in items
        )

    def _with_unread_words(self, item: Item) -> Item:
        """Keep as written a place, damage or severity that the ontology has no word for."""
        ontology, words = self._ontology, item.words
        understood = {
            "place": any(
                hit.kind in ("Place", "CarParts") for hit in phrases.hits_in(ontology, words.get("place", ""))
            ),
            "damage": self._damages(item)[1],
            "severity": phrases.severity_in(ontology, words.get("severity", "")),
        }
        unread = {name: words[name] for name, known in understood.items() if name in words and not known}
        return dataclasses.replace(item, attributes=item.attributes | unread) if unread else item

    def _findings_of_each(self, item: Item) -> list[Finding]:
        """Read apart the parts that a line lists, so that each keeps its own place."""
        if len(names := phrases.listed_parts(self._vocabulary, item.words.get("part", ""))) < 2:
            return self._findings(item)
        return merged(
            found
            for name in names
            for found in self._findings(dataclasses.replace(item, words=item.words | {"part": name}))
        )

    def _findings(self, item: Item) -> list[Finding]:
        damages, certain = self._damages(item)
        if not damages:
            return []
        ontology, operation = self._ontology, self._operation(item)
        parts, places, confidence = self._parts(item)
        if not parts and "damage" not in item.words and (item.medium == "estimate" or item.numbers):
            return []  # a charge, and no part that could not be named
        stated = item.words.get("damage") or item.words.get("note", "")
        severity = phrases.severity_in(ontology, item.words.get("severity", ""))
        return [
            Finding(
                part=(named := part_read_at(ontology, part, place, damage)),
                damage=damage_read_on(ontology, damage, named),
                place=place_on(ontology, named, place),
                severity=severity or phrases.severity_in(ontology, stated, Fit.EXACT),
                confidence=confidence if certain else _GUESSED,
                medium=item.medium,
                part_origin=item.origin("part"),
                damage_origin=item.origin("damage" if "damage" in item.words else "part"),
                action=cast(Action, operation) if operation in _ACTIONS else None,
                material=self._material(item),
                needs_review=not parts or not certain,
            )
            for part in parts or [OCD.CarParts]
            for place in places
            for damage in damages
        ]

    def _damages(self, item: Item) -> tuple[tuple[Term, ...], bool]:
        """Give the damages that the line is evidence of, and whether its words for them were understood."""
        ontology, words = self._ontology, item.words
        if item.is_heading or self._is_sound(item):
            return (), True
        if stated := words.get("damage"):
            if loss := self._loss(item):
                return tuple(ontology.objects(loss, DG.statesDamage)), True
            found = phrases.damages_in(ontology, phrases.asserted(self._vocabulary, stated), sure=False)
            return found or (DG.UnspecifiedDamage,), bool(found) or "part" not in words
        operation = self._operation(item)
        is_listed = not operation and self._columns.isdisjoint({"operation", "damage"})
        if "part" not in words or self._charge(item) or not (operation in _ACTIONS or is_listed):
            return (), True
        hinted = phrases.damages_in(
            ontology, f"{self._without_version(words['part'])} ; {words.get('note', '')}", sure=True
        )
        return hinted or (DG.UnspecifiedDamage if is_listed else DG.WorkNeeded,), True

    def _parts(self, item: Item) -> tuple[tuple[Term, ...], tuple[str | None, ...], float]:
        """Give the line's parts, their places and the confidence in them. A section names what its lines leave out."""
        ontology = self._ontology
        name = phrases.part_named(self._vocabulary, item.words.get("part") or item.words.get("damage", ""))
        section = phrases.part_named(self._vocabulary, item.section.replace("&", ",").replace("/", ",").split(",")[0])
        section = section if section.parts else phrases.PartName()
        parts, confidence = name.parts, _SURE if name.sure else _GUESSED
        zone = phrases.concepts_in(ontology, item.words.get("place", ""), "CarParts", Fit.EXACT)
        if "part" not in item.words:
            loss = self._loss(item)
            parts = tuple(ontology.objects(loss, DG.statesPart)) if loss else name.parts if name.sure else zone
            parts, confidence = parts or (OCD.CarBody,), _SURE
        elif section.parts and (not name.sure or (name.generic and not self._is_within(parts[0], section.parts[0]))):
            parts, confidence = section.parts, _FROM_SECTION
        elif not parts and zone:
            parts, confidence = zone, _SURE
        elif item.medium == "estimate" and parts == (DG.Piece,):
            parts = ()
        stated = phrases.positions_in(ontology, item.words.get("place", ""), next(iter(parts), None))
        # In "front door", an "upper hinge, rear" is at the rear of that door, and not of the car.
        ends_are_local = section.positions or (confidence == _FROM_SECTION and name.parts)
        own = [each for each in name.positions if not (ends_are_local and self._is_end(each))]
        if confidence == _FROM_SECTION and not ontology.inherited(parts[0], DG.pairedAlong).count(DG.LeftRight):
            own = []  # the left hinge is not on a left hood
        places = compose_places(
            ontology, stated or (*section.positions, *own), next(iter(parts), None), self._driver_side
        )
        if stated and own:  # the columns may share the place: "front door", "left"
            joint = compose_places(ontology, (*own, *stated), next(iter(parts), None), self._driver_side)
            places = joint if len(joint) == len(places) or places == (None,) else places
        is_plural = stated or name.listed or any(not self._is_single(each) for each in own)
        return parts, places if is_plural else places[:1], confidence

    def _cost_lines(self, item: Item, found: list[Finding], labour_apart: bool) -> Iterator[CostLine]:
        numbers, charge = item.numbers, self._charge(item)
        line = CostLine(
            description=item.words.get("part") or item.words.get("damage", ""),
            amount=item.amount,
            operation="heading" if item.is_heading else self._operation(item),
            quantity=numbers.get("quantity"),
            labour_hours=numbers.get("labour_hours"),
            paint_hours=numbers.get("paint_hours"),
            origin=item.origin("part"),
            attributes=item.attributes | ({"note": item.words["note"]} if "note" in item.words else {}),
        )
        if found:
            damage = found[0].damage if len({(each.part, each.place) for each in found}) == 1 else None
            line = replace(line, part=found[0].part, place=found[0].place if damage else None, damage=damage)
        elif "part" in item.words and not item.is_heading and charge in (None, "single_use"):
            parts, places, _ = self._parts(item)
            line = replace(line, part=parts[0], place=place_on(self._ontology, parts[0], places[0])) if parts else line
        shares = {kind: amount for kind, amount in item.shares.items() if amount}
        if not item.shares or line.amount is None:
            yield replace(
                line, kind=self._kind(line, charge or ("labour" if self._is_work(item) else None), labour_apart)
            )
            return
        if rest := line.amount - sum(shares.values()):
            shares["labour" if line.labour_hours and "labour" not in shares else "other"] = rest
        for index, (kind, amount) in enumerate(shares.items() or [("other", line.amount)]):
            counted = line if index == 0 else replace(line, quantity=None, labour_hours=None, paint_hours=None)
            yield replace(counted, kind=cast(Kind, kind), amount=amount)

    def _kind(self, line: CostLine, charge: str | None, labour_apart: bool) -> Kind:
        if charge == "paint" or line.operation in ("paint", "blend"):
            return "paint"
        if charge == "labour":
            return "labour"
        if charge in ("consumable", "single_use"):
            return "parts"
        if labour_apart and line.operation in ("repair", "refit"):
            return "labour"
        return "parts" if labour_apart and not charge and line.part and line.amount else "other"

    def _operation(self, item: Item) -> str | None:
        operations = self._vocabulary.operations
        if stated := item.words.get("operation"):
            return operations.named(stated) or next(iter(operations.within(stated)), stated.lower())
        if "operation" in self._columns:
            return None
        named = operations.within(self._without_version(item.words.get("part", "")), LABEL)
        is_bought = (
            "damage" not in self._columns
            and item.amount
            and ("quantity" in item.numbers or "part_number" in item.attributes)
        )
        if not named and is_bought and not self._is_work(item) and not self._charge(item):
            return "replace" if phrases.part_named(self._vocabulary, item.words.get("part", "")).parts else None
        return next((operation for operation in named if operation in _ACTIONS), next(iter(named), None))

    def _charge(self, item: Item) -> str | None:
        """Say what a line pays for, if it is not a damaged part: labour, paint, a service or a consumable."""
        cues = self._vocabulary.line_cues
        description = phrases.without_qualifiers(self._vocabulary, item.words.get("part", ""))
        name = phrases.part_named(self._vocabulary, description)
        has_part = name.sure and not phrases.is_generic(self._ontology, name.parts[0])
        found = cues.within(description, LABEL if has_part or "damage" in item.words else AMBIGUOUS)
        if has_part and "consumable" in found and not self._ends_in_cue(description):
            found = [cue for cue in found if cue != "consumable"]  # an oil pan is a part, and engine oil is not
        if has_part and not set(_ACTIONS).isdisjoint(self._vocabulary.operations.within(description, LABEL)):
            found = [cue for cue in found if cue != "paint"]  # "door repair and painting"
        found += cues.within(item.section, LABEL) * (not has_part)
        found += [cue for cue in cues.within(item.words.get("note", "")) if cue == "single_use"]
        found += [cue for cue in cues.within(item.words.get("note", "").partition(" ")[0]) if cue == "service"]
        return next((cue for cue in ("paint", "labour", "service", "consumable", "single_use") if cue in found), None)

    def _ends_in_cue(self, description: str) -> bool:
        """Say whether the head of the name is a cue: English puts it last, French and Arabic first."""
        tokens = tokens_of(description)
        return any(
            cue.end == tokens[-1].end if cue.meaning.lang == "en" else cue.start == tokens[0].start
            for cue in self._vocabulary.line_cues.scan(tokens)
        )

    def _without_version(self, description: str) -> str:
        return " ; ".join(phrases.without_qualifiers(self._vocabulary, piece) for piece in description.split("("))

    def _is_work(self, item: Item) -> bool:
        """Say whether a line's amount is for time: it is hours at a rate, or stands under a heading for labour."""
        is_timed = "hourly_rate" in item.numbers or {"labour_hours", "unit_price"} <= item.numbers.keys()
        return is_timed or "labour" in self._vocabulary.line_cues.within(item.section)

    def _is_sound(self, item: Item) -> bool:
        return "damage" in item.words and not phrases.asserted(self._vocabulary, item.words["damage"])

    def _loss(self, item: Item) -> Term | None:
        return next((loss.term for loss in self._vocabulary.losses.meanings(item.words.get("damage", ""))), None)

    def _material(self, item: Item) -> str | None:
        materials, stated = self._vocabulary.materials, item.words.get("material")
        if stated:
            return materials.named(stated) or stated.lower()
        return (
            materials.named(item.words.get("part", "").rpartition("(")[2])
            if "(" in item.words.get("part", "")
            else None
        )

    def _is_within(self, part: Term, whole: Term) -> bool:
        return whole in self._ontology.inherited(part, DG.componentOf)

    def _is_end(self, position: Term) -> bool:
        return position_words(self._ontology, position) in (["front"], ["rear"])

    def _is_single(self, position: Term) -> bool:
        return not {"both", "all"}.intersection(position_words(self._ontology, position))


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Make one finding of the lines about one damage, and give a part the one material that is stated for it."""
    kept: dict[tuple[Term, str | None, Term, str | None], Finding] = {}
    materials: dict[tuple[Term, str | None], str | None] = {}
    for finding in findings:
        key = (finding.part, finding.place, finding.damage, finding.severity)
        materials[key[:2]] = materials.get(key[:2]) or finding.material
        if earlier := kept.get(key):
            costs = [each.cost for each in (earlier, finding) if each.cost is not None]
            surest = max(earlier, finding, key=lambda each: each.confidence)
            finding = replace(surest, cost=sum(costs, Decimal(0)) if costs else None)
        kept[key] = finding
    return [replace(finding, material=materials[key[:2]]) for key, finding in kept.items()]
