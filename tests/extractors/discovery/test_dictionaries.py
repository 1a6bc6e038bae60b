"""Wikidata is stood in for by a local server. The live service is never asked."""

import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from extractors.discovery.records import Proposal, Quotation
from extractors.discovery.senses import SenseChooser
from extractors.discovery.sentences import Text, read_sentences
from extractors.discovery.wikidata import Wikidata, WikidataError
from extractors.discovery.wordnet import DEBIAN_FOLDER, WordNet
from ontology.errors import InputError
from ontology.loader import load_ontology
from ontology.terms import OCD

ITEMS = {f"Q{number}": ("bonnet rouge", "painting") for number in range(1, 11)} | {
    "Q11": ("Bonnet", "family name"),
    "Q12": ("bonnet", "hinged cover over the engine of a motor vehicle"),
    "Q13": ("bonnet", "hat tied under the chin"),
}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = dict(parse_qsl(urlsplit(self.path).query))
        self.server.seen.append((asked, self.headers["User-Agent"]))
        status, headers, body = self.server.troubles.pop(0) if self.server.troubles else (200, {}, self.answer(asked))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def answer(self, asked):
        if asked["action"] == "wbgetentities":
            return {"entities": {name: self.entity(*ITEMS[name]) for name in asked["ids"].split("|")}}
        found = [
            {"id": q, "match": {"text": t}} for q, (t, _) in ITEMS.items() if t.lower().startswith(asked["search"])
        ]
        start, end = int(asked["continue"]), int(asked["continue"]) + int(asked["limit"])
        return {"search": found[start:end]} | ({"search-continue": end} if found[end:] else {})

    def entity(self, label, description):
        labels = {lang: {"language": lang, "value": value} for lang, value in (("en", label), ("fr", "capot"))}
        return {"labels": labels, "descriptions": {"en": {"language": "en", "value": description}}, "aliases": {}}

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.seen, server.troubles, server.url = [], [], f"http://127.0.0.1:{server.server_port}/w/api.php"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def enriched(term, dictionary, lang="en"):
    texts = [Text("1", "Front bumper and door dented, engine leaks, wheel scratched, car windscreen cracked", "en")]
    chooser = SenseChooser(read_sentences(texts, load_ontology())["en"], load_ontology())
    quoted = (Quotation("1", "Mrs Secret's ", term, " is dented"),)
    return chooser.enrich(Proposal(term, OCD.CarParts, "add", "part", lang, 1, 1, 1, "", (), (), quoted), [dictionary])


def test_wikidata_is_paged_and_sent_only_the_term(server):
    (sense,) = enriched("bonnet", Wikidata("fleet@example.org", server.url, 0)).senses
    assert (sense.source, sense.synonyms) == ("Wikidata Q12", ("capot@fr",))
    assert [asked.get("continue") or asked["ids"] for asked, _ in server.seen] == ["0", "10", "Q11|Q12|Q13"]
    assert all(asked["maxlag"] == "5" and "(fleet@example.org)" in agent for asked, agent in server.seen)
    assert "secret" not in str(server.seen).lower()


def test_wikidata_is_left_alone_as_long_as_it_asks(server, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.troubles = [(429, {"Retry-After": "7"}, {}), (200, {"Retry-After": "9"}, {"error": {"code": "maxlag"}})]
    assert len(Wikidata("fleet@example.org", server.url, 0).senses("bonnet", "en")) == 3
    assert [wait for wait in waits if wait] == [7, 9]


@pytest.mark.parametrize(
    "trouble", [(503, {}, {}), (403, {}, {}), (200, {}, {"error": {"code": "maxlag"}}), (200, {}, {})]
)
def test_wikidata_is_given_up_on(server, trouble):
    server.troubles = [trouble] * 20
    with pytest.raises(WikidataError):
        Wikidata("fleet@example.org", server.url, 0).senses("bonnet", "en")
    assert len(server.seen) <= 5


@pytest.mark.slow
def test_the_command_keeps_its_proposals_when_wikidata_fails(server, run, example_graph):
    server.troubles = [(403, {}, {})]
    wikidata = ("--wikidata", "fleet@example.org", "--wikidata-url", server.url)
    result = run("discover", "--store", example_graph.path, "--format", "json", *wikidata)
    assert (result.exit_code, len(server.seen)) == (1, 1)
    assert json.loads(result.stdout)[0]["term"] == server.seen[0][0]["search"]
    assert "403" in result.stderr


def test_wikidata_needs_a_contact(server):
    with pytest.raises(InputError, match="e-mail"):
        Wikidata("yes", server.url)


def test_a_missing_wordnet_is_named(tmp_path):
    with pytest.raises(InputError, match="wordnet-base"):
        WordNet(tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not DEBIAN_FOLDER.is_dir(), reason="Debian's wordnet-base is not installed")
def test_wordnet_gives_the_sense_of_a_car(tmp_path):
    pytest.importorskip("nltk")
    folder = shutil.copytree(DEBIAN_FOLDER, tmp_path / "wordnet")
    (folder / "wn-data-fra.tab").write_text("03530910-n\tfra:lemma\tcapot\n", encoding="utf-8")
    wordnet = WordNet(folder)
    for term, words in {"bonnet": "engine", "boot": "luggage", "wing": "wheels", "horn": "automobile"}.items():
        assert words in enriched(term, wordnet).senses[0].definition
    assert {"hood@en", "capot@fr"} <= set(enriched("bonnet", wordnet).senses[0].synonyms)
    assert "bonnet@en" in enriched("capot", wordnet, "fr").senses[0].synonyms
