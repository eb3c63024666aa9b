"""What setting Hiro up asks of the model-agent."""

from typing import ClassVar

from protocol.message import MODEL_AGENT, Message, Request


class CheckedModel(Message, frozen=True):
    name: str
    #: All that the server has.
    listed: tuple[str, ...]


class CheckModel(Request[CheckedModel], frozen=True):
    """Whether that server lists that model. With no name, the one that it has loaded is taken."""

    to: ClassVar[str] = MODEL_AGENT
    url: str
    name: str | None = None
    #: As the setting of that name.
    key_entry: str | None = None


class HasRecords(Request[bool], frozen=True):
    """Whether the owner has put anything in this home."""

    to: ClassVar[str] = MODEL_AGENT
