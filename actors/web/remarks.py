"""Builds the message that a page shows after a form succeeds, if there is more to report."""

from msgspec import Struct

from actors.web import wording
from actors.web.markup import visible
from actors.web.operations import Decided
from actors.web.settings.form_messages import Done
from protocol.approvals import Approval, Undone
from protocol.reminders import Reminder
from protocol.routines import Routine, RoutineRun

_LEFT = "What has changed again since was left as it is."


class Remarked(Struct):
    """The reply to a page's form."""

    result: object
    #: Safe HTML.
    remark: str
    is_trouble: bool


def remarked(result: object) -> Remarked:
    text, trouble = "", ""
    match result:
        case Decided(approval, answer) if answer:
            is_failed = approval.outcome is not None and approval.outcome.state == "failed"
            text, trouble = (
                ("", answer.answer) if is_failed else (answer.answer, answer.error or "")
            )
        case Approval(status="pending"):
            text = f"It waits for your approval: {result.summary}. See `hiro approvals list`."
        case (
            Reminder(status="active", warning=str(warning))
            | Routine(status="active", warning=str(warning))
        ):
            text = warning
        case RoutineRun(error=str(error)):
            trouble = error
        case Done(message):
            text = message
        case Undone(taken_back=taken_back, left=left):
            text, trouble = "Undone." * bool(taken_back), _LEFT * bool(left)
    said = wording.receipt(f"{text} {trouble}".strip())
    return Remarked(result, visible(said), bool(trouble))
