"""What a style of turn may ask the loop to do. A style is a generator of these moves."""

from collections.abc import Generator
from datetime import datetime
from typing import Any, TypeVar

from msgspec import Struct

from actors.assistant.parsing.reply import Heard
from protocol.chat import Answer, StepStatus
from protocol.completion import Call, ChatMessage, JsonSchema, Style, ToolSpec
from protocol.memory import Claim
from protocol.recall import Snippet


class Exchange(Struct, frozen=True):
    """An earlier turn of the conversation."""

    number: int
    text: str
    answer: Answer
    #: What the model saw and said. Empty if that turn was in another style, or ended early.
    messages: tuple[ChatMessage, ...] = ()


class Turn(Struct, frozen=True):
    """All that a turn starts from. Given the same replies and results, it runs the same way."""

    id: str
    text: str
    now: datetime
    style: Style
    history: tuple[Exchange, ...] = ()
    max_steps: int = 24
    #: The approval that the owner has just given. It is carried out before anything else.
    approved: int | None = None
    #: The claims that bear on it, and what was found in the owner's notes.
    known: tuple[Claim, ...] = ()
    evidence: tuple[Snippet, ...] = ()

    @property
    def typed(self) -> str:
        """All that the owner has typed in this conversation."""
        return "\n".join([*(past.text for past in self.history), self.text])


def after_answering(approval: int) -> str:
    """The text of the turn that follows the owner's decision."""
    return f"(I have answered approval {approval}.)"


class Consult(Struct, frozen=True):
    """Ask the model. If its reply is text with no call, that text joins the answer."""

    tools: tuple[ToolSpec, ...] = ()
    schema: JsonSchema | None = None
    #: Tools that a plan may name with no arguments. Such a step is not yet a call.
    outlined: tuple[str, ...] = ()


class Run(Struct, frozen=True):
    """Run a call, or record why it is refused. The receipt of a change joins the answer."""

    call: Call
    refusal: str | None = None
    #: What to run in its place: the first of these that finds something to act on.
    readings: tuple[Call, ...] = ()


class Say(Struct, frozen=True):
    text: str


class Ran(Struct, frozen=True):
    status: StepStatus
    text: str
    changed: bool = False


T = TypeVar("T")
Moves = Generator[Consult | Run | Say, Any, T]


def consult(move: Consult) -> Moves[Heard]:
    heard: Heard = yield move
    return heard


def run(move: Run) -> Moves[Ran]:
    ran: Ran = yield move
    return ran
