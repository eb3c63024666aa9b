"""Tools for reminders. The time is passed on in the owner's words, and worked out in code."""

from typing import ClassVar

from msgspec.structs import replace

from actors.assistant.policy.decision import Effect
from actors.assistant.time import dates, recurrence
from actors.assistant.tools import routines
from actors.assistant.tools.reminder_changes import KIND, with_status
from actors.assistant.tools.tasks import AddTask
from actors.assistant.tools.tool import (
    Context,
    Found,
    QuestionError,
    Tool,
    Write,
    listing,
    one_line,
)
from actors.assistant.words import key_words
from protocol import reminders

_DELIVERED_SHOWN = 5


class SetReminder(Tool, frozen=True):
    """A reminder, alarm or timer, once or repeating. when: such as every day at 8am."""

    name: ClassVar[str] = "set_reminder"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    inferred: ClassVar[tuple[str, ...]] = ("text",)
    times: ClassVar[tuple[str, ...]] = ("when",)
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"text": "What should I remind you of, and when?"}
    text: str
    when: str | None = None

    def run(self, context: Context) -> Found | Write:
        if not self.when:
            if set(key_words(self.text)) <= set(key_words(KIND)):
                raise QuestionError("For when should I set it?")
            kept = AddTask(self.text).run(context)
            remark = "I was given no time to remind you at, so it goes on your list."
            return replace(kept, remark=remark) if isinstance(kept, Write) else kept
        text, (first, repeat) = one_line(self.text), recurrence.resolve(self.when, context.now)
        when = self.when if repeat else first.replace(microsecond=0).isoformat()
        return Write(
            reminders.AddReminder(text, when, said_at=context.now),
            f'set the reminder "{text}" {recurrence.describe(first, repeat)}',
            lambda it: f'Set the reminder "{it.text}" {it.when}. {it.warning or ""}'.strip(),
        )


class ListReminders(Tool, frozen=True):
    """Show the reminders, alarms and routines that are set."""

    name: ClassVar[str] = "list_reminders"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True

    def run(self, context: Context) -> Found:
        coming, past = (with_status(context, it) for it in ("active", "delivered"))
        lines = [f"{it.text} ({it.when})" for it in coming]
        for it in (past := past[-_DELIVERED_SHOWN:]):
            at = (it.delivered_at or it.due_at).astimezone(context.now.tzinfo)
            lines.append(f"{it.text} (delivered on {dates.describe(at.date(), at)})")
        heading = "Your reminders:" if lines else "You have no reminders."
        parts = [listing(heading, lines, "hiro reminders list --all")]
        if standing := routines.active(context):
            labels = list(map(routines.label, standing))
            parts.append(listing("Your routines:", labels, "hiro routines list"))
        return Found("\n".join(parts), [*coming, *past, *standing])
