"""Finds mailed invitations, which are added to the calendar as sent so that updates match them."""

from datetime import datetime

from actors.assistant.tools.event_lookup import telling_words
from actors.assistant.tools.mail_lookup import just_read
from actors.assistant.tools.tool import Context, Write
from actors.assistant.words import key_words
from protocol.agenda import Invitation, Invited, Mail, SearchMail
from protocol.approvals import RequestApproval

_KIND = frozenset(key_words("invitation invite mail email"))
_CONSIDERED = 20


def named(title: str, context: Context) -> Mail | None:
    """Return the mail of the one upcoming invitation that matches `title` or was
    just read, or None."""
    words = telling_words(title) - _KIND
    mails = just_read(context)
    if words or not _KIND.isdisjoint(key_words(title)):
        mails += context.read(SearchMail(f"{title[:200]} invitation", _CONSIDERED))
    fitting = [it for it in _standing(mails, context.now) if words <= _words(it)]
    fitting = [it for it in fitting if context.has_shown(it)] or fitting
    # Of several events, nothing says which is meant.
    return fitting[0] if len(fitting) == 1 else None


def starting(start: datetime, title: str, context: Context) -> Mail | None:
    """Return a just-read invitation with that start time and a matching title, or None."""
    mails = _standing(just_read(context), context.now)
    return next(
        (it for it in mails if invited(it).start == start and telling_words(title) & _words(it)),
        None,
    )


def adding(mail: Mail, remark: str = "") -> Write:
    return Write(RequestApproval(Invitation(mail.id)), remark=remark, quoted=[mail])


def invited(mail: Mail) -> Invited:
    assert mail.invitation is not None
    return mail.invitation


def _standing(mails: list[Mail], now: datetime) -> list[Mail]:
    """Return the latest mail of each upcoming invitation that is not cancelled."""
    received = (it for it in mails if it.invitation and it.status == "received")
    latest = {invited(it).uid: it for it in sorted(received, key=lambda it: it.date)}
    return [it for it in latest.values() if invited(it).end > now and not invited(it).cancelled]


def _words(mail: Mail) -> set[str]:
    return set(key_words(f"{invited(mail).title} {mail.subject} {mail.sender}"))
