"""Fits a prompt into the model's context, since some servers silently drop its start."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from protocol.completion import ChatMessage, JsonSchema, Prompt, ToolSpec
from protocol.errors import Code, HiroError

#: Drop old turns this many at a time, so that most prompts extend the cached one.
_CUT_EVERY = 4
_CAUTIOUS_BYTES_A_TOKEN = 3.2
_HOPEFUL_BYTES_A_TOKEN = 4.5
#: Hiro's own instructions are plain English: 4.1 for the planning prompt with SmolLM3.
_OWN_BYTES_A_TOKEN = 4.0

#: The messages of earlier turns, by the turns' numbers.
History = dict[int, Sequence[ChatMessage]]


class Parts(Struct, frozen=True):
    opening: Sequence[ChatMessage]
    history: History
    current: Sequence[ChatMessage]
    tools: tuple[ToolSpec, ...] = ()
    schema: JsonSchema | None = None
    #: A small model can repeat itself for minutes, so a reply that must be short has a limit.
    most_tokens: int = 8192


def build_prompt(parts: Parts, context_tokens: int) -> Prompt:
    reply_tokens = min(context_tokens // 5, parts.most_tokens)
    room = context_tokens - reply_tokens
    own = _size(parts.opening) + len(msgspec.json.encode(parts.tools))
    current = _size(parts.current)
    if own + current > room * _HOPEFUL_BYTES_A_TOKEN:
        raise HiroError(
            Code.CONTEXT,
            f"That is too long for the model's context of {context_tokens} tokens. Shorten it, "
            "or give the model a larger context ([model] context_tokens).",
        )
    left = (room - own / _OWN_BYTES_A_TOKEN) * _CAUTIOUS_BYTES_A_TOKEN - current
    past = recent(parts.history, left).values()
    messages = [*parts.opening, *(it for turn in past for it in turn), *parts.current]
    return Prompt(alternating(messages), reply_tokens, parts.tools, parts.schema)


def clip(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    return f"{text[:characters]}\n(The rest is left out: it is too long.)"


def recent(history: History, room: float) -> History:
    """Return the latest turns that fit in `room` bytes."""
    numbers, start = list(history), len(history)
    while start and (room := room - _size(history[numbers[start - 1]])) >= 0:
        start -= 1
    if start:
        cuts = (it for it in range(start, len(numbers)) if numbers[it] % _CUT_EVERY == 0)
        start = next(cuts, start)
    return {number: history[number] for number in numbers[start:]}


def _size(messages: Iterable[ChatMessage]) -> int:
    # A signature can be longer than the whole prompt, and is not read as text.
    return sum(len(msgspec.json.encode(replace(it, echo=None))) for it in messages)


def alternating(messages: Iterable[ChatMessage]) -> tuple[ChatMessage, ...]:
    """Merge consecutive user messages, which several chat templates reject."""
    joined: list[ChatMessage] = []
    for message in messages:
        if joined and joined[-1].role == message.role == "user":
            message = ChatMessage("user", f"{joined.pop().content}\n{message.content}")
        joined.append(message)
    return tuple(joined)
