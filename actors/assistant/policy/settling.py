"""Whether a write is settled: asked for by a model that had only the owner's words in view.

Such a model's calls are allowances, and each is used once. An allowance fixes the tool and any
existing record. What was read may fill only the fields of a new one.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any

from actors.assistant.policy.decision import addition
from actors.assistant.words import key_words, says_nothing
from protocol.completion import Call
from protocol.message import Request

#: What such a model writes for a value that it would take from the text that it cannot see.
UNKNOWN = "?"

Requests = Sequence[Request[Any]]


class Settled(Enum):
    NO = "no"
    #: Untrusted text may have given the new record's fields.
    FILLED = "filled"
    EXACTLY = "exactly"


class Allowances:
    def __init__(self, calls: Iterable[Call]) -> None:
        """`calls` is read only as far as is needed, since each may cost a model call."""
        self._coming = iter(calls)
        self._unused: list[Call] = []

    def use(
        self, call: Call, requests: Requests, first_field: str, plan: Callable[[Call], Requests]
    ) -> Settled:
        """`plan` gives the requests that an allowance would make, or none if it is incomplete."""

        def fit(allowed: Call) -> Settled:
            if allowed.name != call.name:
                return Settled.NO
            known = {name: it for name, it in allowed.arguments.items() if not _is_unknown(it)}
            if list(plan(Call(allowed.name, known))) == list(requests):
                return Settled.EXACTLY
            same = related(known.get(first_field), call.arguments.get(first_field))
            return Settled.FILLED if same and all(map(addition, requests)) else Settled.NO

        fits = [fit(it) for it in self._unused]
        while not set(fits) - {Settled.NO} and (allowed := next(self._coming, None)):
            self._unused.append(allowed)
            fits.append(fit(allowed))
        for best in (it for it in (Settled.EXACTLY, Settled.FILLED) if it in fits):
            del self._unused[fits.index(best)]
            return best
        return Settled.NO


def related(allowed: object, given: object) -> bool:
    """An allowance to add "Buy milk" is none to add "Wire the deposit"."""
    # Addresses at one domain are still different people.
    first, second = (re.sub(r"@[\w.-]+", "", str(it or "")) for it in (allowed, given))
    return says_nothing(first) or not set(key_words(first)).isdisjoint(key_words(second))


def _is_unknown(value: object) -> bool:
    return value == [UNKNOWN] or (isinstance(value, str) and UNKNOWN in value.split())
