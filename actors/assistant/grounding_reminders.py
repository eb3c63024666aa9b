"""Which of a small model's steps is a reminder is decided here, from the owner's words.

One that repeats is a reminder alone. Any other is a task, which `add_task` gives a reminder if it
has a time of day.
"""

import re

from actors.assistant.clauses import REMINDING
from actors.assistant.moves import Turn
from actors.assistant.said import Grounded, was_asked, was_said
from actors.assistant.time import recurrence
from protocol.completion import Call


def as_a_task(call: Call) -> Call:
    if call.name != "set_reminder":
        return call
    return Call(
        "add_task", {"title": call.arguments.get("text"), "due": call.arguments.get("when", "")}
    )


def repeating(call: Call, turn: Turn) -> Grounded | None:
    """None unless `call` adds a task that the owner wants to be reminded of again and again."""
    asked = turn.history[-1].text if was_asked(turn) else ""
    if call.name != "add_task" or not REMINDING.search(said := f"{asked}\n{turn.text}"):
        return None
    title = str(call.arguments.get("title", ""))
    # With several things in one request, it is the one in the same sentence.
    sentences = re.split(r"(?<=[.!?;])\s+|,? and (?=remind|add|put)", asked or turn.text)
    own = next((it for it in sentences if was_said(title, it, 0.5)), None)
    when = own and recurrence.mentioned(own, turn.now, turn.text if asked else "")
    if not when or not was_said(title, said, 0.5):
        return None
    text = re.sub(re.escape(when), "", title, flags=re.IGNORECASE).strip(" ,") or title
    return Grounded((Call("set_reminder", {"text": text, "when": when}),))
