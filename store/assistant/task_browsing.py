"""A page of tasks under any filters, and the projects and tags that are in use.

If a filter finds few tasks, those are sorted. Otherwise an index is walked in the page's order
until the page is full.
"""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlmodel import Field, Session, SQLModel, col, select, text

from protocol.lists import Task, folded
from protocol.task_pages import MOST_COUNTED, BrowseTasks, LabelInUse, LabelKind, ListLabels
from store.assistant.rows import TaskRow, as_record
from store.assistant.tasks import IS_OVERDUE

_FEW = 300
_MOST_WORDS = 10
_SIGNS: dict[LabelKind, str] = {"project": "+", "tag": "@"}
_DAYS_AHEAD = {"overdue": 1, "today": 0, "week": 7}
_WITH_THE_WORDS = "SELECT rowid AS id FROM task_words WHERE task_words MATCH :words"
_HAS_THE_WORDS = f"EXISTS ({_WITH_THE_WORDS} AND rowid = t.id)"
# Skips through the index from one label to the next. DISTINCT would read every task's.
_LABELS = f"""
WITH RECURSIVE used (name) AS (
    SELECT :after UNION ALL
    SELECT (SELECT min(label) FROM task_labels WHERE status = 'open' AND label > name)
    FROM used WHERE name GLOB :kind LIMIT :limit + 1
)
SELECT name,
    (SELECT id FROM task_labels WHERE status = 'open' AND label = name ORDER BY id LIMIT 1),
    (SELECT count(*) FROM (
        SELECT 1 FROM task_labels WHERE status = 'open' AND label = name LIMIT {MOST_COUNTED}))
FROM used WHERE name > :after AND name GLOB :kind"""


class ClosingRow(SQLModel, table=True):
    __tablename__ = "task_closings"
    id: int = Field(default=None, primary_key=True)
    task: int
    status: str


class _Filter(NamedTuple):
    # SQL that selects the matching ids, and the same filter as a condition on the task `t`.
    ids: str
    test: str
    # A table `i` and a condition for which an index lists the matching open tasks in order.
    walk: tuple[str, str] | None = None


def browse(session: Session, request: BrowseTasks, now: datetime) -> list[Task]:
    given: dict[str, object] = {"status": request.status, "after": request.after}
    filters = _filters(session, request, given)
    tests = ["t.status = :status", *(it.test for it in filters)]
    few = next((it for it in filters if _finds_few(session, it.ids, given)), None)
    if few:
        tests.remove(few.test)
        tables, walked = f"({few.ids} LIMIT {_FEW}) i CROSS JOIN tasks t ON t.id = i.id", "t"
    elif request.status == "open":
        table, test = next((it.walk for it in filters if it.walk), ("tasks", "true"))
        tables, walked = f"{table} i CROSS JOIN tasks t ON t.id = i.id", "i"
        tests += [test, "i.status = :status"]
    else:
        tables, walked = "task_closings c CROSS JOIN tasks t ON t.id = c.task", "t"
        tests.append("c.status = :status")
    if request.status == "open":
        order = f"{walked}.urgency, {walked}.id"
        later = f"({order}) > (SELECT urgency, id FROM tasks WHERE id = :after)"
    else:
        tables += " CROSS JOIN task_closings c ON c.task = t.id" * bool(few)
        order, later = "c.id DESC", "c.id < (SELECT id FROM task_closings WHERE task = :after)"
    tests += [later] * bool(request.after) + _due(request, f"{walked}.urgency", now, given)

    def ordered(tests: list[str]) -> str:
        return f"SELECT t.* FROM {tables} WHERE {' AND '.join(tests)} ORDER BY {order}"

    def page(query: str) -> list[Task]:
        statement = select(TaskRow).from_statement(text(f"{query} LIMIT {request.limit}"))
        return [as_record(Task, row) for row in session.scalars(statement, given)]

    if few or not request.words:
        return page(ordered(tests))
    # Full-text checks per task are slow, so if the first _FEW do not fill the page, query all at
    # once.
    tests.remove(_HAS_THE_WORDS)
    first = page(f"SELECT * FROM ({ordered(tests)} LIMIT {_FEW}) t WHERE {_HAS_THE_WORDS}")
    if len(first) == request.limit:
        return first
    return page(ordered([f"+t.id IN ({_WITH_THE_WORDS})", *tests]))


def labels(session: Session, request: ListLabels) -> list[LabelInUse]:
    """List the labels in use, each spelt as on its oldest open task."""
    sign = _SIGNS[request.kind]
    given = {"after": sign + folded(request.after), "kind": f"{sign}*", "limit": request.limit}
    used = session.connection().execute(text(_LABELS), given).all()
    query = select(TaskRow).where(col(TaskRow.id).in_([first for _, first, _ in used]))
    rows = {row.id: row for row in session.exec(query)}

    def spelt(name: str, row: TaskRow) -> str:
        own: list[str] = [row.project or ""] if request.kind == "project" else row.tags
        return next((it for it in own if sign + folded(it) == name), name[1:])

    return [LabelInUse(spelt(name, rows[first]), count) for name, first, count in used]


def _filters(session: Session, request: BrowseTasks, given: dict[str, object]) -> list[_Filter]:
    filters = []
    for kind, sign in _SIGNS.items():
        if label := getattr(request, kind):
            given[kind] = sign + folded(label)
            ids = f"SELECT id FROM task_labels WHERE status = :status AND label = :{kind}"
            test = f"EXISTS (SELECT 1 FROM task_labels WHERE id = t.id AND label = :{kind})"
            filters.append(_Filter(ids, test, ("task_labels", f"i.label = :{kind}")))
    if request.priority:
        given["priority"] = request.priority
        ids = "SELECT id FROM tasks WHERE status = :status AND priority = :priority"
        filters.append(_Filter(ids, "t.priority = :priority", ("tasks", "i.priority = :priority")))
    if request.words:
        filters.append(_of_words(session, request, given))
    return filters


def _of_words(session: Session, request: BrowseTasks, given: dict[str, object]) -> _Filter:
    """Match words as prefixes, unless that finds many tasks and is too slow to test on each."""
    typed = re.findall(r'[^\s"\0]+', request.words or "")[:_MOST_WORDS] or [""]
    for ending in ("*", ""):
        words = " ".join(f'"{it}"{ending}' for it in typed)
        given["words"] = f"status: {request.status} AND words: ({words})"
        if _finds_few(session, _WITH_THE_WORDS, given):
            break
    return _Filter(_WITH_THE_WORDS, _HAS_THE_WORDS)


def _due(request: BrowseTasks, urgency: str, now: datetime, given: dict[str, object]) -> list[str]:
    if request.due is None:
        return []
    if request.due == "never":
        return [f"{urgency} >= '~'"]
    if request.due == "later":
        given["end"] = f"{now.date()}~"
        return [f"{urgency} >= :end"]
    # A time that has passed may be on tomorrow's date, in the zone where it was set.
    last = now.date() + timedelta(_DAYS_AHEAD[request.due])
    given |= {"end": f"{last}~", "today": now.date().isoformat(), "now": now.isoformat()}
    return [f"{urgency} < :end", *[IS_OVERDUE] * (request.due == "overdue")]


def _finds_few(session: Session, ids: str, given: dict[str, object]) -> bool:
    counting = text(f"SELECT count(*) FROM ({ids} LIMIT {_FEW})")
    return bool(session.connection().execute(counting, given).scalar_one() < _FEW)
