"""The model-agent's handlers and chores for the owner's mail commands and routes."""

from typing import get_args

from actors.assistant.rules.tables import require
from actors.model_agent.accounts.attachments import Attachments
from actors.model_agent.accounts.documents import Documents
from actors.model_agent.accounts.draft_commands import compose
from actors.model_agent.accounts.mail_pages import serve_browsing
from actors.model_agent.accounts.world import ConnectedWorld
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Chore, Lane
from protocol import mail
from protocol.agenda import Draft, Invitation
from protocol.approvals import Approval, GetApproval, RequestApproval
from protocol.cancel import Cancel


def serve_mail(actor: Actor, world: ConnectedWorld) -> Chore:
    """Returns the chore that reads PDFs, to be woken when there may be some."""
    connectors, attachments = world.connectors, Attachments(world.connectors)
    documents = Documents(connectors, attachments)
    # Separate from the quick lane, since these may wait for a server.
    fetching = Lane(threads=3, capacity=32)

    def asked(request: RequestApproval, call: Call) -> Approval:
        """Request an approval. A retry returns the first, even if the draft or calendar changed."""
        with connectors.reading() as tables:
            _, first = tables.earlier(call.id, request) or ("", None)
        is_alike = isinstance(first, Approval) and type(first.scope) is type(request.scope)
        if not (isinstance(first, Approval) and is_alike and first.subject == request.subject):
            first = world.call(request, call.id, call.cancel).value
        return world.call(GetApproval(first.id), call.id).value

    def send(request: mail.AskToSend, call: Call) -> Approval:
        with connectors.reading() as tables:
            draft = require(tables, Draft, request.id, "draft", "mail drafts")
        return asked(RequestApproval(draft.letter, draft.id), call)

    def add_invitation(request: mail.AskToAddInvitation, call: Call) -> Approval:
        attachments.look_for_an_invitation(request.id, call.cancel)
        return asked(RequestApproval(Invitation(request.id), request.id), call)

    def keep(request: mail.KeepPiece, _: Call) -> str:
        with connectors.writing() as tables:
            return tables.files.keep(request.content)

    give_way = actor.transactions.raise_if_draining

    def free_files() -> None:
        give_way()
        with connectors.reading() as tables:
            has_work = tables.files.lapsed()
        if has_work:
            with connectors.writing() as tables:
                tables.files.free(tables.files.lapsed())

    for kind in get_args(mail.Composing):
        actor.handle(
            kind,
            lambda it, call: compose(connectors, attachments, it, call.id, call.cancel),
            lane=fetching,
        )
    actor.handle(mail.AskToSend, send)
    actor.handle(mail.AskToAddInvitation, add_invitation, lane=fetching)
    actor.handle(mail.KeepPiece, keep)
    actor.handle(mail.OpenMail, lambda it, _: attachments.show(it.id))
    actor.handle(
        mail.OpenAttachment, lambda it, call: attachments.open(it, call.cancel), lane=fetching
    )
    actor.handle(mail.ReadPiece, lambda it, _: attachments.piece(it))
    serve_browsing(actor, connectors)
    actor.chore("unused files", free_files, every=600)
    return actor.chore("attached PDFs", lambda: documents.read_all(Cancel(), give_way), every=60)
