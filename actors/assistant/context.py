"""Fit a prompt into the model's context. Some servers would drop its start without a word."""

from collections.abc import Iterable, Sequence

import msgspec

from actors.assistant.moves import Consult, Exchange
from protocol.completion import ChatMessage, Prompt
from protocol.errors import Code, HiroError

#: Old turns are dropped only at every few, so that most prompts extend the cached one before.
_CUT_EVERY = 4
_CAUTIOUS_BYTES_A_TOKEN = 3.2
_HOPEFUL_BYTES_A_TOKEN = 4.5


def build_prompt(
    opening: Sequence[ChatMessage],
    history: Sequence[Exchange],
    current: Sequence[ChatMessage],
    move: Consult,
    context_tokens: int,
) -> Prompt:
    reply_tokens = min(context_tokens // 5, 8192)
    room = context_tokens - reply_tokens
    needed = _size([*opening, *current]) + len(msgspec.json.encode(move.tools))
    if needed > room * _HOPEFUL_BYTES_A_TOKEN:
        raise HiroError(
            Code.CONTEXT,
            f"That is too long for the model's context of {context_tokens} tokens. Shorten it, "
            "or give the model a larger context ([model] context_tokens).",
        )
    kept = _recent(history, room * _CAUTIOUS_BYTES_A_TOKEN - needed)
    past = [message for exchange in kept for message in _messages(exchange)]
    return Prompt(alternating([*opening, *past, *current]), reply_tokens, move.tools, move.schema)


def clip(result: str, context_tokens: int) -> str:
    """One result may take about a fifth of the context."""
    limit = context_tokens * 2 // 3
    if len(result) <= limit:
        return result
    return f"{result[:limit]}\n(The rest is left out: it is too long.)"


def _recent(history: Sequence[Exchange], room: float) -> Sequence[Exchange]:
    start = len(history)
    while start and (room := room - _size(_messages(history[start - 1]))) >= 0:
        start -= 1
    if start:
        cuts = (it for it in range(start, len(history)) if history[it].number % _CUT_EVERY == 0)
        start = next(cuts, start)
    return history[start:]


def _messages(exchange: Exchange) -> Sequence[ChatMessage]:
    said = exchange.answer.answer or f"({exchange.answer.ending})"
    return exchange.messages or (ChatMessage("user", exchange.text), ChatMessage("assistant", said))


def _size(messages: Iterable[ChatMessage]) -> int:
    return sum(len(msgspec.json.encode(message)) for message in messages)


def alternating(messages: Iterable[ChatMessage]) -> tuple[ChatMessage, ...]:
    """Several templates refuse two user messages in a row."""
    joined: list[ChatMessage] = []
    for message in messages:
        if joined and joined[-1].role == message.role == "user":
            message = ChatMessage("user", f"{joined.pop().content}\n{message.content}")
        joined.append(message)
    return tuple(joined)
