"""What the two scripted APIs share: HTTP on loopback, a queue of replies, and outages."""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedApi:
    def __init__(self):
        self.requests = []
        self.script = deque()
        self._outage = None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.answer = self.answer
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def then(self, *replies):
        """Queues replies. Each answers one request."""
        self.script.extend(replies)

    def outage(self, failure):
        """Answers every request with this failure, until `recover`. The script waits meanwhile."""
        self._outage = failure

    def recover(self):
        self._outage = None

    def answer(self, http, body):
        raise NotImplementedError


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with suppress(ConnectionError):  # the client was interrupted, or killed
            self.server.answer(self, body)

    def do_GET(self):
        self.send_json(404, {})

    def send_json(self, status, body, headers=None):
        self._begin(status, {"Content-Type": "application/json"} | (headers or {}))
        self.wfile.write(json.dumps(body).encode())

    def begin_events(self, headers=None):
        self._begin(200, {"Content-Type": "text/event-stream"} | (headers or {}))

    def send_event(self, kind, **fields):
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n".encode())

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
