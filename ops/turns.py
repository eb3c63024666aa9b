"""Stream a turn's answer to the terminal, and let Ctrl-C cancel it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from ops import terminal
from ops.connection import Running
from protocol.cancel import Cancel
from protocol.chat import Answer
from protocol.errors import Code, HiroError
from protocol.message import Request, Update

_SOURCES = 5


def take_turn(hiro: Running, request: Request[Answer], as_json: bool) -> Answer:
    shown = ""

    def show(update: Update) -> None:
        nonlocal shown
        if update.kind != "text":
            if update.kind == "notice" or shown[-1:] in "\n":  # Progress would overwrite a line.
                progress(update)
        elif not as_json and (update.text != "\n" or shown[-1:] not in "\n"):  # Skip a blank line.
            progress.clear()
            shown += update.text
            if update.is_receipt:
                terminal.say_receipt(update.text)
            else:
                terminal.say(update.text, end="")

    try:
        with terminal.Progress() as progress, _cancelled_by_ctrl_c() as cancel:
            answer = hiro.call(request, on_update=show, cancel=cancel)
    finally:
        if shown and not shown.endswith("\n"):
            terminal.say("")
    if as_json:
        terminal.say_json(answer)
    else:
        # Print anything that was not streamed: a turn resumed after a crash does not repeat its
        # output.
        for part in answer.parts():
            for line in (it for it in part.text.splitlines() if it.strip() not in shown):
                (terminal.say_receipt if part.is_receipt else terminal.say)(line)
        if answer.words and answer.sources:
            named = (f'{it.kind} {it.id} "{" ".join(it.title.split())}"' for it in answer.sources)
            terminal.note(f"From: {', '.join(list(named)[:_SOURCES])}")
    if answer.rephrases and not as_json:
        terminal.note("If your last request meant this, teach me: `hiro feedback --rephrased`")
    if answer.error is not None:
        terminal.note(answer.error)
    return answer


@contextmanager
def _cancelled_by_ctrl_c() -> Iterator[Cancel]:
    """The first Ctrl-C cancels the turn and waits for its result. A second exits at once."""
    cancel = Cancel()

    def on_interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cancel.set(HiroError(Code.CANCELLED, "Cancelled."))

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield cancel
    finally:
        signal.signal(signal.SIGINT, previous)
