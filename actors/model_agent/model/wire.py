"""Parses chat completion replies, allowing for the differences between servers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from actors.assistant.parsing.reply import opens_with_reasoning
from protocol.completion import Call, Echo, Reply

_MAX_REPLY_BYTES = 32 * 1024 * 1024
_MAX_TEXT_CHARACTERS = 200_000


class ServerError(Exception):
    """A failure that arrived under status 200."""

    def __init__(self, said: str, status: int = 200, may_retry: bool = False) -> None:
        super().__init__(said)
        self.status = status
        #: None of the reply has been passed on.
        self.may_retry = may_retry


class _Function(Struct):
    name: str | None = None
    arguments: Any = None


class _CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    #: Gemini's thought signature is in it.
    extra_content: Any = None


class _Delta(Struct):
    content: str | None = None
    tool_calls: list[_CallPiece] | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    #: OpenRouter's form of every provider's signed reasoning.
    reasoning_details: Any = None
    extra_content: Any = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Timings(Struct):
    prompt_ms: float = 0.0
    predicted_ms: float = 0.0


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    timings: _Timings | None = None
    error: Any = None
    object: str | None = None


def error_in(body: bytes) -> str:
    """Extract the server's message from an error body of any shape."""
    said: Any = body.decode(errors="replace")
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # A proxy's page, say.
        said = msgspec.json.decode(body)
    if isinstance(said, list) and said:  # Gemini's is in a list.
        said = said[0]
    for key in ("error", "message", "detail"):
        said = said.get(key, said) if isinstance(said, dict) else said
    return " ".join(str(said).split())[:300] or "no reason given"


def read_reply(body: Iterable[bytes], model: str, on_text: Callable[[str], None]) -> Reply:
    """Read a reply from an event stream or, if the server ignored `stream`, one JSON document."""
    text: list[str] = []
    calls: list[_CallPiece] = []
    opaque: dict[str, Any] = {}
    finish, seconds, size, thought = None, 0.0, 0, False
    for data in _documents(body):
        if data == b"[DONE]":
            finish = finish or "stop"
            break
        chunk = _decode(data, may_retry=not text)
        if chunk.timings:
            seconds = (chunk.timings.prompt_ms + chunk.timings.predicted_ms) / 1000
        for choice in (chunk.choices or [])[:1]:
            delta = choice.delta or choice.message or _Delta()
            finish = choice.finish_reason or finish or ("stop" if choice.message else None)
            if delta.content:
                text.append(delta.content)
                if (size := size + len(delta.content)) > _MAX_TEXT_CHARACTERS:
                    raise ServerError(f"its reply ran past {_MAX_TEXT_CHARACTERS:,} characters")
                on_text(delta.content)
            for piece in delta.tool_calls or ():
                _add_piece(calls, piece)
            _add_opaque(opaque, delta)
            thought = thought or bool(delta.reasoning)
    if finish is None and (text or calls):
        raise ServerError("its reply broke off before the end")
    content = "".join(text)
    is_empty = not (content.strip() or calls)
    if is_empty and finish != "length":
        raise ServerError("its reply was empty, as happens when a prompt is more than it can hold")
    whole = ((it.id, it.function or _Function()) for it in calls)
    made = tuple(Call(it.name or "", it.arguments, call_id or "") for call_id, it in whole)
    signed = tuple({"extra_content": it.extra_content} if it.extra_content else {} for it in calls)
    has_opaque = bool(opaque or any(signed))
    echo = Echo(model, opaque, signed) if calls and has_opaque else None
    # Where reasoning is hidden, its only trace is a limit that was reached with nothing said.
    thought = thought or has_opaque or is_empty or opens_with_reasoning(content)
    return Reply(content, made, finish == "length", seconds, echo, thought)


def _documents(body: Iterable[bytes]) -> Iterator[bytes]:
    # Split as bytes: Unicode's other line breaks may stand unescaped inside a JSON string.
    rest, plain, size, streamed = bytearray(), bytearray(), 0, False
    for block in body:
        if (size := size + len(block)) > _MAX_REPLY_BYTES:
            raise ServerError(f"its reply ran past {_MAX_REPLY_BYTES >> 20} MiB")
        rest += block
        if b"\n" in block:
            *lines, rest = rest.split(b"\n")
            for line in lines:
                if (data := _event_data(line)) is None:
                    plain += line
                elif data:
                    streamed = True
                    yield data
    if last := _event_data(rest) or (b"" if streamed else bytes(plain + rest).strip()):
        yield last


def _event_data(line: bytearray) -> bytes | None:
    if line.startswith(b"error:"):
        return b'{"error":' + bytes(line[6:]) + b"}"
    return bytes(line[5:].strip()) if line.startswith(b"data:") else None


def _decode(data: bytes, *, may_retry: bool) -> _Chunk:
    try:
        chunk = msgspec.json.decode(data, type=_Chunk)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise ServerError(f"its reply was not a chat completion ({error_in(data)[:80]})") from None
    if chunk.error or chunk.object == "error":
        code = chunk.error.get("code") if isinstance(chunk.error, dict) else None
        raise ServerError(error_in(data), code if isinstance(code, int) else 200, may_retry)
    return chunk


def _add_piece(calls: list[_CallPiece], piece: _CallPiece) -> None:
    """Merge a streamed tool call piece by index.
    Some servers send whole calls with no index, or 0."""
    new = piece.function or _Function()
    same = [it for it in calls if it.index == piece.index or piece.index is None]
    if same and same[-1].function:
        call, old = same[-1], same[-1].function
        if piece.id and call.id and piece.id != call.id:
            pass
        elif not (new.name and (old.arguments or piece.index is None)) or (piece.id and call.id):
            if new.name != old.name:
                old.name = (old.name or "") + (new.name or "")
            if isinstance(new.arguments, str) and isinstance(old.arguments, str):
                old.arguments += new.arguments
            else:
                old.arguments = new.arguments or old.arguments
            call.extra_content = piece.extra_content or call.extra_content
            return
    calls.append(_CallPiece(piece.index, piece.id, new, piece.extra_content))


def _add_opaque(kept: dict[str, Any], delta: _Delta) -> None:
    if delta.extra_content:
        kept["extra_content"] = delta.extra_content
    if delta.reasoning_content and isinstance(delta.reasoning_content, str):
        kept["reasoning_content"] = kept.get("reasoning_content", "") + delta.reasoning_content
    for piece in delta.reasoning_details if isinstance(delta.reasoning_details, list) else ():
        if isinstance(piece, dict):
            _add_detail(kept.setdefault("reasoning_details", []), piece)


def _add_detail(details: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """Merge a streamed reasoning piece, since its signature covers the whole text."""
    last, kind = details[-1] if details else {}, piece.get("type")
    is_the_same = (last.get("type"), last.get("index")) == (kind, piece.get("index"))
    if is_the_same and kind in ("reasoning.text", "reasoning.summary"):
        field = kind.removeprefix("reasoning.")
        whole = f"{last.get(field) or ''}{piece.get(field) or ''}"
        last |= {key: it for key, it in piece.items() if it} | {field: whole}
    else:
        details.append(piece)
