"""Builds the quick replies with which the owner can answer a turn's question in one tap."""

from collections.abc import Sequence
from datetime import datetime

from actors.assistant.policy.gate import ToolOutcome
from actors.assistant.time import spans
from protocol.agenda import CalendarEvent, Draft
from protocol.approvals import Approval
from protocol.chat import QuickReply
from protocol.completion import Call
from protocol.lists import Reading, Task
from protocol.memory import Claim
from protocol.reminders import Reminder
from protocol.routines import Routine

_YES_OR_NO = (QuickReply("Yes", "Yes"), QuickReply("No", "No"))
_PLACES = ("first", "second", "third", "fourth", "fifth", "sixth")
_LABEL_CHARACTERS = 100


def offered(
    results: Sequence[ToolOutcome],
    receipts: Sequence[str],
    options: Sequence[object],
    now: datetime,
) -> tuple[QuickReply, ...]:
    """Return the quick replies.
    They count as the owner's words, so name records only by position."""
    asked = [it for it in results if it.options and it.text in receipts]
    if len(options) == 1 or (asked and len(asked[-1].options) == 1):
        return _YES_OR_NO
    if not asked:
        return ()
    if not (question := asked[-1]).shown:
        return tuple(QuickReply(it, it) for it in _readings(question.options))
    labels = (_label(it, now)[:_LABEL_CHARACTERS] for it in question.shown)
    return tuple(
        QuickReply(label or f"The {place} one", f"The {place} one")
        for label, place in zip(labels, _PLACES, strict=False)
    )


def _readings(options: Sequence[Call]) -> list[str]:
    """Return the possible meanings of an ambiguous time, as worded by code."""
    first, second = (it.arguments for it in options[:2])
    names = [name for name in first if first[name] != second.get(name)]
    return [str(it.arguments[name]) for name in names[:1] for it in options]


def _label(record: object, now: datetime) -> str:
    match record:
        case CalendarEvent():
            return f"{record.title}, {spans.describe_event(record, now.tzinfo)}"
        case Task() | Reading():
            return record.title
        case Reminder():
            return f"{record.text}, {record.when}"
        case Routine():
            return f"{record.request}, {record.when}"
        case Draft():
            return record.letter.subject
        case Claim():
            return record.statement
        case Approval():
            return record.summary
    return ""
