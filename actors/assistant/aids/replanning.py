"""Decides when a small model must plan again, and which tools it is then offered."""

import re
from collections.abc import Collection, Mapping, Sequence

from actors.assistant.aids.examples import CHOOSE, REPLY
from actors.assistant.aids.plan_schema import MAX_STEPS
from actors.assistant.aids.planning import (
    has_twins,
    is_in_the_steps,
    left_out,
    on_offer,
    without_repeats,
)
from actors.assistant.aids.scores import (
    BEHIND,
    CERTAIN,
    DOUBTED,
    LIKELY,
    PLAUSIBLE,
    RULED_OUT,
    SURE,
    composes,
    is_whole,
    relative_score,
    score_of,
    writes,
)
from actors.assistant.aids.selector import CONJUNCTIONS
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Tool
from actors.assistant.turn.state import Hint
from actors.assistant.words import key_words
from protocol.completion import Call


def is_doubtful(steps: Sequence[Call], hint: Hint, registry: Registry) -> bool:
    """Whether the plan disagrees with the selector.
    Their errors differ, so one of them is wrong."""
    if not (hint.by_meaning and steps) or any(it.name == CHOOSE for it in steps):
        return False
    if has_twins(steps) or any(_lacks_required_argument(it, hint, registry) for it in steps):
        return True
    if _are_crossed(steps, separate_orders(hint, registry)) or _runs_on(steps, hint, registry):
        return True
    if any(_is_unsplit(it, registry) for it in steps):
        return True
    doubted = {it.name for it in steps if relative_score(it.name, hint) < BEHIND}
    likeliest, score = next(iter(hint.whole.scores.items()), (REPLY, 0))
    if (
        score > CERTAIN
        and writes(likeliest, registry)
        and all(it.name != likeliest for it in steps)
    ):
        return True
    if any(writes(it, registry) for it in doubted):
        return score > (PLAUSIBLE if writes(likeliest, registry) else SURE)
    if doubted == {it.name for it in steps}:
        return score > PLAUSIBLE
    return bool(left_out(steps, hint, registry, LIKELY))


def second_offer(first: Sequence[Call], hint: Hint, registry: Registry) -> set[str]:
    """Return the tools for a second plan. The selector may narrow the writes or the reads, but does
    not choose between writing and reading."""
    offered, names = on_offer(hint, registry, BEHIND), {it.name for it in first}
    likeliest, score = next(iter(hint.whole.scores.items()))
    if _runs_on(first, hint, registry):
        return {likeliest}
    lacking = {it.name for it in first if _lacks_required_argument(it, hint, registry)}
    if names <= offered and not (lacking or left_out(first, hint, registry, LIKELY)):
        return names  # Only its arguments are in doubt.
    if any(writes(it, registry) for it in names):
        is_a_rival = writes(likeliest, registry) and score > LIKELY and not has_twins(first)
        is_a_rival &= not _has_a_step_to_a_clause(first, hint, registry)
        return (offered if is_a_rival else offered | names) - lacking
    return offered | names if any(writes(it, registry) for it in offered) else offered


def second_length(
    first: Sequence[Call], offered: Collection[str], hint: Hint, registry: Registry
) -> int:
    """Return the second plan's step limit.
    A model denied one step fills the slot with any other."""
    kept = [it for it in without_repeats(first) if it.name in offered] or first
    if _runs_on(first, hint, registry):
        return 1
    kept = first if _has_a_step_to_a_clause(first, hint, registry) else kept
    wanted = [
        name
        for it in filter(is_whole, hint.clauses)
        for name in offered
        if score_of(name, it) > LIKELY
    ]
    # A mail's content spans several clauses, but needs one step.
    prose = {it for it in wanted if composes(it, registry)}
    of_clauses = len(prose) + sum(it not in prose for it in wanted)
    of_the_whole = sum(score_of(name, hint.whole) > LIKELY for name in offered)
    return min(max(len(kept), of_clauses, of_the_whole, 1), MAX_STEPS)


def separate_orders(hint: Hint, registry: Registry) -> dict[str, str]:
    """Map each clause to its tool, if every clause clearly asks for a separate change."""
    tools = {it.text: next(iter(it.scores), "") for it in hint.clauses}
    are_plain = all(score_of(tools[it.text], it) > LIKELY for it in hint.clauses)
    rest = set(key_words(hint.whole.text)) - set(key_words(" ".join(tools)))
    are_plain &= rest <= {*CONJUNCTIONS}  # One-word clauses are not scored.
    names = set(tools.values())
    are_changes = all(writes(it, registry) and not composes(it, registry) for it in names)
    return tools if are_plain and are_changes and len(names) > 1 else {}


def still_to_plan(steps: Sequence[Call], hint: Hint, registry: Registry) -> dict[str, str]:
    """Map the clauses that the plan omits to their tools,
    if the whole request supports those too."""
    if not (hint.by_meaning and steps) or any(it.name == CHOOSE for it in steps):
        return {}
    names, parts = [it.name for it in steps], left_out(steps, hint, registry)
    tools = {it.text: next(iter(it.scores), "") for it in hint.clauses}
    plain = {
        it.text: name
        for it in hint.clauses
        if writes(name := tools[it.text], registry) and score_of(name, it) > CERTAIN
    }
    # A read may stand in for another, but not for a change that is plainly asked for.
    if count_changes(steps, registry) < len(set(plain.values())):
        parts |= {text: name for text, name in plain.items() if name not in names}
    # A clause of a mail's content can look like a command.
    has_prose = any(composes(it, registry) for it in names)
    return {
        text: name
        for text, name in parts.items()
        if score_of(name, hint.whole) > (RULED_OUT if text in plain and not has_prose else DOUBTED)
    }


def count_changes(steps: Sequence[Call], registry: Registry) -> int:
    return sum(writes(it.name, registry) for it in steps)


def needs_examples(first: Sequence[Call], offered: Collection[str]) -> bool:
    """Whether the model could repeat its first plan. Only then are examples worth their latency."""
    return all(it.name in offered for it in first)


def preferred(
    first: Sequence[Call], second: Sequence[Call], hint: Hint, registry: Registry
) -> Sequence[Call]:
    """Prefer the second plan, but never swap a lookup for a plain reply,
    which would be invented."""
    had_a_change = any(writes(it.name, registry) for it in first)
    if had_a_change and all(registry.tools.get(it.name, Tool).searches for it in second):
        return first  # Replacing a write with a search would lose the write.
    only_looks = all(it.name != CHOOSE and not writes(it.name, registry) for it in first)
    if (
        only_looks
        and all(it.name == REPLY for it in second)
        and score_of(REPLY, hint.whole) < CERTAIN
    ):
        return first
    unsplit = [it for it in first if _is_unsplit(it, registry)]
    return [_with_the_whole_request(it, unsplit) for it in second]


def _with_the_whole_request(step: Call, unsplit: Sequence[Call]) -> Call:
    """Take only the time from a second try, in which a small model drops the later clauses."""
    when = re.compile(re.escape(str(step.arguments.get("when", ""))), re.IGNORECASE)
    for first in (it for it in unsplit if it.name == step.name and when.pattern):
        rest, found = when.subn("", str(first.arguments.get("request", "")), count=1)
        if found and (rest := rest.strip(" ,:;")) not in ("", step.arguments.get("request")):
            return Call(step.name, {**step.arguments, "request": rest})
    return step


def _runs_on(steps: Sequence[Call], hint: Hint, registry: Registry) -> bool:
    """Whether the plan changes one listed record after another where the selector
    expects a new one."""
    likeliest, score = next(iter(hint.whole.scores.items()), (REPLY, 0))
    name, *others = {it.name for it in steps} or {REPLY}
    changes_each = len(steps) > 1 and not others and writes(name, registry)
    is_new = registry.tools.get(likeliest, Tool).creates and score > SURE
    return changes_each and is_new and not registry.tools[name].creates


def _has_a_step_to_a_clause(steps: Sequence[Call], hint: Hint, registry: Registry) -> bool:
    """Whether each step can have its own clause,
    so that a doubted step must not just be dropped."""
    has_prose = any(composes(it.name, registry) for it in steps)
    return 1 < len(steps) <= len(hint.clauses) and not has_prose


def _are_crossed(steps: Sequence[Call], orders: Mapping[str, str]) -> bool:
    """Whether a step has its record from the clause that calls for another tool."""
    for step in (it for it in steps if it.arguments):
        words = set(key_words(str(next(iter(step.arguments.values())))))
        sources = {name for text, name in orders.items() if words & set(key_words(text))}
        if sources and step.name not in sources:
            return True
    return False


def _is_unsplit(step: Call, registry: Registry) -> bool:
    """Whether a request for later has no time of its own, which is then still in its text."""
    tool = registry.tools.get(step.name, Tool)
    return tool.defers and not any(map(step.arguments.get, tool.times))


def _lacks_required_argument(step: Call, hint: Hint, registry: Registry) -> bool:
    """Whether a change lacks a required argument while the selector prefers another change."""
    tool, changes = (
        registry.tools.get(step.name, Tool),
        (it for it in hint.whole.scores if writes(it, registry)),
    )
    if not writes(step.name, registry) or tool.creates or next(changes, step.name) == step.name:
        return False
    return any(it not in step.arguments for it in registry.schemas[step.name]["required"])


def missed(steps: Sequence[Call], hint: Hint, registry: Registry) -> list[str]:
    """Return the clauses that a finished turn may not have served."""
    parts = left_out(steps, hint, registry) | still_to_plan(steps, hint, registry)
    return [it for it in parts if not is_in_the_steps(it, steps)]
