"""The model-agent's handlers and chores for accounts."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import get_args

from actors.assistant.approvals import facts
from actors.assistant.rules import approvals as rules
from actors.assistant.rules.dispatch import RULES
from actors.assistant.rules.tables import once, require
from actors.model_agent.accounts import calendar_pages, calendar_requests
from actors.model_agent.accounts.registry import Registry
from actors.model_agent.accounts.world import REACHING_OUT, ConnectedWorld
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Chore, Lane
from protocol import accounts, approvals, booking, phone_chat
from protocol.accounts import AccountStatus, Gate, Tally
from protocol.agenda import CalendarEvent, Dismiss
from protocol.calendar_pages import ViewEvent, ViewStretch
from protocol.cancel import Cancel
from protocol.control import Problem
from protocol.errors import Code, HiroError
from protocol.message import Update

_GRACE_SECONDS = 2.0
#: Kept small, since the owner's own writes wait for each batch.
_INDEXED_BETWEEN_WRITES = 200
TICK_SECONDS = 5.0


def serve_accounts(actor: Actor, world: ConnectedWorld) -> Chore:
    """Returns the chore that sends mail, to be woken when there may be some."""
    connectors, registry = world.connectors, Registry(world.connectors)
    # Separate from the quick lane, so that lists and approvals never wait for a server.
    reaching, bulk = Lane(threads=3, capacity=32), Lane(threads=2, capacity=8)

    def gated(
        run: Callable[[Cancel, Callable[[Gate], None]], AccountStatus], call: Call
    ) -> AccountStatus:
        status = run(call.cancel, lambda it: call.update(Update("progress", f"Checked {it.name}")))
        tried.pop(status.account.name, None)
        world.calendars.forget_failure(status.account.name)
        actor.refresh()
        syncing.wake()
        return status

    def disconnect(request: accounts.Disconnect, call: Call) -> accounts.Erased:
        erased = registry.disconnect(request.name, call.cancel)
        actor.refresh()
        return erased

    def take_in(request: accounts.Import, call: Call) -> Tally:
        copy = world.calendars if request.kind == "calendar" else world.mailboxes
        return copy.take_in(request.path, call.cancel, _progress(call))

    def sync(name: str, cancel: Cancel, progress: Callable[[int], object]) -> Tally:
        with connectors.reading() as tables:
            account = tables.accounts.get(name).account
        if not account.is_copied:
            raise HiroError(Code.INVALID, f"{name} is a phone, and has nothing to sync.")
        if account.kind == "mail":
            return world.mailboxes.sync(name, cancel, progress)
        return world.calendars.sync(name, cancel, progress)

    def keep_in_step() -> None:
        """Sync the accounts that are due.
        With no outside effect, it is no transaction, and a drain cuts it short."""
        cancel, give_way = Cancel(), actor.transactions.raise_if_draining
        give_way()
        for status in registry.listed():
            name, now = status.account.name, connectors.now()
            if status.on and status.account.syncs and _is_due(status, tried.get(name), now, every):
                give_way()
                try:
                    tried[name] = now
                    sync(name, cancel, lambda _: give_way())
                except HiroError as error:  # It is on the account's record.
                    if error.code is Code.DRAINING:
                        del tried[name]
        give_way()
        world.calendars.catch_up(cancel)
        world.events.settle(cancel)
        connectors.wake_chores()

    def send() -> None:
        world.outbox.recover()
        world.outbox.send_due(lambda: actor.transactions.bounded("SendMail"))
        wake_at(sending, world.outbox.next_at(), connectors.now())

    def drop_lapsed_facts() -> None:
        with connectors.reading() as tables:
            has_work = facts.lapsed(tables)
        if has_work:
            with actor.transactions.admitted("DropFacts"), connectors.writing() as tables:
                facts.drop_lapsed(tables)

    def index_mail() -> None:
        while not actor.transactions.draining and world.mailboxes.index_some(
            _INDEXED_BETWEEN_WRITES
        ):
            pass

    def search_gaps(*_: object) -> list[str]:
        with connectors.reading() as tables:
            return tables.mail.gaps()

    def dismiss(request: Dismiss, call: Call) -> CalendarEvent:
        def act() -> CalendarEvent:
            event = require(tables, CalendarEvent, request.event, "event", "calendar list")
            if event.status != "unreadable" or event.entry is None:
                raise HiroError(Code.INVALID, f"Event {event.id} can be read. Cancel it instead.")
            tables.calendar.dismiss(event.entry)
            return event

        with connectors.writing() as tables:
            return once(tables, call.id, request, act).value

    def recent(request: approvals.RecentApprovals, _: Call) -> list[approvals.Approval]:
        with connectors.reading() as tables:
            return [rules.shown(tables, it) for it in tables.recent_approvals(request)]

    def audit(request: accounts.ListAudit, _: Call) -> list[accounts.AuditEntry]:
        with connectors.reading() as tables:
            return tables.accounts.audit_page(request.after)

    tried: dict[str, datetime] = {}
    every = connectors.settings.accounts.sync_seconds
    syncing = actor.chore("sync", keep_in_step, every=min(every, 60))
    sending = actor.chore("outbox", send, every=60)
    world.mailboxes.index_some()  # So that the first search after an upgrade finds the newest.
    actor.chore("mail index", index_mail, every=60)
    actor.chore("held facts", drop_lapsed_facts, every=60)
    actor.details["accounts"] = lambda: [it.account.name for it in registry.known]
    actor.details[phone_chat.CONNECTED] = lambda: [
        it.account.name for it in registry.known if it.on and it.account.is_chat
    ]
    actor.problems.append(lambda: [_off(it) for it in registry.known if not it.on])
    for kind in RULES:
        lane = reaching if kind in REACHING_OUT else None
        actor.handle(kind, lambda it, call: world.call(it, call.id, call.cancel).value, lane=lane)
    actor.handle(approvals.RecentApprovals, recent)
    actor.handle(
        approvals.UndoEvent,
        lambda it, call: world.events.undo(it, call.id, call.cancel),
        lane=reaching,
    )
    for kind in get_args(booking.Asking):
        actor.handle(
            kind,
            lambda it, call: calendar_requests.ask(world, it, call.id, call.cancel),
            lane=reaching,
        )
    actor.handle(
        booking.ShowEvent,
        lambda it, call: calendar_requests.show_event(world, it.id, call.cancel),
        lane=reaching,
    )
    actor.handle(
        booking.ListFreeTimes,
        lambda it, call: calendar_requests.free_times(world, it, call.cancel),
        lane=reaching,
    )
    actor.handle(
        ViewStretch,
        lambda it, call: calendar_pages.view_stretch(world, it, call.cancel),
        lane=Lane(threads=2, capacity=32),
    )
    actor.handle(ViewEvent, lambda it, _: calendar_pages.view_event(world, it.id))
    actor.handle(Dismiss, dismiss)
    actor.handle(accounts.ListAccounts, lambda *_: registry.listed())
    actor.handle(accounts.MailSearchGaps, search_gaps)
    actor.handle(accounts.ListAudit, audit)
    actor.handle(accounts.Disconnect, disconnect, lane=reaching)
    actor.handle(
        accounts.Connect,
        lambda it, call: gated(partial(registry.connect, it.account), call),
        lane=bulk,
        grace=_GRACE_SECONDS,
    )
    actor.handle(
        accounts.CheckAccount,
        lambda it, call: gated(partial(registry.check, it.name), call),
        lane=bulk,
        grace=_GRACE_SECONDS,
    )
    actor.handle(accounts.Import, take_in, lane=bulk, grace=_GRACE_SECONDS)
    actor.handle(
        accounts.Sync,
        lambda it, call: sync(it.name, call.cancel, _progress(call)),
        lane=bulk,
        grace=_GRACE_SECONDS,
    )
    actor.handle(
        accounts.ExportCalendar,
        lambda it, call: world.calendars.export(Path(it.path), call.cancel),
        lane=bulk,
    )
    return sending


def wake_at(chore: Chore, moment: datetime | None, now: datetime) -> None:
    """Wake the chore at `moment`, checking every tick,
    since timers pause while the machine sleeps."""
    if moment is not None:
        wait = moment.timestamp() - now.timestamp()
        chore.again_within(min(wait + 0.01, TICK_SECONDS) if wait > 0 else TICK_SECONDS)


def _is_due(status: AccountStatus, tried: datetime | None, now: datetime, every: float) -> bool:
    """Whether to sync. Failed tries count too, since providers lock out a failing password."""
    times = (it for it in (status.synced_at, tried) if it is not None)
    return not any(0 <= now.timestamp() - it.timestamp() < every for it in times)


def _progress(call: Call) -> Callable[[int], None]:
    return lambda count: call.update(Update("progress", "Items read", count))


def _off(status: AccountStatus) -> Problem:
    return Problem(f"The account {status.account.name} is off. Run `hiro accounts check`.")
