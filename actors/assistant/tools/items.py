"""Tools to move or remove any record, so the model need not know if "the dentist" is an event."""

from typing import ClassVar

from msgspec.structs import replace

from actors.assistant.policy.decision import Effect
from actors.assistant.policy.trust import Shown
from actors.assistant.time import dates, spans
from actors.assistant.tools import (
    calendar,
    mail_drafts,
    reading,
    reminder_changes,
    routines,
    task_groups,
    tasks,
)
from actors.assistant.tools.event_lookup import events_like, telling_words
from actors.assistant.tools.record_lookup import Candidate, find
from actors.assistant.tools.task_groups import MOST_AT_ONCE
from actors.assistant.tools.tool import Context, QuestionError, Tool, Write
from actors.assistant.words import is_only_stop_words, key_words
from protocol.agenda import CalendarEvent, Draft
from protocol.approvals import Approval
from protocol.errors import Code, HiroError
from protocol.lists import ChangeTask, Reading, Task
from protocol.reminders import Reminder
from protocol.routines import Routine

_NOUNS = frozenset(key_words("tasks reminders routines events books drafts approvals"))


class Reschedule(Tool, frozen=True):
    """Move a task, event or reminder. when: its new time, or such as 2 days later.
    day: the day it is on now. everything: all overdue tasks, or all of a project or day.
    anyway: even if busy."""

    name: ClassVar[str] = "reschedule"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when", "day")
    learnt: ClassVar[tuple[str, ...]] = ("snooze", "everything", "anyway")
    questions: ClassVar[dict[str, str]] = {"item": "What should I move?", "when": "To when?"}
    item: str
    when: str
    day: str | None = None
    snooze: bool | None = None
    everything: bool | None = None
    anyway: bool | None = None

    def run(self, context: Context) -> Write | list[Write]:
        if self.everything and (group := task_groups.named(self.item, context, self.day)):
            return [tasks.update(it, ChangeTask(it.id), self.when, context) for it in group]
        reminders = reminder_changes.movable(context)
        if self.snooze and (latest := reminder_changes.just_heard(self.item, reminders, context)):
            return reminder_changes.move(latest, self.when, context, snooze=True)
        own: list[Candidate[Shown]] = [*tasks.candidates(context), *reminders]
        own += _routines(self.item, context, must_be_named=bool(self.day))
        match _find(self.item, self.day, own, context):
            case Task() as task:
                return tasks.update(task, ChangeTask(task.id), self.when, context)
            case Reminder() as reminder:
                return reminder_changes.move(reminder, self.when, context, snooze=bool(self.snooze))
            case Routine() as routine:
                return routines.move(routine, self.when, context)
            case event:
                assert isinstance(event, CalendarEvent | Approval)
                return calendar.move(event, self.when, context, anyway=bool(self.anyway))


class Remove(Tool, frozen=True):
    """Delete or cancel a task, event, reminder, routine, book or draft. day: the day it is on.
    series: every repeat of an event. everything: all "tasks", "reminders" or "events"."""

    name: ClassVar[str] = "remove"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    inferred: ClassVar[tuple[str, ...]] = ("item",)
    times: ClassVar[tuple[str, ...]] = ("day",)
    questions: ClassVar[dict[str, str]] = {
        "item": "What should I remove, or which list should I clear?"
    }
    item: str
    day: str | None = None
    series: bool | None = None
    everything: bool | None = None

    def run(self, context: Context) -> Write | list[Write]:
        kinds = (tasks, reminder_changes, reading, mail_drafts)
        own: list[Candidate[Shown]] = [it for kind in kinds for it in kind.candidates(context)]
        own += _routines(self.item, context, must_be_named=bool(self.day or self.everything))
        if not self.everything:
            return self._removal(_find(self.item, self.day, own, context))
        words = set(key_words(self.item))
        known = [*_on(self.day, own, context), *calendar.candidates(context, self.day)]
        if is_only_stop_words(self.item):
            raise QuestionError(self.questions["item"])
        # "My reminders" are not the task "Send Bob a reminder".
        named = words & _NOUNS
        chosen = [
            it
            for it in known
            if named <= set(key_words(it.noun))
            and (words - named <= {*it.words} or task_groups.holds(self.item, it.record, context))
        ]
        nouns = [*{it.noun: None for it in known if words <= it.all_words}]
        if nouns and not (chosen or named):
            text = f"Do you mean all your {' or all your '.join(f'{it}s' for it in nouns)}?"
            raise QuestionError(text, options=[{"item": it} for it in nouns])
        if not chosen:
            raise QuestionError(f"I found no {self.item} to remove.")
        if len(chosen) > MOST_AT_ONCE:
            raise QuestionError(f"I remove up to {MOST_AT_ONCE} at a time. Which should go?")
        return [self._removal(it.record) for it in chosen]

    def _removal(self, record: Shown) -> Write:
        if isinstance(record, CalendarEvent | Approval):
            return calendar.cancel(record, whole_series=bool(self.series))
        if isinstance(record, Reminder):
            return reminder_changes.cancel(record)
        if isinstance(record, Routine):
            return routines.cancel(record)
        if isinstance(record, Task):
            write = tasks.mark(record, "removed")
        elif isinstance(record, Reading):
            write = reading.mark(record, "removed")
        else:
            assert isinstance(record, Draft)
            write = mail_drafts.discard(record)
        return replace(write, remark="It does not repeat." if self.series else "")


def _routines(said: str, context: Context, *, must_be_named: bool) -> list[Candidate[Routine]]:
    """A routine's words name other records: a day's meetings are not "tell me my meetings"."""
    words = set(key_words(said))
    known = routines.candidates(context)
    return [it for it in known if not must_be_named or words.issuperset(key_words(it.noun))]


def _find(said: str, day: str | None, own: list[Candidate[Shown]], context: Context) -> Shown:
    try:
        return _find_on(said, day, own, context)
    except QuestionError as question:
        # In "the Easter order" and "May report", the day is a part of the title.
        words = set(key_words(day or ""))
        titled = [it for it in own if words and words <= {*it.words}]
        if question.options or not (titled and words < set(key_words(said))):
            raise
        return find(said, titled, "task", "item", context)


def _find_on(said: str, day: str | None, own: list[Candidate[Shown]], context: Context) -> Shown:
    own = _on(day, own, context)
    noun = "task, event or reminder" + f" for {day}" * bool(day)
    try:
        events = calendar.candidates(context, day)
    except HiroError as trouble:
        if trouble.code not in (Code.NO_REPLY, Code.DENIED):
            raise
        try:  # An unreachable calendar must not block a change to a task.
            return find(said, own, noun, "item", context)
        except QuestionError as question:
            raise question if question.options else trouble from None
    try:
        return find(said, [*own, *events], noun, "item", context)
    except QuestionError as question:
        # Accept a near miss for an event, since its change needs approval anyway.
        is_dated = day or dates.mentions(said.replace("'s", ""), context.now)
        if is_dated and len(question.options) == 1 and isinstance(question.shown[0], CalendarEvent):
            return question.shown[0]
        if (
            not (question.options or is_only_stop_words(said))
            and len(meant := _by_meaning(said, events, context)) == 1
        ):
            return meant[0]
        raise


def _by_meaning(
    said: str, events: list[Candidate[CalendarEvent | Approval]], context: Context
) -> list[CalendarEvent]:
    """Match booked events loosely or semantically, as when one is named in another language."""
    booked = [it.record for it in events if isinstance(it.record, CalendarEvent)]
    return events_like(said, booked, context) if booked and telling_words(said) else []


def _on(day: str | None, own: list[Candidate[Shown]], context: Context) -> list[Candidate[Shown]]:
    if not day:
        return own
    days = spans.days_of(day, context.now)
    return [
        it
        for it in own
        if (isinstance(it.record, Task) and it.record.due in days)
        or (
            isinstance(it.record, Reminder | Routine)
            and it.record.due_at.astimezone(context.now.tzinfo).date() in days
        )
    ]
