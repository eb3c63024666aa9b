"""`hiro history` and `hiro undo`."""

import re

from ops.cli import Arguments, report
from ops.connection import connect
from ops.terminal import table
from protocol.approvals import Change, ListHistory, Undo

_NAMES = ("title", "subject", "text", "summary")


def show(arguments: Arguments) -> None:
    actions = connect().call(ListHistory(arguments.limit))
    rows = [
        (
            f"{it.at:%Y-%m-%d %H:%M}",
            it.turn,
            _in_words(it.type),
            "; ".join(map(_describe, it.changes)),
        )
        for it in actions
    ]
    text = table([("WHEN", "TURN", "ACTION", "CHANGES"), *rows])
    report(arguments, actions, text or "Nothing has been done yet.")


def undo(arguments: Arguments) -> int:
    undone = connect().call(Undo(arguments.turn))
    lines = [f"Took back: {_describe(change)}" for change in undone.taken_back]
    lines += [f"Left, as it has changed since: {_describe(change)}" for change in undone.left]
    report(arguments, undone, "\n".join(lines))
    return 1 if undone.left else 0


def _in_words(kind: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r" \1", kind).lower().replace("claim", "fact")


def _describe(change: Change) -> str:
    after = change.after
    inner = after.get("slot") or after.get("letter") or after.get("scope") or after
    name = f'{change.kind} {after["id"]} "{next(filter(None, map(inner.get, _NAMES)), "")}"'
    if change.before is None:
        return f"{name} added"
    before = change.before
    differing = (
        f"{key}: {it['state']}" if key == "outcome" else f"{key}: {before[key]} to {it}"
        for key, it in after.items()
        if it != before[key]
    )
    return f"{name} {', '.join(differing)}"
