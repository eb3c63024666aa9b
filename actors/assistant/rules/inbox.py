"""The inbox: what is recent, what is unread, and what awaits a reply."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import Protocol

from protocol.agenda import Document, ListMail, Mail
from protocol.spellings import without_accents

#: Older mail no longer counts as awaiting a reply.
AWAITING_DAYS = 30
#: The most non-automated mails from that period to examine, newest first.
_MAX_CONSIDERED = 5000
#: Role mailboxes: those of RFC 2142, and similar ones.
_ROLES = """abuse accounts admin alerts billing hostmaster info marketing news newsletter noc
notifications orders sales security service support team webmaster""".split()  # noqa: SIM905
_QUESTION = re.compile("[?\uff1f\u061f]")
_LINK = re.compile(r"(?:://|www\.)\S*[^\s?]")
_REPLY_MARKS = re.compile(r"^(?:\s*(?:re|aw|sv|antw|res)\s*:)+", re.IGNORECASE)
#: Such as "Fwd:", in any language.
_OTHER_MARK = re.compile(r"\s*\w{1,4}\s?:")
#: A line of dashes, which may have a few words in it: "-----Original Message-----".
_RULE = re.compile(r"[-_]{8,}|-{2,} ?\w[^-]{0,40}-{2,}")
_HEADER = re.compile(r"\*?[^\W\d][\w -]{0,15}[:\uff1a]\*? ?\S")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[./]\d\d?[./]\d\d")
_CLOCK = re.compile(r"\d[:.]\d\d")
_COLONS = (":", "\uff1a")


class MailSearch(Protocol):
    def matching(self, words: Sequence[str], limit: int) -> list[tuple[int, Mail]]:
        """Return (words matched, mail), ordered by that count, then sender matches, then date."""

    def exchanged(self, address: str, status: str) -> list[Mail]:
        """Return the latest mails that may be from `address` (if received) or to it (if sent)."""

    def received(self, limit: int, *, unread: bool) -> list[Mail]:
        """Return received mail, or only the unread, newest first."""

    def written_since(self, moment: datetime, limit: int) -> list[Mail]:
        """Return received and sent mail that is not automated, newest first."""

    def thread(self, mail_id: int, limit: int) -> list[int]:
        """Return the ids of the mails linked to it by Message-ID, newest first."""

    def documents(self, mail_id: int) -> tuple[Document, ...]: ...

    def own_addresses(self) -> set[str]:
        """Return the owner's addresses. Some may include a display name."""


def list_mail(mailbox: MailSearch, request: ListMail, now: datetime) -> list[Mail]:
    """List mail. A message that is both in a file and in an account appears once."""
    if request.unanswered:
        return list(islice(_unanswered(mailbox, now), request.limit))
    if request.awaiting_reply:
        found = (it for it in awaiting(mailbox, now) if it.unread or not request.unread)
        return list(islice(found, request.limit))
    distinct: dict[object, Mail] = {}
    for it in mailbox.received(2 * request.limit, unread=request.unread):
        distinct.setdefault((it.sender, it.subject, it.text, it.date), it)
    return list(distinct.values())[: request.limit]


def own_text(mail: Mail) -> str:
    """Return the mail's text without quoted replies or signature.
    Forwarded text stays, since the mailbox may have it nowhere else."""
    lines = [it.strip() for it in mail.text.splitlines()]
    if is_reply(mail.subject) or (mail.references and not _OTHER_MARK.match(mail.subject)):
        lines = _unquoted(lines)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(_unsigned(lines))).strip()


def is_reply(subject: str) -> bool:
    return bool(_REPLY_MARKS.match(subject))


def topic(subject: str) -> str:
    return _REPLY_MARKS.sub("", subject).strip()


def sender_of(mail: Mail) -> str:
    return _address(mail.sender)


def address_in(sender: str) -> str:
    return _address(sender).lower()


def name_in(sender: str) -> list[str]:
    """Return the words of the display name, lower-case and unaccented as in an address."""
    return re.findall(r"[^\W_]+", without_accents(sender.rpartition("<")[0].casefold()))


def _address(sender: str) -> str:
    return sender.rpartition("<")[2].strip("> ")


def awaiting(mailbox: MailSearch, now: datetime) -> Iterator[Mail]:
    recent = mailbox.written_since(now - timedelta(AWAITING_DAYS), _MAX_CONSIDERED)
    own = {it.message_id for it in recent if it.status == "sent"} - {None}
    for mail in _last_words(_without_forwards(recent)):
        is_to_self = list(map(address_in, mail.to)) == [address_in(mail.sender)]
        if mail.status != "received" or is_to_self or mail.message_id in own:
            continue
        if _is_a_person(mail.sender) or not own.isdisjoint(mail.references) or _asks(mail):
            yield mail


def _unanswered(mailbox: MailSearch, now: datetime) -> Iterator[Mail]:
    """Yield sent mail with no answer.
    A reply may end its thread, so counts only if it asks something."""
    recent = mailbox.written_since(now - timedelta(AWAITING_DAYS), _MAX_CONSIDERED)
    own = (it for it in _last_words(_without_forwards(recent)) if it.status == "sent")
    return (it for it in own if _asks(it) or not (it.references or is_reply(it.subject)))


def _without_forwards(mails: Sequence[Mail]) -> list[Mail]:
    """Drop the owner's forwards, since forwarding a mail does not answer it."""
    writers = {it.message_id: set(_others(it)) for it in mails if it.status == "received"}

    def is_a_forward(mail: Mail) -> bool:
        if mail.status != "sent" or is_reply(mail.subject) or not mail.references:
            return False
        theirs = writers.get(mail.references[-1])
        return theirs is not None and theirs.isdisjoint(_others(mail))

    return [it for it in mails if not is_a_forward(it)]


def _last_words(mails: Sequence[Mail]) -> Iterator[Mail]:
    """Yield the last mail of each thread, unless flagged as answered. `mails` is newest first."""
    # Go by references rather than dates, since a sender's clock may be wrong.
    followed = {earlier for it in mails for earlier in it.references if earlier != it.message_id}
    followed |= {it.message_id for it in mails if it.answered and it.message_id}
    later: set[object] = set()
    for mail in mails:
        ids = {*mail.references, mail.message_id} - {None}
        subjects = {(topic(mail.subject).casefold(), it) for it in _others(mail)}
        if not (mail.answered or mail.message_id in followed or later & (ids | subjects)):
            yield mail
        # A mail with references does not close another thread with the same subject.
        later |= ids if mail.references else ids | subjects


def _others(mail: Mail) -> Iterable[str]:
    return map(address_in, mail.to if mail.status == "sent" else (mail.sender, *mail.reply_to))


def _is_a_person(sender: str) -> bool:
    """Guess whether the sender is a person. An organisation's name appears in its domain."""
    local, _, domain = address_in(sender).rpartition("@")
    words, labels = name_in(sender), domain.replace("-", "").split(".")[:-1]
    if local.partition("+")[0] in _ROLES:
        return False
    if not words or (words[0] in local and words[0] not in labels):
        return True
    forms = {*words, "".join(words), "".join(words[:2]), "".join(it[0] for it in words)}
    return forms.isdisjoint(labels)


def _asks(mail: Mail) -> bool:
    subject = "" if is_reply(mail.subject) else mail.subject
    return bool(_QUESTION.search(_LINK.sub("", f"{subject}\n{own_text(mail)}")))


def _unquoted(lines: list[str]) -> list[str]:
    """Remove quotations. One marked with ">" may have answers inside; others run to the end."""
    kept: list[str] = []
    for at, line in enumerate(lines):
        if _opens_headers(lines[at : at + 6]):
            break
        if line.startswith(">"):
            continue
        kept.append(line)
        if line.endswith(_COLONS):
            is_marked = next(filter(None, lines[at + 1 : at + 4]), "").startswith(">")
            if length := _attribution(kept[-2:], is_marked=is_marked):
                del kept[-length:]
                if not is_marked:
                    break
    return kept


def _opens_headers(lines: list[str]) -> bool:
    """Whether an Outlook-style quotation starts here: From, Sent,
    To and Subject, in any language."""
    is_ruled = bool(_RULE.fullmatch(lines[0]))
    if not (is_ruled or "@" in lines[0]):
        return False
    headers = [it for it in lines[is_ruled:] if it][:3]
    is_block = len(headers) == 3 and all(map(_HEADER.match, headers))
    return is_block and any(_YEAR.search(it) and _CLOCK.search(it) for it in headers[1:])


def _attribution(lines: list[str], *, is_marked: bool) -> int:
    """How many of the last lines are "On Monday, Jo <jo@example.com> wrote:", which may wrap."""
    for length in (1, 2):
        text = " ".join(lines[-length:])
        is_dated = _YEAR.search(lines[-length:][0]) and _CLOCK.search(text)
        if is_dated and (is_marked or ("<" in text and "@" in text)):
            return length
    return int(is_marked and len(lines[-1].split()) <= 4)


def _unsigned(lines: list[str]) -> Iterator[str]:
    """Remove the signature, from "--" to the end or to a forwarded message below it."""
    is_signature = False
    for at, line in enumerate(lines):
        is_signature = line == "--" or (is_signature and not _opens_headers(lines[at : at + 6]))
        if not is_signature:
            yield line
