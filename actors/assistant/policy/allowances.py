"""Decides whether a write is settled: also requested by a model that saw only the owner's words.
Each call of that model is a single-use allowance. It fixes the tool, any existing record, and the
times and addresses it gives; text that was read may fill in the rest of a new record."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any

from actors.assistant.policy.decision import addition
from actors.assistant.policy.trust import source_of
from actors.assistant.tools.tool import Tool, Write
from actors.assistant.words import is_only_stop_words, key_words
from protocol.completion import Call
from protocol.message import Request

#: That model's placeholder for a value that it would take from text it cannot see.
UNKNOWN = "?"

#: The writes that a call would make, or none if it is incomplete.
Plan = Callable[[Call], Sequence[Write]]


class Settled(Enum):
    NO = "no"
    #: Untrusted text may have given the new record's fields.
    FILLED = "filled"
    EXACTLY = "exactly"


class Allowances:
    def __init__(self, calls: Iterable[Call]) -> None:
        """`calls` is consumed lazily, since each item may cost a model call."""
        self._coming = iter(calls)
        self._unused: list[Call] = []

    def use(self, call: Call, tool: type[Tool], writes: Sequence[Write], plan: Plan) -> Settled:
        def fit(allowed: Call) -> Settled:
            if allowed.name != call.name:
                return Settled.NO
            if _requests(plan(allowed)) == _requests(writes):
                return Settled.EXACTLY
            return Settled.FILLED if _fills(allowed, call, tool, writes, plan) else Settled.NO

        fits = [fit(it) for it in self._unused]
        while not set(fits) - {Settled.NO} and (allowed := next(self._coming, None)):
            self._unused.append(allowed)
            fits.append(fit(allowed))
        for best in (it for it in (Settled.EXACTLY, Settled.FILLED) if it in fits):
            del self._unused[fits.index(best)]
            return best
        return Settled.NO


def related(allowed: object, given: object) -> bool:
    """Whether two values mean the same thing or person: "Buy milk" is not "Wire the deposit"."""
    # Addresses at one domain are still different people.
    first, second = (re.sub(r"@[\w.-]+", "", str(it or "")) for it in (allowed, given))
    theirs = key_words(second)

    def is_kept(word: str) -> bool:
        """Whether `given` has the word, or an inflection such as "pagarla" for "pagar"."""
        return any(
            word == it or (min(len(it), len(word)) > 3 and (it in word or word in it))
            for it in theirs
        )

    names = " ".join(it for it in first.split()[1:] if it.istitle() and not is_only_stop_words(it))
    is_alike = any(map(is_kept, key_words(first))) and all(map(is_kept, key_words(names)))
    return is_alike or is_only_stop_words(first)


def _fills(
    allowed: Call, call: Call, tool: type[Tool], writes: Sequence[Write], plan: Plan
) -> bool:
    known = {name: it for name, it in allowed.arguments.items() if not _is_unknown(it)}
    first, given = next(iter(tool.__struct_fields__), ""), call.arguments
    if not (all(map(addition, _requests(writes))) and related(known.get(first), given.get(first))):
        return False
    fixed = {name: it for name, it in known.items() if name in (*tool.times, *tool.addresses)}
    # A time such as "2 days before" cannot be read by itself, and so fixes nothing.
    with_fixed = fixed and _requests(plan(Call(call.name, {**given, **fixed})))
    if with_fixed and with_fixed != _requests(plan(call)):
        return False
    if not any(replaced := _replaced(writes)):
        return True
    needed = (*allowed.arguments, *tool.times, *tool.spec().parameters["required"])
    completed = {**{name: it for name, it in given.items() if name in needed}, **known}
    # Otherwise untrusted text could pick an owner's record by giving the new one its name.
    is_chosen = not set(known) <= set(tool.times) or all(source_of([it]) for it in replaced)
    return is_chosen and _replaced(plan(Call(call.name, completed))) == replaced


def _requests(writes: Sequence[Write]) -> list[Request[Any]]:
    return [it.request for it in writes]


def _replaced(writes: Sequence[Write]) -> list[object]:
    """Return the record, if any, that each write changes or replaces."""
    return [it.target or getattr(it.request, "replaces", None) for it in writes]


def _is_unknown(value: object) -> bool:
    return value == [UNKNOWN] or (isinstance(value, str) and UNKNOWN in value.split())
