"""What turns have done to the owner's records."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.agenda import Draft
from protocol.lists import Task
from protocol.message import MODEL_AGENT, Message, Request
from protocol.reminders import Reminder


class Effects(Message, frozen=True):
    #: left: it was undone, but for what had changed again since.
    undo: Literal["impossible", "possible", "done", "left"] = "impossible"
    #: Those that it made or changed, as they now stand.
    tasks: tuple[Task, ...] = ()
    reminders: tuple[Reminder, ...] = ()
    drafts: tuple[Draft, ...] = ()
    #: The keys of the facts that it saved.
    facts: tuple[str, ...] = ()
    #: The names of the notes that it kept, and that are still there.
    notes: tuple[str, ...] = ()


class ListEffects(Request[list[Effects]], frozen=True):
    """Of each of those turns, in their order."""

    to: ClassVar[str] = MODEL_AGENT
    turns: Annotated[tuple[str, ...], Meta(max_length=100)]
