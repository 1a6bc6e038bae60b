"""The guard, against the headers and cookies that a real browser sends."""

import shutil

import pytest

from benchmarks.servers import damagegraph_server
from tests.kg.querying.conftest import unlisted  # noqa: F401

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")]

WRITE = "fetch('/graphs?graph=a:g', {method: 'PUT', headers: {'Content-Type': 'text/turtle'}}).then(r => r.status)"


def test_a_browser_writes_once_signed_in_and_another_page_cannot_use_its_session(graph, unlisted):  # noqa: F811
    with damagegraph_server(graph.path, "--memory-budget", "0") as server, playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{server.url}/sign-in?next=/api/status")
        assert page.evaluate(WRITE) == 401
        page.get_by_label("Token").fill(server.token)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/api/status")
        assert page.evaluate(WRITE) == 201

        page.context.clear_cookies()
        page.goto(f"{server.sign_in}&next=/api/status")
        assert page.evaluate(WRITE) == 204

        # Another port of this host is the same site, so the browser sends the cookie.
        unlisted.headers = {"Content-Type": "text/html"}
        unlisted.body = f'<form method="post" action="{server.url}/graphs"><button>Go</button></form>'
        page.goto(unlisted.url)
        with page.expect_response("**/graphs") as posted:
            page.get_by_role("button").click()
        assert "damagegraph-" in posted.value.request.all_headers()["cookie"]
        assert posted.value.status == 403
