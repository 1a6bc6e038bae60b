import time

import pytest

from endpoint.guard import LINK_SECONDS, access_of

ASK = "/sparql?query=ASK{}"
GRAPH = {"path": "/graphs?graph=a:g", "data": "<a:s> <a:p> 1 .", "content_type": "text/turtle"}
BEARER = {"Authorization": "Bearer secret"}
OWN_PAGE = {"Origin": "http://localhost"}


def requests_of(app):
    """Make one request for each method of each route, those of other modules included."""
    for rule in app.url_map.iter_rules():
        path = rule.build(dict.fromkeys(rule.arguments, "1"))[1]
        for method in rule.methods - {"OPTIONS"}:
            yield rule.endpoint, method, path, access_of(app.view_functions[rule.endpoint], method)


def test_every_write_needs_the_token_and_every_read_does_beyond_loopback(connect):
    local, exposed = connect(), connect(host="0.0.0.0")
    open_to_all = set()
    for endpoint, method, path, access in requests_of(local.application):
        if access == "write":
            assert local.open(path, method=method).status_code == 401, endpoint
        if exposed.open(path, method=method).status_code != 401:
            open_to_all.add(endpoint)
    assert open_to_all == {"static", "session.sign_in", "session.sign_out", "status.health", "status.openapi"}


@pytest.mark.parametrize(
    ("settings", "headers", "status"),
    [
        ({}, {}, 200),
        ({}, {"Host": "127.0.0.1:8000"}, 200),
        ({}, {"Host": "[::1]:8000"}, 200),
        ({}, {"Host": "rebound.example"}, 421),
        ({}, {"Host": "localhost.rebound.example", **BEARER}, 421),
        ({}, {"X-Forwarded-For": "192.0.2.1"}, 401),
        ({"allow_host": ("Cars.example",)}, {"Host": "cars.example:443"}, 401),
        ({"allow_host": ("cars.example",)}, {"Host": "cars.example", **BEARER}, 200),
        ({"host": "0.0.0.0"}, {}, 401),
        ({"host": ""}, {}, 401),
        ({"host": "0.0.0.0"}, {"Host": "192.0.2.1", **BEARER}, 200),
        ({"host": "0.0.0.0"}, {"Authorization": "Basic OnNlY3JldA=="}, 200),
        ({"host": "0.0.0.0"}, {"Authorization": "Bearer sécret"}, 401),
        ({"host": "0.0.0.0"}, {"Authorization": "Bearer "}, 401),
        ({"host": "0.0.0.0", "public_read": True}, {}, 200),
        ({}, OWN_PAGE, 200),
        ({}, {"Origin": "http://other.example"}, 403),
        ({}, {"Origin": "http://localhost:3000"}, 403),
        ({}, {"Origin": "null"}, 403),
        ({}, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({}, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_who_may_read(connect, settings, headers, status):
    response = connect(**settings).get(ASK, headers=headers)
    assert response.status_code == status
    assert not any(name.startswith("Access-Control") for name, _ in response.headers)


def test_public_reading_is_not_public_writing(connect):
    assert connect(public_read=True).put(**GRAPH).status_code == 401


def test_cors_is_given_to_listed_origins_only(connect):
    client, listed = connect(allow_origin=("https://app.example/",)), {"Origin": "https://app.example"}
    assert client.get(ASK, headers=listed).access_control_allow_origin == "https://app.example"
    preflight = client.options("/api/reports", headers=listed | {"Access-Control-Request-Method": "POST"})
    assert "authorization" in preflight.access_control_allow_headers
    assert not preflight.access_control_allow_credentials
    assert client.get(ASK, headers={"Origin": "https://other.example"}).status_code == 403


def test_a_session_writes_only_from_the_servers_own_pages(connect):
    client = connect(allow_origin=("https://app.example",))
    assert client.post("/sign-in", data={"token": "wrong"}).status_code == 403
    assert client.put(**GRAPH, headers=OWN_PAGE).status_code == 401
    cookie = client.post("/sign-in", data={"token": "secret\n"}).headers["Set-Cookie"]
    assert "SameSite=Strict" in cookie and "HttpOnly" in cookie and "secret" not in cookie
    for origin in (None, "http://localhost:3000", "https://app.example", "null"):
        assert client.put(**GRAPH, headers={"Origin": origin} if origin else {}).status_code == 403
    assert client.put(**GRAPH, headers=OWN_PAGE).status_code == 201
    client.post("/sign-out", headers=OWN_PAGE)
    assert client.put(**GRAPH, headers=OWN_PAGE).status_code == 401


def test_the_link_signs_in_until_it_expires_and_is_no_session_itself(connect, monkeypatch):
    client = connect(host="0.0.0.0")
    code = client.application.extensions["guard"].link_code()
    client.set_cookie("damagegraph-80", code)
    assert client.get(ASK).status_code == 401
    assert client.get(f"/sign-in?code={code}").status_code == 303
    assert client.get(ASK).status_code == 200
    later = time.time() + LINK_SECONDS + 2
    monkeypatch.setattr(time, "time", lambda: later)
    assert "expired" in client.get(f"/sign-in?code={code}").text


@pytest.mark.parametrize(
    "target", ["//other.example", "/\\other.example", "/\t/other.example", "https://other.example"]
)
def test_signing_in_leads_to_no_other_site(connect, target):
    assert connect().post("/sign-in", data={"token": "secret", "next": target}).location == "/"


def test_a_browser_without_the_token_gets_the_form_and_comes_back(connect):
    client = connect(host="0.0.0.0")
    response = client.get('/api/status?x="><b>', headers={"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"})
    assert response.status_code == 401
    assert 'type="password"' in response.text and "<b>" not in response.text
    assert "Basic" not in str(response.headers)
    assert client.post("/sign-in", data={"token": "secret", "next": "/api/status?é"}).location == "/api/status?%C3%A9"
