"""An OpenAI-compatible chat API. Nothing that a client sends through it can grant an approval."""

import asyncio
import time
from collections.abc import AsyncIterator

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from actors.web import wire
from actors.web.bus import Bus
from actors.web.client_messages import ClientMessage, request_in
from protocol.cancel import Cancel
from protocol.chat import Answer, Ask
from protocol.errors import Code, HiroError
from protocol.message import Update

_MODEL = {"id": "hiro", "object": "model", "created": 0, "owned_by": "hiro"}
_Turn = AsyncIterator[Update | Answer | HiroError | None]


class _Completion(Struct):
    """Hiro has its own model, instructions and tools, so a client's are ignored."""

    messages: list[ClientMessage]
    model: str | None = None
    stream: bool | None = False
    n: int | None = 1


class Completions:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    def routes(self) -> list[Route]:
        return [
            Route("/v1/models", lambda _: wire.json({"object": "list", "data": [_MODEL]})),
            Route("/v1/models/hiro", lambda _: wire.json(_MODEL)),
            Route("/v1/chat/completions", self._complete, methods=["POST"]),
        ]

    async def _complete(self, request: Request) -> Response:
        asked = await wire.read(request, _Completion, ignores_unknown=True)
        if asked.n not in (None, 1):
            raise HiroError(Code.INVALID, "A turn can change things, so `n` must be 1.")
        wanted = request_in(asked.messages, asked.model)
        # The official clients send a request again by themselves, and count that in this header.
        retries = request.headers.get("x-stainless-retry-count", "0")
        if retries != "0" and isinstance(wanted, Ask) and "idempotency-key" not in request.headers:
            said = "The first try may have changed things. Look, and then ask again."
            return _final(HiroError(Code.CONFLICT, said))
        key, cancel = wire.request_id(request), Cancel()
        turn = self._bus.follow(wanted, key, cancel)
        head = {"id": f"chatcmpl-{key}", "created": int(time.time()), "model": "hiro"}
        watching = asyncio.create_task(_cancel_on_leaving(request, cancel))
        try:
            # A refusal, as in a drain, comes at once, and so can still be an HTTP error.
            heard = [await anext(turn)] if asked.stream else [it async for it in turn]
        finally:
            watching.cancel()
        last = heard[-1]
        if isinstance(last, Answer) and last.error and not (last.answer or last.trace):
            last = HiroError(
                Code.CONTEXT if last.ending == "out-of-context" else Code.MODEL, last.error
            )
        if isinstance(last, HiroError):
            return _final(last)
        if asked.stream:
            chunks = _chunks({**head, "object": "chat.completion.chunk"}, last, turn, cancel)
            return StreamingResponse(chunks, 200, wire.STREAMING, "text/event-stream")
        assert isinstance(last, Answer)
        choice = {"index": 0, "message": _said(_content(last)), "finish_reason": "stop"}
        return wire.json({**head, "object": "chat.completion", "choices": [choice], "hiro": last})


def _final(error: HiroError) -> Response:
    response = wire.json(wire.problem(error), wire.status_of(error))
    response.headers["X-Should-Retry"] = "false"  # A retry would run a second turn.
    return response


async def _cancel_on_leaving(request: Request, cancel: Cancel) -> None:
    await request.receive()  # The body has been read, so only a disconnect can arrive.
    cancel.set(HiroError(Code.CANCELLED, "Cancelled."))


async def _chunks(
    head: dict[str, object], item: Update | Answer | HiroError | None, turn: _Turn, cancel: Cancel
) -> AsyncIterator[bytes]:
    def chunk(delta: object, finish: str | None = None) -> bytes:
        return wire.event(
            {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
        )

    shown = ""
    try:
        yield chunk(_said(""))
        while not isinstance(item, Answer | HiroError):
            if item is not None and item.kind == "text":
                shown += item.text
                yield chunk({"content": item.text})
            else:
                yield wire.KEEP_ALIVE
            item = await anext(turn)
    finally:
        cancel.set(HiroError(Code.CANCELLED, "Cancelled."))  # A client's stop button hangs up.
    if isinstance(item, HiroError):
        yield wire.event(wire.problem(item))
        return
    # A turn resumed after a crash does not stream its earlier text again, so send what is missing.
    if rest := "\n".join(it for it in _content(item).splitlines() if it.strip() not in shown):
        yield chunk({"content": f"\n{rest}" if shown else rest})
    yield chunk({}, "stop")
    yield b"data: [DONE]\n\n"


def _content(answer: Answer) -> str:
    waiting = (
        f"Approval {it} waits for you in Hiro's web app, or with `hiro approvals approve {it}`. "
        "It cannot be given here."
        for it in answer.pending_approvals
    )
    return "\n\n".join(filter(None, (answer.answer, answer.error, *waiting)))


def _said(content: str) -> dict[str, str]:
    return {"role": "assistant", "content": content}
