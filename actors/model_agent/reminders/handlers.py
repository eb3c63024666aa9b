"""The model-agent's handlers and chores for reminders and notifications."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from actors.model_agent.accounts.handlers import TICK_SECONDS, wake_at
from actors.model_agent.accounts.world import ConnectedWorld
from actors.model_agent.reminders import brief, due_reminders
from actors.model_agent.reminders.notices import relay_notices
from actors.model_agent.reminders.push import Pusher
from actors.model_agent.routines import give_brief
from actors.runtime.loop import Actor, Call
from actors.runtime.workers import Chore, Lane
from protocol import improve, reminders
from protocol.reminders import NOTIFICATIONS

_NOTICE_SECONDS = 60.0


def serve_reminders(
    actor: Actor, world: ConnectedWorld, on_notification: Callable[[], object]
) -> Chore:
    """Returns the chore that notifies, to be woken when there may be something to tell."""
    connectors, pusher = world.connectors, Pusher(world.connectors)
    pushing = partial(actor.transactions.bounded, "Push")
    announced, checked_commits = 0, -1
    next_at: datetime | None = None

    def tick() -> None:
        nonlocal checked_commits
        commits = connectors.database.commits
        if commits != checked_commits or (next_at and next_at <= connectors.now()):
            notify()
            checked_commits = commits
        wake_at(notifying, next_at, connectors.now())

    def notify() -> None:
        nonlocal announced, next_at
        with connectors.reading() as tables:
            has_work = tables.due_reminders() or due_reminders.unannounced(tables)
        if has_work:
            with actor.transactions.admitted("Remind"), connectors.writing() as tables:
                due_reminders.fire(tables)
                due_reminders.announce_approvals(tables)
        with connectors.reading() as tables:
            last, next_at = tables.notifications.last_id(), tables.next_reminder()
        if last != announced:
            announced = last
            actor.announce(NOTIFICATIONS)
            desktop.wake()
            phones.wake()
            on_notification()

    def look_around() -> None:
        if not actor.transactions.draining:
            give_brief(world)
            relay_notices(connectors, actor.address)
            notifying.wake()

    def page(request: reminders.ListNotifications, _: Call) -> reminders.Notifications:
        with connectors.reading() as tables:
            return tables.notifications.page(request)

    def coming(request: reminders.NextReminders, _: Call) -> list[reminders.Reminder]:
        with connectors.reading() as tables:
            return tables.next_reminders(request)

    def see(request: reminders.MarkSeen, _: Call) -> int:
        with connectors.writing() as tables:
            tables.notifications.see(request.up_to, request.first)
            return tables.notifications.unseen()

    notifying = actor.chore("reminders", tick, every=TICK_SECONDS)
    desktop = actor.chore("desktop", lambda: pusher.to_desktop(pushing), every=60)
    phones = actor.chore("phones", lambda: pusher.to_phones(pushing), every=30)
    actor.chore("notices", look_around, every=_NOTICE_SECONDS, topic=improve.TOPIC)
    actor.handle(reminders.ListNotifications, page)
    actor.handle(reminders.NextReminders, coming)
    actor.handle(reminders.MarkSeen, see)
    actor.handle(
        reminders.GetBrief,
        lambda it, call: brief.gather(world, call.cancel, fresh=it.fresh, with_lists=it.with_lists),
        lane=Lane(threads=2, capacity=32),
    )
    return notifying
