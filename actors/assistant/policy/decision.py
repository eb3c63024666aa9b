"""Decides whether a write runs or needs approval, from its effect, its origin and whether untrusted
text could have caused it."""

from enum import Enum, IntEnum
from typing import Any

from protocol import agenda, lists, memory, reminders, routines
from protocol.approvals import RequestApproval, Withdraw
from protocol.chat import Origin
from protocol.message import Request


class Effect(IntEnum):
    READ = 0
    UNDOABLE = 1
    #: Reaches outside Hiro, or is irreversible.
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
#: A routine's text later counts as the owner's words, so only the owner may supply it.
_ORDERS = (routines.AddRoutine,)


def decide(declared: Effect, request: Request[Any], origin: Origin, *, settled: bool) -> Verdict:
    """Decide a write. (Reads run, unless they send data out while untrusted text is in view.)"""
    if not settled:
        return Verdict.ASK_WITH_WARNING
    # Whatever its tool declares, a request that is not known to be undoable is not.
    undoable = (*_ADDITIONS, *_CHANGES, *_ORDERS * (origin.sender == "owner"))
    if declared is Effect.OUTSIDE or not isinstance(request, undoable):
        return Verdict.ASK
    is_a_new_draft = isinstance(request, agenda.AddDraft) and request.replaces is None
    return Verdict.RUN if origin.attended or is_a_new_draft else Verdict.ASK


def addition(request: Request[Any]) -> object:
    """Return a key that is equal for requests that add the same record; None if it adds nothing."""
    if isinstance(request, RequestApproval):
        return request.scope if isinstance(request.scope, agenda.Slot | agenda.Invitation) else None
    if isinstance(request, agenda.AddDraft):
        return request.letter
    return request if isinstance(request, _ADDITIONS) else None
