"""The HTTP health and metrics routes. They query the supervisor's loop, so a stuck loop shows."""

import queue
import socketserver
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from typing import Any

import msgspec

from actors.runtime.mailbox import Mailbox
from actors.supervisor import metrics
from actors.supervisor.metrics import Snapshot
from protocol.control import Status

_ROUTES = ("/health", "/livez", "/readyz", "/metrics")
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_MAX_CONNECTIONS = 32
_SECONDS = 3.0


def health(status: Status) -> tuple[int, dict[str, Any]]:
    fatal = any(problem.fatal for problem in status.problems)
    return 503 if fatal else 200, {
        "status": "failed" if fatal else "degraded" if status.problems else "ok",
        "reasons": [problem.reason for problem in status.problems],
        "state": status.state,
        "actors": {name: actor.state for name, actor in status.actors.items()},
        "paused_at": status.paused_at,
        "resumed_at": status.resumed_at,
        "events": status.events,
        "model": None,
        **status.details,
    }


class HealthServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    # On Windows this option would let two programs bind one port.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = _MAX_CONNECTIONS

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.port: int = self.server_address[1]
        self._room = threading.Semaphore(_MAX_CONNECTIONS)

    def start(self, mailbox: Mailbox, snapshot: Callable[[], Snapshot], status_route: str) -> None:
        self._mailbox, self._snapshot, self.status_route = mailbox, snapshot, status_route
        threading.Thread(target=self.serve_forever, args=(3600,), daemon=True).start()

    def look(self) -> Snapshot:
        answer: queue.SimpleQueue[Snapshot] = queue.SimpleQueue()
        self._mailbox.post(lambda: answer.put(self._snapshot()))
        return answer.get(timeout=_SECONDS)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._room.acquire(timeout=_SECONDS)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        except OSError:
            pass  # The prober hung up.
        finally:
            self._room.release()


class _Handler(BaseHTTPRequestHandler):
    server: HealthServer
    timeout = _SECONDS

    def do_GET(self) -> None:
        host, path = self.headers.get("Host", "localhost").lower(), self.path.partition("?")[0]
        # A web page can reach loopback under its own host name, by DNS rebinding.
        if host not in _LOCAL_HOSTS and host.rpartition(":")[0] not in _LOCAL_HOSTS:
            self._reply(403, {"error": "Use the host name 127.0.0.1 or localhost."})
        elif path not in (*_ROUTES, self.server.status_route):
            self._reply(404, {"error": f"The routes are {', '.join(_ROUTES)}."})
        else:
            try:
                self._answer(path, self.server.look())
            except queue.Empty:
                self._reply(503, {"status": "failed", "reasons": ["The supervisor is stuck."]})

    do_HEAD = do_GET  # noqa: N815

    def _answer(self, path: str, snapshot: Snapshot) -> None:
        code, report = health(snapshot.status)
        if path == "/metrics":
            self._send(200, metrics.CONTENT_TYPE, metrics.render(snapshot).encode())
        elif path == self.server.status_route:
            self._reply(200, snapshot.status)
        elif path == "/health":
            self._reply(code, report)
        else:
            fine = path == "/livez" or (
                code == 200 and snapshot.status.state in ("running", "paused")
            )
            self._reply(200 if fine else 503, {"state": snapshot.status.state})

    def _reply(self, code: int, body: object) -> None:
        self._send(code, "application/json", msgspec.json.encode(body) + b"\n")

    def _send(self, code: int, content_type: str, body: bytes) -> None:
        self.send_response(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
