"""Streams a model's reply as it is written, leaving out reasoning and tool calls."""

import re
from collections.abc import Callable

_THOUGHT = re.compile(r"(?s)\A\s*(?:<think>.*?</think>\s*)?")
_MARKUP = re.compile(r"<[|/]?(?:tool|function|think|start_|channel|python)|<\||\[TOOL|\[/?THINK")
_MAY_BE_A_CALL = ("<", "[", "{", "`", "to=")


class Stream:
    def __init__(self, show: Callable[[str], None]) -> None:
        self.shown = ""
        self._show = show
        self._pending = ""
        self._stopped = False

    def feed(self, piece: str) -> None:
        if self._stopped:
            return
        self._pending += piece
        if not self.shown:
            if self._pending.startswith("<think>") and ">" not in piece:
                return
            self._pending = _THOUGHT.sub("", self._pending)
            if self._pending.startswith(_MAY_BE_A_CALL) or "to=".startswith(self._pending):
                return
        if markup := _MARKUP.search(self._pending):
            self._stopped = True
        # Hold back what may be the start of markup, and trailing whitespace.
        unsure = markup or re.search(r"[<\[][^\s]{0,12}\Z", self._pending)
        safe = self._pending[: unsure.start() if unsure else None].rstrip()
        if safe:
            self._pending = self._pending[len(safe) :]
            self.shown += safe
            self._show(safe)
