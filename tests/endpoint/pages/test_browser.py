"""The workbench's flows, in headless Chromium against a running `damagegraph serve`."""

import shutil
import threading
from html import escape
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

from benchmarks.servers import damagegraph_server
from kg import KnowledgeGraph
from kg.corrections.review import Review
from kg.examples import EXAMPLES

pytestmark = pytest.mark.slow

TEXT = "The hood is dented. The windshield is cracked."
MARKUP = '"><img src=x onerror=document.title=1><script>document.title=1</script>'
PAGES = ("/", "/reports", "/review", "/learning", "/query?example=q4", "/ontology?term=dg:Bumper", "/costs")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    graph = KnowledgeGraph(tmp_path_factory.mktemp("browser") / "store")
    graph.ingest(EXAMPLES)
    return graph


@pytest.fixture(scope="module")
def server(store):
    with damagegraph_server(store.path) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def sign_in(browser, server):
    """Open a signed-in window. No page may throw, or load anything from another address."""
    faults = []

    def sign_in(reviewer="desk 1", **options):
        context = browser.new_context(base_url=server.url, **options)
        if reviewer:
            context.add_cookies([{"name": "reviewer", "value": quote(reviewer), "url": server.url}])
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith("http://127.0.0.1:") or faults.append(asked.url))
        page.goto(server.sign_in)
        return page

    yield sign_in
    for context in browser.contexts:
        context.close()
    assert not faults


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def select(page, words):
    assert page.evaluate(
        "words => { getSelection().collapse(document.querySelector('.text'), 0); return find(words) }", words
    )


def findings(store, report_id):
    return [
        (store.ontology.label(f.part), store.ontology.label(f.damage), f.severity)
        for f in store.report(report_id).findings
    ]


def test_a_report_is_pasted_added_and_reviewed_by_keyboard_alone(store, sign_in):
    page = sign_in(reviewer=None)
    page.get_by_label("Read a report").fill(TEXT + " The roof is scratched.")
    press(page, "Control+Enter")
    expect(page.locator(".text mark.part")).to_have_text(["hood", "windshield", "roof"])
    with page.expect_navigation():
        page.get_by_role("button", name="Add this text").press("Enter")
    report_id = page.url.rpartition("/")[2]
    press(page, "e")
    page.get_by_label("Your name").fill("مكتب 2")
    for key in ("Enter", "a", "r", "e"):
        press(page, key)
    expect(page.get_by_label("Part", exact=True)).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type("rust")
    press(page, "Enter")
    assert findings(store, report_id) == [("hood", "dent", None), ("roof", "corrosion", None)]
    press(page, "u")
    assert findings(store, report_id)[1] == ("roof", "scratch", None)
    press(page, "y")
    expect(page.get_by_role("status")).to_contain_text(f"Approved {report_id}")
    assert store.query('ASK { [] dg:reviewStatus "reviewed" ; dg:correction/dcterms:creator "مكتب 2" }')


def test_selected_words_add_a_finding_which_is_learned_and_can_be_withdrawn(store, sign_in):
    store.ingest(
        [
            {"id": "jargon", "text": "🚗🚗 Seen.\nThe zqx is dented. Zk 48200"},
            {"id": "later", "text": "The zqx is scratched."},
        ]
    )
    page = sign_in()
    page.goto("/review/jargon")
    for words, key, name in (("zqx", "1", "door"), ("dented", "2", "")):
        select(page, words)
        expect(page.locator(".selection")).to_contain_text(words)
        page.locator(f"[data-key='{key}']").click()
        page.keyboard.type(name)
    press(page, "Enter")
    select(page, "48200")
    page.locator("[data-words=value]").click()
    page.get_by_label("Field", exact=True).select_option("mileage")
    page.get_by_role("button", name="Confirm the value").click()
    expect(page.locator(".text mark.field")).to_have_text("48200")
    expect(page.locator(".text mark.part")).to_have_text("zqx")

    page.goto("/learning")
    page.get_by_role("button", name="Learn from the corrections").click()
    expect(page.locator(".note.good")).to_contain_text("Errors on the")
    assert findings(store, "later") == [("door", "scratch", None)]
    page.get_by_role("row", name="zqx means door").get_by_role("button", name="Withdraw").click()
    expect(page.get_by_role("button", name="Reconsider")).to_be_enabled()
    assert ("door", "scratch", None) not in findings(store, "later")


def test_the_second_of_two_reviewers_is_told_and_overwrites_nothing(store, sign_in):
    store.ingest({"id": "shared", "text": TEXT})
    first, second = sign_in("desk 1"), sign_in("desk 2")
    for page in (first, second):
        page.goto("/review/shared")
    for page in (first, second):
        press(page, "r")
    expect(second.get_by_role("alert")).to_contain_text("by desk 1")
    assert findings(store, "shared") == [("windshield", "crack", None)]


def test_markup_stays_text_even_without_the_content_security_policy(store, sign_in):
    store.ingest({"id": MARKUP, "text": f"{TEXT} {MARKUP}", "model": MARKUP, MARKUP: MARKUP})
    Review(store, MARKUP, MARKUP).accept(0)
    page, quoted = sign_in(MARKUP, bypass_csp=True), quote(MARKUP, safe="")
    query = quote("SELECT ?text { [] dg:text ?text FILTER(CONTAINS(?text, 'onerror')) }")
    for url in (
        f"/reports/?id={quoted}",
        f"/review/?id={quoted}",
        f"/reports?q={quoted}",
        f"/query?query={query}",
        f"/query?query={quoted}",
        f"/reports/?id=x{quoted}",
    ):
        page.goto(url)
        assert "<img src=x" in page.inner_text("main"), url
        assert page.locator("main img, main script").count() == 0, url
        assert page.title() != "1"


def test_another_site_cannot_submit_a_correction(store, server, sign_in):
    store.ingest({"id": "target", "text": TEXT})
    form = {"do": "reject 0", "version": Review(store, "target").version}
    inputs = "".join(f'<input name="{name}" value="{escape(value)}">' for name, value in form.items())
    html = f'<form method="post" action="{server.url}/review/target">{inputs}<button>Go</button></form>'
    # Another port of the same host is the hardest case: the browser sends it the session's cookie.
    other = make_server("127.0.0.1", 0, Response(html, mimetype="text/html"), threaded=True)
    threading.Thread(target=other.serve_forever, daemon=True).start()
    page = sign_in()
    page.goto(f"http://127.0.0.1:{other.port}/")
    other.shutdown()
    with page.expect_navigation() as navigation:
        page.get_by_role("button").click()
    assert navigation.value.status == 403
    assert not Review(store, "target").log
    page.goto("/review/target")
    assert page.evaluate("form => fetch('', {method: 'POST', body: new URLSearchParams(form)}).then(r => r.ok)", form)


def test_arabic_runs_right_to_left_and_every_page_fits_a_tablet(store, sign_in):
    store.ingest({"id": "arabic", "text": "BMW فيها خدش في الباب الأمامي", "lang": "ar"})
    page = sign_in(viewport={"width": 768, "height": 1024}, has_touch=True)
    page.goto("/reports/arabic")
    damage, part = (page.locator(f".text mark.{kind}").bounding_box() for kind in ("damage", "part"))
    assert damage["x"] > part["x"] > 768 / 2
    for url in (*PAGES, "/review/arabic?edit=0&labels=ar"):
        assert page.goto(url).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 768, url


def test_a_report_is_corrected_without_javascript(store, sign_in):
    store.ingest({"id": "plain", "text": TEXT})
    page = sign_in(java_script_enabled=False)
    page.goto("/review/plain")
    page.get_by_role("link", name="Edit").first.click()
    page.get_by_label("Severity", exact=True).select_option("severe")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    assert findings(store, "plain")[0] == ("hood", "dent", "severe")


def test_a_dropped_file_is_read(sign_in):
    page = sign_in()
    files = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'a.txt')); return data }", TEXT
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": files})
    press(page, "Enter")
    expect(page.locator(".findings h3")).to_have_text(["hood · dent", "windshield · crack"])


def test_the_query_editor_puts_the_caret_on_an_error(sign_in):
    page = sign_in()
    page.goto("/query")
    editor = page.get_by_label("SPARQL query")
    editor.fill("SELECT *\nWHERE { ?s ?p }\nLIMIT 1")
    press(page, "Control+Enter")
    expect(page.locator(".gutter b")).to_have_text("2")
    assert editor.evaluate("box => box.value.slice(0, box.selectionStart).split('\\n').length") == 2


def test_a_cost_model_is_trained_and_prices_a_text(sign_in):
    page = sign_in()
    page.goto("/costs")
    page.get_by_label("Currency").fill("eur")
    page.get_by_role("button", name="Train").click()
    page.get_by_label("Estimate a repair").fill(TEXT)
    press(page, "Control+Enter")
    expect(page.locator(".estimate")).to_contain_text("EUR")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert "repair_cost" in download.value.path().read_text().partition("\n")[0]
