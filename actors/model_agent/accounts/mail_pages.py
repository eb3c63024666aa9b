"""The model-agent's reads for the web app's pages of mail and drafts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Any

from actors.assistant.approvals.details import AnswerInvitationKind
from actors.assistant.approvals.invitation import AddInvitationKind
from actors.assistant.approvals.mail import SendEmailKind
from actors.assistant.rules import approvals, inbox, reading_mail
from actors.assistant.rules.tables import require
from actors.model_agent.accounts.connectors import Connectors
from actors.runtime.loop import Actor
from protocol import inbox as pages
from protocol.agenda import CalendarEvent, Draft, Invited, Mail
from protocol.approvals import Approval
from protocol.errors import HiroError
from protocol.mail import THREAD_CHARACTERS, THREAD_MAILS, ReplyRecipients
from store.assistant.tables import StoredTables
from store.assistant.threads import Member

_OPENING_CHARACTERS = 200
_DRAFTS_OF_A_THREAD = 10


def serve_browsing(actor: Actor, connectors: Connectors) -> None:
    reads: dict[type[Any], Callable[[StoredTables, Any], object]] = {
        pages.ListThreads: list_threads,
        pages.ListThreadsWith: list_threads_with,
        pages.OpenThread: open_thread,
        pages.RecentDrafts: recent_drafts,
        pages.OpenDraft: open_draft,
    }

    def read(request: object, _: object) -> object:
        with connectors.reading() as tables:
            return reads[type(request)](tables, request)

    for kind in reads:
        actor.handle(kind, read)


def list_threads(tables: StoredTables, request: pages.ListThreads) -> list[pages.ListedThread]:
    if request.folder == "awaiting":
        return _listed(tables, _awaiting(tables, request.before), request.limit)
    return _listed(tables, tables.threads.latest(request.folder, request.before), request.limit)


def list_threads_with(
    tables: StoredTables, request: pages.ListThreadsWith
) -> list[pages.ListedThread]:
    return _listed(tables, tables.threads.latest_with(request.emails), request.limit)


def open_thread(tables: StoredTables, request: pages.OpenThread) -> pages.Thread:
    asked = require(tables, Mail, request.id, "mail", "mail search")
    # Put the requested mail first, so that it wins over any duplicate.
    ids = [asked.id, *reading_mail.thread_ids(tables, asked.id)]
    mails = reading_mail.distinct_in_order(
        tables, ids, lambda it: it.text if it.id == asked.id else it.text[: THREAD_CHARACTERS + 1]
    )
    names = {it.message_id for it in mails if it.message_id}
    event = _in_the_calendar(tables, asked.invitation) if asked.invitation else None
    adding = tables.threads.last_approval(AddInvitationKind.action, asked.id)
    answering = tables.threads.last_approval(AnswerInvitationKind.action, event.id) if event else 0
    return pages.Thread(
        tuple(_shown(tables, it, is_whole=it.id == asked.id) for it in mails),
        len(mails) == THREAD_MAILS < len(set(ids)),
        tuple(_drafts(tables, tables.threads.drafts_after(names, _DRAFTS_OF_A_THREAD))),
        _has_others(tables, asked),
        event,
        _approval(tables, max(adding, answering)),
    )


def recent_drafts(tables: StoredTables, request: pages.RecentDrafts) -> list[Draft]:
    return _drafts(tables, tables.threads.drafts(request.before, request.limit))


def open_draft(tables: StoredTables, request: pages.OpenDraft) -> pages.OpenedDraft:
    draft = require(tables, Draft, request.id, "draft", "mail drafts")
    approval = _approval(tables, tables.threads.last_approval(SendEmailKind.action, draft.id))
    if draft.forwards:
        original = draft.forwards if tables.get(Mail, draft.forwards) else None
    else:
        original = next(map(tables.threads.named, draft.letter.references[-1:]), None)
    return pages.OpenedDraft(draft, approval, original)


def _awaiting(tables: StoredTables, before: int | None) -> Iterator[tuple[int, list[Member]]]:
    mails = inbox.awaiting(tables.mail, tables.now)
    if before is not None:
        if (last := tables.get(Mail, before)) is None:
            return
        mails = dropwhile(lambda it: (it.date, it.id) >= (last.date, last.id), mails)
    yield from ((it.id, tables.threads.members(it.id)) for it in mails)


def _listed(
    tables: StoredTables, threads: Iterable[tuple[int, list[Member]]], limit: int
) -> list[pages.ListedThread]:
    def line(mail_id: int, members: list[Member]) -> pages.ListedThread:
        mail = tables.mail.opening_of(mail_id)
        return pages.ListedThread(
            *(mail.id, mail.sender, mail.to, mail.subject),
            " ".join(inbox.own_text(mail).split())[:_OPENING_CHARACTERS],
            mail.date,
            is_sent=mail.status == "sent",
            has_files=bool(mail.attachments),
            # A message that is both in a file and in an account counts once.
            mails=len({(it.message_id, it.at) for it in members}),
            unread=any(it.unread for it in members),
        )

    return [line(*it) for it in islice(threads, limit)]


def _shown(tables: StoredTables, mail: Mail, *, is_whole: bool) -> pages.ThreadMail:
    own = inbox.own_text(mail)
    rows = tables.attachments.of(mail.id) if mail.attachments else []
    files = []
    for it in rows:
        is_there = mail.account is not None or tables.has_file(it.sha256 or "")
        # A name is tried before a number, and a file can be called "2".
        handle = it.name if mail.attachments.count(it.name) == 1 else ""
        files.append(
            pages.MailFile(it.name, it.size, handle or str(it.number) if is_there else None)
        )
    return pages.ThreadMail(
        mail,
        own if own and own.split() != mail.text.split() else None,
        not is_whole and len(mail.text) > THREAD_CHARACTERS,
        tuple(files),
    )


def _has_others(tables: StoredTables, mail: Mail) -> bool:
    with suppress(HiroError):  # It has no address to reply to.
        one, everyone = (
            reading_mail.reply_recipients(tables, ReplyRecipients(mail.id, it), "")
            for it in (False, True)
        )
        return not {*everyone.to, *everyone.cc} <= {*one.to}
    return False


def _in_the_calendar(tables: StoredTables, invited: Invited) -> CalendarEvent | None:
    """Return the invitation's stored event. For a series, its next occurrence, or else its last."""
    entry = tables.calendar.with_uid(invited.uid)
    stored = tables.calendar.occurrences(entry.id).values() if entry else ()
    events = sorted((it for it in stored if it.status == "confirmed"), key=lambda it: it.start)
    to_come = (it for it in events if it.end > max(tables.now, invited.start))
    return next(to_come, events[-1] if events else None)


def _drafts(tables: StoredTables, ids: Iterable[int]) -> list[Draft]:
    return [it for number in ids if (it := tables.get(Draft, number))]


def _approval(tables: StoredTables, number: int) -> Approval | None:
    found = tables.get(Approval, number) if number else None
    return found and approvals.shown(tables, found)
