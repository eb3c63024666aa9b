"""`hiro reminders`, `hiro notifications` and `hiro today`."""

import textwrap
from typing import get_args

from ops import terminal
from ops.cli import Arguments, report
from ops.connection import connect
from ops.owner_time import repeat_rule
from protocol import reminders
from protocol.records import every_page


def today(arguments: Arguments) -> None:
    brief = connect().call(reminders.GetBrief(fresh=True))
    report(arguments, brief, brief.text)


def add(arguments: Arguments) -> None:
    reminder = connect().call(reminders.AddReminder(arguments.text, " ".join(arguments.when)))
    report(
        arguments, reminder, f'Reminder {reminder.id} is set: "{reminder.text}", {reminder.when}.'
    )
    if reminder.warning:
        terminal.note(reminder.warning)


def edit(arguments: Arguments) -> None:
    _change(arguments, reminders.ChangeReminder(arguments.id, arguments.when, text=arguments.text))


def snooze(arguments: Arguments) -> None:
    when = " ".join(arguments.when) or None
    _change(arguments, reminders.ChangeReminder(arguments.id, when, snooze=True))


def cancel(arguments: Arguments) -> None:
    reminder = connect().call(reminders.CancelReminder(arguments.id))
    report(arguments, reminder, f'Reminder {reminder.id} is cancelled: "{reminder.text}".')


def list_reminders(arguments: Arguments) -> None:
    hiro = connect()
    statuses = get_args(reminders.ReminderStatus) if arguments.all else ("active",)
    found = every_page(lambda after: hiro.call(reminders.ListReminders(statuses, after)))
    found.sort(key=lambda it: it.due_at)
    rows = [
        (it.id, it.status, f"{it.due_at:%a %Y-%m-%d %H:%M}", it.text, repeat_rule(it))
        for it in found
    ]
    text = terminal.table([("ID", "STATUS", "DUE", "TEXT", "REPEATS"), *rows])
    report(arguments, found, text or "There are no reminders.")


def notifications(arguments: Arguments) -> None:
    items = connect().call(reminders.ListNotifications(limit=arguments.limit)).items[::-1]
    shown = (
        f"{it.at:%Y-%m-%d %H:%M}  {it.title}\n{textwrap.indent(it.text, '  ')}" for it in items
    )
    report(arguments, items, "\n".join(shown) or "There are no notifications.")


def _change(arguments: Arguments, request: reminders.ChangeReminder) -> None:
    it = connect().call(request)
    report(arguments, it, f'Reminder {it.id} is now "{it.text}", {it.when}.')
