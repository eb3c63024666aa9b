"""Prompts, replies and requests for the language model and the embedding model."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

from protocol.message import MODEL_AGENT, Request

Style = Literal["planned", "native"]
JsonSchema = dict[str, Any]

#: The embedding model reads 128 tokens, and none is longer than 16 characters.
_EMBEDDED_CHARACTERS = 2048
_EMBEDDED_TEXTS = 512


class Call(Struct, frozen=True):
    name: str
    #: As the model gave them: an object if they could be read, and the raw text if not.
    arguments: Any
    id: str = ""


class Echo(Struct, frozen=True):
    """Fields that came with a reply's calls, and that its server wants back unaltered."""

    # The model that sent them. Any other would reject them.
    model: str
    of_message: dict[str, Any]
    #: In the order of the calls.
    of_calls: tuple[dict[str, Any], ...]


class ChatMessage(Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[Call, ...] = ()
    call_id: str = ""
    echo: Echo | None = None


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: JsonSchema


class Prompt(Struct, frozen=True):
    """Input for one completion. It has either `tools` or a reply `schema`, never both."""

    messages: tuple[ChatMessage, ...]
    max_tokens: int
    tools: tuple[ToolSpec, ...] = ()
    schema: JsonSchema | None = None
    temperature: float = 0.0
    # The reply may be code, so do not constrain it to prose.
    wants_code: bool = False


class Reply(Struct, frozen=True):
    content: str
    # Calls from the server's tool-call field. Others may be written in `content`.
    calls: tuple[Call, ...] = ()
    cut_off: bool = False
    #: The model's own time, where its server reports that.
    seconds: float = 0.0
    echo: Echo | None = None
    # The model produced reasoning first, which used part of the token limit.
    thought: bool = False


class Abilities(Struct, frozen=True):
    name: str
    embedded: bool
    style: Style
    context_tokens: int


class DescribeModel(Request[Abilities], frozen=True):
    """Get the model's abilities, streaming progress until the model is ready."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = 24 * 3600.0
    # Use the builder's own model, if one is configured.
    for_building: bool = False


class Complete(Request[Reply], frozen=True):
    """Run a prompt on the configured model, for the harness or the builder. Chat turns go first."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 1800.0
    prompt: Prompt
    for_building: bool = False


class Embed(Request[list[bytes] | None], frozen=True):
    """A unit vector of little-endian float32 for each text, or None with no embedding model."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = DescribeModel.timeout
    texts: Annotated[
        tuple[Annotated[str, Meta(max_length=_EMBEDDED_CHARACTERS)], ...],
        Meta(max_length=_EMBEDDED_TEXTS),
    ]
    #: The texts are Hiro's own, not the owner's, so their vectors may stay on disk.
    keep: bool = False


def clipped(text: str) -> str:
    """Collapse whitespace, cut to the embedding model's limit, and replace invalid Unicode."""
    return " ".join(text.split())[:_EMBEDDED_CHARACTERS].encode(errors="replace").decode()


def embed_in_parts(
    texts: Sequence[str], keep: bool, send: Callable[[Embed], list[bytes] | None]
) -> list[bytes] | None:
    """Embed any number of texts, split into requests that fit the limits."""
    vectors: list[bytes] = []
    for start in range(0, len(texts), _EMBEDDED_TEXTS):
        part = send(Embed(tuple(map(clipped, texts[start : start + _EMBEDDED_TEXTS])), keep))
        if part is None:
            return None
        vectors += part
    return vectors
