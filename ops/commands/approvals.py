"""`hiro approvals`, and the approval prompt that `hiro chat` and other commands show."""

import sys
import textwrap
from contextlib import suppress

import msgspec

from ops import terminal
from ops.cli import Arguments, report
from ops.connection import Running, connect
from ops.turns import take_turn
from protocol.approvals import Approval, CarryOut, Decide, Decision, GetApproval, ListApprovals
from protocol.cards import card_text, marked
from protocol.chat import Answer
from protocol.errors import HiroError
from protocol.records import every_page

#: What ends `hiro chat`.
LEAVING = ("/exit", "/quit", "exit", "quit")
_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("approve", "yes", "y"), "approved"),
    **dict.fromkeys(("reject", "no", "n"), "rejected"),
}


def list_approvals(arguments: Arguments) -> None:
    hiro = connect()
    found = every_page(lambda after: hiro.call(ListApprovals(after, arguments.pending)))
    found = [it for it in found if it.status == "pending" or not arguments.pending]
    cards = (_card(it) if it.status in ("pending", "approved") else _line(it) for it in found)
    report(arguments, found, "\n".join(cards) or "There are no approvals.")


def show(arguments: Arguments) -> None:
    approval = connect().call(GetApproval(arguments.id))
    report(arguments, approval, _card(approval))


def decide(arguments: Arguments) -> int:
    wished, _ = _decide(connect(), arguments.id, arguments.decision, as_json=arguments.json)
    return 0 if wished else 1


def offer(hiro: Running, approval: Approval, arguments: Arguments) -> int:
    """Show an approval that a command requested and, at a terminal, ask for a decision."""
    waiting = Answer("", (), (approval.id,))
    if arguments.json:
        terminal.say_json(hiro.call(GetApproval(approval.id)))
    elif sys.stdin.isatty() and approval.status == "pending":
        ask_about(hiro, waiting)
    else:
        announce(hiro, waiting)
    return 0


def announce(hiro: Running, answer: Answer) -> None:
    for approval in (hiro.call(GetApproval(it)) for it in answer.pending_approvals):
        terminal.say(_card(approval))
        terminal.note(f"To decide: `hiro approvals approve {approval.id}`, or reject.")


def ask_about(hiro: Running, answer: Answer, *, takes_requests: bool = False) -> str:
    """Ask for each decision. If the owner types a new request instead, stop and return it."""
    waiting = list(answer.pending_approvals)
    while waiting:
        approval = hiro.call(GetApproval(waiting.pop(0)))
        if approval.status != "pending":
            continue
        terminal.say(_card(approval))
        typed = _read_decision(approval.id, takes_requests=takes_requests)
        if decision := _decision_in(typed, approval.id):
            try:
                # Wait for the model only if there is no other approval to ask about.
                waiting += _decide(hiro, approval.id, decision, waits=not waiting)[1]
            except HiroError as error:
                terminal.note(error.message)
            continue
        terminal.note(f"It waits: `hiro approvals approve {approval.id}`, or reject.")
        if typed:
            announce(hiro, msgspec.structs.replace(answer, pending_approvals=tuple(waiting)))
            return typed
    return ""


def _decision_in(typed: str, approval_id: int) -> Decision | None:
    return _DECISIONS.get(typed.lower().rstrip(".!").removesuffix(f" {approval_id}"))


def _is_a_request(typed: str) -> bool:
    """One word, or two that start like a decision, are more likely a slip."""
    first, *rest = typed.lower().split()
    return typed.lower() in LEAVING or len(rest) > (first.rstrip(",") in _DECISIONS)


def _read_decision(approval_id: int, *, takes_requests: bool) -> str:
    from prompt_toolkit import prompt
    from prompt_toolkit.input import create_input
    from prompt_toolkit.input.typeahead import get_typeahead

    # Discard anything typed before the card was shown, so that it cannot count as an answer.
    early = get_typeahead(keyboard := create_input(sys.stdin))
    with keyboard.raw_mode():
        early += keyboard.read_keys()
    if any(it.data.isalnum() for it in early):
        terminal.note("What you typed before this card was shown is ignored.")
    with suppress(EOFError, KeyboardInterrupt):
        while typed := prompt("Type approve or reject, or Enter to decide later: ").strip():
            if _decision_in(typed, approval_id) or (takes_requests and _is_a_request(typed)):
                return typed
            terminal.note("Nothing was decided: only the word approve or reject, alone, counts.")
    return ""


def _decide(
    hiro: Running,
    approval_id: int,
    decision: Decision,
    *,
    as_json: bool = False,
    waits: bool = False,
) -> tuple[bool, tuple[int, ...]]:
    """Send a decision. Return whether it took effect as intended, and any new pending approvals."""
    approval, *others = hiro.call(Decide(approval_id, decision))
    answer = None
    if approval.status == "approved" and as_json:
        answer = hiro.call(CarryOut(approval_id, waits), on_update=lambda _: None)
    elif approval.status == "approved":
        answer = take_turn(hiro, CarryOut(approval_id, waits), as_json=False)
    approval = hiro.call(GetApproval(approval_id))
    if as_json:
        result = {**msgspec.to_builtins(approval), "answer": answer and answer.answer}
        terminal.say_json(result)
    elif answer is None:
        terminal.say("\n".join(map(_line, (approval, *others))))
    state = approval.outcome.state if approval.outcome else None
    if decision == "approved":
        wished = state in ("queued", "working", "done") or (approval.status, state) == (
            "used",
            None,
        )
    else:
        wished = approval.status == decision or state == "cancelled"
    return wished, answer.pending_approvals if answer else ()


def _line(approval: Approval) -> str:
    outcome = approval.outcome
    is_plain = outcome is None or outcome.state == "done"
    state = approval.status if outcome is None or is_plain else outcome.state
    summary = marked(approval.summary or approval.action, "  ")
    lines = [f"Approval {approval.id} ({state}): {summary}"]
    if outcome is not None:
        lines += [f"  Refused:  {it.address} ({it.reason})" for it in outcome.refused]
        lines += [f"  {outcome.detail}"] if outcome.detail else []
        if outcome.state == "queued":
            cancel = f"`hiro approvals revoke {approval.id}` cancels it"
            lines.append(f"  It goes at {outcome.at:%H:%M:%S}. Until then, {cancel}.")
    return "\n".join(lines)


def _card(approval: Approval) -> str:
    return "\n".join([_line(approval), textwrap.indent(card_text(approval, aligned=True), "  ")])
