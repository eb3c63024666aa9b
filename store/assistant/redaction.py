"""Redact lines from a stored turn, leaving it a valid turn."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from protocol.chat import Answer, Step
from store.columns import from_json, to_json

ERASED = "(forgotten)"
#: The key under which a carryover lists the facts and the notes that its turn was given.
GIVEN = "given"
# The carryover keys that hold no text.
_WORDLESS = ("source", "shown", "told", GIVEN)

Test = Callable[[str], bool]


class TurnText(Struct, frozen=True):
    """All the text of a turn."""

    text: str
    answer: Answer
    carryover: dict[str, Any]

    @classmethod
    def read(cls, text: str, answer: str | None, carryover: str | None) -> "TurnText":
        ended = from_json(answer, Answer) if answer else Answer("", ())
        return cls(text, ended, read_carryover(carryover))

    def every_text(self) -> Iterator[str]:
        steps = [(it.arguments, it.result) for it in self.answer.trace]
        return texts_in([self.text, self.answer.answer, self.answer.error, steps, self.carryover])

    def lines(self) -> set[str]:
        """Return the request's and the answer's lines, which a client may send back as history."""
        return {*self.text.splitlines(), *self.answer.answer.splitlines()}

    def models_lines(self) -> set[str]:
        receipts = "\n".join(self.answer.receipts)
        return {*self.answer.answer.splitlines()} - {*receipts.splitlines()}


def read_carryover(stored: str | None) -> dict[str, Any]:
    """Parse a carryover. A JSON list is the older format or, if empty, means none."""
    kept = from_json(stored or "[]", Any)
    return kept if isinstance(kept, dict) else {"messages": kept} if kept else {}


def wordless(carryover: dict[str, Any]) -> dict[str, Any]:
    return {name: carryover[name] for name in _WORDLESS if name in carryover}


def texts_in(value: Any) -> Iterator[str]:
    if type(value) in (str, int, float):
        yield str(value)
    elif isinstance(value, dict | list | tuple):
        for it in value.values() if isinstance(value, dict) else value:
            yield from texts_in(it)


def without_lines(text: str, goes: Test) -> str:
    def kept(line: re.Match[str]) -> str:
        return ERASED if any(it.strip() and goes(it) for it in line[0].splitlines()) else line[0]

    return re.sub(r"[^\r\n]+", kept, text)


def redacted(said: TurnText, goes: Test, names: Collection[str] = ()) -> TurnText:
    """Erase the lines for which `goes` is true. Also drop any source or step value whose JSON
    contains one of `names`, which identify the forgotten record."""

    def holds(value: Any) -> bool:
        lines = (line for it in texts_in(value) for line in it.splitlines() if line != ERASED)
        return any(it in to_json(value) for it in names) or any(map(goes, lines))

    def step(it: Step) -> Step:
        arguments = {} if holds(it.arguments) else it.arguments
        return replace(it, arguments=arguments, result=None if holds(it.result) else it.result)

    old = said.answer
    answer = replace(
        old,
        answer=without_lines(old.answer, goes),
        words=without_lines(old.words, goes),
        receipts=tuple(without_lines(it, goes) for it in old.receipts),
        error=old.error and without_lines(old.error, goes),
        trace=tuple(map(step, old.trace)),
        sources=tuple(it for it in old.sources if not (holds(it) or holds(it.title))),
    )
    new = TurnText(without_lines(said.text, goes), answer, said.carryover)
    texts = {name: it for name, it in said.carryover.items() if name not in _WORDLESS}
    # Without the carryover's text, later prompts are built from the request and the answer.
    return replace(new, carryover=wordless(said.carryover)) if new != said or holds(texts) else new
