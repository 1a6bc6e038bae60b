import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

ONE_ROW = json.dumps({"head": {"vars": ["a"]}, "results": {"bindings": [{"a": {"type": "literal", "value": "x"}}]}})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        stand_in = self.server
        stand_in.requests.append((self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        stand_in.may_answer.wait(20)
        self.send_response(stand_in.status)
        usual = {"Content-Type": "application/sparql-results+json", "Content-Length": len(stand_in.body)}
        for name, value in (usual | stand_in.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(stand_in.body.encode())

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """An endpoint on loopback that records its requests, and answers as the test tells it to."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/sparql"
        self.requests, self.status, self.headers, self.body = [], 200, {}, ONE_ROW
        self.may_answer = threading.Event()
        self.may_answer.set()

    def handle_error(self, *_):
        pass


def serving():
    with StandIn() as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=(0.005,), daemon=True).start()
        yield stand_in
        stand_in.may_answer.set()
        stand_in.shutdown()


listed = pytest.fixture(serving, name="listed")
unlisted = pytest.fixture(serving, name="unlisted")
