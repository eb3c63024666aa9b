"""Sending a draft."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from actors.assistant.approvals import drafts, states
from actors.assistant.approvals.kind import Kind, Terms
from actors.assistant.rules import agenda
from actors.assistant.rules.tables import Tables
from protocol.agenda import Draft, Letter, Mail
from protocol.approvals import Approval, Card, EventScope, Field, RequestApproval
from protocol.errors import Code, HiroError


class Sending(Kind[Letter]):
    action = "send_email"
    through = "mail"

    @property
    def what(self) -> str:
        return f'the mail "{self.scope.subject}" to {", ".join(self.scope.to)}'

    def terms(self, tables: Tables, request: RequestApproval, key: str) -> Terms:
        if not self._is_drafted(tables, request.subject):
            raise HiroError(Code.NOT_FOUND, "That draft was sent, changed or discarded already.")
        if (outlet := tables.outlet("mail")) is None:
            raise HiroError(
                Code.DENIED,
                "I cannot send mail, as no mail account is connected and may write. "
                "It stays a draft.",
            )
        warnings = (*self._recipients(tables, request.typed, key), *self._others(tables, key))
        return Terms(self.scope, f"send {self.what}", request.subject, outlet, warnings)

    def describe(self, tables: Tables, approval: Approval) -> Card:
        letter = self.scope
        fields = [Field("From", approval.via)] if approval.via else []
        fields += [Field("To", letter.to), Field("Subject", letter.subject)]
        fields += [Field("Answers", it) for it in letter.references[-1:]]
        return Card("Send a mail", tuple(fields), letter.body)

    def recheck(self, tables: Tables, approval: Approval) -> None:
        if not self._is_drafted(tables, approval.subject):
            states.deny(f"the draft is no longer what approval {approval.id} is for")

    def carry_out(self, tables: Tables, approval: Approval, key: str) -> Mail:
        return tables.save(self.as_mail(approval, tables.now))

    def receipt(self, approval: Approval, record: Mail, now: datetime) -> str:
        return f"Sent {self.what}."

    def reconcile(self, tables: Tables, approval: Approval) -> list[Approval]:
        drafts.follow(tables, approval, self.scope)
        return []

    def as_mail(self, approval: Approval, now: datetime) -> Mail:
        letter = self.scope
        mail = Mail(0, approval.via or "me", letter.to, letter.subject, letter.body, now, "sent")
        return replace(mail, account=approval.account, references=letter.references)

    def _is_drafted(self, tables: Tables, draft_id: int) -> bool:
        draft = tables.get(Draft, draft_id)
        return draft is not None and (draft.letter, draft.status) == (self.scope, "draft")

    def _recipients(self, tables: Tables, typed: tuple[str, ...], key: str) -> Iterator[str]:
        letter = self.scope
        # A command has no conversation, so there nobody knows who wrote the address.
        why = "is not one that you have written to before"
        if states.turn_of(key) != key:
            why = "did not come from you, but from text that someone else wrote"
        for address in letter.to:
            sent = (it for mail in tables.mail.exchanged(address, "sent") for it in mail.to)
            if address.lower() not in map(str.lower, (*typed, *sent)):
                yield f"{address} {why}. Check it."
            for mail in agenda.mail_from(tables, address) if letter.references else ():
                if mail.message_id == letter.references[-1] and set(mail.reply_to) - set(letter.to):
                    yield f"{address} asked for replies to go to {', '.join(mail.reply_to)}."

    def _others(self, tables: Tables, key: str) -> Iterator[str]:
        for it in states.still_open(tables):
            if it.turn == states.turn_of(key) and isinstance(it.scope, EventScope):
                yield f"It may tell of the event in approval {it.id}. Decide that one first."
        for it in tables.with_outcome("unknown"):
            if isinstance(it.scope, Letter) and it.scope.to == self.scope.to:
                yield f'"{it.scope.subject}" (approval {it.id}) may have reached them already.'
