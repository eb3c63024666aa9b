"""The chat page's view: each turn's text, with its receipts brought up to date."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

from markupsafe import Markup
from msgspec import Struct

from actors.web import wire, wording
from actors.web.markup import markdown
from actors.web.observatory import View
from actors.web.paging import ROWS
from actors.web.views import Query, Reader
from protocol import chat as talk
from protocol.agenda import Draft, OutgoingMail
from protocol.approvals import Approval, GetApproval, ListApprovals
from protocol.client import new_request_id
from protocol.effects import Effects, ListEffects
from protocol.errors import Code, HiroError
from protocol.feedback import ListMarks
from protocol.inbox import OpenDraft
from protocol.message import Update

_TURNS = 20
#: The handle for typing an option of a question, which is hidden since buttons replace it.
_HANDLE = re.compile(r'\b[a-z]+#\d+ (?=")')
_NAMED_BY_HIRO = re.compile(r"(?:web|ask|api)-\d{8}-\d{6}-.{4}")


class ShownDraft(Struct, frozen=True):
    draft: Draft
    #: The open approval to send it.
    approval: Approval | None
    wants_a_file: bool


class ShownTurn(Struct, frozen=True):
    past: talk.PastTurn
    parts: list[Update]
    effects: Effects
    drafts: list[ShownDraft]
    #: The approvals that the turn asked for.
    approvals: list[Approval]
    #: The approval of a mail that the turn queued, once the mail has left the queue.
    dequeued: Approval | None


def chat(hiro: Reader, query: Query) -> View:
    # Read open turns first, so a turn that ends meanwhile is in both lists rather than neither.
    under_way = _under_way(hiro, query.name) if query.name and not query.before else []
    found = _past(hiro, query)
    turns = found[-_TURNS:]
    effects = hiro.ask(ListEffects(tuple(it.turn for it in turns))) if turns else []
    has_drafts = any(it.drafts for it in effects) or any(it.reply.drafted for it in turns)
    still_open = hiro.ask(ListApprovals(only_open=True)) if has_drafts else []
    sending = {it.subject: it for it in still_open if isinstance(it.scope, OutgoingMail)}
    ended = {it.turn for it in turns}
    latest = hiro.ask(talk.ListConversations(ROWS + 1, query.more or None))
    return {
        "name": query.name or f"web-{datetime.now(UTC):%Y%m%d-%H%M%S}-{new_request_id()[:4]}",
        "turns": [_shown(hiro, *it, sending) for it in zip(turns, effects, strict=True)],
        "marks": {it.turn: it for it in hiro.ask(ListMarks(turns=tuple(ended)))} if turns else {},
        "has_earlier": len(found) > _TURNS,
        "running": next((it for it in under_way if it.turn not in ended), None),
        "conversations": hiro.paged(latest, "more", lambda it: it.last_turn),
        "title_of": _title,
        "key_of": wire.key_of,
        "query": query,
    }


def so_far(updates: Sequence[Update]) -> Markup:
    """Render a turn's text so far as HTML. Only the model's text is treated as Markdown."""

    def parts() -> Iterator[Markup]:
        for is_receipt, run in groupby(updates, lambda it: it.is_receipt):
            text = "".join(it.text for it in run).rstrip("\n")
            if is_receipt:
                yield Markup('<p class="receipts text">{}</p>').format(wording.receipt(text))
            else:
                yield markdown(text)

    return Markup().join(parts())


def _under_way(hiro: Reader, name: str) -> list[talk.OpenTurn]:
    """Return the open turns, both stored (which survive a web restart) and in memory."""
    both = [*hiro.ask(talk.ListOpenTurns(name)), *hiro.turns.open_in(name)]
    return [it for it in both if wire.key_of(it.turn)]


def _past(hiro: Reader, query: Query) -> list[talk.PastTurn]:
    try:
        if query.name:
            return hiro.ask(talk.ShowConversation(query.name, _TURNS + 1, query.before))
    except HiroError as error:
        if error.code is not Code.NOT_FOUND:
            raise
    return []


def _shown(
    hiro: Reader, turn: talk.PastTurn, effects: Effects, sending: dict[int, Approval]
) -> ShownTurn:
    """Prepare a turn for display, omitting receipts that are outdated or replaced by a card."""
    reply, dequeued = turn.reply, _dequeued(hiro, turn)
    approvals = [hiro.ask(GetApproval(it)) for it in reply.pending_approvals]
    outdated = [it.waiting for it in approvals]
    if not any(it.status == "pending" for it in approvals):
        outdated.append(talk.NOT_YET)
    if dequeued:
        outdated += [*reply.receipts[:1], talk.STILL_QUEUED]
    places = {it.receipt for it in reply.drafted}
    carded = [it for at, it in enumerate(reply.receipts) if at in places]
    parts = []
    for part in (it for it in reply.parts() if not (it.is_receipt and it.text in carded)):
        text = _HANDLE.sub("", part.text) if part.is_receipt and turn.replies else part.text
        for it in outdated if part.is_receipt else ():
            text = text.replace(it, "")
        if text.strip():
            parts.append(Update("text", text.strip(), is_receipt=part.is_receipt))
    # Hide a sent or removed draft if its approval's card or a replacement draft covers it.
    asked = {it.subject for it in approvals if isinstance(it.scope, OutgoingMail)}
    told = _drafts(hiro, reply, effects)
    wanting = {it.draft for it in reply.drafted if it.wants_a_file}
    drafts = [
        ShownDraft(it, sending.get(it.id), it.id in wanting)
        for it in told
        if it.status == "draft" or (it.id not in asked and it is told[-1])
    ]
    return ShownTurn(turn, parts, effects, drafts, approvals, dequeued)


def _drafts(hiro: Reader, reply: talk.Answer, effects: Effects) -> list[Draft]:
    """Return the drafts that the turn changed or that its receipts mention."""
    others = {it.draft for it in reply.drafted} - {it.id for it in effects.drafts}
    return [*effects.drafts, *(hiro.ask(OpenDraft(it)).draft for it in sorted(others))]


def _dequeued(hiro: Reader, turn: talk.PastTurn) -> Approval | None:
    match turn.reply.trace[:1]:
        case [talk.Step(result={"outcome": {"state": "queued"}})] if turn.approved:
            approval = hiro.ask(GetApproval(turn.approved))
            return approval if approval.outcome and approval.outcome.state != "queued" else None
    return None


def _title(name: str) -> str:
    """Return the conversation's name if the owner chose it, or else ""."""
    return "" if _NAMED_BY_HIRO.fullmatch(name) else name
