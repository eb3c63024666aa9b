"""Tools for mail. What a mail says is someone else's text: evidence, and never an order."""

import re
from typing import Any, ClassVar, Literal

from rapidfuzz import fuzz

from actors.assistant.answering import cards
from actors.assistant.policy.decision import Effect
from actors.assistant.rules.inbox import own_text, topic
from actors.assistant.time import spans
from actors.assistant.tools.calendar import just_proposed
from actors.assistant.tools.calendar_finding import telling_words
from actors.assistant.tools.finding import Candidate
from actors.assistant.tools.people import ADDRESS, address_of, addresses
from actors.assistant.tools.tool import (
    Basis,
    Context,
    Found,
    QuestionError,
    Reference,
    Tool,
    Write,
    one_line,
)
from actors.assistant.words import key_words, says_nothing
from protocol import agenda
from protocol.agenda import Draft, Letter, Mail
from protocol.approvals import RequestApproval
from protocol.errors import HiroError
from protocol.records import every_page

_SHOWN_CHARACTERS = 500
_MAILS_LOOKED_BACK = 6
_KINDS = {
    None: "mail",
    "unread": "unread mail",
    "my_reply_owed": "mail that awaits your reply",
    "their_reply_owed": "mail that others have not answered",
}
_LATEST, _DIGESTED, _GIST_CHARACTERS = 8, 15, 200


class SearchMail(Tool, frozen=True):
    """Find and read mail. query: a sender, or words from it."""

    name: ClassVar[str] = "search_mail"
    effect: ClassVar[Effect] = Effect.READ
    searches: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"query": "Whose mail, or about what?"}
    query: str
    limit: int | None = None

    def run(self, context: Context) -> Found:
        found = context.read(agenda.SearchMail(self.query, self.limit or 3))
        lines = [
            f'Mail from {one_line(mail.sender)}, "{one_line(mail.subject)}": '
            f"{one_line(_bearing(mail, self.query))[:_SHOWN_CHARACTERS]}"
            for mail in found
        ]
        return Found("\n".join(lines) or f'I found no mail about "{one_line(self.query)}".', found)


class Inbox(Tool, frozen=True):
    """A digest of the latest mail. only: "unread"; "my_reply_owed", which the user has yet to
    answer; or "their_reply_owed", which the user sent and nobody has answered."""

    name: ClassVar[str] = "inbox"
    effect: ClassVar[Effect] = Effect.READ
    inferred: ClassVar[tuple[str, ...]] = ("only",)
    learnt: ClassVar[tuple[str, ...]] = ("only",)
    only: Literal["unread", "my_reply_owed", "their_reply_owed"] | None = None

    def run(self, context: Context) -> Found:
        most, only = _DIGESTED if self.only else _LATEST, self.only
        request = agenda.ListMail(
            only == "unread", only == "my_reply_owed", most + 1, only == "their_reply_owed"
        )
        found, kind = context.read(request), _KINDS[only]
        if not found:
            return Found(f"You have no {kind}.")
        lines = [cards.card(it, context.now, size=_GIST_CHARACTERS) for it in found[:most]]
        more = ["There is more: `hiro mail list` shows it."] * (len(found) > most)
        return Found("\n".join([f"Your latest {kind}:", *lines, *more]), found[:most])


class DraftEmail(Tool, frozen=True):
    """Write a mail, without sending it. to: addresses or names. reply: it answers their mail.
    correction: it revises the last draft."""

    name: ClassVar[str] = "draft_email"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"to": "Who is the mail to?"}
    addresses: ClassVar[tuple[str, ...]] = ("to",)
    learnt: ClassVar[tuple[str, ...]] = ("to", "reply", "correction")
    composed: ClassVar[tuple[str, ...]] = ("subject", "body")
    to: tuple[str, ...] | str
    subject: str
    body: str
    reply: bool | None = None
    correction: bool | None = None

    @classmethod
    def basis(cls, given: dict[str, Any], context: Context) -> Basis:
        match _starting_point(given, context):
            case Draft(letter=old):
                known = {"to": list(old.to), "subject": old.subject}
                text = _unsigned(old.body, context.owner)
                return Basis(known, revises=text, advice=_offer(context, f"{old.subject} {text}"))
            case Mail() as mail:
                to = given.get("to") or list(mail.reply_to or address_of(mail.sender))
                card = cards.card(mail, context.now, size=_GIST_CHARACTERS)
                advice = _offer(context, f"{mail.sender} {mail.subject} {own_text(mail)[:1000]}")
                return Basis({"to": to, "subject": _replying(mail.subject)}, card, advice=advice)
        return Basis(advice=_offer(context, ""))

    def run(self, context: Context) -> Write:
        to, subject = addresses(context, self.to, "to"), one_line(self.subject)
        letter = Letter(to, subject, _signed(self.body, context.owner))
        old, answered = self._corrected(letter, context), _answered(letter, context)
        if self.reply and not answered:
            answered = next((it for it in _latest_with(to, context) if _is_from(it, to)), None)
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
    addresses: ClassVar[tuple[str, ...]] = ("to",)
    to: tuple[str, ...] | str | None = None

    def run(self, context: Context) -> Write:
        drafts, whom = _drafts(context), ""
        if self.to and not says_nothing("".join(self.to)):
            to = _folded(addresses(context, self.to, "to"))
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


def _starting_point(given: dict[str, Any], context: Context) -> Draft | Mail | None:
    """The draft that a new one revises, or the mail that it answers or follows up."""
    if not isinstance(named := given.get("to") or (), str | list | tuple):
        return None
    try:
        people = addresses(context, named if isinstance(named, str) else tuple(map(str, named)), "")
    except HiroError:
        return None
    drafts = [it for it in _drafts(context) if context.has_shown(it)]
    if drafts and given.get("correction"):
        return drafts[-1] if not people or people == drafts[-1].letter.to else None
    read = _just_read(context)
    if not people:
        latest = [it for it in read if it.status == "received" and _is_latest(it, context)]
        # Of a digest, nothing says which mail is meant.
        return latest[0] if len({it.sender for it in latest}) == 1 else None
    theirs = [it for it in read if it.status == "received" and _is_from(it, people)]
    own = [it for it in read if it.status == "sent" and _folded(people) & _folded(it.to)]
    unseen = _latest_with(people, context) if given.get("reply") else []
    return next(iter((*theirs, *own, *unseen)), None)


def _offer(context: Context, thread: str) -> str:
    """Left to choose, a small model offers the time that was taken."""
    if (slot := just_proposed(context)) is None:
        return ""
    words = telling_words(slot.title)
    if words and thread and words.isdisjoint(key_words(thread)):
        return ""
    time = spans.describe(slot.start, slot.end, context.now.tzinfo)
    return f"Offer the new time that was proposed, and no other: {time}."


def _drafts(context: Context) -> list[Draft]:
    return every_page(lambda after: context.read(agenda.ListDrafts(after)))


def _folded(addresses: tuple[str, ...]) -> set[str]:
    return {it.lower() for it in addresses}


def _just_read(context: Context) -> list[Mail]:
    ids = dict.fromkeys(it.id for group in context.recent for it in group if it.kind == "Mail")
    return [context.read(agenda.ShowMail(it)) for it in list(ids)[:_MAILS_LOOKED_BACK] if it]


def _bearing(mail: Mail, query: str) -> str:
    """Without what it quotes, unless it was found by that."""
    own = own_text(mail)
    elsewhere = set(key_words(query)) - set(key_words(f"{mail.sender} {mail.subject} {own}"))
    return mail.text if not own or elsewhere & set(key_words(mail.text)) else own


def _is_latest(mail: Mail, context: Context) -> bool:
    groups = (group for group in context.recent if any(it.kind == "Mail" for it in group))
    return Reference.to(mail) in next(groups, ())


def _is_from(mail: Mail, people: tuple[str, ...]) -> bool:
    return bool(_folded(people) & _folded((*address_of(mail.sender), *mail.reply_to)))


def _latest_with(people: tuple[str, ...], context: Context) -> list[Mail]:
    """Theirs, the latest first; or any from or to them on a subject that the request names."""
    found = [it for one in people[:3] for it in context.read(agenda.SearchMail(one, 20))]
    words = set(key_words(" ".join(context.typed[-1:])))
    theirs = [it for it in found if _is_from(it, people)]
    own = [it for it in found if it.status == "sent" and _folded(people) & _folded(it.to)]
    named = [it for it in (*theirs, *own) if words & set(key_words(topic(it.subject)))]
    return sorted(named or theirs, key=lambda it: (it in theirs, it.date), reverse=True)


def _replying(subject: str) -> str:
    return f"Re: {one_line(topic(subject))}"[:1000]


def _signed(body: str, owner: str) -> str:
    """A model that does not know the name leaves a gap for it, such as "[Your name]"."""
    if not owner:
        return re.sub(r"(?i)\n\[your name\]\Z", "", body)
    body = re.sub(r"(?:(?<=\n)|(?<=, ))\[[^\[\]\n]{1,30}\]\Z", lambda _: owner, body.rstrip())
    closing = [it.rpartition(",")[2].strip(" -–—.") for it in body.splitlines()[-5:]]
    first = owner.split()[0].casefold()
    is_signed = any(it.casefold().split()[:1] == [first] and len(it.split()) < 5 for it in closing)
    if is_signed or body.casefold().rstrip(".").endswith(f" {first}"):
        return body
    return body + ("\n" if body.endswith(",") else "\n\n") + owner


def _unsigned(body: str, owner: str) -> str:
    """Or a model would add to a draft below its name."""
    for name in (owner, *owner.split()[:1]):
        body = body.rstrip().removesuffix(f"{name}.").removesuffix(name) if name else body
    return body.rstrip()


def _answered(letter: Letter, context: Context) -> Mail | None:
    """A mail from a recipient that this conversation has read: the closest in subject."""
    theirs = [it for it in _just_read(context) if _is_from(it, letter.to)]
    words = set(key_words(topic(letter.subject)))
    return max(theirs, key=lambda it: len(words & set(key_words(it.subject))), default=None)
