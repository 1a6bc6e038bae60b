"""Runs the application under waitress until it is told to stop."""

import logging
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import flask
import waitress
from waitress import wasyncore

from endpoint.app import create_app
from endpoint.guard import LINK_SECONDS
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from kg.querying.engine import MOST_WAITING, QueryEngine
from kg.querying.jobs import MEGABYTE
from ontology.errors import DamageGraphError, InputError

TOKEN_FILE = "token"
SHORTEST_TOKEN = 16
# At shutdown, queries are stopped after the first of these, and the process ends after the second.
GRACE_SECONDS, LAST_SECONDS = 3, 25

_log = logging.getLogger("damagegraph")


def serve(graph: KnowledgeGraph, settings: ServerSettings) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests that have begun."""
    token = settings.token or _stored_token(graph.path / TOKEN_FILE)
    if len(token) < SHORTEST_TOKEN:
        raise InputError(f"The token is too easy to guess: it needs at least {SHORTEST_TOKEN} characters.")
    app = create_app(graph, replace(settings, token=token))
    _log_requests(app)
    engine: QueryEngine = app.extensions["engine"]
    sockets: dict[int, Any] = {}
    server: Any = waitress.create_server(
        app,
        sockets,
        sockets=[_listen(settings)],
        ident="damagegraph",
        threads=settings.max_queries + MOST_WAITING + 8,  # some stay free, however many queries wait
        connection_limit=500,
        asyncore_use_poll=True,
        max_request_body_size=settings.request_size * MEGABYTE + 1,
        channel_request_lookahead=1,  # lets a request learn that its client has gone
        clear_untrusted_proxy_headers=False,  # the guard must see that a proxy was passed
    )
    stopping = _on_signal()
    with closing(engine):
        engine.keep_in_memory(settings.memory_budget)
        _announce(graph, settings.host, server.effective_port, app.extensions["guard"].link_code())
        _pump(sockets, stopping.is_set)
        _log.info("Shutting down")
        server.accepting = False
        _drain(server, sockets, GRACE_SECONDS)
    _drain(server, sockets, LAST_SECONDS - GRACE_SECONDS)
    server.close()


def _stored_token(path: Path) -> str:
    """Read the store's token, making one the first time, which only its owner can read."""
    with suppress(FileExistsError), open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secrets.token_hex(24) + "\n")
    return path.read_text(encoding="utf-8-sig").strip()


def _listen(settings: ServerSettings) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise DamageGraphError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}. Try another --port or --host."
        ) from error


def _announce(graph: KnowledgeGraph, host: str, port: int, code: str) -> None:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(
        f"Serving {graph.path} at {url}/\n"
        f"SPARQL:  {url}/sparql\n"
        f"Sign in: {url}/sign-in?code={code} (to write from a browser; good for {LINK_SECONDS // 60} minutes)",
        flush=True,
    )


def _on_signal() -> threading.Event:
    """Give an event that the first SIGINT or SIGTERM sets. A second one ends the process at once."""
    stopping = threading.Event()

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stopping.set()

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    return stopping


def _pump(sockets: dict[int, Any], done: Callable[[], bool]) -> None:
    # waitress's own loop stops dead on a signal, and drops the answers that are on their way.
    while not done():
        wasyncore.poll2(0.2, sockets)


def _drain(server: Any, sockets: dict[int, Any], seconds: float) -> None:
    deadline, channels = time.monotonic() + seconds, server.active_channels.values()
    _pump(sockets, lambda: time.monotonic() > deadline or not any(c.requests or c.total_outbufs_len for c in channels))


def _log_requests(app: flask.Flask) -> None:
    """Log no header and no query string: they hold tokens, and queries hold plates."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    _log.setLevel(logging.INFO)

    def start(_: flask.Flask) -> None:
        flask.g.started = time.monotonic()

    def finish(_: flask.Flask, response: flask.Response) -> None:
        request, milliseconds = flask.request, 1000 * (time.monotonic() - flask.g.started)
        line = request.remote_addr, request.method, quote(request.path[:300]), response.status_code
        _log.info("%s %s %s %d %d bytes %.0f ms", *line, response.content_length or 0, milliseconds)

    flask.request_started.connect(start, app, weak=False)
    flask.request_finished.connect(finish, app, weak=False)
