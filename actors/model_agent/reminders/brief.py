"""Builds the daily brief of events, tasks, reminders and approvals, without a model."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from msgspec.structs import replace

from actors.assistant.approvals import states
from actors.assistant.rules import approvals
from actors.assistant.rules.tables import Tables
from actors.assistant.time import dates, spans
from actors.assistant.time.clashes import Clashes
from actors.assistant.tools import reading, tasks
from actors.model_agent.accounts.world import ConnectedWorld
from protocol.agenda import ListEvents
from protocol.cancel import Cancel
from protocol.lists import ListTasks, Reading, Task
from protocol.records import every_page
from protocol.reminders import Brief, Reminder

_MAX_LINES = 15
_MAX_CLASHES = 100


def gather(world: ConnectedWorld, cancel: Cancel, *, fresh: bool, with_lists: bool = True) -> Brief:
    now = world.connectors.now()
    start, end = spans.whole_day(now.date(), now.tzinfo)
    agenda = world.calendars.agenda(ListEvents(start, end), cancel, asks_server=fresh)
    with world.connectors.reading() as tables:
        due, active, books = _lists(tables) if with_lists else ([], [], [])
        pending = (it for it in states.still_open(tables) if it.status == "pending")
        waiting = [approvals.shown(tables, it) for it in pending]
        unknown = [approvals.shown(tables, it) for it in tables.with_outcome("unknown")]
    clashes = Clashes(agenda.events)
    brief = Brief(
        now.date(),
        agenda,
        tuple((one.id, other.id) for one, other in islice(clashes.pairs(), _MAX_CLASHES)),
        tuple(due),
        tuple(books),
        tuple(waiting),
        tuple(it for it in unknown if it.outcome and now - it.outcome.at < timedelta(7)),
        tuple(sorted((it for it in active if it.due_at < end), key=lambda it: it.due_at)),
        "",
        tuple(it.id for it in clashes.events()),
    )
    return replace(brief, text="\n".join(_lines(brief, now, clashes.count())))


def _lists(tables: Tables) -> tuple[list[Task], list[Reminder], list[Reading]]:
    today = tables.now.date()
    due = every_page(lambda after: tables.tasks(ListTasks(after=after, due_to=today, order="due")))
    active = every_page(lambda after: tables.page(Reminder, ("active",), after))
    return due, active, tables.page(Reading, ("reading",))


def has_news(brief: Brief) -> bool:
    agenda = brief.agenda
    parts = (agenda.events, agenda.unreadable, brief.tasks, brief.approvals, brief.reminders)
    return any(parts) or agenda.stale or bool(brief.unknown)


def _lines(brief: Brief, now: datetime, clashes: int) -> Iterator[str]:
    agenda = brief.agenda
    titles = {it.id: f'"{it.title}"' for it in agenda.events}
    unsure = [agenda.trouble] if agenda.trouble else []
    unsure += [f'"{it.title}" could not be read, and may be today.' for it in agenda.unreadable]
    events = [f"{spans.hours(it, brief.day, now.tzinfo)}  {it.title}" for it in agenda.events]
    sections = {
        "Calendar": [*events, *unsure] or ["No events."],
        "Clashes": [f"{titles[one]} and {titles[other]}" for one, other in brief.clashes],
        "Due": [tasks.label(it, quote="") for it in brief.tasks],
        "Reminders": [
            f"{it.due_at.astimezone(now.tzinfo):%H:%M}  {it.text}" for it in brief.reminders
        ],
        "Waiting for your approval": [f"{it.id}: {it.summary}" for it in brief.approvals],
        "Outcome unknown": [f"{it.id}: {it.summary}" for it in brief.unknown],
        "Reading": [reading.label(it) for it in brief.reading],
    }
    yield dates.describe(brief.day)
    for heading, lines in sections.items():
        if lines:
            yield f"\n{heading}"
            shown = lines if heading == "Calendar" else lines[:_MAX_LINES]
            yield from (f"  {line}" for line in shown)
            if more := (clashes if heading == "Clashes" else len(lines)) - len(shown):
                yield f"  and {more} more"
