"""Converts imported tasks to Hiro's, within its limits, each with a stable key for re-imports."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from actors.assistant.rules.tasks import tidy_label, tidy_tags
from actors.assistant.time import recurrence, task_repeats
from actors.assistant.time.task_repeats import Schedule
from actors.model_agent.task_files.foreign import ForeignTask
from protocol.errors import HiroError
from protocol.lists import MAX_LABEL, MAX_NOTE, MAX_TAGS, Due, Task, folded
from protocol.task_files import Entry

_MAX_TITLE = 1000
_MAX_TIMES = 1000


def entries(given: Sequence[ForeignTask], now: datetime) -> Iterator[Entry]:
    """Yield an entry for each usable task, adding what cannot be kept to that task's warnings."""
    exact, vague = _Naming(given, _particulars), _Naming(given, _wording)
    uids: set[str] = set()
    for it in given:
        if not it.title.strip() or it.uid.lower() in uids:
            why = "the id of an earlier one" if it.title.strip() else "no title"
            it.warnings.append(f"it has {why}, and is left out")
            continue
        if it.uid:
            uids.add(it.uid.lower())
        names = (_named(it.uid),) if it.uid else exact.names(it)
        after = it.after and _named(it.after)
        yield Entry(_task(it, now), names, after, () if it.uid else vague.names(it))


class _Naming:
    """Makes keys for tasks that have no id, numbering those that look identical."""

    def __init__(self, given: Sequence[ForeignTask], words: Callable[[ForeignTask], str]) -> None:
        self._words = words
        self._open = Counter(words(it) for it in given if it.status == "open")
        self._seen: Counter[tuple[str, str]] = Counter()

    def names(self, it: ForeignTask) -> tuple[str, ...]:
        self._seen[words := self._words(it), it.status] += 1
        count = self._seen[words, it.status]
        name = f"{it.status} {count} {words}"
        # It may have been open when the file was last imported.
        return (
            (name, f"open {self._open[words] + count} {words}") if it.status == "done" else (name,)
        )


def _named(uid: str) -> str:
    return f"uid {uid.lower()}"


def _particulars(it: ForeignTask) -> str:
    due = f"{it.due.day} {it.due.at.time() if it.due.at else ''}" if it.due else ""
    return f"due {folded(it.when) or due}|{folded(it.parent)}|{_wording(it)}"


def _wording(it: ForeignTask) -> str:
    return f"{it.made}|{folded(it.project or '')}|{folded(it.title)}"


def _task(it: ForeignTask, now: datetime) -> Task:
    title = " ".join(it.title.split())
    if len(title) > _MAX_TITLE:
        it.notes.insert(0, title[_MAX_TITLE:])
    if it.tags[MAX_TAGS:]:
        it.keep_as_text("rest of the tags", ", ".join(it.tags[MAX_TAGS:]))
    task = Task(
        0,
        title[:_MAX_TITLE],
        it.status,
        it.due.day if it.due else None,
        it.due.at if it.due else None,
        it.priority,
        # A shared list or a calendar may hold anyone's words.
        source="note",
        project=tidy_label((it.project or "")[:MAX_LABEL]),
        tags=tidy_tags(tag[:MAX_LABEL] for tag in it.tags[:MAX_TAGS]),
    )
    if it.repeat and it.status == "open":
        try:
            task = _repeating(task, it, now)
        except HiroError:
            it.keep_as_text("repeat", it.repeat)
    note = "\n".join(filter(None, map(str.strip, it.notes)))
    if len(note) > MAX_NOTE:
        it.warnings.append(f"its note is cut to the limit of {MAX_NOTE:,} characters")
    return replace(task, note=note[:MAX_NOTE] or None)


def _repeating(task: Task, it: ForeignTask, now: datetime) -> Task:
    due, rule = schedule = _schedule(it.repeat, it.due, it.times, now)
    task = replace(task, due=due.day, due_at=due.at, repeat=schedule.words, rule=rule)
    if not it.resumes:
        return task
    then = task_repeats.next_due(task, datetime.combine(due.day, rule.at, now.tzinfo))
    return replace(task, due=then.day, due_at=then.at) if then else replace(task, status="done")


@lru_cache(maxsize=1024)
def _schedule(phrase: str, due: Due | None, times: int | None, now: datetime) -> Schedule:
    found = task_repeats.starting(phrase, due, now) if due else task_repeats.soonest(phrase, now)
    if not times or times > _MAX_TIMES:
        return found
    last = datetime.combine(found.due.day, found.rule.at, now.tzinfo)
    for _ in range(times - 1):
        last = recurrence.following(found.rule, last) or last
    return Schedule(found.due, replace(found.rule, until=last.date()))
