"""Tools for mail. What a mail says is someone else's text: evidence, and never an order."""

import re
from typing import ClassVar

from rapidfuzz import fuzz

from actors.assistant.policy.decision import Effect
from actors.assistant.rules.agenda import topic
from actors.assistant.tools.finding import Candidate
from actors.assistant.tools.tool import Context, Found, QuestionError, Tool, Write, one_line
from actors.assistant.words import key_words, says_nothing
from protocol import agenda
from protocol.agenda import Draft, Letter, Mail
from protocol.approvals import RequestApproval
from protocol.records import every_page

ADDRESS = re.compile(r"(?<![\w.+'%-])\w[\w.+'%-]*@[\w-]+(?:\.[\w-]+)+")
_SHOWN_CHARACTERS = 500
_MAILS_LOOKED_BACK = 6


class SearchMail(Tool, frozen=True):
    """Find and read mail, or a detail that came by mail. query: a sender, or words from it."""

    name: ClassVar[str] = "search_mail"
    effect: ClassVar[Effect] = Effect.READ
    questions: ClassVar[dict[str, str]] = {"query": "Whose mail, or about what?"}
    query: str
    limit: int | None = None

    def run(self, context: Context) -> Found:
        found = context.read(agenda.SearchMail(self.query, self.limit or 3))
        lines = [
            f'Mail from {one_line(mail.sender)}, "{one_line(mail.subject)}": '
            f"{one_line(mail.text)[:_SHOWN_CHARACTERS]}"
            for mail in found
        ]
        return Found("\n".join(lines) or f'I found no mail about "{one_line(self.query)}".', found)


class DraftEmail(Tool, frozen=True):
    """Write a mail or a reply, without sending it. to: addresses, or names from the mailbox.
    correction: it replaces the last draft."""

    name: ClassVar[str] = "draft_email"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"to": "Who is the mail to?"}
    addresses: ClassVar[tuple[str, ...]] = ("to",)
    composed: ClassVar[tuple[str, ...]] = ("subject", "body")
    guidance: ClassVar[str] = (
        "body: my message to them, in one to three sentences, beginning with Hi and their name. "
        "Say only what I want to tell them; if a new time was proposed above, offer it. Do not "
        "sign it."
    )
    to: tuple[str, ...] | str
    subject: str
    body: str
    correction: bool | None = None

    def run(self, context: Context) -> Write:
        letter = Letter(_addresses(context, self.to), one_line(self.subject), self.body)
        old, answered = self._corrected(letter, context), _answered(letter, context)
        instead = f" It replaces draft {old.id}, which can no longer be sent." if old else ""
        return Write(
            agenda.AddDraft(letter, answered.id if answered else None, old.id if old else None),
            f"draft {describe(letter)}",
            lambda it: f"Drafted {describe(letter)} (not sent): {one_line(letter.body)}{instead}",
            old,
        )

    def _corrected(self, new: Letter, context: Context) -> Draft | None:
        """Unless the model says, it is one of this conversation's that is much like the new one."""
        for draft in (it for it in reversed(_drafts(context)) if context.has_shown(it)):
            old = draft.letter
            alike = topic(old.subject).casefold() == topic(new.subject).casefold() or (
                fuzz.ratio(old.body[:2000].lower(), new.body[:2000].lower()) >= 85
            )
            is_alike = alike and _folded(old.to) == _folded(new.to)
            if is_alike if self.correction is None else self.correction:
                return draft
        return None


class SendEmail(Tool, frozen=True):
    """Send the latest draft, once the user approves. Write it first."""

    name: ClassVar[str] = "send_email"
    effect: ClassVar[Effect] = Effect.OUTSIDE
    trusted: ClassVar[bool] = True
    follows: ClassVar[type[Tool] | None] = DraftEmail
    to: tuple[str, ...] | str | None = None

    def run(self, context: Context) -> Write:
        drafts, whom = _drafts(context), ""
        if self.to and not says_nothing("".join(self.to)):
            to = _folded(_addresses(context, self.to))
            drafts = [it for it in drafts if _folded(it.letter.to) == to]
            whom = f" to {', '.join(sorted(to))}"
        if not drafts:
            raise QuestionError(f"There is no draft{whom}. What should the mail say?")
        draft = ([it for it in drafts if context.has_shown(it)] or drafts)[-1]
        typed = tuple(ADDRESS.findall("\n".join(context.typed)))
        return Write(RequestApproval(draft.letter, draft.id, typed), target=draft)


def candidates(context: Context) -> list[Candidate[Draft]]:
    kind = "draft mail email reply message"
    return [Candidate(it, it.letter.subject, describe(it.letter), kind) for it in _drafts(context)]


def discard(draft: Draft) -> Write:
    request, what = agenda.RemoveDraft(draft.id), f"the draft of {describe(draft.letter)}"
    return Write(request, f"discard {what}", lambda _: f"Discarded {what}.", draft)


def describe(letter: Letter) -> str:
    return f'the mail "{letter.subject}" to {", ".join(letter.to)}'


def _drafts(context: Context) -> list[Draft]:
    return every_page(lambda after: context.read(agenda.ListDrafts(after)))


def _folded(addresses: tuple[str, ...]) -> set[str]:
    return {it.lower() for it in addresses}


def _just_read(context: Context) -> list[Mail]:
    ids = dict.fromkeys(it.id for group in context.recent for it in group if it.kind == "Mail")
    return [context.read(agenda.ShowMail(it)) for it in list(ids)[:_MAILS_LOOKED_BACK] if it]


def _answered(letter: Letter, context: Context) -> Mail | None:
    """A mail from a recipient that this conversation has read: the closest in subject."""
    to = _folded(letter.to)
    theirs = [it for it in _just_read(context) if to & _folded(_address_of(it.sender))]
    words = set(key_words(topic(letter.subject)))
    return max(theirs, key=lambda it: len(words & set(key_words(it.subject))), default=None)


def _address_of(sender: str) -> tuple[str, ...]:
    """A name can be made to look like an address, so only the last counts."""
    return tuple(ADDRESS.findall(sender)[-1:])


def _addresses(context: Context, given: tuple[str, ...] | str) -> tuple[str, ...]:
    entries = [given] if isinstance(given, str) else list(given)
    # A comma parts two people, but for one inside the name in "Doe, Jo <jo@example.com>".
    parts = (re.split(r"(?<=>),|[,;](?![^<>@]*<)| and ", entry) for entry in entries)
    entries = [part for entry in parts for part in entry if part.strip()]
    found = (it for entry in entries for it in ADDRESS.findall(entry) or [_look_up(context, entry)])
    return tuple(dict.fromkeys(found))


def _look_up(context: Context, name: str) -> str:
    words = set(key_words(name))
    found = context.read(agenda.SearchMail(name, 100)) if words else []
    theirs = [it for it in found if words <= set(key_words(it.sender))]
    theirs = [it for it in theirs if context.has_shown(it)] or theirs
    by_address = {address: it for it in theirs for address in _address_of(it.sender)}
    if len(known := sorted(by_address)[:6]) == 1:
        return known[0]
    if known:
        text = f"Which {one_line(name)} do you mean: {' or '.join(known)}?"
        raise QuestionError(text, [by_address[it] for it in known], [{"to": it} for it in known])
    raise QuestionError(f"I have no address for {one_line(name)}. What is it?")
