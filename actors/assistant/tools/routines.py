"""The tool that adds a routine, and helpers with which the generic tools move or cancel one."""

import re
from typing import ClassVar

from actors.assistant.policy.decision import Effect
from actors.assistant.time import recurrence, spans
from actors.assistant.tools.record_lookup import Candidate
from actors.assistant.tools.tool import Context, Tool, Write, one_line
from protocol import routines
from protocol.routines import Routine

_KIND = "routine reminder daily weekly monthly recurring summary update"


class AddRoutine(Tool, frozen=True):
    """Answer a request later or regularly, as for a daily summary. request: the user's words."""

    name: ClassVar[str] = "add_routine"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    times: ClassVar[tuple[str, ...]] = ("when",)
    creates: ClassVar[bool] = True
    defers: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {
        "request": "What should the routine tell you, and when?",
        "when": "When should it run?",
    }
    request: str
    when: str

    def run(self, context: Context) -> Write:
        text, (first, repeat) = one_line(self.request), recurrence.resolve(self.when, context.now)
        when = self.when if repeat else first.replace(microsecond=0).isoformat()
        return Write(
            routines.AddRoutine(text, when, context.now),
            f'run the routine "{text}" {recurrence.describe(first, repeat)}',
            lambda it: f"Added the routine {label(it)}. {it.warning or ''}".strip(),
            # Each run treats the text as the owner's own words.
            asks=not any(_bare(text) in _bare(it) for it in context.by_the_owner),
        )


def active(context: Context) -> list[Routine]:
    return sorted(context.read(routines.ListRoutines()), key=lambda it: it.due_at)


def candidates(context: Context) -> list[Candidate[Routine]]:
    def kind(routine: Routine) -> str:
        # People call one "the morning routine", though its schedule says 08:00.
        clock = routine.due_at.astimezone(context.now.tzinfo).time()
        return " ".join([_KIND, *spans.parts_at(clock)])

    return [Candidate(it, it.request, label(it), kind(it)) for it in active(context)]


def cancel(routine: Routine) -> Write:
    request, what = routines.CancelRoutine(routine.id), f"the routine {label(routine)}"
    return Write(request, f"cancel {what}", lambda _: f"Cancelled {what}.", routine)


def move(routine: Routine, when: str, context: Context) -> Write:
    return Write(
        routines.MoveRoutine(routine.id, when, context.now),
        f"move the routine {label(routine)}",
        lambda it: f'The routine "{it.request}" now runs {it.when}.',
        routine,
    )


def label(routine: Routine) -> str:
    return f'"{routine.request}" ({routine.when})'


def _bare(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])
