"""Replaces the plates and VINs in a data set with keyed pseudonyms."""

import hmac
from collections.abc import Collection, Container, Iterator
from itertools import product

import polars as pl

from kg.naming import compact_key
from ontology.errors import InputError
from queries.datasets.columns import is_attribute

SHORTEST_KEY = 16  # there are few plates, so whoever guesses the key can try them all
_SHORTEST_NUMBER = 4  # a shorter one would match ordinary words
_SHORTEST_INSIDE = 6  # and a shorter one than this would match by chance within a longer word
_USERS_WORDS = ("report_id", "damage_id", "line_id", "description", "operation", "brand", "model", "color", "fuel")


def pseudonymise(table: pl.DataFrame, reports: pl.DataFrame, key: str, keep: Collection[str] = ()) -> pl.DataFrame:
    """Hide the plates and VINs of `reports` wherever they stand in `table`.

    Free text and users' own fields may name other people's cars, so those not listed in `keep` are left out.
    """
    if len(key) < SHORTEST_KEY:
        raise InputError(f"A pseudonym key needs at least {SHORTEST_KEY} characters, and should be random.")
    free = [name for name in table.columns if name == "text" or is_attribute(name)]
    if unknown := sorted(set(keep) - set(free)):
        raise InputError(f"{unknown[0]} is not among the columns to keep: {', '.join(free) or 'there are none'}.")

    def pseudonym(number: str) -> str:
        return "p" + hmac.new(key.encode(), compact_key(number).encode(), "sha256").hexdigest()[:20]

    numbers = {compact_key(each) for name in ("registration", "vin") for each in reports[name].drop_nulls().unique()}
    hidden = {number: pseudonym(number) for number in numbers if len(number) >= _SHORTEST_NUMBER}
    lengths = sorted(set(map(len, hidden)), reverse=True)
    table = table.drop(name for name in free if name not in keep)
    changes = {name: {each: pseudonym(each) for each in _distinct(table, name)} for name in ("registration", "vin")}
    changes["vehicle_id"] = {
        each: f"{'vin' if each.startswith('vin/') else 'registration'}/{pseudonym(each.rpartition('/')[2])}"
        for each in _distinct(table, "vehicle_id")
    }
    for name in {*_USERS_WORDS, *keep}.intersection(table.columns):
        changes[name] = {
            each: _scrubbed(each, hidden, lengths, marked=name.endswith("_id")) for each in _distinct(table, name)
        }
    return table.with_columns(pl.col(name).replace(changed) for name, changed in changes.items())


def _distinct(table: pl.DataFrame, name: str) -> list[str]:
    return table[name].drop_nulls().unique().to_list()


def _scrubbed(text: str, hidden: dict[str, str], lengths: list[int], *, marked: bool) -> str:
    """Replace whatever spells a known number. `marked` keeps "AB-1" and "ab 1" apart, as ids need."""
    result, done = "", 0
    for start, end, number in _numbers_in(text, hidden, lengths):
        if start >= done:
            shape = "".join("a" if each.islower() else "A" if each.isalnum() else each for each in text[start:end])
            mark = hmac.new(b"", shape.encode(), "sha256").hexdigest()[:4] if marked else ""
            result, done = result + text[done:start] + hidden[number] + mark, end
    return result + text[done:]


def _numbers_in(text: str, numbers: Container[str], lengths: list[int]) -> Iterator[tuple[int, int, str]]:
    keys = [compact_key(letter) for letter in text]
    compact, places = "".join(keys), [at for at, key in enumerate(keys) for _ in key]
    for first, length in product(range(len(compact)), lengths):
        if first + length <= len(compact) and (number := compact[first : first + length]) in numbers:
            start, end = places[first], places[first + length - 1] + 1
            is_word = not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
            if is_word or length >= _SHORTEST_INSIDE:
                yield start, end, number
