"""Messages that list the records that given turns created or changed."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.agenda import Draft
from protocol.lists import Task
from protocol.message import MODEL_AGENT, Message, Request
from protocol.reminders import Reminder


class Effects(Message, frozen=True):
    # left: undone, except for records that had changed again since.
    undo: Literal["impossible", "possible", "done", "left"] = "impossible"
    # The records that the turn created or changed, in their current state.
    tasks: tuple[Task, ...] = ()
    reminders: tuple[Reminder, ...] = ()
    drafts: tuple[Draft, ...] = ()
    #: The keys of the facts that it saved.
    facts: tuple[str, ...] = ()
    # The names of the notes that it saved and that still exist.
    notes: tuple[str, ...] = ()


class ListEffects(Request[list[Effects]], frozen=True):
    """Return the Effects of each turn, in the order given."""

    to: ClassVar[str] = MODEL_AGENT
    turns: Annotated[tuple[str, ...], Meta(max_length=100)]
