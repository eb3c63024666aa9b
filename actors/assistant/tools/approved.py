"""Carrying out what the owner has approved. The runtime does this; no model can call it."""

from actors.assistant.scene import Scene
from actors.assistant.tools import calendar, mail
from actors.assistant.tools.tool import Receipt
from protocol.agenda import Letter
from protocol.approvals import CreateEvent, GetApproval, SendMail, Withdraw
from protocol.errors import Code, HiroError


def carry_out(scene: Scene, approval_id: int) -> Receipt:
    approval = scene.call(GetApproval(approval_id))
    if approval.status == "used":  # As after a double click.
        return Receipt(f"Approval {approval_id} has been carried out already.", approval)
    scope = approval.scope
    if isinstance(scope, Letter):
        sent = scene.call(SendMail(approval_id, scope))
        scene.verify(sent)
        return Receipt(f"Sent {mail.describe(scope)}.", sent, changed=True)
    try:
        event = scene.call(CreateEvent(approval_id, scope))
    except HiroError as error:
        if error.code is not Code.CONFLICT:
            raise
        _, *mails = scene.call(Withdraw(approval_id))
        also = " The mail that went with it stays a draft." if mails else ""
        raise HiroError(
            Code.DENIED,
            f"I did not book {calendar.describe(scope, scene.now)}: {error.message}{also} Ask me "
            "for another time.",
        ) from None
    scene.verify(event)
    return Receipt(f"Booked {calendar.describe(event, scene.now)}.", event, changed=True)
