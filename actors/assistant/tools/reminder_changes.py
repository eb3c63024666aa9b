"""Finding and changing a reminder, for the tools that take a record of any kind."""

from collections.abc import Sequence

from actors.assistant.rules.reminders import has_just_come
from actors.assistant.time import recurrence
from actors.assistant.tools.record_lookup import Candidate
from actors.assistant.tools.tool import Context, Write
from actors.assistant.words import is_only_stop_words, key_words
from protocol import reminders
from protocol.records import every_page
from protocol.reminders import Reminder, ReminderStatus

KIND = "reminder remind alarm timer wake daily weekly monthly recurring"


def with_status(context: Context, status: ReminderStatus) -> list[Reminder]:
    found = every_page(lambda after: context.read(reminders.ListReminders((status,), after)))
    return sorted(found, key=lambda it: it.due_at)


def candidates(context: Context) -> list[Candidate[Reminder]]:
    return list(map(_candidate, with_status(context, "active")))


def movable(context: Context) -> list[Candidate[Reminder]]:
    """Return active reminders and those just delivered, which can be rescheduled."""
    past = (it for it in with_status(context, "delivered") if has_just_come(it, context.now))
    return [*candidates(context), *map(_candidate, past)]


def just_heard(
    said: str, known: Sequence[Candidate[Reminder]], context: Context
) -> Reminder | None:
    """Return the latest just-delivered reminder that fits,
    as notifications are not in the conversation."""
    words = set() if is_only_stop_words(said) else set(key_words(said))
    if not words and context.recent and any(it.kind != "Reminder" for it in context.recent[0]):
        return None
    fitting = (it.record for it in known if words <= it.all_words)
    heard = [it for it in fitting if has_just_come(it, context.now)]
    return max(heard, key=lambda it: it.delivered_at or it.due_at, default=None)


def cancel(reminder: Reminder) -> Write:
    request, what = reminders.CancelReminder(reminder.id), f"the reminder {_label(reminder)}"
    return Write(request, f"cancel {what}", lambda _: f"Cancelled {what}.", reminder)


def move(reminder: Reminder, when: str, context: Context, *, snooze: bool) -> Write:
    snooze = snooze and not recurrence.repeats(when)
    request = reminders.ChangeReminder(reminder.id, when, context.now, snooze=snooze)
    return Write(request, f"move the reminder {_label(reminder)}", _receipt, reminder)


def reword(reminder: Reminder, text: str | None, when: str | None, context: Context) -> Write:
    request = reminders.ChangeReminder(reminder.id, when or None, context.now, text)
    return Write(request, f"reword the reminder {_label(reminder)}", _receipt, reminder)


def _receipt(reminder: Reminder) -> str:
    return f'The reminder "{reminder.text}" now comes {reminder.when}.'


def _candidate(reminder: Reminder) -> Candidate[Reminder]:
    return Candidate(reminder, reminder.text, _label(reminder), KIND)


def _label(reminder: Reminder) -> str:
    return f'"{reminder.text}" ({reminder.when})'
