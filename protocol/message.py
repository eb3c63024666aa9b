"""Base classes for bus messages, the actors' names, and shared field types."""

import hashlib
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar, get_args

from msgspec import Meta, Struct, json

from protocol.errors import Code

SUPERVISOR = "supervisor"
SCHEDULER = "scheduler"
MODEL_AGENT = "model-agent"
BRIDGE = "gbrain-bridge"
BUILDER = "candidate-builder"
WEB = "web"
#: These always run.
ACTORS = (SCHEDULER, MODEL_AGENT, BRIDGE, BUILDER, WEB)
#: It runs while a chat service is connected.
MESSENGER = "messenger"
ALL_ACTORS = (*ACTORS, MESSENGER)

Title = Annotated[str, Meta(min_length=1, max_length=1000)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]
Seconds = Annotated[float, Meta(gt=0, le=86400)]
RowId = Annotated[int, Meta(ge=0, le=2**63 - 1)]

R = TypeVar("R")


class Message(Struct, frozen=True):
    pass


class Tagged(Struct, frozen=True, tag=True):
    """A member of a union. It is encoded with its class's name."""


class Request(Message, Generic[R], frozen=True):
    """A message that gets one reply of type R, or a Failure. Its class's name is its wire name."""

    to: ClassVar[str]
    # True if it opens a transaction, so that a drain refuses it. Other requests are reads.
    work: ClassVar[bool] = False
    # A read that a third party sees. Like work, it has an idempotency key and is never repeated.
    goes_outside: ClassVar[bool] = False
    timeout: ClassVar[float] = 60.0


class Address(Message, frozen=True):
    """Where the bus is, on loopback, and the key for this run."""

    port: int
    key: bytes


class Failure(Message, frozen=True):
    code: Code
    message: str


class Update(Message, frozen=True):
    """Streamed ahead of a reply: a piece of the answer, a remark, or how far a long step is."""

    kind: Literal["text", "notice", "progress"]
    text: str
    done: int = 0
    total: int = 0
    #: The text is code's record of what happened, and not the model's words.
    is_receipt: bool = False


class Event(Message, frozen=True):
    type: str
    at: str


def version_of(*fields: object) -> str:
    """Hash the fields, to serve as the version of a record that has no version counter."""
    return hashlib.sha256(json.encode(fields)).hexdigest()[:16]


@cache
def reply_type(request: type[Request[Any]]) -> Any:
    return get_args(vars(request)["__orig_bases__"][0])[0]
