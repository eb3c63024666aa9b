"""Notifies of due reminders and pending approvals.
Each notification is written in the same transaction as its state change, so it happens once."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from actors.assistant.approvals import states
from actors.assistant.time import dates, recurrence
from protocol.approvals import Approval
from protocol.reminders import Reminder
from store.assistant.tables import StoredTables

_LATE = timedelta(minutes=1)
_MAX_LISTED = 20
_MAX_COUNTED = 100


def fire(tables: StoredTables) -> None:
    """Add a notification for each punctual reminder, and a single one for all missed ones."""
    missed: list[tuple[Reminder, str]] = []
    for reminder in tables.due_reminders():
        if tables.now.timestamp() - reminder.due_at.timestamp() > _LATE.total_seconds():
            missed.append((reminder, _missed_line(reminder, tables.now)))
        else:
            tables.notifications.add(
                _key(reminder), "reminder", "Reminder", reminder.text, reminder.id
            )
        then = reminder.repeat and recurrence.following(reminder.repeat, tables.now)
        status = "active" if then else "delivered"
        tables.save(
            replace(
                reminder, status=status, due_at=then or reminder.due_at, delivered_at=tables.now
            )
        )
    if len(missed) == 1:
        ((reminder, line),) = missed
        title = "Late reminder"
        tables.notifications.add(_key(reminder), "reminder", title, line, reminder.id, late=True)
    elif missed:
        lines = [f"- {line}" for _, line in missed[:_MAX_LISTED]]
        if len(missed) > _MAX_LISTED:
            lines.append(f"and {len(missed) - _MAX_LISTED} more: `hiro reminders list --all`")
        title = f"{len(missed)} reminders were missed"
        tables.notifications.add(_key(missed[0][0]), "missed", title, "\n".join(lines), late=True)


def unannounced(tables: StoredTables) -> list[Approval]:
    waiting = (it for it in states.still_open(tables) if it.status == "pending")
    return [it for it in waiting if not tables.notifications.has(f"approval:{it.id}")]


def announce_approvals(tables: StoredTables) -> None:
    for it in unannounced(tables):
        title = f"Approval {it.id} is waiting"
        tables.notifications.add(f"approval:{it.id}", "approval", title, f"To {it.summary}.", it.id)


def _key(reminder: Reminder) -> str:
    return f"reminder:{reminder.id}:{reminder.due_at.timestamp():.0f}"


def _missed_line(reminder: Reminder, now: datetime) -> str:
    first = reminder.due_at.astimezone(now.tzinfo)
    more, then = 0, reminder.repeat and recurrence.following(reminder.repeat, first)
    while reminder.repeat and then and then.timestamp() <= now.timestamp() and more < _MAX_COUNTED:
        more, then = more + 1, recurrence.following(reminder.repeat, then)
    count = f"{more} or more" if more == _MAX_COUNTED else more
    since = f", and {count} {'time' if more == 1 else 'times'} since" if more else ""
    return f"{reminder.text} (was due {dates.describe(first.date(), first)}{since})"
