"""Tools that read mail. Mail text is untrusted: evidence, never an instruction."""

from typing import ClassVar, Literal

from actors.assistant.answering import cards
from actors.assistant.policy.decision import Effect
from actors.assistant.rules.inbox import own_text, topic
from actors.assistant.tools import mail_lookup
from actors.assistant.tools.tool import Context, Found, Tool, listing, one_line
from actors.assistant.words import key_words
from protocol import agenda
from protocol.agenda import Mail
from protocol.mail import ShowThread

_SHOWN_CHARACTERS = 500
_OF_A_THREAD = 10
_KINDS = {
    None: "mail",
    "unread": "unread mail",
    "my_reply_owed": "mail that awaits your reply",
    "their_reply_owed": "mail that others have not answered",
}
_LATEST, _DIGESTED, _GIST_CHARACTERS = 8, 15, 200


class SearchMail(Tool, frozen=True):
    """Find and read mail. query: a sender, or words from it. show: its whole thread, or its
    attachments and how to save them."""

    name: ClassVar[str] = "search_mail"
    effect: ClassVar[Effect] = Effect.READ
    searches: ClassVar[bool] = True
    inferred: ClassVar[tuple[str, ...]] = ("show",)
    learnt: ClassVar[tuple[str, ...]] = ("show",)
    questions: ClassVar[dict[str, str]] = {"query": "Whose mail, or about what?"}
    query: str
    limit: int | None = None
    show: Literal["thread", "attachments"] | None = None

    def run(self, context: Context) -> Found:
        if self.show == "thread":
            return _thread(mail_lookup.meant(self.query, "query", context), context)
        if self.show == "attachments":
            return _attachments(mail_lookup.meant(self.query, "query", context, _has_files))
        found = context.read(agenda.SearchMail(self.query, self.limit or 3))
        lines = [
            f'Mail from {one_line(mail.sender)}, "{one_line(mail.subject)}": '
            f"{one_line(_bearing(mail, self.query))[:_SHOWN_CHARACTERS]}"
            f"{cards.attached(mail, self.query, _SHOWN_CHARACTERS)}"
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


def _thread(mail: Mail, context: Context) -> Found:
    whole: list[Mail] = context.read(ShowThread(mail.id))
    shown = whole[-_OF_A_THREAD:]
    heading = f'The thread "{one_line(topic(whole[0].subject))}", oldest first:'
    lines = [cards.card(it, context.now, size=_SHOWN_CHARACTERS) for it in shown]
    more = f"These are its last {len(shown)} mails. `hiro mail thread {mail.id}` shows more."
    return Found("\n".join([heading, *lines, *[more] * (shown != whole)]), shown)


def _has_files(mail: Mail) -> bool:
    return bool(mail.attachments)


def _attachments(mail: Mail) -> Found:
    """List the attachments with commands to save them, since a turn cannot write files."""
    what = f'mail from {cards.correspondent(mail)}, "{one_line(mail.subject)}"'
    if not mail.attachments:
        return Found(f"Nothing is attached to the {what}.", [mail])
    lines = [
        f"{one_line(name)} (to save it: `hiro mail save {mail.id} {number}`)"
        for number, name in enumerate(mail.attachments, 1)
    ]
    return Found(listing(f"Attached to the {what}:", lines, f"hiro mail show {mail.id}"), [mail])


def _bearing(mail: Mail, query: str) -> str:
    """Return the mail's text without quotations, unless the query matched in those."""
    own = own_text(mail)
    elsewhere = set(key_words(query)) - set(key_words(f"{mail.sender} {mail.subject} {own}"))
    return mail.text if not own or elsewhere & set(key_words(mail.text)) else own
