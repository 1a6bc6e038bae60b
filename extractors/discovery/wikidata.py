"""Senses from Wikidata's Action API. It is sent a term and its language, and nothing else."""

import time
from importlib.metadata import version
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from extractors.discovery.records import Sense
from ontology.errors import DamageGraphError, InputError
from ontology.loader import LANGUAGES

API = "https://www.wikidata.org/w/api.php"
_PAGE, _MOST_SENSES = 10, 20  # wbgetentities takes at most 50 ids
_MAXLAG, _ATTEMPTS, _TIMEOUT, _LONGEST_WAIT = 5, 4, 20, 120


class WikidataError(DamageGraphError):
    """Wikidata could not be reached, or refused a request."""


class Wikidata:
    """Asks one thing at a time, `pause` seconds apart, and waits when it is told to."""

    def __init__(self, contact: str, url: str = API, pause: float = 0.35) -> None:
        if not (contact.isascii() and contact.isprintable() and ("@" in contact or "://" in contact)):
            raise InputError("Wikidata asks for a way to reach you: give --wikidata an e-mail address or a URL.")
        self._url, self._pause, self._session = url, pause, requests.Session()
        self._session.headers["User-Agent"] = f"damagegraph/{version('damagegraph')} ({contact}) python-requests"
        retry = Retry(_ATTEMPTS, backoff_factor=pause, status_forcelist=(429, 500, 502, 503, 504))
        self._session.mount(url, HTTPAdapter(max_retries=retry))

    def senses(self, term: str, lang: str) -> list[Sense]:
        try:
            return self._look_up(term, lang)
        except (requests.RequestException, KeyError, TypeError, AttributeError) as error:
            raise WikidataError(f"Wikidata at {self._url} gave no usable answer: {error}.") from error

    def _look_up(self, term: str, lang: str) -> list[Sense]:
        ids: list[str] = []
        page: dict[str, Any] = {"search-continue": 0}
        while page.get("search-continue", _MOST_SENSES) < _MOST_SENSES:
            wanted = {"search": term, "language": lang, "limit": _PAGE, "continue": page["search-continue"]}
            page = self._get(action="wbsearchentities", type="item", **wanted)
            # The search also gives all that merely begins with the term.
            ids += [found["id"] for found in page["search"] if found["match"]["text"].casefold() == term.casefold()]
        if not ids:
            return []
        wanted = {"ids": "|".join(ids), "props": "labels|descriptions|aliases", "languages": "|".join(LANGUAGES)}
        entities = self._get(action="wbgetentities", **wanted)["entities"]
        return [_sense(name, entity) for name, entity in entities.items() if "missing" not in entity]

    def _get(self, **parameters: Any) -> dict[str, Any]:
        wait = self._pause
        for _ in range(_ATTEMPTS):
            time.sleep(wait)
            query: dict[str, Any] = parameters | {"format": "json", "maxlag": _MAXLAG}
            response = self._session.get(self._url, params=query, timeout=_TIMEOUT)
            response.raise_for_status()
            answer: dict[str, Any] = response.json()
            if "error" not in answer:
                return answer
            if answer["error"].get("code") not in ("maxlag", "ratelimited"):  # these come with the status 200
                break
            wait = min(Retry().get_retry_after(response.raw) or 0, _LONGEST_WAIT) or self._pause * 15
        raise WikidataError(f"Wikidata refused the request: {answer['error'].get('info')}")


def _sense(name: str, entity: dict[str, Any]) -> Sense:
    labels, descriptions, aliases = (entity.get(key) or {} for key in ("labels", "descriptions", "aliases"))
    names = [*labels.values(), *(alias for own in aliases.values() for alias in own)]
    definition = descriptions.get("en", {}).get("value", "")
    others = " ".join(each["value"] for lang, each in descriptions.items() if lang != "en")
    return Sense(f"Wikidata {name}", definition, tuple(f"{n['value']}@{n['language']}" for n in names), others)
