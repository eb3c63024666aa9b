"""Open a page in the user's browser, and receive the OAuth redirect on loopback."""

import os
import sys
import threading
import time
import webbrowser
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qs, urlsplit

from protocol.errors import Code, HiroError

_MINUTES = 10


def has_desktop() -> bool:
    """Whether there is a desktop. Without one, Python would open a text browser in the terminal."""
    return sys.platform != "linux" or bool(
        {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {*os.environ}
    )


def show(link: str) -> None:
    if has_desktop():
        # It may not return until the browser is closed.
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


class Redirect(ThreadingTCPServer):
    """The listener for the redirect. Threaded, since browsers open connections they never use."""

    daemon_threads = True
    timeout = 0.1

    def __init__(self, state: str) -> None:
        super().__init__(("127.0.0.1", 0), _Visit)
        self.state, self.port, self.query = state, self.server_address[1], ""

    def wait(self) -> str:
        """Return the first query with the right `state`, since any page can send others."""
        deadline = time.monotonic() + _MINUTES * 60
        while not self.query:
            if time.monotonic() > deadline:
                message = f"Nobody signed in within {_MINUTES} minutes. Run this again."
                raise HiroError(Code.TIMEOUT, message)
            self.handle_request()
        return self.query

    def handle_error(self, *_: object) -> None:
        """Ignore errors, such as the browser closing the connection."""


class _Visit(BaseHTTPRequestHandler):
    server: Redirect
    timeout = 30

    def do_GET(self) -> None:
        query = urlsplit(self.path).query
        expected = parse_qs(query).get("state") == [self.server.state]
        text = b"You can close this page, and go back to Hiro." if expected else b"Not expected."
        try:
            self.send_response(200 if expected else 400)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(text)
        finally:
            if expected:
                self.server.query = query

    def log_message(self, *_: object) -> None:
        """Log nothing, since the request line holds the authorization code."""
