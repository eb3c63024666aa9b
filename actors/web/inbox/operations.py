"""The JSON routes for mail, and the one that downloads an attachment."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal
from urllib.parse import quote

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from actors.web import wire
from actors.web.bus import Bus
from actors.web.operations import Operation
from protocol import agenda, mail
from protocol.approvals import Undo, Undone
from protocol.message import Request, RowId, reply_type

DOWNLOAD_PATH = "/api/mail/{id}/attachment"


class NewAttachment(mail.Upload, frozen=True, kw_only=True):
    id: RowId


class NoFields(Struct):
    pass


def downloading(bus: Bus) -> Callable[[HttpRequest], Awaitable[Response]]:
    """A stranger made the file, so whatever it claims to be, a browser may only save it."""

    def fetch(asked: mail.OpenAttachment) -> Response:
        file = bus.call(asked, seconds=asked.timeout)
        saved_as = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
        content = b"".join(map(bus.call, mail.pieces_of(file)))
        return Response(content, 200, {"Content-Disposition": saved_as}, "application/octet-stream")

    async def serve(request: HttpRequest) -> Response:
        return await run_in_threadpool(fetch, await wire.read(request, mail.OpenAttachment))

    return serve


def _attach(bus: Bus, it: NewAttachment, key: str) -> agenda.Draft:
    file = mail.Upload(it.name, it.pieces, it.content)
    return bus.call(mail.ReviseDraft(it.id, attach=(file,)), key)


def _route(path: str, kind: type[Request[Any]], summary: str) -> Operation:
    method: Literal["GET", "POST"] = "POST" if kind.work else "GET"
    return Operation(method, f"/api/mail{path}", summary, kind, reply_type(kind), Bus.call)


#: Those with a fixed path come before `{id}`, which would take them.
MAIL_OPERATIONS = (
    _route("", agenda.ListMail, "The latest mail that you received"),
    _route("/search", agenda.SearchMail, "Find mail by its words, people or attached PDFs"),
    _route("/drafts", agenda.ListDrafts, "The drafts, 1,000 at a time"),
    _route("/drafts", mail.WriteMail, "Write a draft"),
    Operation(
        "POST",
        "/api/mail/drafts/undo",
        "Take back the last change to a draft by a route or a command",
        NoFields,
        Undone,
        lambda bus, _, key: bus.call(Undo(mail.LAST_DRAFT_COMMAND), key),
    ),
    _route("/drafts/{id}", mail.ReviseDraft, "Edit a draft, which revokes its approvals"),
    Operation(
        "POST",
        "/api/mail/drafts/{id}/attach",
        "Attach a file to a draft",
        NewAttachment,
        agenda.Draft,
        _attach,
    ),
    _route("/drafts/{id}/discard", agenda.RemoveDraft, "Discard a draft"),
    _route("/drafts/{id}/send", mail.AskToSend, "Ask for approval to send a draft"),
    _route("/pieces", mail.KeepPiece, "Hand over a piece of a large file, to attach it"),
    _route("/{id}", mail.OpenMail, "One mail, with its attachments listed"),
    _route("/{id}/thread", mail.ShowThread, "Its thread, the oldest first"),
    _route("/{id}/reply", mail.ReplyToMail, "Draft a reply"),
    _route("/{id}/forward", mail.ForwardMail, "Draft a forward"),
    _route("/{id}/add-event", mail.AskToAddInvitation, "Ask for approval to add its invitation"),
)
