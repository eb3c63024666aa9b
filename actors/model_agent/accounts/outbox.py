"""Sending mail: frozen when it is approved, held back for a delay, and handed over at most once."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime, timedelta

from msgspec.structs import replace

from actors.assistant.approvals import states
from actors.assistant.approvals.mail import SendEmailKind
from actors.assistant.rules.tables import once
from actors.assistant.time import moments
from actors.assistant.world import Result
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.message import compose
from actors.model_agent.accounts.outcomes import record
from launcher.connector import single_report
from protocol.accounts import Account
from protocol.agenda import OutgoingMail
from protocol.approvals import Approval, Outcome, OutcomeState, Perform, Performed, Refusal, Verify
from protocol.cancel import Cancel
from protocol.codec import plain
from protocol.errors import Code, HiroError
from protocol.mail_jobs import FileSent, Submit, Submitted
from store.assistant.accounts import Intent
from store.assistant.tables import StoredTables

#: A mail that could not go in this time is no longer what the owner meant to send.
RETRY_PERIOD = timedelta(hours=1)
_FIRST_RETRY = timedelta(seconds=15)
_MAY_HAVE_GONE = "It may have been delivered, and Hiro will not send it again unless you ask."

#: Opens a transaction that a drain waits for, and gives the token that bounds it.
Guard = Callable[[], AbstractContextManager[Cancel]]


class Outbox:
    def __init__(self, connectors: Connectors) -> None:
        self._connectors = connectors

    def perform(self, approval: Approval, key: str, cancel: Cancel) -> Result[Performed] | None:
        """Queue an approved mail. One that has been handed to the server is never queued again."""
        if approval.account is None or approval.status == "used":
            return None
        with self._connectors.writing() as tables:
            return once(tables, key, Perform(approval.id), lambda: self._queue(tables, approval.id))

    def next_at(self) -> datetime | None:
        with self._connectors.reading() as tables:
            queued = tables.with_outcome("queued")
        return min((it.outcome.at for it in queued if it.outcome), default=None)

    def recover(self) -> None:
        """At start-up, mark interrupted sends as unknown, since they may have arrived."""
        with self._connectors.reading() as tables:
            cut_off = [
                it for it in tables.with_outcome("working") if it.action == SendEmailKind.action
            ]
        for approval in cut_off:
            self._end(approval, "unknown", f"Hiro was stopped while sending it. {_MAY_HAVE_GONE}")

    def send_due(self, guard: Guard = lambda: nullcontext(Cancel())) -> None:
        with self._connectors.reading() as tables:
            queued = tables.with_outcome("queued")
        for approval in (it for it in queued if it.outcome and it.outcome.at <= tables.now):
            with guard() as cancel:
                self._send(approval, cancel)

    def _queue(self, tables: StoredTables, approval_id: int) -> Performed:
        approval = states.require_yes(tables, approval_id)
        mail = _mail(approval)
        mail.recheck(tables, approval)
        name, settings = approval.account or "", self._connectors.settings.accounts
        if (queued := approval.outcome) is None:
            outlet = tables.outlet("mail", name)
            if outlet is None or outlet.via != approval.via:
                states.deny(f"the account {name} is off, read-only or changed")
            tables.accounts.require_room(name, settings.writes_per_hour)
            send_at = moments.after(tables.now, timedelta(seconds=settings.send_delay_seconds))
            message_id, message = compose(
                mail.scope, outlet.via or "", send_at, tables.files.content
            )
            tables.accounts.intend(approval.id, name, message_id, message)
            tables.accounts.audit(name, approval.action, "started", approval.id)
            approval = record(tables, approval.id, queued := Outcome("queued", send_at))
        text = (
            f"Queued {mail.what}. It is not sent until "
            f"{queued.at.astimezone(tables.now.tzinfo):%H:%M:%S}, and until then "
            f"`hiro approvals revoke {approval.id}` cancels it."
        )
        return Performed(text, plain(approval), True, Verify(Approval.__name__, approval.id))

    def _send(self, approval: Approval, cancel: Cancel) -> None:
        connectors, letter, handed_over = self._connectors, _mail(approval).scope, False

        def hand_over() -> None:
            """Mark the mail as being sent. This is the last moment at which it can be revoked."""
            nonlocal handed_over
            with connectors.writing() as tables:
                self._require_queued(tables, approval)
                record(tables, approval.id, Outcome("working", tables.now))
            handed_over = True

        try:
            with connectors.reading() as tables:
                intent, account = self._require_queued(tables, approval)
            job = Submit(letter.recipients, intent.content)
            with connectors.job(job, account, cancel, before_commit=hand_over) as reports:
                # Take only the first report: it stands even if closing the connection fails.
                answer = single_report(Submitted, iter([next(reports)]))
        except HiroError as error:
            if handed_over and error.code not in (Code.UNAVAILABLE, Code.DENIED):
                self._end(approval, "unknown", f"{error.message} {_MAY_HAVE_GONE}")
            elif error.code in (Code.DENIED, Code.NOT_FOUND):
                self._end(approval, "failed", f"{error.message} It stays a draft.")
            else:
                self._put_off(approval, error.message)
            return
        refused = tuple(Refusal(*it) for it in answer.refused.items())
        if not answer.accepted:
            self._end(approval, "failed", "It stays a draft.", refused)
            return
        with connectors.writing() as tables:
            to, cc, bcc = (
                tuple(it for it in people if it not in answer.refused)
                for people in (letter.to, letter.cc, letter.bcc)
            )
            reached = SendEmailKind(replace(letter, to=to, cc=cc, bcc=bcc))
            mail = replace(reached.as_mail(approval, tables.now), message_id=intent.name)
            is_kept = tables.accounts.intent(approval.id) is not None  # Unless disconnected.
            mail_id = tables.mail.sent_as(account.name, intent.name)
            mail_id = mail_id or (tables.save(mail).id if is_kept else None)
            record(
                tables, approval.id, Outcome("done", tables.now, "", refused, mail_id), tells=True
            )
            tables.files.free(it.sha256 for it in letter.attachments)
        connectors.wake_chores()
        self._file(FileSent(intent.name, intent.content), account, approval, cancel)

    def _require_queued(self, tables: StoredTables, was: Approval) -> tuple[Intent, Account]:
        approval = states.find(tables, was.id)
        intent = tables.accounts.intent(was.id)
        if intent is None or approval.outcome is None or approval.outcome.state != "queued":
            raise HiroError(Code.DENIED, "It was cancelled.")
        delay = timedelta(seconds=self._connectors.settings.accounts.send_delay_seconds)
        too_late = tables.now > datetime.fromisoformat(intent.at) + delay + RETRY_PERIOD
        if too_late or tables.now >= approval.expires_at:
            raise HiroError(
                Code.DENIED, f"It could not be sent in time. {approval.outcome.detail}".strip()
            )
        return intent, tables.accounts.usable(intent.account)

    def _put_off(self, approval: Approval, reason: str) -> None:
        """Schedule a retry with exponential backoff, and notify the owner."""
        with self._connectors.writing() as tables:
            if _is_under_way(tables, approval) and (intent := tables.accounts.intent(approval.id)):
                wait = max(_FIRST_RETRY, tables.now - datetime.fromisoformat(intent.at))
                at = moments.after(tables.now, min(wait, RETRY_PERIOD / 6))
                record(tables, approval.id, Outcome("queued", at, reason))
                text = f"You asked to {approval.summary}. {reason} Hiro tries again for an hour."
                key = f"outcome:{approval.id}:queued"
                tables.notifications.add(key, "outcome", "Not sent yet", text, approval.id)
        self._connectors.wake_chores()

    def _end(
        self,
        approval: Approval,
        state: OutcomeState,
        detail: str,
        refused: tuple[Refusal, ...] = (),
    ) -> None:
        with self._connectors.writing() as tables:
            if _is_under_way(tables, approval):
                record(tables, approval.id, Outcome(state, tables.now, detail, refused), tells=True)
        self._connectors.wake_chores()

    def _file(self, job: FileSent, account: Account, approval: Approval, cancel: Cancel) -> None:
        """File a copy in Sent.
        Never retried, as that could file it twice; the mail is sent either way."""
        outcome, detail = "done", ""
        try:
            with self._connectors.job(job, account, cancel) as reports:
                for skipped in reports:
                    outcome, detail = "failed", getattr(skipped, "reason", "")
        except HiroError as error:
            outcome, detail = "failed", error.message
        with self._connectors.writing() as tables:
            tables.accounts.audit(account.name, "file_sent", outcome, approval.id, detail)


def _mail(approval: Approval) -> SendEmailKind:
    assert isinstance(approval.scope, OutgoingMail)
    return SendEmailKind(approval.scope)


def _is_under_way(tables: StoredTables, approval: Approval) -> bool:
    return states.has_outcome(states.find(tables, approval.id), "queued", "working")
