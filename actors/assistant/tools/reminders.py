"""Tools for reminders. The time is passed on in the owner's words, and worked out in code."""

from typing import ClassVar

from actors.assistant.scene import Scene
from actors.assistant.time import dates
from actors.assistant.tools.tool import Receipt, Tool, listing, one_line, pick
from actors.assistant.words import key_words
from protocol import reminders
from protocol.records import every_page
from protocol.reminders import Reminder, ReminderStatus

_ANY_REMINDER = set(key_words("reminder remind reminding daily weekly monthly recurring"))
_DELIVERED_SHOWN = 5


class SetReminder(Tool, frozen=True):
    """Notify the user at a time, once or repeatedly. when: as said, such as every day at 8am."""

    name: ClassVar[str] = "set_reminder"
    text: str
    when: str

    def run(self, scene: Scene) -> Receipt:
        reminder = scene.call(reminders.AddReminder(one_line(self.text), self.when))
        return Receipt(
            f'Set the reminder "{reminder.text}" {timing(reminder)}', reminder, changed=True
        )


class ListReminders(Tool, frozen=True):
    """Show the reminders that are set, and those lately delivered."""

    name: ClassVar[str] = "list_reminders"
    writes: ClassVar[bool] = False

    def run(self, scene: Scene) -> Receipt:
        coming = sorted(_reminders(scene, "active"), key=lambda it: it.due_at)
        past = sorted(_reminders(scene, "delivered"), key=lambda it: it.due_at)[-_DELIVERED_SHOWN:]
        lines = [f"{it.text} ({it.when})" for it in coming]
        for it in past:
            at = (it.delivered_at or it.due_at).astimezone(scene.now.tzinfo)
            lines.append(f"{it.text} (delivered on {dates.describe(at.date(), at)})")
        heading = "Your reminders:" if lines else "You have no reminders."
        return Receipt(listing(heading, lines, "hiro reminders list --all"), [*coming, *past])


class CancelReminder(Tool, frozen=True):
    """Stop a reminder. reminder: words from its text."""

    name: ClassVar[str] = "cancel_reminder"
    reminder: str

    def run(self, scene: Scene) -> Receipt:
        labels = {it: f'"{it.text}" ({it.when})' for it in _reminders(scene, "active")}
        tests = (
            lambda words, it: words == key_words(it.text),
            lambda words, it: set(words) - _ANY_REMINDER <= set(key_words(labels[it])),
        )
        chosen = pick(self.reminder, labels, tests, "reminder", scene)
        cancelled = scene.call(reminders.CancelReminder(chosen.id))
        return Receipt(f"Cancelled the reminder {labels[chosen]}.", cancelled, changed=True)


def timing(reminder: Reminder) -> str:
    return f"{reminder.when}. {reminder.warning or ''}".strip()


def _reminders(scene: Scene, status: ReminderStatus) -> list[Reminder]:
    return every_page(lambda after: scene.call(reminders.ListReminders((status,), after)))
