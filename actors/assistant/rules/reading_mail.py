"""Rules for showing a mail or its thread, and for finding a reply's recipients."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from actors.assistant.rules import mail_replies
from actors.assistant.rules.inbox import address_in
from actors.assistant.rules.tables import Tables, require
from protocol.agenda import Mail, ShowMail
from protocol.mail import THREAD_CHARACTERS, THREAD_MAILS, Recipients, ReplyRecipients, ShowThread

_CUT = "[The rest is left out. `hiro mail show {}` has it.]"


def show_mail(tables: Tables, request: ShowMail, key: str) -> Mail:
    mail = _found(tables, request.id)
    return replace(mail, documents=tables.mail.documents(mail.id) if request.documents else ())


def show_thread(tables: Tables, request: ShowThread, key: str) -> list[Mail]:
    return distinct_in_order(tables, thread_ids(tables, _found(tables, request.id).id), _cut)


def thread_ids(tables: Tables, mail_id: int) -> list[int]:
    return tables.mail.thread(mail_id, 3 * THREAD_MAILS) or [mail_id]


def distinct_in_order(
    tables: Tables, ids: Iterable[int], shortened: Callable[[Mail], str]
) -> list[Mail]:
    """Load mails in thread order, dropping duplicates from files, accounts or mailing lists."""
    seen: set[object] = set()
    distinct: list[Mail] = []
    # Load one at a time, since each may be long.
    for mail_id in ids:
        mail = _found(tables, mail_id)
        # Some programs give many messages one Message-ID.
        name = (mail.message_id, address_in(mail.sender))
        marks = {(name, mail.date), (name, hash(mail.text))} if mail.message_id else set()
        marks.add((name, mail.date, hash(mail.text)))  # type: ignore[arg-type]
        if seen.isdisjoint(marks) and len(distinct) < THREAD_MAILS:
            distinct.append(replace(mail, text=shortened(mail), documents=()))
        seen |= marks
    return _in_order(distinct)


def reply_recipients(tables: Tables, request: ReplyRecipients, key: str) -> Recipients:
    own = set(map(address_in, tables.mail.own_addresses())) if request.all else set()
    return mail_replies.reply_recipients(_found(tables, request.id), own, to_all=request.all)


def _in_order(mails: list[Mail]) -> list[Mail]:
    """Sort by date, but keep a reply after what it answers,
    even if its sender's clock was wrong."""
    times: dict[str | None, float] = {}
    places = {}
    for it in sorted(mails, key=lambda it: len(it.references)):
        earlier = (times[name] for name in it.references if name in times)
        places[it.id] = (max([it.date.timestamp(), *earlier]), len(it.references), it.id)
        times.setdefault(it.message_id, places[it.id][0])
    return sorted(mails, key=lambda it: places[it.id])


def _cut(mail: Mail) -> str:
    if len(mail.text) > THREAD_CHARACTERS:
        return f"{mail.text[:THREAD_CHARACTERS]}\n{_CUT.format(mail.id)}"
    return mail.text


def _found(tables: Tables, mail_id: int) -> Mail:
    return require(tables, Mail, mail_id, "mail", "mail search")
