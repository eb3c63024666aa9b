"""Works out new times for tasks, events and reminders.
A shift such as "by three days" counts from the old time, not from today."""

import re
from datetime import datetime, time

from actors.assistant.time import dates, days, moments, normalisation, recurrence, spans
from actors.assistant.time.names import UNIT
from protocol.agenda import CalendarEvent
from protocol.errors import Code, HiroError
from protocol.lists import Due, Task

_PUTTING_OFF = "postpone|delay|defer|extend|snooze|push|put"
_SHIFT = re.compile(
    rf"""(?:(?P<verb>{_PUTTING_OFF}|bring|pull|move|shift|bump)(?:e?d)?\ (?:it\ )?)?
    (?:(?P<before>back|forward|off|out|up|later|earlier)\ )?(?P<by>by\ |for\ )?
    (?P<sign>[+-]|plus|minus)?\ ?
    (?P<amount>(?P<count>\d+(?:\.\d+)?(?=\ [ms][ie])|\d{{1,4}}|an?)\ ?
        (?P<unit>minutes|seconds|{UNIT})s?)
    (?:\ (?P<after>later|earlier|sooner|back|forward))?
    (?:\ (?P<anchor>from|after|before|than)
        \ (?:(?:its|(?:its|the)\ (?:current|original))\ (?:due\ date|deadline|date|time)
        |the\ due\ date))?""",
    re.VERBOSE,
)
_EARLIER = ("earlier", "sooner", "up", "-", "minus", "before")


def new_due(phrase: str, task: Task, now: datetime) -> Due:
    """Return the new due date, keeping an unmentioned day or time.
    Undated tasks shift from today."""
    midnight = datetime.combine(task.due or now.date(), time(), now.tzinfo)
    was = task.due_at.astimezone(now.tzinfo) if task.due_at else midnight
    if moved := _shifted(phrase, was):
        if not task.due_at and moved.time() != time():
            raise HiroError(Code.AMBIGUOUS, f'"{task.title}" has no time of day. When is it due?')
        return Due(moved.date(), moved if task.due_at else None)

    def read(text: str) -> list[Due]:
        found = dates.dues(text := spans.moving(text), now, task.due and was.date())
        return [spans.kept(it, text, was) for it in found] if task.due_at else found

    return dates.choose(phrase, dates.read(phrase, now, read), dates.spell)


def new_times(phrase: str, event: CalendarEvent, now: datetime) -> tuple[datetime, datetime]:
    if start := _shifted(phrase, event.start.astimezone(now.tzinfo)):
        return start, moments.after(start, event.end - event.start)
    return spans.moved(event, phrase, now)


def new_moment(phrase: str, was: datetime, now: datetime) -> datetime:
    """Return a reminder's or routine's new time, which must be in the future."""
    was = was.astimezone(now.tzinfo)

    def read(text: str) -> list[datetime]:
        text = moments.by_day(re.sub(rf"^(?={moments.LENGTH}$)", "in ", spans.moving(text)))
        found = (spans.kept(it, text, was).at for it in moments.read(text, now, was.date()))
        return [it for it in found if it]

    moved = _shifted(phrase, was)
    return recurrence.still_to_come(
        phrase, [moved] if moved else dates.read(phrase, now, read), now
    )


def _shifted(phrase: str, was: datetime) -> datetime | None:
    """Apply a relative shift to `was`, or return None if the phrase is not purely a shift."""
    matches = (_SHIFT.fullmatch(it) for it in normalisation.wordings(phrase))
    shift = next((it for it in matches if it and _is_relative(it)), None)
    if shift is None:
        return None
    anchor = shift["anchor"] if shift["anchor"] in ("before", "after") else None
    way = anchor or shift["after"] or shift["before"] or shift["sign"]
    if shift["verb"] in ("bring", "pull") and way in (None, "forward"):
        way = "earlier"
    if way == "forward":  # People use it for both earlier and later.
        raise dates.AmbiguousTimeError(
            f"Does {phrase.strip()!r} mean earlier or later? Please say which.",
            (f"{shift['amount']} earlier", f"{shift['amount']} later"),
        )
    sign = -1 if way in _EARLIER else 1

    def apply(_: str) -> datetime:
        if shift["unit"] in ("minutes", "seconds"):
            moved = moments.after(was, sign * moments.length(shift["count"], shift["unit"]))
        else:
            day = days.shift(was.date(), sign * days.count(shift["count"]), shift["unit"])
            moved = was + (day - was.date())
        moments.due(moved, was)  # It refuses a year that is out of range.
        return moved

    return dates.read(phrase, was, apply)


def _is_relative(shift: re.Match[str]) -> bool:
    """Whether the match counts from the old time. A bare "3 days" counts from today."""
    by_verb = re.fullmatch(_PUTTING_OFF, shift["verb"] or "")
    has_a_way = any(shift.group("before", "sign", "after", "anchor"))
    return bool(by_verb or shift["by"] == "by " or has_a_way)
