"""Carrying out what the owner has approved. The runtime does this; no model can call it."""

from actors.assistant.scene import Scene
from actors.assistant.time import spans
from actors.assistant.tools import calendar, mail
from actors.assistant.tools.tool import Receipt
from protocol.agenda import Cancellation, Letter, Move, Slot
from protocol.approvals import Approval, ChangeEvent, CreateEvent, GetApproval, SendMail, Withdraw
from protocol.errors import Code, HiroError

_ENDED = {
    "working": "is being carried out",
    "failed": "could not be carried out",
    "unknown": "may or may not have been carried out",
    "cancelled": "was cancelled",
    "undone": "was carried out, and taken back",
    "queued": "is queued",
    "done": "has been carried out already",
}


def carry_out(scene: Scene, approval_id: int) -> Receipt:
    approval = scene.call(GetApproval(approval_id))
    scope, outcome = approval.scope, approval.outcome
    state = outcome.state if outcome else "done"
    # A change to an event that was cut short can safely be taken up again. A mail cannot.
    resumes = state in ("working", "unknown") and not isinstance(scope, Letter)
    if approval.status == "used" and not resumes:  # As after a double click.
        detail = outcome.detail if outcome else ""
        return Receipt(f"Approval {approval_id} {_ENDED[state]}. {detail}".strip(), approval)
    if isinstance(scope, Letter):
        return _send(scene, approval, scope)
    try:
        if isinstance(scope, Slot):
            event = scene.call(CreateEvent(approval_id, scope))
        else:
            event = scene.call(ChangeEvent(approval_id, scope))
    except HiroError as error:
        if error.code is not Code.CONFLICT:
            raise
        _, *mails = scene.call(Withdraw(approval_id))
        also = " The mail that went with it stays a draft." if mails else ""
        remedy = "Ask me for another time." if isinstance(scope, Slot) else "Look, and ask again."
        raise HiroError(
            Code.DENIED, f"I did not {approval.summary}: {error.message}{also} {remedy}"
        ) from None
    if isinstance(scope, Cancellation):
        return Receipt(
            f"Cancelled {approval.summary.removeprefix('cancel ')}.", event, changed=True
        )
    if isinstance(scope, Move):
        when = spans.describe_event(event, scene.now.tzinfo)
        return Receipt(f'Moved "{event.title}" to {when}.', event, changed=True)
    scene.verify(event)
    return Receipt(f"Booked {calendar.describe(event, scene.now)}.", event, changed=True)


def _send(scene: Scene, approval: Approval, letter: Letter) -> Receipt:
    sent = scene.call(SendMail(approval.id, letter))
    if sent.status != "queued":
        scene.verify(sent)
        return Receipt(f"Sent {mail.describe(letter)}.", sent, changed=True)
    queued = scene.call(GetApproval(approval.id))
    at = (queued.outcome.at if queued.outcome else scene.now).astimezone(scene.now.tzinfo)
    return Receipt(
        f"Queued {mail.describe(letter)}. It is not sent until {at:%H:%M:%S}, and until then "
        f"`hiro approvals revoke {approval.id}` cancels it.",
        queued,
        changed=True,
    )
