"""Tools for the owner's tasks."""

from datetime import date, datetime
from typing import Any, ClassVar

from msgspec import UNSET
from msgspec.structs import replace

from actors.assistant.policy.decision import Effect
from actors.assistant.rules.tasks import tidy_label, tidy_tags
from actors.assistant.time import dates, recurrence, rescheduling, spans, task_repeats
from actors.assistant.tools import reading, reminder_changes, task_groups
from actors.assistant.tools.record_lookup import Candidate, find
from actors.assistant.tools.task_groups import listed
from actors.assistant.tools.tool import (
    Context,
    Found,
    QuestionError,
    Tool,
    Write,
    listing,
    one_line,
)
from actors.assistant.words import key_words, same_title
from protocol import lists
from protocol.lists import MAX_NOTE, Reading, Task, TaskStatus
from protocol.reminders import Reminder

_NO_DATE = ("none", "never", "no date", "no due date", "no deadline")
_DETAILS = ("due", "due_at", "priority", "after", "project", "tags", "note", "repeat")
_KIND = "task to-do item shopping list"
_NOTE_SHOWN = 120


class AddTask(Tool, frozen=True):
    """Add a to-do, or something to buy. due: may repeat. priority: 1 is urgent.
    after: a task that comes first."""

    name: ClassVar[str] = "add_task"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("due",)
    learnt: ClassVar[tuple[str, ...]] = ("priority", "after", "project", "tags", "note")
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"title": "What should I add?"}
    title: str
    due: str | None = None
    priority: int | None = None
    after: str | None = None
    project: str | None = None
    tags: tuple[str, ...] | str | None = None
    note: str | None = None

    def run(self, context: Context) -> Found | Write:
        title, due, repeat, first = one_line(self.title), None, None, None
        if self.due and recurrence.repeats(self.due):
            schedule = task_repeats.soonest(self.due, context.now)
            due, repeat = schedule.due, schedule.words
        elif self.due:
            due = dates.resolve(self.due, context.now)
        if self.after:
            first = find(self.after, candidates(context), "open task", "after", context)
        filed: dict[str, Any] = {
            "after": first.id if first else None,
            "project": _project(self.project, context),
            "tags": _tags(self.tags),
            "note": self.note or None,
            "repeat": repeat,
        }
        day, at = (due.day, due.at) if due else (None, None)
        new = Task(0, title, "open", day, at, self.priority, **filed)
        for task in listed(context) if context.planned else ():
            details = ((getattr(new, it), getattr(task, it)) for it in _DETAILS)
            if same_title(task.title, title) and all(it in (None, (), own) for it, own in details):
                return Found(f"You already have the task {label(task)}.", [task])
        waits = f', to follow "{first.title}"' if first else ""
        return Write(
            replace(lists.AddTask(title, due, self.priority, **filed), tags=new.tags or None),
            f"add the task {label(new)}{waits}",
            lambda it: f"Added the task {label(it)}{waits}.",
            quoted=[first] if first else [],
        )


class ListTasks(Tool, frozen=True):
    """Show the to-do and shopping list, or what is due by a day, overdue or finished."""

    name: ClassVar[str] = "list_tasks"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("due_by",)
    inferred: ClassVar[tuple[str, ...]] = ("due_by",)
    learnt: ClassVar[tuple[str, ...]] = ("project", "tag")
    due_by: str | None = None
    overdue: bool | None = None
    finished: bool | None = None
    project: str | None = None
    tag: str | None = None

    def run(self, context: Context) -> Found:
        kind, request = "open", lists.ListTasks(order="due")
        if self.finished:
            kind, request = "finished", lists.ListTasks(("done",))
        where, parts, days = "", list[str](), self._days(context)
        # A model cannot know whether a name is a project or a tag, so try both.
        names = (_project(self.project, context), tidy_label(self.tag))
        for name in dict.fromkeys(filter(None, names)):
            if narrowed := task_groups.under(name, request, context):
                request, where = narrowed, f'{where} {"and" if where else "under"} "{name}"'
            else:
                parts.append(f'You have no project or tag "{name}".')
        if self.overdue:
            kind, request = "overdue", replace(request, overdue=True)
        elif days:
            request = replace(request, due_to=days[-1])
            where += f" due by {dates.describe(days[-1])}"
        tasks = listed(context, request)[:: -1 if self.finished else 1]
        count = f"{len(tasks) or 'no'} {kind} task{'s' * (len(tasks) != 1)}"
        heading = f"You have {count}{where}{':' if tasks else '.'}"
        # Asked about next week, the owner wants that week's first.
        ahead = days[0] if days and days[0] > context.now.date() else date.min
        sooner = [it for it in tasks if it.due and it.due < ahead]
        within = tasks[len(sooner) :] if request.order == "due" else tasks
        parts.append(_listing(heading, within))
        if len(within) < len(tasks):
            parts.append(_listing(f"Due before {dates.describe(ahead)}:", sooner))
            tasks = [*within, *sooner]
        return Found("\n".join(parts), tasks)

    def _days(self, context: Context) -> list[date]:
        if self.overdue or not self.due_by:
            return []
        # A day that a small model adds to a project would hide most of its tasks.
        is_doubted = (self.project or self.tag) and context.planned and context.typed
        if is_doubted and not dates.mentions(context.typed[-1], context.now):
            return []
        return spans.days_of(self.due_by, context.now)


class CompleteTask(Tool, frozen=True):
    """The user has done a task, or finished a book. task: words from its title.
    everything: all in that project or tag."""

    name: ClassVar[str] = "complete_task"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"task": "Which task is done?"}
    learnt: ClassVar[tuple[str, ...]] = ("everything",)
    task: str
    everything: bool | None = None

    def run(self, context: Context) -> Write | list[Write]:
        if self.everything and (group := task_groups.named(self.task, context)):
            return [tick_off(it, context.now) for it in group]
        tasks = candidates(context)
        both: list[Candidate[Task | Reading]] = [*tasks, *reading.candidates(context)]
        item = find(self.task, both, "open task or book", "task", context)
        if isinstance(item, Reading):
            return reading.mark(item, "finished")
        for first in (it.record for it in tasks if it.record.id == item.after):
            text = f'"{item.title}" comes after "{first.title}", which is open. Is that done too?'
            raise QuestionError(text, [first, item])
        return tick_off(item, context.now)


class UpdateTask(Tool, frozen=True):
    """Change a task, or reword a reminder. due: may repeat. once: stop repeating.
    everything: all in that project or tag. undated: drop its due date."""

    name: ClassVar[str] = "update_task"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("due",)
    learnt: ClassVar[tuple[str, ...]] = (
        *("project", "tags", "untag", "note"),
        *("once", "everything", "undated"),
    )
    questions: ClassVar[dict[str, str]] = {"task": "Which task should I change?"}
    task: str
    title: str | None = None
    priority: int | None = None
    due: str | None = None
    project: str | None = None
    tags: tuple[str, ...] | str | None = None
    untag: tuple[str, ...] | str | None = None
    note: str | None = None
    once: bool | None = None
    everything: bool | None = None
    undated: bool | None = None

    def run(self, context: Context) -> Write | list[Write]:
        title = one_line(self.title or "") or None
        # Nobody means to give many tasks one title.
        if self.everything and not title and (group := task_groups.named(self.task, context)):
            return [self._write(it, None, context) for it in group]
        own: list[Candidate[Task | Reminder]] = [*candidates(context)]
        if title:
            titles = {it.title for it in own}  # A task's own reminder follows it.
            own += [it for it in reminder_changes.candidates(context) if it.title not in titles]
        item = find(self.task, own, "open task", "task", context)
        if isinstance(item, Reminder):
            return reminder_changes.reword(item, title, self.due, context)
        return self._write(item, title, context)

    def _write(self, task: Task, title: str | None, context: Context) -> Write:
        untag = _tags(self.untag)
        leaves = lists.folded(task.project or "") in map(lists.folded, untag)
        # The model cannot see the note that is there, so it only adds to it.
        note = "\n".join(filter(None, (task.note, self.note))) if self.note else UNSET
        if note and len(note) > MAX_NOTE:
            raise QuestionError(f"A note holds {MAX_NOTE:,} characters. What should I leave out?")
        change = lists.ChangeTask(
            task.id,
            title=title,
            priority=self.priority,
            project=_project(self.project, context) or (None if leaves else UNSET),
            tags=_tags(self.tags) or UNSET,
            untag=untag or UNSET,
            note=note,
            repeat=None if self.once else UNSET,
            due=None if self.undated else UNSET,
        )
        if change == lists.ChangeTask(task.id) and not self.due:
            raise QuestionError(f"What should I change about {label(task)}?", [task])
        # In "stop it repeating every week", the repeat is the one that it has.
        names_its_repeat = self.once and recurrence.repeats(self.due or "")
        return update(task, change, None if names_its_repeat or self.undated else self.due, context)


class ReopenTask(Tool, frozen=True):
    """Put a ticked-off or deleted task back on the list."""

    name: ClassVar[str] = "reopen_task"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"task": "Which task should I put back?"}
    task: str

    def run(self, context: Context) -> Write:
        closed = candidates(context, ("done", "removed"))
        return mark(find(self.task, closed, "finished task", "task", context), "open")


def candidates(
    context: Context, statuses: tuple[TaskStatus, ...] = ("open",)
) -> list[Candidate[Task]]:
    tasks = listed(context, lists.ListTasks(statuses))
    # For a repeating task, keep only the latest completed occurrence.
    ids = {it.id for it in tasks if it.status == "done"}
    return [Candidate(it, it.title, label(it), _KIND) for it in tasks if it.next not in ids]


def due_within(first: date, last: date, context: Context) -> tuple[str, list[Task]]:
    """List the tasks due in those days, plus overdue ones if today is among them."""
    has_today = first <= context.now.date() <= last
    late = listed(context, lists.ListTasks(overdue=True, order="due")) if has_today else []
    due = listed(context, lists.ListTasks(due_from=first, due_to=last, order="due"))
    due = [it for it in due if not (has_today and it.is_overdue(context.now))]
    parts = (_listing(heading, own) for heading, own in (("Due:", due), ("Overdue:", late)) if own)
    return "\n".join(parts), [*due, *late]


def tick_off(task: Task, now: datetime) -> Write:
    write = mark(task, "done")
    return replace(write, receipt=lambda it: f"{write.receipt(it)}{next_time(it, now)}")


def next_time(task: Task, now: datetime) -> str:
    """Return the receipt's sentence on when a completed task is next due, or ""."""
    due = task_repeats.next_due(task, now) if task.next else None
    return f" It is next due {dates.spell(due)}." if due else ""


def mark(task: Task, status: TaskStatus) -> Write:
    do, did = {
        "done": ("tick off", "Ticked off"),
        "open": ("reopen", "Reopened"),
        "removed": ("remove", "Removed"),
    }[status]
    what = f"the task {label(task)}"
    return Write(
        lists.ChangeTask(task.id, status), f"{do} {what}", lambda _: f"{did} {what}.", task
    )


def update(task: Task, change: lists.ChangeTask, when: str | None, context: Context) -> Write:
    def receipt(changed: Task) -> str:
        formerly = f', which was "{task.title}"' if changed.title != task.title else ""
        cleared = " It has no due date now." if task.due and not changed.due else ""
        cleared += " It no longer repeats." if task.repeat and not changed.repeat else ""
        return f"Updated the task {label(changed)}{formerly}.{cleared}"

    if when and recurrence.repeats(when):
        schedule = task_repeats.soonest(when, context.now, task)
        change = replace(change, due=schedule.due, repeat=schedule.words)
    elif when:
        due = None if clears_date(when) else rescheduling.new_due(when, task, context.now)
        change = replace(change, due=due)
    return Write(change, f"change the task {label(task)}", receipt, task)


def clears_date(phrase: str) -> bool:
    return phrase.strip().lower() in _NO_DATE


def label(task: Task, quote: str = '"') -> str:
    details = [f"due {dates.describe(task.due, task.due_at)}"] if task.due else []
    details += [f"priority {task.priority}"] if task.priority else []
    details += [f"repeats {task.repeat}"] if task.repeat else []
    details += [f"project {task.project}"] if task.project else []
    details += [f"#{it}" for it in task.tags]
    if note := one_line(task.note or ""):
        details.append(f"note: {note[:_NOTE_SHOWN]}{'…' * (len(note) > _NOTE_SHOWN)}")
    return f"{quote}{task.title}{quote}" + (f" ({', '.join(details)})" if details else "")


def _listing(heading: str, tasks: list[Task]) -> str:
    return listing(heading, [label(it, quote="") for it in tasks], "hiro tasks list --all")


def _tags(given: tuple[str, ...] | str | None) -> tuple[str, ...]:
    return tidy_tags(given.split(",") if isinstance(given, str) else given or ())


def _project(given: str | None, context: Context) -> str | None:
    """Resolve a project argument, ignoring "my to-do list", which a small model takes for one."""
    name = tidy_label(given)
    if name and task_groups.points_to_one(name):
        return task_groups.project_in_view(context)
    if name and context.planned and set(key_words(name)) <= set(key_words(f"{_KIND} tasks")):
        return name if task_groups.under(name, lists.ListTasks(), context) else None
    return name
