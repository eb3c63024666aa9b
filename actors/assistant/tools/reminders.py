"""Tools for reminders. The time is passed on in the owner's words, and worked out in code."""

from typing import ClassVar

from actors.assistant.policy.decision import Effect
from actors.assistant.time import dates, recurrence
from actors.assistant.tools.finding import Candidate
from actors.assistant.tools.tool import Context, Found, Tool, Write, listing, one_line
from protocol import reminders
from protocol.records import every_page
from protocol.reminders import Reminder, ReminderStatus

_DELIVERED_SHOWN = 5


class SetReminder(Tool, frozen=True):
    """A reminder, alarm or timer, once or repeating. when: such as every day at 8am."""

    name: ClassVar[str] = "set_reminder"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    inferred: ClassVar[tuple[str, ...]] = ("text",)
    times: ClassVar[tuple[str, ...]] = ("when",)
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {
        "text": "What should I remind you of, and when?",
        "when": "When should I remind you?",
    }
    text: str
    when: str

    def run(self, context: Context) -> Write:
        text, (first, repeat) = one_line(self.text), recurrence.resolve(self.when, context.now)
        when = self.when if repeat else first.replace(microsecond=0).isoformat()
        return Write(
            reminders.AddReminder(text, when, said_at=context.now),
            f'set the reminder "{text}" {recurrence.describe(first, repeat)}',
            lambda it: f'Set the reminder "{it.text}" {it.when}. {it.warning or ""}'.strip(),
        )


class ListReminders(Tool, frozen=True):
    """Show the reminders and alarms that are set."""

    name: ClassVar[str] = "list_reminders"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True

    def run(self, context: Context) -> Found:
        coming, past = (_reminders(context, it) for it in ("active", "delivered"))
        lines = [f"{it.text} ({it.when})" for it in coming]
        for it in (past := past[-_DELIVERED_SHOWN:]):
            at = (it.delivered_at or it.due_at).astimezone(context.now.tzinfo)
            lines.append(f"{it.text} (delivered on {dates.describe(at.date(), at)})")
        heading = "Your reminders:" if lines else "You have no reminders."
        return Found(listing(heading, lines, "hiro reminders list --all"), [*coming, *past])


def candidates(context: Context) -> list[Candidate[Reminder]]:
    kind = "reminder remind alarm timer daily weekly monthly recurring"
    return [Candidate(it, it.text, _label(it), kind) for it in _reminders(context, "active")]


def cancel(reminder: Reminder) -> Write:
    request, what = reminders.CancelReminder(reminder.id), f"the reminder {_label(reminder)}"
    return Write(request, f"cancel {what}", lambda _: f"Cancelled {what}.", reminder)


def move(reminder: Reminder, when: str, context: Context) -> Write:
    return Write(
        reminders.ChangeReminder(reminder.id, when, context.now),
        f"move the reminder {_label(reminder)}",
        lambda it: f'The reminder "{it.text}" now comes {it.when}.',
        reminder,
    )


def _label(reminder: Reminder) -> str:
    return f'"{reminder.text}" ({reminder.when})'


def _reminders(context: Context, status: ReminderStatus) -> list[Reminder]:
    found = every_page(lambda after: context.read(reminders.ListReminders((status,), after)))
    return sorted(found, key=lambda it: it.due_at)
