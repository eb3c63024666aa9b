"""Requests used during setup: checking a model server, and whether the home has any data."""

from typing import ClassVar

from protocol.message import MODEL_AGENT, Message, Request


class CheckedModel(Message, frozen=True):
    name: str
    # All the models that the server lists.
    listed: tuple[str, ...]


class CheckModel(Request[CheckedModel], frozen=True):
    """Check that a server lists a model. With no name, use the one that it has loaded."""

    to: ClassVar[str] = MODEL_AGENT
    url: str
    name: str | None = None
    #: As the setting of that name.
    key_entry: str | None = None


class HasRecords(Request[bool], frozen=True):
    """Whether the owner has put anything in this home."""

    to: ClassVar[str] = MODEL_AGENT
