"""Runs the application under waitress until it is told to stop."""

import logging
import os
import secrets
import signal
import socket
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import waitress
from flask import Flask

from endpoint.app import MEGABYTE, create_app
from endpoint.guard import LINK_SECONDS
from endpoint.settings import ServerSettings
from kg import KnowledgeGraph
from ontology.errors import DamageGraphError, InputError

TOKEN_FILE = "token"
SHORTEST_TOKEN = 16

_log = logging.getLogger("damagegraph")


def serve(graph: KnowledgeGraph, settings: ServerSettings) -> None:
    """Serve until SIGINT or SIGTERM."""
    token = settings.token or _stored_token(graph.path / TOKEN_FILE)
    if len(token) < SHORTEST_TOKEN:
        raise InputError(f"The token is too easy to guess: it needs at least {SHORTEST_TOKEN} characters.")
    listener = _listen(settings)
    app = create_app(graph, replace(settings, token=token))
    _log_requests(app)
    server = waitress.create_server(
        app,
        sockets=[listener],
        threads=32,
        clear_untrusted_proxy_headers=False,
        max_request_body_size=settings.request_size * MEGABYTE,
    )
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    print(f"Serving {graph.path} at {url}/")
    print(f"SPARQL:  {url}/sparql")
    print(
        f"Sign in: {url}/sign-in?code={app.extensions['guard'].link_code()} (for {LINK_SECONDS // 60} minutes)",
        flush=True,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server.run()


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


def _log_requests(app: Flask) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    _log.setLevel(logging.INFO)
