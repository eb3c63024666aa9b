"""Tools for the owner's tasks. A task is named by words from its title, never by a guessed id."""

from datetime import date, datetime
from typing import ClassVar

import msgspec

from actors.assistant.clauses import REMINDING
from actors.assistant.scene import Scene
from actors.assistant.time import dates, recurrence, rescheduling, spans
from actors.assistant.tools.reminders import timing
from actors.assistant.tools.tool import Receipt, Tool, listing, one_line, pick
from actors.assistant.words import key_words, opposed, same_title
from protocol import lists
from protocol.errors import Code, HiroError
from protocol.lists import Due, Task, TaskStatus
from protocol.records import every_page
from protocol.reminders import AddReminder

_NO_DATE = ("none", "never", "no date", "no due date", "no deadline")
#: Words that can stand for any task's own verb, as in "got the milk".
_VAGUE = set(key_words("get done finish complete make take sort handle deal back already"))
_VAGUE |= set(key_words("today yesterday morning afternoon evening earlier last night finally"))


class AddTask(Tool, frozen=True):
    """Add a new to-do or reminder. due: the day, as said. priority: 1 is urgent. after: a task."""

    name: ClassVar[str] = "add_task"
    title: str
    due: str | None = None
    priority: int | None = None
    after: str | None = None

    def run(self, scene: Scene) -> Receipt:
        first = _find(scene, self.after, "open") if self.after else None
        # The line before may be the request, and the last one the answer to a question about it.
        asked = REMINDING.search(" ".join(scene.typed.split("\n")[-2:]))
        alarm = None
        if self.due and asked and recurrence.has_a_time(self.due):
            alarm = recurrence.resolve(self.due, scene.now)[0]
            due: Due | None = Due(alarm.date(), alarm.replace(second=0, microsecond=0))
        else:
            due = dates.resolve(self.due, scene.now) if self.due else None
        for task in _tasks(scene, "open") if scene.unseen else ():
            if same_title(task.title, self.title) and (due is None or due.day == task.due):
                text = f"You already have the task {label(task)}.{_remind(scene, task, alarm)}"
                return Receipt(text, task, changed=alarm is not None)
        first_id = first.id if first else None
        task = scene.call(lists.AddTask(one_line(self.title), due, self.priority, first_id))
        waits = f', to follow "{first.title}"' if first else ""
        text = f"Added the task {label(task)}{waits}.{_remind(scene, task, alarm)}"
        return Receipt(text, task, changed=True)


class ListTasks(Tool, frozen=True):
    """Show the open tasks, for any question about them. due_by: only those due by that day."""

    name: ClassVar[str] = "list_tasks"
    writes: ClassVar[bool] = False
    due_by: str | None = None

    def run(self, scene: Scene) -> Receipt:
        tasks = sorted(_tasks(scene, "open"), key=_urgency)
        if not self.due_by:
            return _listed(tasks, "open")
        last = spans.days_of(self.due_by, scene.now)[-1]
        due = [task for task in tasks if task.due and task.due <= last]
        return _listed(due, "open", f" due by {dates.describe(last)}")


class ListFinishedTasks(Tool, frozen=True):
    """Show the tasks that were ticked off."""

    name: ClassVar[str] = "list_finished_tasks"
    writes: ClassVar[bool] = False

    def run(self, scene: Scene) -> Receipt:
        return _listed(_tasks(scene, "done")[::-1], "finished")


class CompleteTask(Tool, frozen=True):
    """Tick or cross off a task that the user has done. task: words from its title."""

    name: ClassVar[str] = "complete_task"
    task: str

    def run(self, scene: Scene) -> Receipt:
        return _set_status(scene, self.task, "open", "done", "Ticked off")


class ReopenTask(Tool, frozen=True):
    """Put a ticked-off or deleted task back on the list."""

    name: ClassVar[str] = "reopen_task"
    task: str

    def run(self, scene: Scene) -> Receipt:
        return _set_status(scene, self.task, "done", "open", "Reopened")


class RemoveTask(Tool, frozen=True):
    """Delete a task that is no longer needed."""

    name: ClassVar[str] = "remove_task"
    task: str

    def run(self, scene: Scene) -> Receipt:
        return _set_status(scene, self.task, "open", "removed", "Removed")


class UpdateTask(Tool, frozen=True):
    """Change an existing task's due day, priority or title."""

    name: ClassVar[str] = "update_task"
    task: str
    due: str | None = None
    priority: int | None = None
    title: str | None = None

    def run(self, scene: Scene) -> Receipt:
        task = _find(scene, self.task, "open")
        if not (self.due or self.title or self.priority is not None):
            raise HiroError(Code.AMBIGUOUS, f"What should I change about {label(task)}?")
        title = one_line(self.title) if self.title else None
        request = lists.ChangeTask(task.id, title=title, priority=self.priority)
        if self.due:
            due = None if clears_date(self.due) else rescheduling.new_due(self.due, task, scene.now)
            request = msgspec.structs.replace(request, due=due)
        changed = scene.call(request)
        formerly = f', which was "{task.title}"' if changed.title != task.title else ""
        cleared = " It has no due date now." if task.due and not changed.due else ""
        text = f"Updated the task {label(changed)}{formerly}.{cleared}"
        return Receipt(text, changed, changed=True)


def clears_date(phrase: str) -> bool:
    return phrase.strip().lower() in _NO_DATE


def label(task: Task, quote: str = '"') -> str:
    details = [f"due {dates.describe(task.due, task.due_at)}"] if task.due else []
    details += [f"priority {task.priority}"] if task.priority else []
    return f"{quote}{task.title}{quote}" + (f" ({', '.join(details)})" if details else "")


def _remind(scene: Scene, task: Task, at: datetime | None) -> str:
    if at is None:
        return ""
    reminder = scene.call(AddReminder(task.title, at.isoformat(), task.id))
    return f" Its reminder is set {timing(reminder)}"


def _tasks(scene: Scene, *statuses: TaskStatus) -> list[Task]:
    return every_page(lambda after: scene.call(lists.ListTasks(statuses, after)))


def _listed(tasks: list[Task], kind: str, when: str = "") -> Receipt:
    count = f"{len(tasks) or 'no'} {kind} task{'s' * (len(tasks) != 1)}"
    heading = f"You have {count}{when}{':' if tasks else '.'}"
    lines = [label(task, quote="") for task in tasks]
    return Receipt(listing(heading, lines, "hiro tasks list --all"), tasks)


def _urgency(task: Task) -> tuple[date, int]:
    return task.due or date.max, task.priority or 3


def _set_status(scene: Scene, said: str, old: TaskStatus, new: TaskStatus, verb: str) -> Receipt:
    task = _find(scene, said, old)
    for first in _tasks(scene, "open") if new == "done" and task.after else ():
        if first.id == task.after:
            question = (
                f'"{task.title}" comes after "{first.title}", which is open. Is that done too?'
            )
            raise HiroError(Code.AMBIGUOUS, question)
    task = scene.call(lists.ChangeTask(task.id, status=new))
    return Receipt(f"{verb} the task {label(task)}.", task, changed=True)


def _find(scene: Scene, said: str, status: TaskStatus) -> Task:
    tasks = _tasks(scene, status) if status == "open" else _tasks(scene, "done", "removed")
    titles = {task: key_words(task.title) for task in tasks if not opposed(said, task.title)}
    # "Pay the gas bill" shares most of its words with "Pay the water bill", so sharing is not
    # enough: the title must hold all that was said, but for vague words or another verb.
    tests = (
        lambda words, task: words == titles[task],
        lambda words, task: set(words) <= set(titles[task]),
        lambda words, task: set() != set(words) - _VAGUE <= set(titles[task]),
        lambda words, task: (
            len(titles[task]) > 2 and set(words[1:]) - _VAGUE == set(titles[task][1:]) - _VAGUE
        ),
    )
    noun = "open task" if status == "open" else "finished task"
    return pick(said, {task: label(task) for task in titles}, tests, noun, scene)
