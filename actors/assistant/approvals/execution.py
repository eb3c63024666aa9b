"""Carrying out what the owner has approved. The runtime does this; no model can call it."""

from typing import Protocol

from actors.assistant.approvals import states
from actors.assistant.approvals.receipts import what_became_of
from actors.assistant.approvals.registry import kind_of
from protocol.approvals import GetApproval, Perform, Performed, Withdraw
from protocol.errors import Code, HiroError
from protocol.message import R, Request


class Call(Protocol):
    def __call__(self, request: Request[R], /) -> R:
        """Send a request, retrying a read,
        or resending a write under its key if the reply is lost."""


def carry_out(call: Call, approval_id: int) -> Performed:
    approval = call(GetApproval(approval_id))
    if approval.status == "used" and not states.has_outcome(approval, *states.UNSETTLED):
        return what_became_of(approval)  # A repeat, such as a double click.
    try:
        performed = call(Perform(approval_id))
    except HiroError as error:
        if error.code is not Code.CONFLICT:
            raise
        kind = kind_of(approval.scope)
        _, *mails = call(Withdraw(approval_id, f"{kind.lasting_cause(error)} {kind.remedy}"))
        also = " The mail that went with it stays a draft." if mails else ""
        raise HiroError(
            Code.DENIED, f"I did not {approval.summary}: {error.message}{also} {kind.remedy}"
        ) from None
    if performed.proof is not None and call(performed.proof) is None:
        raise HiroError(Code.NO_REPLY, "It was reported as done, but I cannot find it.")
    return performed
