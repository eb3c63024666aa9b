"""The model-agent's interface to a chat model, embedded or remote."""

from collections.abc import Callable
from typing import Protocol

from protocol.cancel import Cancel
from protocol.chat import ModelStatus
from protocol.completion import Prompt, Reply, Style
from protocol.message import Update

Tell = Callable[[Update], None]


class ChatModel(Protocol):
    style: Style
    context_tokens: int

    @property
    def status(self) -> ModelStatus: ...

    def tend(self) -> None:
        """Called in the background, at the start and every few seconds."""

    def prepare(self, cancel: Cancel, tell: Tell) -> None:
        """Return when a turn can begin, telling the owner what they are waiting for."""

    def complete(
        self, prompt: Prompt, on_text: Callable[[str], None], cancel: Cancel, tell: Tell
    ) -> Reply: ...

    def close(self) -> None: ...
