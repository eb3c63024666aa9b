"""JSON over HTTP: reading a request as a typed message, and writing results, errors and events."""

import re
from typing import Any, TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from actors.web import wording
from actors.web.markup import visible
from protocol.client import new_request_id
from protocol.errors import Code, HiroError

T = TypeVar("T", bound=msgspec.Struct)

_STATUS = {
    **dict.fromkeys((Code.INVALID, Code.AMBIGUOUS, Code.CONTEXT), 400),
    Code.DENIED: 403,
    Code.NOT_FOUND: 404,
    **dict.fromkeys((Code.CONFLICT, Code.CANCELLED), 409),
    Code.TOO_LARGE: 413,
    Code.BUSY: 429,
    **dict.fromkeys((Code.INTERNAL, Code.STORAGE, Code.SETTINGS), 500),
    Code.MODEL: 502,
    Code.TIMEOUT: 504,
}
_KEY = re.compile(r"[\w-]{8,100}", re.ASCII)
_OURS = "web-"
#: So that a proxy passes each event on as it comes.
STREAMING = {"X-Accel-Buffering": "no"}
KEEP_ALIVE = b": waiting\n\n"


async def read(request: Request, kind: type[T], *, ignores_unknown: bool = False) -> T:
    """Parse a request as `kind`, from its path plus its query (GET) or JSON body (POST)."""
    known = [it.encode_name for it in msgspec.structs.fields(kind)]
    try:
        if request.method == "POST":
            body = (await request.body()).decode("utf-8-sig")
            given = msgspec.json.decode(body or "{}", type=dict[str, Any])
        else:
            given = {name: it for name, it in request.query_params.items() if it}
        if not ignores_unknown and (unknown := [it for it in given if it not in known]):
            raise msgspec.ValidationError(
                f"it has no field {unknown[0][:50]!r}, and takes {', '.join(known) or 'none'}"
            )
        return msgspec.convert({**given, **request.path_params}, kind, strict=False)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        message = f"That request is not valid: {error}. /api/openapi.json has its form."
        raise HiroError(Code.INVALID, message) from None


def request_id(request: Request) -> str:
    """Return the bus id, from any Idempotency-Key, so that a repeated change applies once."""
    key = request.headers.get("idempotency-key")
    return keyed(new_request_id() if key is None else key)


def keyed(key: str) -> str:
    if not _KEY.fullmatch(key):
        raise HiroError(Code.INVALID, "An Idempotency-Key is 8 to 100 letters, digits and hyphens.")
    return f"{_OURS}{key}"


def key_of(request_id: str) -> str:
    """Return a request id's Idempotency-Key, or "" if it did not come through the web app."""
    return request_id.removeprefix(_OURS) if request_id.startswith(_OURS) else ""


def is_from_a_page(request: Request) -> bool:
    """Whether the app's own script sent this, and so wants messages worded for a page."""
    return "hiro-page" in request.headers


def json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def status_of(error: HiroError) -> int:
    return _STATUS.get(error.code, 503)


def problem(error: HiroError, *, for_a_page: bool = False) -> dict[str, object]:
    """Build an error body, in a shape that OpenAI clients also understand."""
    told = {"code": error.code, "type": error.code, "message": error.message}
    html = {"html": visible(wording.sentence(error.message))} if for_a_page else {}
    return {"error": told | html}


def event(value: object) -> bytes:
    return b"data: " + msgspec.json.encode(value) + b"\n\n"
