"""The one rule: a call's effect, what could have caused it, and its origin decide what it gets."""

from enum import Enum, IntEnum
from typing import Any

from protocol import agenda, lists, memory, reminders, routines
from protocol.approvals import RequestApproval, Withdraw
from protocol.chat import Origin
from protocol.message import Request


class Effect(IntEnum):
    READ = 0
    UNDOABLE = 1
    #: Or irreversible.
    OUTSIDE = 2


class Verdict(Enum):
    RUN = "run"
    ASK = "ask"
    ASK_WITH_WARNING = "ask with a warning"


_ADDITIONS = (
    *(lists.AddTask, lists.AddReading, reminders.AddReminder),
    *(agenda.AddDraft, agenda.AddProposal, memory.WriteClaim, memory.AddNote),
)
_CHANGES = (
    *(lists.ChangeTask, lists.ChangeReading, reminders.ChangeReminder, reminders.CancelReminder),
    *(agenda.RemoveDraft, routines.MoveRoutine, routines.CancelRoutine, Withdraw),
)
#: Its text is later taken for the owner's own words, so nobody else may give any of it.
_ORDERS = (routines.AddRoutine,)


def decide(declared: Effect, request: Request[Any], origin: Origin, *, settled: bool) -> Verdict:
    """For a write. A read runs, unless it carries data out and untrusted text was in view."""
    if not settled:
        return Verdict.ASK_WITH_WARNING
    # Whatever its tool declares, a request that is not known to be undoable is not.
    undoable = (*_ADDITIONS, *_CHANGES, *_ORDERS * (origin.sender == "owner"))
    if declared is Effect.OUTSIDE or not isinstance(request, undoable):
        return Verdict.ASK
    is_a_new_draft = isinstance(request, agenda.AddDraft) and request.replaces is None
    return Verdict.RUN if origin.attended or is_a_new_draft else Verdict.ASK


def addition(request: Request[Any]) -> object:
    """What it adds, if it makes a new record: equal for two requests that would add the same."""
    if isinstance(request, RequestApproval):
        return request.scope if isinstance(request.scope, agenda.Slot | agenda.Invitation) else None
    if isinstance(request, agenda.AddDraft):
        return request.letter
    return request if isinstance(request, _ADDITIONS) else None
