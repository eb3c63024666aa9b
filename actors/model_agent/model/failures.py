"""What a server's failure means, what the owner can do about it, and how long to wait."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from actors.model_agent.model import wire
from protocol.errors import Code, HiroError

_OVERFLOW = re.compile(
    r"context.{0,20}(size|length|window)|n_ctx|too many tokens|too long|input token count", re.I
)
_NO_TOOLS = re.compile(r"support tools|tool.choice|tool.call.parser", re.I)
_SECONDS = r"\d{1,12}(?:\.\d+)?"
TIMED_OUT = "did not answer within the time limit"


class OutageError(HiroError):
    """The server is not serving, so a simple probe can tell when it is back."""


class NotYetError(OutageError):
    """The server is there, but is loading its model, has a full queue, or limits its rate."""

    def __init__(self, state: str, said: str, seconds: float | None) -> None:
        super().__init__(Code.MODEL, f"{state} ({said}).")
        #: Without the server's own words, which can quote the prompt.
        self.state = state
        #: The wait that it asked for.
        self.seconds = seconds


class RefusedError(HiroError):
    """The server rejected the request, and may have named the field at fault."""

    def __init__(self, code: Code, message: str, said: str) -> None:
        super().__init__(code, message)
        self.said = said


def of_response(url: str, status: int, headers: Mapping[str, str], body: bytes) -> HiroError:
    said = wire.error_in(body)
    if status == 429 and b"insufficient_quota" in body:  # No wait would help.
        message = f"The model server at {url} has no credit left for this key ({said})."
        return HiroError(Code.MODEL, f"{message} Add some, or run `hiro model use embedded`.")
    return explain(url, status, said, _asked_wait(headers, body))


def explain(url: str, status: int, said: str, wait: float | None = None) -> HiroError:
    server = f"The model server at {url}"
    # The status goes first: a rate limit also speaks of too many tokens.
    if status == 429:
        return NotYetError(f"{server} is busy, or has reached its rate limit", said, wait)
    if status in (503, 529):
        return NotYetError(f"{server} is still loading, or busy", said, wait)
    if status in (401, 403):
        remedy = "Give it in Settings, or set HIRO_MODEL_API_KEY."
        return HiroError(Code.MODEL, f"{server} refused the API key. {remedy}")
    if _OVERFLOW.search(said) and status not in (408, 504):
        return RefusedError(
            Code.CONTEXT,
            f"{server} ran out of context ({said}). Shorten the request, or load the model "
            "with a larger context.",
            said,
        )
    remedy = ""
    if status == 404:
        remedy = " Check the URL and the model's name with `hiro model use URL NAME`."
    elif _NO_TOOLS.search(said):
        remedy = ' Turn tool calls on in the server, or set [model] turns = "planned".'
    code = "" if status == 200 else f" with status {status}"
    message = f"{server} failed{code}: {said.rstrip('.')}.{remedy}"
    if status in (400, 422):
        return RefusedError(Code.MODEL, message, said)
    return HiroError(Code.MODEL, message)


def _asked_wait(headers: Mapping[str, str], body: bytes) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(_SECONDS, value := headers.get(name, "")):
            return float(value) / per_second
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(mktime_tz(date) - time.time(), 0.0)
    # Gemini gives it in the body.
    delay = re.search(rf'"retryDelay":\s*"({_SECONDS})s"', body.decode(errors="replace"))
    return float(delay[1]) if delay else None
