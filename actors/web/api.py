"""The /api routes: JSON operations, streaming chat, the log and the OpenAPI description."""

import io
import zipfile
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, Literal

from msgspec import Meta, Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from actors.web import logs, observatory, wire
from actors.web.bus import Bus
from actors.web.calendar.operations import CALENDAR_OPERATIONS
from actors.web.chat_view import so_far
from actors.web.feedback.operations import FEEDBACK_OPERATIONS
from actors.web.inbox.operations import DOWNLOAD_PATH, MAIL_OPERATIONS, downloading
from actors.web.markup import Markup, visible
from actors.web.notes.operations import NOTE_OPERATIONS
from actors.web.openapi import describe
from actors.web.operations import OPERATIONS, Operation
from actors.web.people.operations import PEOPLE_OPERATIONS
from actors.web.remarks import remarked
from actors.web.routines.operations import ROUTINE_OPERATIONS
from actors.web.settings.operations import settings_operations
from actors.web.settings.uploads import UPLOADS, Uploads
from actors.web.tasks.operations import TASK_OPERATIONS
from actors.web.turns import Running, Turns
from launcher.home import Home
from protocol.chat import MAX_ASK_CHARACTERS, Answer, Ask, Origin
from protocol.errors import HiroError
from protocol.message import Name, RowId, Update


class Say(Struct):
    text: Annotated[str, Meta(pattern=r"\S", max_length=MAX_ASK_CHARACTERS)]
    conversation: Name | None = None
    #: Server-sent events: any number of TurnEvent, and then the Answer or an error.
    stream: bool = False


class TurnEvent(Struct, omit_defaults=True):
    kind: Literal["text", "notice", "progress", "answer"]
    text: str = ""
    #: All the text so far, as safe HTML. Not every event has it.
    html: str | None = None
    done: int = 0
    total: int = 0
    answer: Answer | None = None


class Stop(Struct):
    #: The turn's Idempotency-Key.
    key: str


class Before(Struct):
    before: RowId | None = None


class Api:
    def __init__(self, bus: Bus, home: Home, markup: Markup, turns: Turns) -> None:
        self._turns = turns
        self._bus = bus
        self._markup = markup
        self._uploads = Uploads(bus, home)
        self._operations = (
            *OPERATIONS,
            *CALENDAR_OPERATIONS,
            *FEEDBACK_OPERATIONS,
            *NOTE_OPERATIONS,
            *TASK_OPERATIONS,
            *PEOPLE_OPERATIONS,
            *ROUTINE_OPERATIONS,
            *MAIL_OPERATIONS,
            *settings_operations(bus, home, markup),
            Operation(
                "POST",
                "/api/chat/{key}/stop",
                "Stop the turn that was sent with that Idempotency-Key",
                Stop,
                None,
                lambda bus, it, _: turns.stop(wire.keyed(it.key)),
            ),
            Operation(
                "GET",
                "/api/log",
                "The log's latest lines",
                Before,
                logs.Lines,
                lambda bus, it, _: logs.tail(home.log, it.before),
            ),
        )

    def routes(self) -> list[Route]:
        return [
            Route("/api/openapi.json", self._describe),
            Route("/api/chat", self._chat, methods=["POST"]),
            Route("/api/chat/{key}", self._follow),
            Route("/api/observatory/export", self._export),
            Route(UPLOADS + "{kind}", self._uploads.take, methods=["POST"]),
            Route(DOWNLOAD_PATH, downloading(self._bus)),
            *(Route(it.path, self._serving(it), methods=[it.method]) for it in self._operations),
        ]

    def _serving(self, operation: Operation) -> Callable[[Request], Awaitable[Response]]:
        async def serve(request: Request) -> Response:
            given = await wire.read(request, operation.takes)
            key = wire.request_id(request) if operation.method == "POST" else ""
            result = await run_in_threadpool(operation.perform, self._bus, given, key)
            return wire.json(remarked(result) if wire.is_from_a_page(request) else result)

        return serve

    def _describe(self, _: Request) -> Response:
        summary = "Take a turn. With `stream`, the reply is server-sent events"
        turn = Operation("POST", "/api/chat", summary, Say, Answer, Bus.call)
        return wire.json(describe([turn, *self._operations]))

    async def _chat(self, request: Request) -> Response:
        said = await wire.read(request, Say)
        asked = Ask(said.text, said.conversation, origin=Origin(route="web"))
        turn = self._turns.start(asked, wire.request_id(request))
        if said.stream:
            return _stream(request, turn)
        *_, ending = [it async for batch in turn.batches() for it in batch]
        if isinstance(ending, HiroError):
            raise ending
        return wire.json(ending)

    async def _follow(self, request: Request) -> Response:
        return _stream(request, self._turns.find(wire.keyed(request.path_params["key"])))

    def _export(self, _: Request) -> Response:
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in observatory.export(self._bus.call, self._markup):
                archive.writestr(f"observatory/{name}", content)
        saved_as = {"Content-Disposition": 'attachment; filename="observatory.zip"'}
        return Response(packed.getvalue(), 200, saved_as, "application/zip")


def _stream(request: Request, turn: Running) -> Response:
    events = _events(turn, for_a_page=wire.is_from_a_page(request))
    return StreamingResponse(events, 200, wire.STREAMING, "text/event-stream")


async def _events(turn: Running, *, for_a_page: bool) -> AsyncIterator[bytes]:
    texts: list[Update] = []
    async for batch in turn.batches():
        new = [it for it in batch if isinstance(it, Update) and it.kind == "text"]
        texts += new
        events = []
        for item in batch:
            match item:
                case Update(kind, piece, done, total, _):
                    html = visible(so_far(texts)) if new and item is new[-1] else None
                    events.append(wire.event(TurnEvent(kind, piece, html, done, total)))
                case Answer():
                    html = visible(so_far(item.parts()))
                    events.append(wire.event(TurnEvent("answer", html=html, answer=item)))
                case HiroError():
                    events.append(wire.event(wire.problem(item, for_a_page=for_a_page)))
        yield b"".join(events) or wire.KEEP_ALIVE
