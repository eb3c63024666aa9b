"""Tools that write mail. None can attach a file, and none sends without an approval."""

import re
from contextlib import suppress
from typing import Any, ClassVar

from msgspec.structs import replace
from rapidfuzz import fuzz

from actors.assistant.answering import cards
from actors.assistant.approvals.mail import SendEmailKind, not_included
from actors.assistant.policy.decision import Effect
from actors.assistant.rules import mail_replies
from actors.assistant.rules.inbox import own_text, topic
from actors.assistant.time import spans
from actors.assistant.tools import mail_lookup
from actors.assistant.tools.calendar import just_proposed
from actors.assistant.tools.event_lookup import telling_words
from actors.assistant.tools.mail_lookup import is_from
from actors.assistant.tools.people import address_of, addresses
from actors.assistant.tools.record_lookup import Candidate
from actors.assistant.tools.tool import Basis, Context, Found, QuestionError, Tool, Write, one_line
from actors.assistant.words import is_only_stop_words, key_words
from actors.text.addresses import ADDRESS, lowercased
from protocol import agenda
from protocol.agenda import Draft, Mail, OutgoingMail
from protocol.approvals import RequestApproval
from protocol.errors import HiroError
from protocol.mail import ReplyRecipients
from protocol.records import every_page

_GIST_CHARACTERS = 200
#: Arguments that change a draft without changing its text.
_ENVELOPE = ("cc", "bcc", "reply_all", "attach", "without")
#: A clause with at most this many words besides names does not concern the text.
_BARE = 3
_TO_ALL = "Greet them all."
_COVERING = "The mail is forwarded below, so write only a line to go above it."


class DraftEmail(Tool, frozen=True):
    """Write a mail, without sending it. to, cc, bcc: addresses or names. reply: it answers their
    mail. correction: it revises the last draft. forward: which mail to pass on. attach: a file
    that the user wants on it. without: whom to take off it."""

    name: ClassVar[str] = "draft_email"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"to": "Who is the mail to?"}
    addresses: ClassVar[tuple[str, ...]] = ("to", "cc", "bcc")
    learnt: ClassVar[tuple[str, ...]] = ("to", "reply", "correction", "forward", *_ENVELOPE)
    composed: ClassVar[tuple[str, ...]] = ("subject", "body")
    to: tuple[str, ...] | str
    subject: str
    body: str
    reply: bool | None = None
    reply_all: bool | None = None
    correction: bool | None = None
    forward: str | None = None
    cc: tuple[str, ...] | str | None = None
    bcc: tuple[str, ...] | str | None = None
    attach: str | None = None
    without: tuple[str, ...] | str | None = None

    @classmethod
    def basis(cls, given: dict[str, Any], context: Context) -> Basis:
        match _starting_point(given, context):
            case Draft() as draft:
                old = draft.letter
                known: dict[str, Any] = {"to": list(old.to), "subject": old.subject}
                if _is_about_the_envelope(given, context):
                    return Basis(known | {"body": old.body})
                text = _unsigned(_parts(draft)[0], context.owner)
                return Basis(known, revises=text, advice=_offer(context, f"{old.subject} {text}"))
            case Mail() as mail if given.get("forward"):
                return Basis({"subject": one_line(mail.subject) or "Fwd:"}, advice=_COVERING)
            case Mail() as mail:
                to = given.get("to") or list(mail.reply_to or address_of(mail.sender))
                card = cards.card(mail, context.now, size=_GIST_CHARACTERS)
                advice = _offer(context, f"{mail.sender} {mail.subject} {own_text(mail)[:1000]}")
                advice = f"{advice} {_TO_ALL * bool(given.get('reply_all'))}".strip()
                return Basis({"to": to, "subject": _replying(mail.subject)}, card, advice=advice)
        return Basis(advice=_offer(context, ""))

    def run(self, context: Context) -> Found | Write:
        if self.correction and self.reply_all:
            old = _to_revise(_people(self.to, context), context)
            if old and old.letter.cc:  # It already goes to everyone not removed.
                return replace(self, to=old.letter.to, reply_all=None).run(context)
        request, original = self._first_version(context)
        if old := self._corrected(request.letter, context):
            request = self._in_place_of(old, request, context)
        letter = mail_replies.with_valid_recipients(self._less(request.letter, context))
        if old and self.attach and letter == old.letter:
            return Found(_how_to_attach(old), [old], announce=True)

        def receipt(draft: Draft) -> str:
            said = f"Drafted {describe(letter)} (not sent): {one_line(_parts(draft)[0])}"
            whose = f" from {one_line(original.sender)}" if original else ""
            below = f"The forwarded mail{whose} is below that." * bool(draft.forwards)
            instead = f"It replaces draft {old.id}, which can no longer be sent." if old else ""
            files = not_included(draft) or _how_to_attach(draft) * bool(self.attach)
            return " ".join(filter(None, (said.strip(), below, instead, files)))

        request, quoted = replace(request, letter=letter), [original] if original else []
        return Write(request, f"draft {describe(letter)}", receipt, old, quoted=quoted)

    def _first_version(self, context: Context) -> tuple[agenda.AddDraft, Mail | None]:
        """Build the draft request,
        and return the mail that it forwards or replies to all on, if any."""
        cc, bcc = addresses(context, self.cc or (), "cc"), addresses(context, self.bcc or (), "bcc")
        body = _signed(self.body, context.owner) if self.body.strip() else ""
        if self.forward:
            to = addresses(context, self.to, "to")
            mail = mail_lookup.meant(self.forward, "forward", context)
            letter = mail_replies.forward_letter(mail, to, mail_replies.parted(body)[0], cc, bcc)
            return agenda.AddDraft(letter, forwards=mail.id), mail
        if self.reply_all:
            shared = mail_lookup.to_answer_all(_people(self.to, context), self.subject, context)
            if shared is None:
                raise QuestionError("Which mail should I answer?")
            everyone = context.read(ReplyRecipients(shared.id, all=True))
            letter = mail_replies.reply_letter(shared, everyone, body, cc, bcc)
            return agenda.AddDraft(letter, shared.id), shared
        to = addresses(context, self.to, "to")
        letter = OutgoingMail(to, one_line(self.subject), body, cc=cc, bcc=bcc)
        answered = _answered(letter, context, unread_too=bool(self.reply))
        return agenda.AddDraft(letter, answered.id if answered else None), None

    def _corrected(self, new: OutgoingMail, context: Context) -> Draft | None:
        """Return the draft being revised: as the model says,
        or else a similar one in this conversation."""
        if self.correction is not None:
            return _to_revise(new.to, context) if self.correction else None
        for draft in (it for it in reversed(_drafts(context)) if context.has_shown(it)):
            old = draft.letter
            alike = topic(old.subject).casefold() == topic(new.subject).casefold() or (
                fuzz.ratio(old.body[:2000].lower(), new.body[:2000].lower()) >= 85
            )
            if alike and lowercased(old.to) == lowercased(new.to):
                return draft
        return None

    def _in_place_of(self, old: Draft, new: agenda.AddDraft, context: Context) -> agenda.AddDraft:
        """Build a request that replaces `old`, keeping whatever the correction does not mention."""
        was, letter = old.letter, new.letter
        # Copies and files were chosen for those people, and for no others.
        if not lowercased(letter.to).isdisjoint(lowercased(was.recipients)):
            bcc = (*(it for it in was.bcc if it not in letter.cc), *letter.bcc)
            letter = replace(letter, cc=(*was.cc, *letter.cc), bcc=bcc, attachments=was.attachments)
        letter = mail_replies.hide_bcc_recipients(letter)
        if old.forwards and not new.forwards:
            note = mail_replies.parted(self.body)[0]
            body = f"{_signed(note, context.owner) if note else ''}\n\n{_parts(old)[1]}".lstrip()
            return agenda.AddDraft(replace(letter, body=body), None, old.id, forwards=old.forwards)
        if not (new.answers or new.forwards) and lowercased(letter.to) == lowercased(was.to):
            letter = replace(letter, references=was.references)
        return replace(new, letter=letter, replaces=old.id)

    def _less(self, letter: OutgoingMail, context: Context) -> OutgoingMail:
        if not (self.correction or self.reply_all):
            return letter
        gone = set[str]()
        for name in [self.without] if isinstance(self.without, str) else self.without or ():
            # Someone who has only ever had a copy is known by their address alone.
            fitting = [it for it in letter.recipients if {*key_words(name)} <= {*key_words(it)}]
            gone |= lowercased(
                fitting if len(fitting) == 1 else addresses(context, name, "without")
            )
        to, cc, bcc = (
            tuple(it for it in people if it.lower() not in gone)
            for people in (letter.to, letter.cc, letter.bcc)
        )
        return replace(letter, to=to or cc, cc=cc, bcc=bcc)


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
        if self.to and not is_only_stop_words("".join(self.to)):
            to = lowercased(addresses(context, self.to, "to"))
            drafts = [it for it in drafts if to <= lowercased(it.letter.to)]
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


def describe(letter: OutgoingMail) -> str:
    return SendEmailKind(letter).what


def _starting_point(given: dict[str, Any], context: Context) -> Draft | Mail | None:
    """The draft that a new one revises, or the mail that it answers, follows up or forwards."""
    if not isinstance(named := given.get("to") or (), str | list | tuple):
        return None
    named = named if isinstance(named, str) else tuple(map(str, named))
    with suppress(HiroError):
        is_to_all = bool(given.get("reply_all"))
        people = _people(named, context) if is_to_all else addresses(context, named, "")
        if given.get("correction") and (draft := _to_revise(people, context)):
            return draft if lowercased(people) <= lowercased(draft.letter.recipients) else None
        if forward := given.get("forward"):
            return mail_lookup.meant(str(forward), "forward", context)
        if is_to_all:
            return mail_lookup.to_answer_all(people, "", context)
        return mail_lookup.to_answer(people, context, unread_too=bool(given.get("reply")))
    return None


def _to_revise(people: tuple[str, ...], context: Context) -> Draft | None:
    """Pick the draft to revise: one to `people`, the conversation's latest,
    or one the request names."""
    drafts = sorted(_drafts(context), key=lambda it: (context.has_shown(it), it.id), reverse=True)
    in_hand = list(filter(context.has_shown, drafts))
    words = set(key_words(" ".join(context.typed[-1:])))

    def is_named(letter: OutgoingMail) -> bool:
        names = " ".join(it.partition("@")[0] for it in letter.to)
        return not words.isdisjoint(key_words(f"{topic(letter.subject)} {names}"))

    if people:
        theirs = (it for it in drafts if lowercased(people) <= lowercased(it.letter.recipients))
        return next(iter((*theirs, *in_hand)), None)
    return next(iter((*in_hand, *(it for it in drafts if is_named(it.letter)))), None)


def _people(named: tuple[str, ...] | str, context: Context) -> tuple[str, ...]:
    """Resolve names, or return (): for a reply to all, a model may give "everyone" or a subject."""
    try:
        return addresses(context, named, "")
    except QuestionError:
        return ()


def _is_about_the_envelope(given: dict[str, Any], context: Context) -> bool:
    named = set(key_words(" ".join(str(given.get(it) or "") for it in _ENVELOPE)))
    parts = re.split(r"[,;] |\. | and ", " ".join(context.typed[-1:]))
    clauses = [words for it in parts if len(words := set(key_words(it))) > 1]
    is_bare = all(len(it - named) <= _BARE and (it & named or len(clauses) == 1) for it in clauses)
    return bool(named) and is_bare


def _parts(draft: Draft) -> tuple[str, str]:
    """Split a draft's body into the owner's own text and the forwarded mail."""
    return mail_replies.parted(draft.letter.body) if draft.forwards else (draft.letter.body, "")


def _how_to_attach(draft: Draft) -> str:
    return f"Only you can attach a file, with `hiro mail edit {draft.id} --attach FILE`."


def _offer(context: Context, thread: str) -> str:
    """Tell the model to offer the proposed time.
    Left to choose, a small one offers the busy time."""
    if (slot := just_proposed(context)) is None:
        return ""
    words = telling_words(slot.title)
    if words and thread and words.isdisjoint(key_words(thread)):
        return ""
    time = spans.describe(slot.start, slot.end, context.now.tzinfo)
    return f"Offer the new time that was proposed, and no other: {time}."


def _drafts(context: Context) -> list[Draft]:
    return every_page(lambda after: context.read(agenda.ListDrafts(after)))


def _replying(subject: str) -> str:
    return f"Re: {one_line(topic(subject))}"[:1000]


def _signed(body: str, owner: str) -> str:
    """Sign the body, replacing a placeholder such as "[Your name]"."""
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
    """Strip the signature, or a model would add text below it."""
    for name in (owner, *owner.split()[:1]):
        body = body.rstrip().removesuffix(f"{name}.").removesuffix(name) if name else body
    return body.rstrip()


def _answered(letter: OutgoingMail, context: Context, *, unread_too: bool) -> Mail | None:
    """Guess the mail being answered: of those read from a recipient, the closest in subject."""
    mails = mail_lookup.just_read(context)
    if unread_too and not any(is_from(it, letter.to) for it in mails):
        mails = mail_lookup.latest_with(letter.to, context)
    words = set(key_words(topic(letter.subject)))

    def closeness(mail: Mail) -> tuple[object, ...]:
        return len(words & set(key_words(mail.subject))), mail.date

    return max((it for it in mails if is_from(it, letter.to)), key=closeness, default=None)
