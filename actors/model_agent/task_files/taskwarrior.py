"""Reads and writes Taskwarrior's JSON, as used by `task export` and `task import`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, time

import msgspec
from msgspec import Struct

from actors.model_agent.task_files import periods
from actors.model_agent.task_files.foreign import ForeignTask, due_of, uid_of
from protocol.errors import Code, HiroError
from protocol.lists import Due, Task

_PRIORITIES = {"H": 1, "M": 3, "L": 5}
_LETTERS = {1: "H", 2: "H", 3: "M", 4: "L", 5: "L", None: None}
#: Taskwarrior's period names, without a plural s.
_PERIODS = {
    name: period
    for names, period in {
        "d day daily": (1, "day"),
        "w wk week weekly sennight": (1, "week"),
        "biweekly fortnight": (2, "week"),
        "m mo mth mnth month monthly": (1, "month"),
        "bimonthly": (2, "month"),
        "q qtr qrtr quarter quarterly": (3, "month"),
        "semiannual": (6, "month"),
        "y yr year yearly annual": (1, "year"),
        "biannual biyearly": (2, "year"),
        "weekday": (1, periods.WEEKDAYS),
    }.items()
    for name in names.split()
}


class _Annotation(Struct):
    description: str
    entry: str = ""


class _Task(Struct, omit_defaults=True):
    description: str
    status: str | None = None
    uuid: str | None = None
    entry: str | None = None
    end: str | None = None
    due: str | None = None
    until: str | None = None
    recur: str | None = None
    parent: str | None = None
    project: str | None = None
    priority: str | None = None
    #: Before version 2.6, a string with commas.
    depends: list[str] | str | None = None
    tags: list[str] | str | None = None
    annotations: list[_Annotation] | None = None
    #: A rule that no period can express. Taskwarrior preserves unknown fields.
    hirorepeat: str | None = None


def read(text: str, name: str, now: datetime) -> list[ForeignTask]:
    """Read an export, collapsing each recurring template and its open children into one task."""
    given = _decoded(text.strip())
    children: dict[str | None, list[_Task]] = defaultdict(list)
    for it in given:
        children[it.parent].append(it)
    templates = {it.uuid for it in given if it.status == "recurring" and it.uuid}
    tasks = []
    for number, it in enumerate(given, 1):
        series = it.uuid if it.uuid in templates else it.parent
        if it.status == "deleted" or (it.parent in templates and _is_open(it)):
            continue
        own = sorted(children[series], key=lambda it: it.due or "") if series else []
        waiting = [child for child in own if _is_open(child)]
        if it.parent and _is_open(it) and it is not waiting[0]:
            continue  # An export of only the pending ones has no template.
        if it.uuid in templates and own:
            it = msgspec.structs.replace(it, due=(waiting[0] if waiting else own[-1]).due)
        tasks.append(task := _task(f"Task {number}", it, now))
        task.uid = series if series and _is_open(it) else task.uid
        task.resumes = it.uuid in templates and bool(own) and not waiting
    return tasks


def write(tasks: Sequence[Task], now: datetime) -> str:
    uids = {it.id: str(uid_of(it)) for it in tasks}
    lines = (msgspec.json.encode(_written(it, uids, now)).decode() for it in tasks)
    return "[\n" + ",\n".join(lines) + "\n]\n"


def _decoded(text: str) -> list[_Task]:
    try:
        if text.startswith("["):
            return msgspec.json.decode(text, type=list[_Task])
        # Older versions wrote one on each line, with or without commas.
        lines = re.sub(r"(?m)^(\{.*\}),$", r"\1", text)
        return msgspec.json.Decoder(_Task).decode_lines(lines)
    except (msgspec.DecodeError, RecursionError) as error:
        message = f"It is not Taskwarrior's JSON ({error}). Make it with `task export`."
        raise HiroError(Code.INVALID, message) from None


def _is_open(task: _Task) -> bool:
    return (task.status or "").lower() not in ("completed", "deleted")


def _task(place: str, it: _Task, now: datetime) -> ForeignTask:
    def day(written: str | None, what: str) -> Due | None:
        try:
            return due_of(datetime.fromisoformat(written), now.tzinfo) if written else None
        except ValueError:
            task.keep_as_text(what, written)
            return None

    task = ForeignTask(
        place,
        it.description,
        "open" if _is_open(it) else "done",
        priority=_PRIORITIES.get((it.priority or "").upper()),
        project=it.project,
        tags=_listed(it.tags),
        notes=[one.description for one in it.annotations or ()],
        repeat=it.hirorepeat or "",
        uid=it.uuid or "",
        after=next(iter(_listed(it.depends)), ""),
    )
    task.due = day(it.due, "date")
    if it.priority and not task.priority:
        task.keep_as_text("priority", it.priority)
    if it.recur and _is_open(it):
        found = re.fullmatch(r"p?(\d{0,4}) ?([a-z]+?)s?", it.recur.strip().lower())
        if found and (period := _PERIODS.get(found[2])):
            task.repeat = periods.in_words(int(found[1] or 1) * period[0], period[1])
            task.repeat += f" until {end.day}" if (end := day(it.until, "end")) else ""
        else:
            task.keep_as_text("repeat", it.recur)
    return task


def _listed(given: list[str] | str | None) -> list[str]:
    return given.split(",") if isinstance(given, str) else list(given or ())


def _written(task: Task, uids: dict[int, str], now: datetime) -> _Task:
    def stamp(day: date, clock: time) -> str:
        return _stamp(datetime.combine(day, clock, now.tzinfo))

    is_open = task.status == "open"
    written = _Task(
        task.title,
        "pending" if is_open else "completed",
        uids[task.id],
        _stamp(now),
        end=None if is_open else _stamp(now),
        due=_stamp(task.due_at) if task.due_at else stamp(task.due, time()) if task.due else None,
        project=task.project,
        priority=_LETTERS[task.priority],
        depends=[uids[task.after]] if task.after in uids else None,
        tags=[it.replace(" ", "_") for it in task.tags] or None,
        annotations=[_Annotation(task.note, _stamp(now))] if task.note else None,
    )
    if is_open and task.rule and (period := periods.period_of(task)):
        count, unit = period
        # It counts "P1M" by the calendar, and "1month" as 30 days.
        iso = {"month": f"P{count}M", "year": f"P{count * 12}M", periods.WEEKDAYS: unit}
        written.recur = iso.get(unit, f"{count}{unit}s")
        written.until = stamp(task.rule.until, time(23, 59, 59)) if task.rule.until else None
    elif is_open:
        written.hirorepeat = task.repeat
    return written


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"
