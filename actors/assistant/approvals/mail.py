"""The approval to send a draft."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from actors.assistant.approvals import drafts, states
from actors.assistant.approvals.kind import Kind, Terms
from actors.assistant.rules import agenda
from actors.assistant.rules.tables import Tables, require
from actors.text.addresses import lowercased
from protocol.agenda import Draft, Mail, OutgoingMail
from protocol.approvals import Approval, Card, EventScope, Field, RequestApproval
from protocol.errors import Code, HiroError


class SendEmailKind(Kind[OutgoingMail]):
    action = "send_email"
    through = "mail"

    @property
    def what(self) -> str:
        letter = self.scope
        parts = {
            "to": letter.to,
            "Cc": letter.cc,
            "Bcc": letter.bcc,
            "with": [it.name for it in letter.attachments],
        }
        said = "; ".join(f"{label} {', '.join(it)}" for label, it in parts.items() if it)
        return f'the mail "{letter.subject}" {said}'

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        if not self._is_drafted(tables, request.subject):
            raise HiroError(Code.NOT_FOUND, "That draft was sent, changed or discarded already.")
        if (outlet := tables.outlet("mail")) is None:
            raise HiroError(
                Code.DENIED,
                "I cannot send mail until you connect a mail account and let me send with it. "
                "It stays a draft.",
            )
        self._require_files(tables)
        draft = require(tables, Draft, request.subject, "draft", "mail drafts")
        warnings = (
            *self._recipients(tables, request.typed, key),
            *([] if draft.forwards else self._reply_address(tables)),
            *filter(None, [not_included(draft)]),
            *self._others(tables, key),
        )
        return Terms(self.scope, f"send {self.what}", request.subject, outlet, warnings)

    def describe(self, tables: Tables, approval: Approval) -> Card:
        letter = self.scope
        fields = [Field("From", approval.via)] if approval.via else []
        people = {"To": letter.to, "Cc": letter.cc, "Bcc": letter.bcc}
        fields += [Field(label, it) for label, it in people.items() if it]
        fields.append(Field("Subject", letter.subject))
        draft = tables.get(Draft, approval.subject)
        link = "Forwards" if draft and draft.forwards else "Answers"
        fields += [Field(link, it) for it in letter.references[-1:]]
        fields += [
            Field("Attached", f"{it.name} ({it.size:,} bytes, SHA-256 {it.sha256})")
            for it in letter.attachments
        ]
        return Card("Send a mail", tuple(fields), letter.body)

    def recheck(self, tables: Tables, approval: Approval) -> None:
        if not self._is_drafted(tables, approval.subject):
            states.deny(f"the draft is no longer what approval {approval.id} is for")
        self._require_files(tables)

    def carry_out(self, tables: Tables, approval: Approval, key: str) -> Mail:
        return tables.save(self.as_mail(approval, tables.now))

    def receipt(self, approval: Approval, record: Mail, now: datetime) -> str:
        return f"Sent {self.what}."

    def reconcile(self, tables: Tables, approval: Approval) -> list[Approval]:
        drafts.follow(tables, approval, self.scope)
        return []

    def as_mail(self, approval: Approval, now: datetime) -> Mail:
        letter = self.scope
        sender, seen = approval.via or "me", (*letter.to, *letter.cc)
        mail = Mail(0, sender, seen, letter.subject, letter.body, now, "sent", approval.account)
        names = tuple(it.name for it in letter.attachments)
        return replace(
            mail, references=letter.references, attachments=names, cc=letter.cc, bcc=letter.bcc
        )

    def _require_files(self, tables: Tables) -> None:
        for it in (it for it in self.scope.attachments if not tables.has_file(it.sha256)):
            raise HiroError(
                Code.CONFLICT,
                f"Hiro no longer has {it.name}, since the draft was without it for over a day. "
                "Attach it again with `hiro mail edit`.",
            )

    def _is_drafted(self, tables: Tables, draft_id: int) -> bool:
        draft = tables.get(Draft, draft_id)
        return draft is not None and (draft.letter, draft.status) == (self.scope, "draft")

    def _recipients(self, tables: Tables, typed: tuple[str, ...], key: str) -> Iterator[str]:
        letter = self.scope
        # A command has no conversation, so there nobody knows who wrote the address.
        why = "is not one that you have written to before"
        if states.turn_of(key) != key:
            why = "did not come from you, but from text that someone else wrote"
        for address in letter.recipients:
            mails = tables.mail.exchanged(address, "sent")
            sent = (it for mail in mails for it in (*mail.to, *mail.bcc))
            if address.lower() not in map(str.lower, (*typed, *sent)):
                yield f"{address} {why}. Check it."

    def _reply_address(self, tables: Tables) -> Iterator[str]:
        letter = self.scope
        for address in letter.to:
            for mail in agenda.mail_from(tables, address) if letter.references else ():
                if mail.message_id == letter.references[-1] and set(mail.reply_to) - set(letter.to):
                    yield f"{address} asked for replies to go to {', '.join(mail.reply_to)}."

    def _others(self, tables: Tables, key: str) -> Iterator[str]:
        for it in states.still_open(tables):
            if it.turn == states.turn_of(key) and isinstance(it.scope, EventScope):
                yield f"It may tell of the event in approval {it.id}. Decide that one first."
        people = lowercased(self.scope.recipients)
        for it in tables.with_outcome("unknown"):
            if isinstance(it.scope, OutgoingMail) and not people.isdisjoint(
                lowercased(it.scope.recipients)
            ):
                yield f'"{it.scope.subject}" (approval {it.id}) may have reached them already.'


def not_included(draft: Draft) -> str:
    """Return a sentence naming the original's attachments that a forward omits, or ""."""
    if not draft.left_out:
        return ""
    return (
        f"The original's attachments are not included: {', '.join(draft.left_out)}. "
        f"`hiro mail edit {draft.id} --with-attachments` adds them."
    )
