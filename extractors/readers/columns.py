"""Says which field each column of a table holds, from the ontology's labels and the user's mapping."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache

from extractors.readers.bilingual import bilingual_halves
from extractors.readers.codes import CODE_COLUMNS
from extractors.readers.conventions import NUMBER_FIELDS
from extractors.readers.fields import Fields, qualifiers
from extractors.readers.items import SHARES
from extractors.readers.options import ReadOptions
from extractors.readers.vocabulary import AMBIGUOUS, CAMEL_HUMP, LABEL, Keywords, Vocabulary, squash, tokens_of
from extractors.text.folding import fold
from ontology.errors import InputError

ATTRIBUTE, IGNORE = "attribute", "ignore"
MAPPED = -1  # the rank of a column that the user named
NAMES_A_LINE = frozenset({"part", "damage", *CODE_COLUMNS})
CONTENT = NAMES_A_LINE | {"text", "cost", "total", *SHARES}

_REPEATABLE = frozenset({"text", "damage", "photos", "code", "place", "currency"})
_KEPT_AS_WRITTEN = frozenset({"line", "part_number", "discount"})
_FIRST_WINS = ("date", "price")
_MEASURED = frozenset({"cost", "total", "price", "mileage"})
_PER_HOUR = dict.fromkeys(("unit_price", "hourly_rate"), "hourly_rate")
_IN_HOURS = {f"{work}_{unit}": f"{work}_hours" for work in ("labour", "paint") for unit in ("cost", "hours")}
_BRACKETS = re.compile(r"[(\[].*")


@dataclass(frozen=True, eq=False, slots=True)
class Column:
    name: str
    field: str
    rank: int
    attribute: str  # its name in the graph, if it is kept as written
    stated: Fields  # the unit, currency or tax basis in its name
    factor: Decimal  # 1000 for numbers in thousands
    is_listed: bool  # a key of a line that an object lists


@dataclass(frozen=True)
class Header:
    columns: tuple[Column, ...]

    @cached_property
    def fields(self) -> frozenset[str]:
        return frozenset(column.field for column in self.columns)

    @cached_property
    def has_lines(self) -> bool:
        """Whether a row is one line of a report, rather than all of it."""
        return not NAMES_A_LINE.isdisjoint(self.fields)

    @cached_property
    def lists_lines(self) -> bool:
        return any(column.is_listed for column in self.columns)

    @cached_property
    def costs_are_of_lines(self) -> bool:
        return not (NAMES_A_LINE - {"damage"}).isdisjoint(self.fields)


class ColumnNames:
    """Reads headers under one mapping."""

    def __init__(self, vocabulary: Vocabulary, options: ReadOptions) -> None:
        self._vocabulary = vocabulary
        self._exact = {name.strip().casefold(): field for name, field in options.columns.items()}
        self._loose = {squash(name): field for name, field in options.columns.items()}
        self._mapped = list(options.columns)
        self._met: set[str] = set()
        self._header = lru_cache(maxsize=256)(self._read_header)
        fields = [*vocabulary.columns.terms, ATTRIBUTE, IGNORE]
        for field in (*options.columns.values(), *options.defaults, *options.missing):
            if field not in fields:
                raise InputError(f"There is no field {field!r}. The fields are {', '.join(fields)}.")

    def score(self, row: Sequence[str]) -> int:
        """Say how much a row looks like the header: 0 if it names no text, damage or cost."""
        fields = {self.field_of(name, row) for name in row if name} - {ATTRIBUTE}
        is_title = sum(map(bool, row)) == 1 and len("".join(row).split()) > 1 and not self._exact
        return len(fields) if fields & CONTENT and not is_title else 0

    def with_units(self, names: Sequence[str], below: Sequence[str]) -> tuple[str, ...] | None:
        """Add to each name the unit under it, if the row below the header holds nothing but units."""
        units = {at: text for at, text in enumerate(below) if not self._vocabulary.is_blank(text)}
        if not units or not all(qualifiers(self._vocabulary, text[:40]) for text in units.values()):
            return None
        return tuple(f"{name} ({units[at]})" if at in units else name for at, name in enumerate(names))

    def meanings(self, name: str, others: Sequence[str], keywords: Keywords | None = None) -> list[tuple[int, str]]:
        """List the (rank, field) pairs that a column's name may mean, the surest first."""
        mapped = self._exact.get(name.casefold())
        if (
            not mapped and squash(name) in self._loose
        ):  # unless the mapping spells out a sibling: "fix_type", "fix type"
            siblings = [other for other in others if squash(other) == squash(name)]
            mapped = None if any(other.casefold() in self._exact for other in siblings) else self._loose[squash(name)]
        return [(MAPPED, mapped)] if mapped else _labelled(self._vocabulary, keywords or self._vocabulary.columns, name)

    def field_of(self, name: str, others: Sequence[str] = ()) -> str:
        """Give the field that a name most surely means, whichever column then gets it."""
        return next(iter(self.meanings(name, others)), (0, ATTRIBUTE))[1]

    def are_lines(self, name: str, keys: Iterable[str]) -> bool:
        """Tell a list of this report's damages, costs or texts from one of earlier claims, contacts and the like."""
        meanings = self.meanings(name, ())
        if meanings and meanings[0][0] == MAPPED:
            return meanings[0][1] in CONTENT
        is_prior = self._vocabulary.sections.named(name.rpartition(".")[2]) == "prior"
        return not is_prior and not CONTENT.isdisjoint(map(self.field_of, (name, *keys)))

    def never_met(self) -> list[str]:
        """List the mapping's columns that none of the headers read so far had, as when one is misspelt."""
        return [name for name in self._mapped if self._met and squash(name) not in self._met]

    def header(self, names: tuple[str, ...], shared: int | None = None) -> Header:
        """The first `shared` names are those of an object, and the rest those of a line that it lists."""
        return self._header(names, shared)  # the cache would take a default and an explicit None for two headers

    def _read_header(self, names: tuple[str, ...], shared: int | None) -> Header:
        self._met.update(map(squash, names) if self._mapped else ())
        chosen = with_line_price(self._choose(names, shared or 0))
        if NAMES_A_LINE.isdisjoint(field for _, field in chosen.values()):
            of_lines = self._vocabulary.line_fields.terms
            has_shares = any(field in SHARES and rank < AMBIGUOUS for rank, field in chosen.values())
            kept = SHARES if has_shares else {}
            chosen = {at: claim for at, claim in chosen.items() if claim[1] not in of_lines or claim[1] in kept}
        columns: list[Column] = []
        for at, name in enumerate(names):
            is_index = at == 0 and name in ("", "Unnamed: 0")  # as pandas and R write it
            rank, field = chosen.get(at, (AMBIGUOUS, IGNORE if is_index else ATTRIBUTE))
            attribute = attribute_name(name) or "unnamed"
            if twins := sum(
                column.field != IGNORE and attribute_name(column.name) == attribute_name(name) for column in columns
            ):
                attribute += f"_{twins + 1}"
            if field in _KEPT_AS_WRITTEN:
                field, attribute = ATTRIBUTE, field
            stated = stated_in(self._vocabulary, name) if field in NUMBER_FIELDS else {}
            is_listed = shared is not None and shared <= at
            columns.append(Column(name, field, rank, attribute, stated, factor_in(self._vocabulary, name), is_listed))
        return Header(tuple(columns))

    def _choose(self, names: tuple[str, ...], shared: int) -> dict[int, tuple[int, str]]:
        """Give each field to the column that names it most surely."""
        chosen: dict[int, tuple[int, str]] = {}
        holders: dict[str, int] = {}
        bases = [stated_in(self._vocabulary, name).get("tax_basis") for name in names]
        claims = sorted(self._claims(names), key=lambda claim: (claim[0], bases[claim[1]] == "net", claim[1]))
        for rank, at, meant in claims:
            field = "total" if meant == "cost" and at < shared else meant
            rival = holders.get(field)
            if at in chosen or (rival is not None and _yields(field, rank, chosen[rival][0])):
                continue
            if rival is not None and field not in _REPEATABLE:
                if rank == AMBIGUOUS or field in _KEPT_AS_WRITTEN or (field in _FIRST_WINS and rank != MAPPED):
                    continue
                if (bases[rival], bases[at]) == ("gross", "net") and rank != MAPPED:
                    continue
                raise InputError(
                    f"the columns {names[rival]!r} and {names[at]!r} both hold the {field}: "
                    f"choose one, as in --column '{names[at]}={field}'"
                )
            chosen[at] = (rank, field)
            if field not in (ATTRIBUTE, IGNORE):
                holders.setdefault(field, at)
        return chosen

    def _claims(self, names: tuple[str, ...]) -> Iterator[tuple[int, int, str]]:
        """Give all (rank, column, field). Beside a part or a quantity, "Price" and "Description" are a line's."""
        meanings = [self.meanings(name, names) for name in names]
        surest = {each[0][1] for each in meanings if each and each[0][0] < AMBIGUOUS}
        preferred = set()
        if "part" not in surest and surest & {"quantity", "unit_price"}:
            preferred.add("part")
        if "part" in surest | preferred:
            preferred |= {"damage"} - surest
            preferred |= set() if surest & {"cost", "unit_price"} else {"unit_price"}
        if "claim_number" in surest or "part" not in surest | preferred:
            meanings = list(map(_as_amount, meanings))
        if "hourly_rate" in surest:
            in_hours = [(AMBIGUOUS, "labour_hours")]  # what "Labour" holds beside "Labour rate"
            meanings = [in_hours if each == [(AMBIGUOUS, "labour_cost")] else each for each in meanings]
        for at, each in enumerate(meanings):
            fitting = [meaning for meaning in each if meaning[1] in preferred] or each
            # A second "Description" or "Details" does not become the part for want of anything else.
            yield from ((rank, at, field) for rank, field in fitting if field != "part" or fitting[0][1] != "text")


def with_line_price(chosen: dict[int, tuple[int, str]]) -> dict[int, tuple[int, str]]:
    """Beside hours alone, a mere "Price" is what the line costs, and not an hour."""
    fields = {field for _, field in chosen.values()}
    if "labour_hours" not in fields or fields & {"quantity", "cost", "hourly_rate", *SHARES}:
        return chosen
    return {at: (AMBIGUOUS, "cost") if claim == (AMBIGUOUS, "unit_price") else claim for at, claim in chosen.items()}


def _as_amount(meanings: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Take a name such as "Estimate" for an amount, and not for the report's number."""
    return [(AMBIGUOUS, "cost")] if {(AMBIGUOUS, "id"), (AMBIGUOUS, "cost")} <= set(meanings) else meanings


def _yields(field: str, rank: int, holder: int) -> bool:
    """Say whether a column leaves its field to a surer one. Some fields may fill several."""
    is_doubtful = rank == AMBIGUOUS and field != "place"  # a place's cells show what they are
    return holder < rank and (field not in _REPEATABLE - {"text"} or is_doubtful or holder == MAPPED)


@lru_cache(maxsize=4096)
def _labelled(vocabulary: Vocabulary, keywords: Keywords, name: str) -> list[tuple[int, str]]:
    """Match a name whole, else without its unit ("cost_eur"), else and less surely without its brackets or number."""
    if re.search(r"(?<![\d ]) ?%", name):  # a share, whereas "Total 20%" is a sum at some rate of tax
        return [each for each in _labelled(vocabulary, keywords, name.replace("%", "")) if each[1] not in NUMBER_FIELDS]
    if meanings := keywords.meanings(name):
        return [(meaning.rank, meaning.value) for meaning in meanings]
    if halves := bilingual_halves(name):
        return next(filter(None, (_labelled(vocabulary, keywords, name[half]) for half in halves)), [])
    parent, _, own = name.rpartition(".")
    if parent and (nested := _nested(vocabulary, keywords, parent, own)) is not None:
        return nested
    words = spaced(name)
    for token in reversed(tokens_of(words)[:-1]):
        meanings, rest = keywords.meanings(words[: token.end]), words[token.end :]
        if meanings and vocabulary.units.named(tokens_of(rest)[-1].word) == "h":
            timed = _PER_HOUR if re.search(r"(?i)/|\bp[ae]r\b", rest) else _IN_HOURS
            return [(max(meaning.rank, 1), timed[meaning.value]) for meaning in meanings if meaning.value in timed]
        if meanings and qualifiers(vocabulary, re.sub(r"(?i)\b(in|en)\b", "", rest)):
            return [(max(meaning.rank, 1), meaning.value) for meaning in meanings if meaning.value in NUMBER_FIELDS]
    numbered = [(1, each.value) for each in keywords.meanings(name.rstrip("0123456789")) if each.value in _REPEATABLE]
    return numbered or [(AMBIGUOUS, meaning.value) for meaning in keywords.meanings(_BRACKETS.sub("", name))]


def _nested(vocabulary: Vocabulary, keywords: Keywords, parent: str, own: str) -> list[tuple[int, str]] | None:
    """Read a key inside an object that is itself a field: "vehicle.plate", "location.side", "cost.amount"."""
    outer = next((field for _, field in _labelled(vocabulary, vocabulary.columns, parent)), None)
    inner = vocabulary.columns.named(own)
    if outer == "vehicle" or outer == inner == "place":
        return _labelled(vocabulary, keywords, own) if squash(own) != "id" else []
    if outer in _MEASURED and inner in _MEASURED:
        return _labelled(vocabulary, keywords, parent)
    if outer in _MEASURED and (inner == "currency" or squash(own) == "unit"):
        return [(LABEL, "mileage_unit" if outer == "mileage" else "currency")]
    return None


def stated_in(vocabulary: Vocabulary, name: str) -> Fields:
    """Give the unit, currency or tax basis with which a column's name ends."""
    if halves := bilingual_halves(name):
        return stated_in(vocabulary, name[halves[0]]) or stated_in(vocabulary, name[halves[1]])
    words = spaced(name)
    return next(filter(None, (qualifiers(vocabulary, words[token.start :]) for token in tokens_of(words))), {})


def factor_in(vocabulary: Vocabulary, name: str) -> Decimal:
    """Give the factor of the numbers under a name such as "Cost (k€)" or "Mileage (000s)"."""
    matches = vocabulary.multipliers.scan(tokens_of(spaced(name))[1:])
    return Decimal(next((match.meaning.value for match in matches), 1))


def attribute_name(name: str) -> str:
    """Write a column's name in one way, whatever its letter case and spacing."""
    return re.sub(r"[\W_]+", "_", fold(name) if name.isascii() else name.casefold()).strip("_")


def spaced(name: str) -> str:
    """Write a name such as "frontBumper" or "front_bumper" as words."""
    return re.sub(rf"{CAMEL_HUMP.pattern}|\d+ ?%|_", " ", name[:100])
