"""The client for OpenAI-style chat completions, for both embedded and external servers."""

import math
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx2
import msgspec

from actors.model_agent.model import wire
from actors.model_agent.model.dialect import Dialect, request_body
from actors.model_agent.model.failures import NotYetError, OutageError, explain, of_response
from protocol.cancel import Cancel
from protocol.completion import Prompt, Reply
from protocol.errors import Code, HiroError

_LONGEST_WAIT_SECONDS = 30.0
#: For a server that says how long to wait. Most rate limits are by the minute.
_LONGEST_ASKED_WAIT_SECONDS = 120.0
_PROBE_SECONDS = 5.0
#: A shorter key is a placeholder, such as "ollama", and redacting it could hit ordinary words.
_SHORTEST_SECRET = 8
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")


class ChatClient:
    def __init__(self, url: str, api_key: str | None) -> None:
        self.url = url
        self._key = api_key or ""
        self._root = url.removesuffix("/v1")
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            # A slow model may be silent for minutes. The turn's own limit ends the wait.
            timeout=httpx2.Timeout(None, connect=10),
            # Each request makes its own connection, which is how a cancel finds the socket.
            limits=httpx2.Limits(max_keepalive_connections=0),
            trust_env=httpx2.URL(url).host not in _LOCAL_HOSTS,
        )

    def complete(
        self,
        prompt: Prompt,
        dialect: Dialect,
        on_text: Callable[[str], None],
        cancel: Cancel,
        on_wait: Callable[[str], None],
    ) -> Reply:
        body, started, backoff = request_body(prompt, dialect), time.monotonic(), 0.25
        while True:
            try:
                return self._stream(body, on_text, cancel)
            except NotYetError as error:
                seconds = max(error.seconds or 0, backoff)
                _wait(error, seconds, time.monotonic() - started, cancel, on_wait)
                backoff = min(2 * backoff, 2.0)

    def get(self, path: str, expected: Any) -> Any:
        """GET a route outside /v1. Return None if this kind of server does not have it."""
        with self._reaching(Cancel()):
            response = self._http.get(self._root + path, timeout=_PROBE_SECONDS)
        return self._optional(response, expected)

    def models(self, expected: Any) -> Any:
        with self._reaching(Cancel()):
            response = self._http.get(f"{self.url}/models", timeout=_PROBE_SECONDS)
        if response.status_code in (401, 403, 429, 503):
            raise self._refusal(response, response.content)
        return self._optional(response, expected)

    def post(
        self,
        path: str,
        body: Mapping[str, Any],
        expected: Any,
        cancel: Cancel | None = None,
        seconds: float | None = None,
    ) -> Any:
        with self._posting(self._root + path, body, cancel or Cancel(), seconds) as response:
            response.read()
            return self._optional(response, expected)

    def _optional(self, response: httpx2.Response, expected: Any) -> Any:
        with suppress(msgspec.DecodeError):
            if response.is_success:
                return msgspec.json.decode(response.content, type=expected)
        return None

    def _stream(
        self, body: dict[str, Any], on_text: Callable[[str], None], cancel: Cancel
    ) -> Reply:
        with self._posting(f"{self.url}/chat/completions", body, cancel) as response:
            if not response.is_success:
                raise self._refusal(response, next(response.iter_bytes(65536), b""))
            try:
                return wire.read_reply(response.iter_bytes(), body["model"], on_text)
            except wire.ServerError as error:
                cancel.check()
                failure = explain(self.url, error.status, self._without_key(str(error)))
                if not error.may_retry:  # A second try would show the reply's start twice.
                    failure = HiroError(failure.code, failure.message)
                raise failure from None

    def _refusal(self, response: httpx2.Response, body: bytes) -> HiroError:
        said = self._without_key(body.decode(errors="replace")).encode()
        return of_response(self.url, response.status_code, response.headers, said)

    def _without_key(self, said: str) -> str:
        """Redact the API key,
        since a server may echo it and its errors reach pages, turns and health."""
        return said.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else said

    @contextmanager
    def _posting(
        self, url: str, body: Mapping[str, Any], cancel: Cancel, seconds: float | None = None
    ) -> Iterator[httpx2.Response]:
        with self._reaching(cancel), ExitStack() as stack:

            def trace(event: str, info: dict[str, Any]) -> None:
                if event.endswith(("connect_tcp.complete", "start_tls.complete")):
                    link = info["return_value"].get_extra_info("socket")
                    stack.enter_context(cancel.interrupting(lambda: _hang_up(link)))

            timeout = seconds or self._http.timeout
            with self._http.stream(
                "POST", url, json=body, timeout=timeout, extensions={"trace": trace}
            ) as response:
                yield response

    @contextmanager
    def _reaching(self, cancel: Cancel) -> Iterator[None]:
        try:
            yield
        except httpx2.HTTPError as error:
            cancel.check()
            if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                cause = f"Cannot reach the model server at {self.url} ({error}). Start it"
            else:
                why = str(error) or "it timed out"
                cause = f"The model server at {self.url} broke off its reply ({why}). Check on it"
            raise OutageError(Code.MODEL, f"{cause}, or run `hiro model use embedded`.") from None


def _wait(
    busy: NotYetError, seconds: float, waited: float, cancel: Cancel, on_wait: Callable[[str], None]
) -> None:
    """Wait before a retry, or raise if that would take too long. Cancelling cuts it short."""
    if busy.seconds is None:
        longest, wait, when = _LONGEST_WAIT_SECONDS, "Waiting", "later"
    else:
        asked = f"{math.ceil(busy.seconds):,} s"
        longest, wait, when = _LONGEST_ASKED_WAIT_SECONDS, f"Waiting {asked}", f"in {asked}"
    if waited + seconds > longest:
        raise OutageError(Code.MODEL, f"{busy.message} Try again {when}.") from None
    on_wait(f"{busy.state}. {wait}.")
    try:
        cancel.sleep(seconds)
    except HiroError as error:
        if error.code is Code.TIMEOUT:
            raise HiroError(error.code, f"{busy.message} {error.message}") from None
        raise


def _hang_up(link: socket.socket) -> None:
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
