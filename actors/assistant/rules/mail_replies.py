"""Builds replies and forwards: their recipients, subjects and bodies."""

import re
from collections.abc import Collection, Iterable
from email.utils import getaddresses

import msgspec
from msgspec.structs import replace

from actors.assistant.rules.inbox import sender_of, topic
from protocol.agenda import BODY_CHARACTERS, MAX_RECIPIENTS, EmailAddress, Mail, OutgoingMail
from protocol.errors import Code, HiroError
from protocol.mail import Recipients

_FORWARD_LINE = "---------- Forwarded message ----------"
_FORWARD_MARKS = re.compile(r"^(?:\s*fwd?\s*:)+", re.IGNORECASE)


def addresses(written: Iterable[str]) -> tuple[str, ...]:
    """Extract and validate addresses.
    Each item is an address, "Name <address>" or a list of those."""
    found: list[str] = []
    for text in written:
        named = [it for _, it in getaddresses([text])] if "<" in text else []
        found += named if any(named) else re.split(r"[\s,;]+", text)
    for odd in (it for it in found if it and not _is_usable(it)):
        raise HiroError(Code.INVALID, f"{odd[:300]!r} is not an address such as jo@example.com.")
    return tuple(filter(None, found))


def reply_recipients(mail: Mail, own: Collection[str], *, to_all: bool) -> Recipients:
    """Work out To and Cc.
    A reply-all skips the owner's `own` addresses, unless it is a note to self."""
    named = [it for it in mail.to if it not in mail.cc]
    writers = list(mail.reply_to or (sender_of(mail),))
    first = (named or list(mail.cc)) if mail.status == "sent" else writers
    mine = set(map(_mailbox, own))
    to = [it for it in first if not (to_all and _mailbox(it) in mine)]
    cc = [it for it in mail.to if to_all and _mailbox(it) not in mine]
    unusable = tuple(dict.fromkeys(it for it in (*to, *cc) if not _is_usable(it)))
    to, cc = (list(filter(_is_usable, it)) for it in (to, cc))
    if not to:
        to, cc = cc or list(filter(_is_usable, first)), []
    if not to:
        raise HiroError(
            Code.INVALID, f"Mail {mail.id} has no address to reply to. Write a new draft instead."
        )
    return Recipients(_without(to, ()), _without(cc, to), unusable)


def reply_letter(
    mail: Mail, to: Recipients, body: str, cc: tuple[str, ...] = (), bcc: tuple[str, ...] = ()
) -> OutgoingMail:
    subject = _one_line(f"Re: {topic(mail.subject)}")
    return with_valid_recipients(
        hide_bcc_recipients(OutgoingMail(to.to, subject, body, cc=(*to.cc, *cc), bcc=bcc))
    )


def forward_letter(
    mail: Mail,
    to: tuple[str, ...],
    note: str = "",
    cc: tuple[str, ...] = (),
    bcc: tuple[str, ...] = (),
) -> OutgoingMail:
    """`mail` must be whole, as ShowMail gives it. Its Bcc is never passed on."""
    headers = {
        "From": mail.sender,
        "Date": f"{mail.date:%a, %d %b %Y %H:%M %z}",
        "Subject": mail.subject,
        "To": ", ".join(it for it in mail.to if it not in mail.cc),
        "Cc": ", ".join(mail.cc),
    }
    heading = "".join(f"{name}: {it}\n" for name, it in headers.items() if it)
    forwarded = f"{_FORWARD_LINE}\n{heading}\n{mail.text}"
    body = "\n\n".join(filter(None, (note.rstrip(), forwarded)))
    if len(body) > BODY_CHARACTERS:
        raise HiroError(
            Code.TOO_LARGE,
            f"A mail can have {BODY_CHARACTERS:,} characters, and this would have {len(body):,}. "
            "Forward it with your mail program.",
        )
    subject = _one_line(f"Fwd: {_FORWARD_MARKS.sub('', mail.subject)}")
    return with_valid_recipients(OutgoingMail(to, subject, body, cc=cc, bcc=bcc))


def parted(body: str) -> tuple[str, str]:
    """Split a forward's body into the note and the forwarded mail."""
    note, line, rest = body.partition(_FORWARD_LINE)
    return note.rstrip(), line + rest


def hide_bcc_recipients(letter: OutgoingMail) -> OutgoingMail:
    """Remove Bcc recipients from To and Cc, as long as someone remains for To."""
    to, cc = _without(letter.to, letter.bcc), _without(letter.cc, letter.bcc)
    return replace(letter, to=to or cc or letter.to, cc=cc if to else ())


def with_valid_recipients(letter: OutgoingMail) -> OutgoingMail:
    """Validate the recipients, keeping each once, in the most visible of To, Cc and Bcc."""
    to = _without(letter.to, ())
    cc = _without(letter.cc, to)
    letter = replace(letter, to=to, cc=cc, bcc=_without(letter.bcc, (*to, *cc)))
    if not to:
        raise HiroError(Code.INVALID, "A mail needs someone in To, such as jo@example.com.")
    if (count := len(letter.recipients)) > MAX_RECIPIENTS:
        raise HiroError(
            Code.TOO_LARGE,
            f"A mail can go to {MAX_RECIPIENTS} people in To, Cc and Bcc together, and this has "
            f"{count}. Leave some out.",
        )
    return letter


def _without(people: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    taken, distinct = set(map(str.lower, others)), dict[str, str]()
    for it in people:
        distinct.setdefault(it.lower(), it)
    return tuple(it for key, it in distinct.items() if key not in taken)


def _mailbox(address: str) -> str:
    """Strip a plus tag: jo+shop@example.com becomes jo@example.com."""
    local, _, domain = address.lower().rpartition("@")
    return f"{local.partition('+')[0]}@{domain}"


def _is_usable(address: str) -> bool:
    try:
        return bool(msgspec.convert(address, EmailAddress))
    except msgspec.ValidationError:
        return False


def _one_line(subject: str) -> str:
    return " ".join(subject.split())[:1000]
