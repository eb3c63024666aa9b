"""The readiness gates that inject failures. They run the real code with the owner's settings, on a
scratch database and against a listener that hangs up."""

import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from actors.assistant.rules import approvals
from actors.assistant.rules.dispatch import apply
from actors.model_agent.accounts.calendars import Calendars
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.events import Events
from actors.model_agent.accounts.outbox import Outbox
from protocol import connector as jobs
from protocol import mail_jobs
from protocol.accounts import Account, AccountStatus, Credential, Endpoint
from protocol.agenda import AddDraft, ListEvents, OutgoingMail, Slot
from protocol.approvals import (
    Approval,
    Decide,
    GetApproval,
    Perform,
    RequestApproval,
    Scope,
    UndoEvent,
)
from protocol.cancel import Cancel
from protocol.client import new_request_id
from protocol.errors import Code, HiroError
from protocol.message import Request, Update
from protocol.phone_chat import Outgoing, Say
from store.database import Database
from store.schema import ASSISTANT

_SHORTEST_DELAY = 1.0


class SelfTest:
    def __init__(self, real: Connectors, account: Account, cancel: Cancel) -> None:
        self._real = real
        self._account = account
        self._cancel = cancel
        self._stack = ExitStack()
        self._now = real.now()
        self._calls = 0

    def __enter__(self) -> Self:
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), "data")
        folder.mkdir()
        database = self._stack.enter_context(Database(ASSISTANT, folder))
        real = self._real
        self._scratch = Connectors(database, real.home, real.settings, real.zone, lambda: self._now)
        listener = self._stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(0.2)
        threading.Thread(target=self._hang_up, args=(listener,), daemon=True).start()
        decoy = Endpoint(*listener.getsockname())
        is_chat, scheme = self._account.is_chat, "https" if self._account.feed else "json"
        self._stand_in = Account(
            *(self._account.name, self._account.kind),
            Credential("password-command", f"echo {'0:0' if is_chat else f'{scheme}://{decoy}'}"),
            f"https://{decoy}/" if is_chat else f"imaps://{decoy}",
            *(f"smtps://{decoy}", "nobody", "nobody@example.com"),
            endpoints=(decoy,),
            read=True,
            write=True,
            calendars_url=f"https://{decoy}/",
            surveyed=True,
            feed=self._account.feed,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def refusal(self) -> str:
        """Check that a write without permission is refused, even if every other check fails."""
        job = mail_jobs.Submit((), b"") if self._account.is_copied else self._message()
        error = self._error(lambda: self._run(job, replace(self._stand_in, write=False)))
        _require(error is not None and error.code is Code.DENIED and not self._calls, "a write")
        return "A test write without that right was refused."

    def audit(self) -> str:
        with self._scratch.writing() as tables:
            tables.accounts.audit(self._account.name, "gate", "done")
            _require(not tables.accounts.audit_gives_way(), "a change to the audit log")
            guards = tables.accounts.audit_guards()
        with self._real.reading() as tables:
            if tables.accounts.audit_guards() != guards:
                raise HiroError(
                    Code.DENIED, "The audit log's triggers have been changed. Restore a backup."
                )
        return "A test entry could not be changed or deleted, and your log has the same triggers."

    def rate_limit(self) -> str:
        name, settings = self._account.name, self._real.settings.accounts
        is_chat = self._account.is_chat
        limit = settings.chat_messages_per_hour if is_chat else settings.writes_per_hour
        with self._scratch.writing() as tables:
            for _ in range(limit):
                tables.accounts.require_room(name, limit)
                tables.accounts.audit(name, "gate", "started")
            error = self._error(lambda: tables.accounts.require_room(name, limit))
        _require(error is not None, f"write {limit + 1} of the hour")
        self._now += timedelta(hours=2)
        return f"Of {limit + 1} test writes in an hour, the last was refused."

    def safe_failure(self) -> str:
        self._connect()
        if self._account.kind == "calendar":
            day = ListEvents(self._now, self._now + timedelta(1))
            sound = Calendars(self._scratch).agenda(day, self._cancel).stale
            shown = "the calendar was marked as not known, and not as free"
        elif self._account.kind == "mail":
            approval = self._queue_a_mail()
            self._now += timedelta(seconds=self._real.settings.accounts.send_delay_seconds)
            Outbox(self._scratch).send_due()
            sound = self._state(approval) == "queued"
            shown = "a test mail stayed queued, and was not reported as sent"
        else:
            sound = self._error(lambda: self._run(self._message(), self._stand_in)) is not None
            shown = "a test push was reported as not delivered"
        if not (sound and self._calls):
            raise HiroError(Code.DENIED, "A server that hangs up was not reported as failing.")
        return f"Against a test server that hangs up, {shown}."

    def reversibility(self) -> str:
        if not self._account.write:
            return "It cannot write, so there is nothing to take back."
        if not self._account.is_copied:
            return "A push cannot be taken back, but changes nothing and goes to you alone."
        return self._cancel_a_mail() if self._account.kind == "mail" else self._undo_an_event()

    def _message(self) -> jobs.Job:
        if self._account.is_chat:
            return Say("0", Outgoing(0, 0, True, "test", (Update("text", "Test"),)))
        return jobs.Push("", "Test")

    def _cancel_a_mail(self) -> str:
        delay = self._real.settings.accounts.send_delay_seconds
        if delay < _SHORTEST_DELAY:
            raise HiroError(
                Code.DENIED, "A mail could not be cancelled. Raise [accounts] send_delay_seconds."
            )
        self._now += timedelta(hours=2)
        approval, calls, outbox = self._queue_a_mail(), self._calls, Outbox(self._scratch)
        outbox.send_due()
        self._decide(approval, "revoked")
        self._now += timedelta(seconds=delay)
        outbox.send_due()
        _require((self._state(approval), self._calls) == ("cancelled", calls), "a cancelled mail")
        return f"A test mail was held for {delay:g} s, was cancelled in that time, and never left."

    def _undo_an_event(self) -> str:
        with self._scratch.writing() as tables:
            tables.accounts.remove(self._account.name)
        slot = Slot("Test", self._now, self._now + timedelta(hours=1))
        approval = self._approved(slot)
        self._do(Perform(approval.id))
        events = Events(self._scratch, Calendars(self._scratch))
        events.undo(UndoEvent(approval.id), new_request_id(), self._cancel)
        _require(not self._do(ListEvents(slot.start, slot.end)).events, "an event that was undone")
        return "A test event in a scratch calendar was booked and taken back."

    def _queue_a_mail(self) -> Approval:
        letter = OutgoingMail(("nobody@example.com",), "Test", new_request_id())
        approval = self._approved(letter, self._do(AddDraft(letter)).id)
        Outbox(self._scratch).perform(approval, new_request_id(), self._cancel)
        return approval

    def _connect(self) -> None:
        with self._scratch.writing() as tables:
            tables.accounts.save(AccountStatus(self._stand_in, True, (), self._now))

    def _approved(self, scope: Scope, subject: int = 0) -> Approval:
        approval: Approval = self._do(RequestApproval(scope, subject))
        self._decide(approval, "approved")
        return approval

    def _decide(self, approval: Approval, decision: Any) -> None:
        with self._scratch.writing() as tables:
            approvals.decide(tables, Decide(approval.id, decision))

    def _state(self, approval: Approval) -> str | None:
        outcome = self._do(GetApproval(approval.id)).outcome
        return outcome and str(outcome.state)

    def _do(self, request: Request[Any]) -> Any:
        with self._scratch.writing() as tables:
            return apply(tables, request, new_request_id()).value

    def _run(self, job: jobs.Job, account: Account) -> None:
        with self._scratch.job(job, account, self._cancel) as reports:
            list(reports)

    def _error(self, attempt: Callable[[], object]) -> HiroError | None:
        try:
            attempt()
        except HiroError as error:
            self._cancel.check()
            return error
        return None

    def _hang_up(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                with suppress(TimeoutError), listener.accept()[0]:
                    self._calls += 1


def _require(held: bool, what: str) -> None:
    if not held:
        raise HiroError(Code.DENIED, f"In a test, {what} got through. Please report this.")
