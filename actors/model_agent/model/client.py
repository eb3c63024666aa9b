"""One client for OpenAI-style chat completions, be the server embedded or the owner's own."""

import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx2
import msgspec
import tenacity

from actors.model_agent.model import wire
from protocol.cancel import Cancel
from protocol.completion import Prompt, Reply
from protocol.errors import Code, HiroError

_PATIENCE_SECONDS = 30.0
_PROBE_SECONDS = 5.0
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")


class OutageError(HiroError):
    """The server is not serving, so a mere probe can tell when that is over."""


class _NotYetError(OutageError):
    """The server is there, but is loading its model or has a full queue."""


class ChatClient:
    def __init__(self, url: str, api_key: str | None) -> None:
        self.url = url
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
        dialect: wire.Dialect,
        on_text: Callable[[str], None],
        cancel: Cancel,
        on_wait: Callable[[str], None],
    ) -> Reply:
        body = wire.request_body(prompt, dialect)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_NotYetError),
            wait=tenacity.wait_exponential(0.25, max=2),
            stop=tenacity.stop_after_delay(_PATIENCE_SECONDS),
            sleep=cancel.sleep,
            before_sleep=lambda _: on_wait(
                f"The server at {self.url} is loading or busy. Waiting."
            ),
            reraise=True,
        )
        return retrying(self._stream, body, on_text, cancel)

    def get(self, path: str, expected: Any) -> Any:
        """A route beside /v1, or None if this kind of server does not have it."""
        with self._reaching(Cancel()):
            response = self._http.get(self._root + path, timeout=_PROBE_SECONDS)
        return self._optional(response, expected)

    def models(self) -> list[wire.Listed]:
        with self._reaching(Cancel()):
            response = self._http.get(f"{self.url}/models", timeout=_PROBE_SECONDS)
        if response.status_code in (401, 403, 503):
            raise self._explain(response.status_code, wire.error_in(response.content))
        listing = self._optional(response, wire.Listing)
        return listing.data or [] if listing else []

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
                said = next(response.iter_bytes(65536), b"")
                raise self._explain(response.status_code, wire.error_in(said))
            try:
                return wire.read_reply(response.iter_bytes(), on_text)
            except wire.ServerError as error:
                cancel.check()
                raise self._explain(error.status, str(error)) from None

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

    def _explain(self, status: int, said: str) -> HiroError:
        server = f"The model server at {self.url}"
        if wire.OVERFLOW.search(said):
            return HiroError(
                Code.CONTEXT,
                f"{server} ran out of context ({said}). Shorten the request, or load the model "
                "with a larger context.",
            )
        if status in (429, 503):
            return _NotYetError(Code.MODEL, f"{server} is still loading, or busy ({said}).")
        if status in (401, 403):
            return HiroError(Code.MODEL, f"{server} refused the API key. Set HIRO_MODEL_API_KEY.")
        remedy = ""
        if status == 404:
            remedy = " Check the URL and the model's name with `hiro model use URL NAME`."
        elif wire.NO_TOOLS.search(said):
            remedy = ' Turn tool calls on in the server, or set [model] turns = "planned".'
        code = "" if status == 200 else f" with status {status}"
        return HiroError(Code.MODEL, f"{server} failed{code}: {said.rstrip('.')}.{remedy}")


def _hang_up(link: socket.socket) -> None:
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
