"""`hiro history` and `hiro undo`."""

from contextlib import suppress
from datetime import datetime

from ops import terminal
from ops.cli import Arguments, report
from ops.connection import connect
from ops.terminal import table
from protocol.approvals import Change, ListHistory, Undo, Undone
from protocol.labels import words

_NAMES = ("title", "subject", "text", "summary", "request")
#: Bookkeeping, or what another field says in words.
_UNSHOWN = ("next", "rule", "source")
_FIELDS = {"due_at": "time", "after": "follows task"}
_SHOWN = 60


def show(arguments: Arguments) -> None:
    actions = connect().call(ListHistory(arguments.limit))
    rows = [
        (
            f"{it.at:%Y-%m-%d %H:%M}",
            it.turn,
            words(it.type).lower(),
            "; ".join(map(_describe, it.changes)),
        )
        for it in actions
    ]
    text = table([("WHEN", "TURN", "ACTION", "CHANGES"), *rows])
    report(arguments, actions, text or "Nothing has been done yet.")


def undo(arguments: Arguments) -> int:
    undone = _take_back(arguments, arguments.turn)
    if not arguments.json:
        teach = f'hiro feedback --wrong --turn {undone.turn} --meant "..."'
        terminal.note(f"If I misread you, say it another way and I will learn: `{teach}`")
    return 1 if undone.left else 0


def undo_command(arguments: Arguments, kind: str) -> int:
    """Undo the last typed command of a kind. No model read it, so there is nothing to learn."""
    return 1 if _take_back(arguments, kind).left else 0


def _take_back(arguments: Arguments, turn: str | None) -> Undone:
    undone = connect().call(Undo(turn))
    lines = [f"Took back: {_describe(change, is_undone=True)}" for change in undone.taken_back]
    lines += [f"Left, as it has changed since: {_describe(change)}" for change in undone.left]
    report(arguments, undone, "\n".join(lines))
    return undone


def _describe(change: Change, *, is_undone: bool = False) -> str:
    after = change.after
    if change.kind in ("TaskImport", "ContactImport"):
        return f"the import of {after['title']}"
    if change.kind == "Contact":
        return _describe_contact(change)
    inner = after.get("slot") or after.get("letter") or after.get("scope") or after
    title = next(filter(None, (it.get(key) for it in (inner, after) for key in _NAMES)), "")
    name = f'{change.kind} {after["id"]} "{title}"'
    if change.before is None:
        return f"{name} added"
    before = change.before
    differing = (
        _difference(key, before.get(key), it, is_undone=is_undone)
        for key, it in after.items()
        if it != before.get(key) and key not in _UNSHOWN
    )
    return f"{name} {', '.join(differing) or ('unchanged' if before == after else 'changed')}"


def _describe_contact(change: Change) -> str:
    """Describe a change to a contact. The history has no name for a gathered one."""
    before, after = change.before, change.after
    name = f"Contact {after['id']}" + (f' "{after["name"]}"' if "name" in after else "")
    what = "removed" if after["status"] == "removed" else "changed" if before else "added"
    return f"{name} {what}"


def _difference(key: str, before: object, after: object, *, is_undone: bool) -> str:
    name = _FIELDS.get(key, key.replace("_", " "))
    if key == "outcome" and isinstance(after, dict):
        return f"{name}: {after['state']}"
    if isinstance(before, dict) or isinstance(after, dict):
        return f"{name} {'changed' if before and after else 'set' if after else 'cleared'}"
    if is_undone:
        return f"{name}: {_value(key, after)} back to {_value(key, before)}"
    return f"{name}: {_value(key, before)} to {_value(key, after)}"


def _value(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return " and ".join(map(str, value)) or "none"
    if value and key.endswith("_at"):
        with suppress(ValueError):
            return f"{datetime.fromisoformat(str(value)):%Y-%m-%d %H:%M}"
    text = "none" if value is None else " ".join(str(value).split())
    return text[:_SHOWN] + "…" * (len(text) > _SHOWN)
