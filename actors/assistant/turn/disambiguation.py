"""Resolves an answer to "Which Jo?" by name. The planner cannot, as it is not shown the names."""

import re
from collections.abc import Sequence

from actors.assistant.aids import planning
from actors.assistant.aids.arguments import as_text
from actors.assistant.tools import people
from actors.assistant.tools.tool import Tool
from actors.assistant.turn.session import Session
from protocol.completion import Call

_WORDS = 8


def named_option(
    session: Session, options: tuple[tuple[Call, ...], ...], plan: Sequence[Call]
) -> int | None:
    """Return the option's number if the owner's message names exactly one of the people offered."""
    offered = [_recipients(session, it[0]) for it in options]
    text = session.turn.text.strip()
    if len(offered) < 2 or not all(offered) or not 0 < len(text.split()) <= _WORDS:
        return None
    names, hint = [text], session.turn.hint
    if hint.by_meaning and not planning.needs_a_look(hint):
        # Told "the treasurer", the model may know who that is, and look them up unasked.
        searches = (it for it in plan if session.registry.tools.get(it.name, Tool).searches)
        names += (as_text(it.arguments.get("query", "")) for it in searches)
    context = session.context()
    meant = {text, *(it.choice for name in names for it in people.called(context, name))}
    meant -= set.intersection(*offered)
    numbers = [number for number, it in enumerate(offered, 1) if it & meant]
    return numbers[0] if len(numbers) == 1 else None


def _recipients(session: Session, call: Call) -> set[str]:
    given = (call.arguments.get(it) for it in session.registry.tools.get(call.name, Tool).addresses)
    return {it for one in given if one for it in re.split(r"[,\s]+", as_text(one))}
