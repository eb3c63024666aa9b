"""A scripted chat-completions server on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def event(delta, finish=None):
    chunk = {"choices": [{"delta": delta, "finish_reason": finish}]}
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


def says(*pieces):
    """A piece that is a Gate holds the stream there."""
    body = [event({"content": it}) if isinstance(it, str) else it for it in pieces]
    return 200, [*body, event({}, "stop"), b"data: [DONE]\n\n"]


def calls(name, gate=None, **arguments):
    call = {"index": 0, "id": "c1", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return 200, [*filter(None, [gate]), event({"tool_calls": [call]}, "tool_calls")]


def raw(status, body, headers=None):
    pieces = [body if isinstance(body, bytes) else json.dumps(body).encode()]
    return (status, pieces, headers) if headers else (status, pieces)


class Gate:
    def __init__(self):
        self._reached, self._opened = threading.Event(), threading.Event()
        self.open = self._opened.set

    def await_arrival(self):
        assert self._reached.wait(60), "the model was never asked"

    def hold(self):
        self._reached.set()
        self._opened.wait(170)


class ModelServer(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.routes = {"/v1/models": {"data": [{"id": "scripted"}]}}
        self.script = []
        self.requests = []
        self.headers = []
        #: The Authorization of every request, of any method.
        self.keys = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def will(self, *replies):
        self.script += replies

    def reply_to(self, request):
        return self.script.pop(0) if self.script else raw(500, {"error": "nothing is scripted"})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        found = self.server.routes.get(self.path)
        self._send(*found if isinstance(found, tuple) else raw(200 if found else 404, found))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with suppress(json.JSONDecodeError):  # The sender was killed halfway.
            self.server.requests.append(request := json.loads(body))
            self.server.headers.append(self.headers)
            self._send(*self.server.reply_to(request))

    def _send(self, status, pieces, headers=None):
        self.server.keys.append(self.headers["Authorization"])
        with suppress(OSError):
            self.send_response(status)
            for name, value in (headers or {}).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in pieces:
                self.wfile.write(piece) if isinstance(piece, bytes) else piece.hold()

    def log_message(self, *_):
        pass
