"""Reading the calendar and the mailbox, and preparing what may later be approved."""

import re

from actors.assistant.rules.tables import Tables
from actors.assistant.words import key_words
from protocol.agenda import (
    AddDraft,
    AddProposal,
    Agenda,
    Draft,
    ListEvents,
    Mail,
    Proposal,
    SearchMail,
    Slot,
)
from protocol.errors import Code, HiroError


def list_events(tables: Tables, request: ListEvents, key: str) -> Agenda:
    events = tables.events_between(request.start, request.end)
    return Agenda(tuple(sorted(events, key=lambda event: (event.start, event.id))))


def search_mail(tables: Tables, request: SearchMail, key: str) -> list[Mail]:
    """Those that match the most words, the latest first. A message delivered twice counts once."""
    words = set(key_words(request.query))
    scores: dict[tuple[str, str, str], tuple[int, Mail]] = {}
    # A stem's last letter may not be the word's own, as in "parti" for "party".
    for mail in tables.mail_with([re.sub(r"(?<=..)i$", "", word) for word in words]):
        senders = len(words & set(key_words(mail.sender)))
        score = senders + len(words & set(key_words(f"{mail.sender} {mail.subject} {mail.text}")))
        scores[mail.sender, mail.subject, mail.text] = (score, mail)
    best = max((score for score, _ in scores.values()), default=0)
    ranked = sorted(scores.values(), key=lambda it: (it[0], it[1].date), reverse=True)
    return [mail for score, mail in ranked if 2 * score > best][: request.limit]


def add_proposal(tables: Tables, request: AddProposal, key: str) -> Proposal:
    require_sound(request.slot)
    return tables.save(Proposal(0, request.slot))


def add_draft(tables: Tables, request: AddDraft, key: str) -> Draft:
    return tables.save(Draft(0, request.letter))


def require_sound(slot: Slot) -> None:
    if slot.end.timestamp() <= slot.start.timestamp():
        raise HiroError(Code.INVALID, "An event must end after it starts.")
