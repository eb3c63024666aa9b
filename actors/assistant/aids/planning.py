"""Checks a small model's plan against the selector's scores: which tools to offer, and which steps
are missing or unwanted."""

from collections.abc import Sequence

from actors.assistant.aids.examples import REPLY
from actors.assistant.aids.plan_schema import MAX_STEPS
from actors.assistant.aids.scores import (
    BEHIND,
    CERTAIN,
    DOUBTED,
    FAR_BEHIND,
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
from actors.assistant.tools.registry import Registry
from actors.assistant.tools.search import LookUp
from actors.assistant.tools.tool import Tool
from actors.assistant.turn.state import Guess, Hint
from actors.assistant.words import key_words
from protocol.completion import Call

_BESIDE_A_NAME = 2


def on_offer(hint: Hint, registry: Registry, least: float = FAR_BEHIND) -> set[str]:
    """Return the steps scoring at least `least` relative to the best,
    for the request or a clause."""
    names = {REPLY, *registry.tools}
    if not hint.by_meaning:
        return names
    offered = {it for it in names if relative_score(it, hint) >= least}
    follows = (registry.tools[it].follows for it in offered - {REPLY})
    return offered | {it.name for it in follows if it} | ({REPLY} if least <= FAR_BEHIND else set())


def without_repeats(steps: Sequence[Call]) -> list[Call]:
    distinct = [it for at, it in enumerate(steps) if it not in steps[:at]]
    return distinct[:MAX_STEPS]


def merged(steps: Sequence[Call], hint: Hint, registry: Registry) -> Sequence[Call]:
    """Merge steps about the same record.
    One event at two times becomes an event with a fallback time, if the selector expects one."""
    if len(steps) == 2 and has_twins(steps):
        first, second = steps
        times = registry.tools.get(first.name, Tool).times
        if len(times) > 2 and hint.arguments.get(first.name, {}).get(times[-1]):
            otherwise = {times[-1]: second.arguments.get(times[0])}
            return [Call(first.name, otherwise | first.arguments)]
    whole = list[Call]()
    for step in steps:
        if whole and _goes_on(whole[-1], step, registry):
            step = Call(step.name, step.arguments | whole.pop().arguments)
        whole.append(step)
    return whole


def _goes_on(first: Call, second: Call, registry: Registry) -> bool:
    """Whether both steps are about one record. A small model tends to give each clause a step."""
    tool = registry.tools.get(first.name, Tool)
    if first.name != second.name or not tool.effect or not tool.__struct_fields__:
        return False
    record, shared = tool.__struct_fields__[0], first.arguments.keys() & second.arguments.keys()
    differing = {it for it in shared if first.arguments[it] != second.arguments[it]}
    adds = second.arguments.keys() - first.arguments.keys()
    # A change may well repeat an old title. Two new records that differ are two.
    is_one = record in shared and not differing - (set() if tool.creates else {"title"})
    return bool(adds) and is_one


def with_likelier_reads(steps: Sequence[Call], hint: Hint, registry: Registry) -> list[Call]:
    """Replace an unlikely calendar read that has no arguments with the read the
    selector expects."""
    timed = {name for name, it in registry.tools.items() if it.times and not it.effect}
    unplanned = timed - {it.name for it in steps}
    likely = [
        it for it in hint.whole.scores if it in unplanned and score_of(it, hint.whole) > LIKELY
    ]

    def is_doubted(step: Call) -> bool:
        is_bare = step.name in timed and not step.arguments
        return is_bare and all(score_of(step.name, it) < DOUBTED for it in _guesses(hint))

    return [
        Call(likely[0], {}) if hint.by_meaning and likely and is_doubted(it) else it for it in steps
    ]


def without_stray_searches(steps: Sequence[Call], hint: Hint, registry: Registry) -> list[Call]:
    """Replace a search that the selector rules out with a listing that it is certain of.
    A small model searches for the very words of "any important mail"."""
    planned, guesses = {it.name for it in steps}, _guesses(hint)
    listings = [
        Call(name, {})
        for name, tool in registry.tools.items()
        if not (name in planned or tool.effect or tool.searches)
        and not registry.schemas[name]["required"]
        and any(score_of(name, it) > CERTAIN for it in guesses)
    ]

    def is_stray(step: Call) -> bool:
        is_a_search = registry.tools.get(step.name, Tool).searches and step.name != LookUp.name
        return is_a_search and all(score_of(step.name, it) < RULED_OUT for it in guesses)

    return [listings.pop() if hint.by_meaning and listings and is_stray(it) else it for it in steps]


def has_twins(steps: Sequence[Call]) -> bool:
    """Whether two steps create the same title,
    as when a fallback time is taken for a second event."""
    made = [
        (it.name, str(it.arguments["title"]).casefold()) for it in steps if "title" in it.arguments
    ]
    return len(set(made)) < len(made)


def is_a_question(steps: Sequence[Call], hint: Hint, registry: Registry) -> bool:
    """Whether the plan's search results should be answered from, rather than just listed."""
    others = (
        it for it in steps if it.name != REPLY and not registry.tools.get(it.name, Tool).searches
    )
    return not any(others) and (any(it.name == REPLY for it in steps) or asks_too(hint))


def is_chat(hint: Hint) -> bool:
    return hint.by_meaning and score_of(REPLY, hint.whole) > SURE


def needs_a_look(hint: Hint) -> bool:
    return hint.by_meaning and score_of(LookUp.name, hint.whole) > BEHIND


def asks_too(hint: Hint) -> bool:
    guesses = (
        hint.whole,
        *(it for it in hint.clauses if is_whole(it) and score_of(LookUp.name, it) > CERTAIN),
    )
    return hint.by_meaning and any(score_of(LookUp.name, it) > LIKELY for it in guesses)


def completed(steps: Sequence[Call], hint: Hint, registry: Registry) -> list[Call]:
    """Add or drop the other step of a pair, such as draft and send, as the selector expects."""
    if not hint.by_meaning:
        return list(steps)
    whole, names = list[Call](), {it.name for it in steps}
    followers = {it.follows.name: it.name for it in registry.tools.values() if it.follows}
    for step in steps:
        before = registry.tools.get(step.name, Tool).follows
        if before and before.name not in names:
            is_expected = any(score_of(before.name, it) > LIKELY for it in _guesses(hint))
            whole += [Call(before.name, step.arguments)] * is_expected
        if before and before.name in names and _is_unasked(step.name, before.name, hint):
            continue
        whole.append(step)
        if (after := followers.get(step.name)) and after not in names:
            whole += [Call(after, {})] * _goes_with(after, step.name, hint)
    tools = [registry.tools.get(it.name, Tool) for it in whole if it.name != REPLY]
    if tools and all(it.searches for it in tools):
        # A search cannot say whether the owner is free, and one more read does no harm.
        sure = {name for it in hint.clauses for name, score in it.scores.items() if score > CERTAIN}
        reads = (it for it in registry.tools.values() if it.name in sure and not it.effect)
        whole += [Call(it.name, {}) for it in reads if it.times and not it.searches]
    return whole


def _guesses(hint: Hint) -> tuple[Guess, ...]:
    return hint.whole, *hint.clauses


def _goes_with(name: str, planned: str, hint: Hint) -> bool:
    """Whether `name` should follow `planned`.
    A clause may cancel it: "mail Jo, but do not send it"."""

    def beside_the_planned(guess: Guess) -> float:
        return score_of(name, guess) / max(score_of(planned, guess), 0.001)

    part = max(_guesses(hint), key=lambda it: score_of(planned, it))
    is_called_for = score_of(name, part) > PLAUSIBLE and beside_the_planned(part) > SURE
    return is_called_for and beside_the_planned(hint.whole) > LIKELY


def _is_unasked(name: str, before: str, hint: Hint) -> bool:
    """Whether the request clearly wants only the step `before`, such as a draft without sending."""
    is_ruled_out = score_of(name, hint.whole) < DOUBTED and score_of(before, hint.whole) > SURE
    return is_ruled_out and all(score_of(name, it) < LIKELY for it in hint.clauses)


def left_out(
    steps: Sequence[Call], hint: Hint, registry: Registry, least: float = SURE
) -> dict[str, str]:
    """Map unserved clauses to their tools, if the plan has too few steps to serve them all."""
    names = [it.name for it in steps if it.name != REPLY]
    # A clause of a mail's content can look like a command when scored alone.
    has_prose = any(composes(it, registry) for it in names)
    deferring = [it for it in steps if registry.tools.get(it.name, Tool).defers]
    wanted = {
        it.text: name
        for it in hint.clauses
        if not (deferring and is_in_the_steps(it.text, deferring))
        for name, score in list(it.scores.items())[:1]
        if score > least and name in registry.tools
        if not has_prose or score_of(name, hint.whole) > FAR_BEHIND
        if is_whole(it)
        or name in names
        or (registry.tools[name].effect and not registry.tools[name].creates)
        if not (registry.tools[name].searches and any(writes(one, registry) for one in names))
    }
    if len(names) >= len(set(wanted.values())):
        return {}
    return {text: name for text, name in wanted.items() if name not in names}


def not_done(steps: Sequence[Call], hint: Hint, registry: Registry) -> list[str]:
    """Return the clauses that ask for a change which none of the steps makes."""
    changes = [it.name for it in steps if writes(it.name, registry)]
    wanted = [it for it in hint.clauses if writes(next(iter(it.scores), ""), registry)]
    served = [it for it in hint.clauses if any(score_of(name, it) > RULED_OUT for name in changes)]
    if len(changes) >= len(hint.clauses):
        return []
    return [it.text for it in wanted if it not in served and max(it.scores.values()) > LIKELY]


def unlikely(steps: Sequence[Call], hint: Hint, registry: Registry) -> list[Call]:
    """Return the write steps to confirm first,
    because no part of the request seems to want them."""
    guesses = hint.clauses or (hint.whole,)
    changes = [it for it in steps if writes(it.name, registry)] if hint.by_meaning else []
    shares = (
        sum(score for name, score in it.scores.items() if writes(name, registry))
        for it in (hint.whole, *guesses)
    )
    if max(shares) < RULED_OUT:
        return changes
    names = {REPLY, *(it.name for it in steps)}
    rest = [it for it in guesses if all(score_of(name, it) <= LIKELY for name in names)]
    # An unmatched clause may be what the steps are for, unless it is only an aside.
    if len(rest) == len(guesses) or any(_leans_to_a_change(it, registry) for it in rest):
        return []
    return [it for it in changes if all(score_of(it.name, of) < RULED_OUT for of in guesses)]


def _leans_to_a_change(guess: Guess, registry: Registry) -> bool:
    return any(writes(name, registry) and it > DOUBTED for name, it in guess.scores.items())


def is_in_the_steps(clause: str, steps: Sequence[Call]) -> bool:
    """Whether the steps' arguments cover the clause but for its verb, as for "tag it shed"."""
    given = {word for it in steps for word in key_words(str(it.arguments))}
    words = set(key_words(clause))
    return len(words - given) <= 1 < len(words & given)


def confirmation(steps: Sequence[Call]) -> str:
    described = (
        " ".join([it.name.replace("_", " "), *(f'"{value}"' for value in it.arguments.values())])
        for it in steps
    )
    return f"I am not sure that you want this. Shall I {' and '.join(described)}?"


def part_for(step: Call, steps: Sequence[Call], request: str, hint: Hint) -> str:
    """Return the request without the clauses for other steps, which would leak into this one."""
    others = {it.name for it in steps} - {step.name, REPLY}
    for it in hint.clauses if hint.by_meaning else ():
        is_anothers = any(it.scores.get(name, 0) > LIKELY for name in others)
        if is_anothers and it.scores.get(step.name, 0) < DOUBTED:
            request = request.replace(it.text, "...")
    return request


def without_copies(step: Call, tool: type[Tool], request: str, hint: Hint) -> str:
    """Return the request without any clause that only names Cc or Bcc recipients."""
    names = set(key_words(" ".join(str(step.arguments.get(it, "")) for it in tool.addresses[1:])))
    for it in hint.clauses:
        words = set(key_words(it.text))
        if words & names and len(words - names) <= _BESIDE_A_NAME:
            request = request.replace(it.text, "...")
    return request
