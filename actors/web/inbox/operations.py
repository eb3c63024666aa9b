"""The JSON routes for mail, and the one that downloads an attachment."""

from collections.abc import Awaitable, Callable
from urllib.parse import quote

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from actors.web import wire
from actors.web.bus import Bus
from actors.web.operations import Nothing, Operation, bus_route
from protocol import agenda, mail
from protocol.approvals import Undo, Undone
from protocol.message import RowId

DOWNLOAD_PATH = "/api/mail/{id}/attachment"


class NewAttachment(mail.Upload, frozen=True, kw_only=True):
    id: RowId


class OldAttachment(Struct):
    id: RowId
    name: agenda.FileName


def downloading(bus: Bus) -> Callable[[HttpRequest], Awaitable[Response]]:
    """Build the download handler. Attachments are untrusted, so browsers may only save them."""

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


def _detach(bus: Bus, it: OldAttachment, key: str) -> agenda.Draft:
    return bus.call(mail.ReviseDraft(it.id, detach=(it.name,)), key)


#: Fixed paths come before `{id}` routes, which would otherwise match them.
MAIL_OPERATIONS = (
    bus_route("/api/mail", agenda.ListMail, "The latest mail that you received"),
    bus_route(
        "/api/mail/search", agenda.SearchMail, "Find mail by its words, people or attached PDFs"
    ),
    bus_route("/api/mail/drafts", agenda.ListDrafts, "The drafts, 1,000 at a time"),
    bus_route("/api/mail/drafts", mail.WriteMail, "Write a draft"),
    Operation(
        "POST",
        "/api/mail/drafts/undo",
        "Take back the last change to a draft by a route or a command",
        Nothing,
        Undone,
        lambda bus, _, key: bus.call(Undo(mail.LAST_DRAFT_COMMAND), key),
    ),
    bus_route(
        "/api/mail/drafts/{id}", mail.ReviseDraft, "Edit a draft, which revokes its approvals"
    ),
    Operation(
        "POST",
        "/api/mail/drafts/{id}/attach",
        "Attach a file to a draft",
        NewAttachment,
        agenda.Draft,
        _attach,
    ),
    Operation(
        "POST",
        "/api/mail/drafts/{id}/detach",
        "Take a file off a draft",
        OldAttachment,
        agenda.Draft,
        _detach,
    ),
    bus_route("/api/mail/drafts/{id}/discard", agenda.RemoveDraft, "Discard a draft"),
    bus_route("/api/mail/drafts/{id}/send", mail.AskToSend, "Ask for approval to send a draft"),
    bus_route(
        "/api/mail/pieces", mail.KeepPiece, "Hand over a piece of a large file, to attach it"
    ),
    bus_route("/api/mail/{id}", mail.OpenMail, "One mail, with its attachments listed"),
    bus_route("/api/mail/{id}/thread", mail.ShowThread, "Its thread, the oldest first"),
    bus_route("/api/mail/{id}/reply", mail.ReplyToMail, "Draft a reply"),
    bus_route("/api/mail/{id}/forward", mail.ForwardMail, "Draft a forward"),
    bus_route(
        "/api/mail/{id}/add-event",
        mail.AskToAddInvitation,
        "Ask for approval to add its invitation",
    ),
)
