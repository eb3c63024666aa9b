"""The JSON of chat completions, in the ways that llama.cpp, LM Studio, Ollama and vLLM vary it."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from actors.assistant.parsing.reply import as_json
from protocol.completion import Call, ChatMessage, Prompt, Reply

OVERFLOW = re.compile(r"context.{0,20}(size|length|window)|n_ctx|too many tokens|too long", re.I)
NO_TOOLS = re.compile(r"support tools|tool.choice|tool.call.parser", re.I)
_MAX_REPLY_BYTES = 32 * 1024 * 1024
_MAX_TEXT_CHARACTERS = 200_000


class ServerError(Exception):
    """A failure that arrived under status 200."""

    def __init__(self, said: str, status: int = 200) -> None:
        super().__init__(said)
        self.status = status


class Dialect(Struct, frozen=True):
    """What a particular model and server need beyond the prompt."""

    model: str
    system_prefix: str = ""
    extra: dict[str, Any] = {}
    #: For a prompt with neither tools nor a schema, which asks for words.
    extra_for_words: dict[str, Any] = {}


class _Meta(Struct):
    n_ctx: int | None = None


class Listed(Struct):
    id: str
    max_model_len: int | None = None
    meta: _Meta | None = None


class Listing(Struct):
    data: list[Listed] | None = None


class _Function(Struct):
    name: str | None = None
    arguments: Any = None


class _CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Delta(Struct):
    content: str | None = None
    tool_calls: list[_CallPiece] | None = None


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


def request_body(prompt: Prompt, dialect: Dialect) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": dialect.model,
        "messages": messages_of(prompt.messages, dialect),
        "temperature": prompt.temperature or 0,
        "max_tokens": prompt.max_tokens,
        "stream": True,
        **dialect.extra,
    }
    if prompt.tools:
        tools = msgspec.to_builtins(prompt.tools)
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    elif prompt.schema:
        schema = {"name": "plan", "schema": prompt.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif not prompt.wants_code:
        body |= dialect.extra_for_words
    return body


def messages_of(messages: Iterable[ChatMessage], dialect: Dialect) -> list[dict[str, Any]]:
    sent = []
    for message in messages:
        prefix = dialect.system_prefix if message.role == "system" else ""
        item: dict[str, Any] = {"role": message.role, "content": prefix + message.content}
        if message.calls:
            item["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": as_json(call.arguments)},
                }
                for call in message.calls
            ]
        if message.call_id:
            item["tool_call_id"] = message.call_id
        sent.append(item)
    return sent


def error_in(body: bytes) -> str:
    """The server's own words, from whichever shape of error it sends."""
    said: Any = body.decode(errors="replace")
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # A proxy's page, say.
        said = msgspec.json.decode(body)
    for key in ("error", "message", "detail"):
        said = said.get(key, said) if isinstance(said, dict) else said
    return " ".join(str(said).split())[:300] or "no reason given"


def read_reply(body: Iterable[bytes], on_text: Callable[[str], None]) -> Reply:
    """From a stream of events or, if the server ignored `stream`, from one JSON document."""
    text: list[str] = []
    calls: list[_CallPiece] = []
    finish, seconds, size = None, 0.0, 0
    for data in _documents(body):
        if data == b"[DONE]":
            finish = finish or "stop"
            break
        chunk = _decode(data)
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
    if finish is None and (text or calls):
        raise ServerError("its reply broke off before the end")
    if not ("".join(text).strip() or calls or finish == "length"):
        raise ServerError("its reply was empty, as happens when a prompt is more than it can hold")
    whole = ((it.id, it.function or _Function()) for it in calls)
    made = tuple(Call(it.name or "", it.arguments, call_id or "") for call_id, it in whole)
    return Reply("".join(text), made, finish == "length", seconds)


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


def _decode(data: bytes) -> _Chunk:
    try:
        chunk = msgspec.json.decode(data, type=_Chunk)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise ServerError(f"its reply was not a chat completion ({error_in(data)[:80]})") from None
    if chunk.error or chunk.object == "error":
        loading = isinstance(chunk.error, dict) and chunk.error.get("code") == 503
        raise ServerError(error_in(data), 503 if loading else 200)
    return chunk


def _add_piece(calls: list[_CallPiece], piece: _CallPiece) -> None:
    """Pieces join by index. Some servers send whole calls with no index, or all at index 0."""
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
            return
    calls.append(_CallPiece(piece.index, piece.id, new))
