"""Makes a search's filter of the names that people give to parts, damages and places."""

from collections.abc import Mapping
from typing import Any

from kg.recipe import Recipe
from kg.store.search import Filter
from ontology.errors import InputError

_NAMED = ("part", "category", "damage", "place")


def filter_named(recipe: Recipe, words: str, given: Mapping[str, Any]) -> Filter:
    """Read names in any of the languages. The place may be part of the part's name, as in "rear bumper"."""
    names = {role: name for role in _NAMED if isinstance(name := given.get(role), str) and name[:1] not in "<"}
    meanings = {role: _meaning_of(recipe, name, role) for role, name in names.items()}
    if unknown := next((role for role, meaning in meanings.items() if not meaning), None):
        raise InputError(f"The ontology has no {unknown} called {names[unknown]!r}.")
    if "part" in names and not given.get("place"):
        meanings["place"] = _meaning_of(recipe, names["part"], "place")
    return Filter.of(words=words, **{**given, **meanings})


def _meaning_of(recipe: Recipe, name: str, role: str) -> str | None:
    from extractors.text.lexicon import Lexicon

    lexicon = Lexicon.of(recipe.ontology())
    if role == "place":
        return lexicon.place(name, recipe.settings.driver_side)
    return lexicon.link(name, "Damage" if role == "damage" else "CarParts")
