"""Turns over the real store, with a scripted model."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from actors.assistant.turn.loop import prepare_turn, run_turn
from actors.assistant.turn.state import Exchange, Turn
from protocol import lists
from protocol.chat import Origin
from protocol.client import new_request_id
from protocol.completion import Call, Reply

#: A Wednesday.
NOW = datetime(2026, 3, 25, 15, 0, tzinfo=ZoneInfo("Europe/Lisbon"))


def call(name, **arguments):
    return Reply("", (Call(name, json.dumps(arguments)),))


def plan(*steps):
    return Reply(json.dumps([{"tool": name, **arguments} for name, arguments in steps]))


class Talk:
    """One conversation. It is also the Model, and gives the replies passed to `say`."""

    def __init__(self, world, style, context_tokens=8192):
        self.world = world
        self.style = style
        self.context_tokens = context_tokens
        self.history = []
        self.prompts = []
        self.shown = ""
        self.origin = Origin()
        self.evidence = ()
        self.hint = None
        self.owner = ""
        self.now = NOW

    def complete(self, prompt, on_text):
        self.prompts.append(prompt)
        # A function in place of the replies answers every prompt.
        reply = self.replies[0](prompt) if callable(self.replies[0]) else self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        for start in range(0, len(reply.content), 3):
            on_text(reply.content[start : start + 3])
        return reply

    def say(self, text, *replies, max_steps=24, approved=None):
        self.replies, self.shown = list(replies), ""
        turn = Turn(
            new_request_id(), text, self.now, self.style, tuple(self.history), max_steps, approved
        )
        outcome = run_turn(self.inform(turn), self, self.world, self._show)
        self.history.append(Exchange(len(self.history), text, outcome.answer, outcome.carryover))
        return outcome.answer

    def embed(self, texts, keep=False):
        return None

    def inform(self, turn):
        turn = replace(prepare_turn(turn, self.world, self.embed), owner=self.owner)
        return replace(
            turn, origin=self.origin, evidence=self.evidence, hint=self.hint or turn.hint
        )

    def stored(self, kind):
        """In the simulated world."""
        return list(self.world.snapshot().records[kind].values())

    def given(self, tasks=(), books=()):
        for request in (*map(lists.AddTask, tasks), *map(lists.AddReading, books)):
            self.world.call(request, new_request_id())

    def tasks(self):
        return self.world.call(lists.ListTasks(("open", "done", "removed")), "").value

    def books(self):
        return self.world.call(
            lists.ListReading(("unread", "reading", "finished", "removed")), ""
        ).value

    def _show(self, update):
        self.shown += update.text
