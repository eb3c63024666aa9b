"""What a turn needs of a model."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

from msgspec import Struct

JsonSchema = dict[str, Any]


class Call(Struct, frozen=True):
    name: str
    #: As the model gave them: an object if they could be read, and the raw text if not.
    arguments: Any
    id: str = ""


class ChatMessage(Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[Call, ...] = ()
    call_id: str = ""


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: JsonSchema


class Prompt(Struct, frozen=True):
    """It offers tools or holds the reply to a schema, never both."""

    messages: tuple[ChatMessage, ...]
    max_tokens: int
    tools: tuple[ToolSpec, ...] = ()
    schema: JsonSchema | None = None


class Reply(Struct, frozen=True):
    content: str
    #: Those that the server sent in its own field. Others may be written in the content.
    calls: tuple[Call, ...] = ()
    cut_off: bool = False
    #: The model's own time, where its server reports that.
    seconds: float = 0.0


class Model(Protocol):
    context_tokens: int

    def complete(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        """Raises HiroError, with the code CONTEXT if the prompt does not fit."""
