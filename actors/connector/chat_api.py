"""Helpers shared by the chat services: JSON over HTTP, polling and rate limits."""

import time
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TypeVar
from urllib.parse import urlsplit

import httpx2
import msgspec

from actors.connector import fetching, leaks, servers
from protocol.connector import Order, Report
from protocol.errors import Code, HiroError
from protocol.phone_chat import POLL_SECONDS, RetryAfter

T = TypeVar("T")
J = TypeVar("J")


class RateLimitError(HiroError):
    def __init__(self, host: str, seconds: float) -> None:
        super().__init__(Code.BUSY, f"{host} asks for a pause. Try again in {seconds:.0f} s.")
        self.seconds = seconds


class Api:
    def __init__(self, order: Order) -> None:
        self.account = servers.account_of(order)
        self.host = urlsplit(self.account.url).hostname or ""
        self._order = order
        self._http = fetching.client(order)

    def allow_polls(self) -> None:
        self._http.timeout = httpx2.Timeout(self._order.seconds + POLL_SECONDS)

    def fetch(self, method: str, path: str, body: object, bearer: str = "") -> fetching.Reply:
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {bearer}"} if bearer else {}
        text = "" if body is None else msgspec.json.encode(body).decode()
        url = f"{self.account.url.rstrip('/')}/{path}"
        reply = fetching.fetch(self._http, method, url, text, headers)
        # The owner may paste the token into the chat, and it must not be stored.
        return reply._replace(body=leaks.redact(reply.body, [self._order.secret]))

    def read(self, reply: fetching.Reply, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(reply.body, type=kind)
        except msgspec.DecodeError:
            if reply.status != 200:
                raise fetching.refusal(reply) from None
            message = f"{self.host} does not answer as {self.account.kind.title()} does."
            raise HiroError(Code.UNAVAILABLE, f"{message} Check the URL.") from None


def pausing(job: Callable[[Order, J], Iterator[Report]]) -> Callable[[Order, J], Iterator[Report]]:
    """Turn a job's rate-limit error into a RetryAfter report. The messenger does the waiting, so it
    never delays a drain."""

    @wraps(job)
    def run(order: Order, given: J) -> Iterator[Report]:
        try:
            yield from job(order, given)
        except RateLimitError as error:
            yield RetryAfter(error.seconds)

    return run


def polls() -> Iterator[None]:
    """Yield forever, at most five times a second in case the server answers polls instantly."""
    while True:
        began = time.monotonic()
        yield
        time.sleep(max(began + 0.2 - time.monotonic(), 0))


def has_a_typed_quotation(text: str) -> bool:
    return any(line.lstrip().startswith(">") for line in text.splitlines())
