"""The wire format: one frame of a version byte, an HMAC-SHA256, and a msgpack envelope.

The envelope's body is packed separately, so the bus routes it without knowing any domain type.
"""

import hmac
import re
from enum import IntEnum
from typing import Any, Literal, TypeVar, cast

import msgpack
import msgspec

from protocol.errors import Code, HiroError
from protocol.message import Failure

VERSION = b"\x01"
MAX_FRAME_BYTES = 16 * 1024 * 1024
_PAYLOAD_START = 33

Refusal = Literal["oversized", "malformed", "wrong-version", "unauthenticated"]
M = TypeVar("M", bound=msgspec.Struct)


class Kind(IntEnum):
    REQUEST = 1
    UPDATE = 2
    REPLY = 3
    FAILURE = 4
    CANCEL = 5
    REPORT = 6
    ORDER = 7
    CHANGED = 8


class Envelope(msgspec.Struct, frozen=True, array_like=True):
    kind: Kind
    id: str = ""
    body: bytes = b""
    name: str = ""
    to: str = ""
    #: Seconds from now, not a time of day, so that a clock step cannot move a deadline.
    timeout: float = 0.0
    work: bool = False


class BadFrameError(Exception):
    """A peer sent an invalid frame."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal)
        self.refusal = refusal


def pack(value: object) -> bytes:
    try:
        return msgpack.packb(msgspec.to_builtins(value, builtin_types=(bytes,)))  # type: ignore[no-any-return]
    except UnicodeEncodeError:
        raise HiroError(Code.INVALID, "The text is not valid Unicode. Use UTF-8.") from None
    except OverflowError:
        raise HiroError(Code.INVALID, "A number is too large: the limit is 64 bits.") from None


def unpack(body: bytes, expected: Any) -> Any:
    try:
        return msgspec.convert(msgpack.unpackb(body), expected)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise HiroError(Code.INVALID, _in_words(str(error))) from None


def _in_words(complaint: str) -> str:
    """Reword a msgspec error for users, who mostly hit size limits and line breaks."""
    if r"[^\\r\\n]" in complaint and (it := re.search(r"\.(\w+)`$", complaint)):
        return f"`{it[1]}` has a line break. Give it on one line."
    if not (
        it := re.fullmatch(r"Expected `(\w+)`(?: of length)? <= (\d+) - at .*\.(\w+)`", complaint)
    ):
        return f"That input is not valid: {complaint}."
    unit = {"str": " characters", "array": " items", "bytes": " bytes"}.get(it[1], "")
    return f"`{it[3]}` is over its limit of {int(it[2]):,}{unit}. Give less."


def checked(message: M) -> M:
    """Validate a locally built message by round-tripping it, since only decoding checks limits."""
    return cast(M, unpack(pack(message), type(message)))


def plain(value: object) -> Any:
    """Convert a value to the untyped built-ins that it would decode to after being sent."""
    return unpack(pack(value), Any)


def failure(request_id: str, error: HiroError) -> Envelope:
    return Envelope(Kind.FAILURE, request_id, pack(Failure(error.code, error.message)))


def seal(envelope: Envelope, key: bytes) -> bytes:
    payload: bytes = msgpack.packb(msgspec.structs.astuple(envelope))
    if _PAYLOAD_START + len(payload) > MAX_FRAME_BYTES:
        raise HiroError(
            Code.TOO_LARGE,
            f"The message is over the limit of {MAX_FRAME_BYTES >> 20} MiB. "
            "Send or ask for less at a time.",
        )
    return VERSION + hmac.digest(key, payload, "sha256") + payload


def unseal(frame: bytes, key: bytes) -> Envelope:
    """Verify a frame's signature, and only then decode it."""
    if len(frame) > MAX_FRAME_BYTES:
        raise BadFrameError("oversized")
    if len(frame) <= _PAYLOAD_START:
        raise BadFrameError("malformed")
    if frame[:1] != VERSION:
        raise BadFrameError("wrong-version")
    payload = frame[_PAYLOAD_START:]
    if not hmac.compare_digest(frame[1:_PAYLOAD_START], hmac.digest(key, payload, "sha256")):
        raise BadFrameError("unauthenticated")
    try:
        return msgspec.convert(msgpack.unpackb(payload), Envelope)
    except (ValueError, TypeError, msgspec.ValidationError):
        raise BadFrameError("malformed") from None
