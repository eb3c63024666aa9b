"""The inbox: what is recent, what is unread, and what awaits a reply."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Protocol

from protocol.agenda import ListMail, Mail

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
        """With how many of the words each holds. Most first; then by its sender's; then latest."""

    def exchanged(self, address: str, status: str) -> list[Mail]:
        """The latest that may be from that address, if received, or to it, if sent."""


def list_mail(mailbox: MailSearch, request: ListMail, now: datetime) -> list[Mail]:
    return mailbox.exchanged("", "received")[: request.limit]


def own_text(mail: Mail) -> str:
    """Without the earlier messages that it quotes, and without its signature.

    What it forwards stays, since the mailbox may have that nowhere else.
    """
    lines = [it.strip() for it in mail.text.splitlines()]
    if is_reply(mail.subject) or (mail.references and not _OTHER_MARK.match(mail.subject)):
        lines = _unquoted(lines)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(_unsigned(lines))).strip()


def is_reply(subject: str) -> bool:
    return bool(_REPLY_MARKS.match(subject))


def topic(subject: str) -> str:
    return _REPLY_MARKS.sub("", subject).strip()


def sender_of(mail: Mail) -> str:
    return mail.sender.rpartition("<")[2].strip("> ")


def _unquoted(lines: list[str]) -> list[str]:
    """A marked quotation can have answers within it. One with no marks runs to the end."""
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
    """Outlook quotes by repeating From, Sent, To and Subject, in the writer's language."""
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
    """A signature runs from its two dashes to the end, or to what is forwarded below it."""
    is_signature = False
    for at, line in enumerate(lines):
        is_signature = line == "--" or (is_signature and not _opens_headers(lines[at : at + 6]))
        if not is_signature:
            yield line
