"""Learns a server's dialect from its replies, since a model's name does not reveal it. A request
that is refused for a field, or whose reply is all reasoning, is retried with an adjusted dialect.
Only a dialect that produced a reply is kept."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from actors.assistant.parsing.reply import read_reply
from actors.model_agent.model.dialect import THINKING_TOKENS, Dialect
from actors.model_agent.model.failures import RefusedError
from protocol.completion import Reply
from protocol.errors import Code, HiroError

_EFFORT = "reasoning_effort"
_ALL_THINKING = (
    "The model used up its reply on thinking, even with more room. Turn thinking off in its "
    "server, load it with a larger context, or choose a model that does not think."
)


def complete(dialect: Dialect, send: Callable[[Dialect], Reply]) -> tuple[Reply, Dialect]:
    """The reply, and the dialect for the next request."""
    reply, dialect = _accepted(dialect, send)
    if _is_all_thinking(reply):
        reply, dialect = _accepted(_roomier(dialect), send)
        if _is_all_thinking(reply):
            raise HiroError(Code.MODEL, _ALL_THINKING)
    return reply, _for_thinking(dialect) if reply.thought else dialect


def _accepted(dialect: Dialect, send: Callable[[Dialect], Reply]) -> tuple[Reply, Dialect]:
    tried = []
    while True:
        try:
            return send(dialect), dialect
        except RefusedError as error:
            tried.append(dialect)
            mended = next((it for it in _mends(dialect, error) if it not in tried), None)
            if mended is None:
                raise
            dialect = mended


def _mends(dialect: Dialect, error: RefusedError) -> Iterator[Dialect]:
    if error.code is Code.CONTEXT:
        if dialect.thinking_tokens:  # vLLM counts the limit. With none, it gives what is left.
            yield replace(dialect, limit=None)
        return
    named = set(re.findall(r"\w+", error.said.lower()))
    if dialect.limit == "max_tokens" and "max_completion_tokens" in named:
        yield replace(_for_thinking(dialect), limit="max_completion_tokens")
    elif dialect.limit in named:
        yield replace(dialect, limit=None)
    if "temperature" in named:
        yield replace(dialect, takes_temperature=False)
    if "thought_signature" in named:
        yield replace(dialect, needs_signatures=True)
    if "reasoning_content" in named:
        yield replace(dialect, needs_reasoning=True)
    if _EFFORT in named and _EFFORT not in dialect.extra:  # OpenAI's newer models, given tools.
        yield replace(dialect, extra={**dialect.extra, _EFFORT: "none"})
    if named & {"think", "thinking", "reasoning"}:  # Ollama's own words for the field.
        named.add(_EFFORT)
    yield replace(dialect, extra={key: it for key, it in dialect.extra.items() if key not in named})


def _is_all_thinking(reply: Reply) -> bool:
    """Whether the reply was cut off while reasoning,
    so that nothing was shown and nothing can run."""
    if not (reply.cut_off and reply.thought):
        return False
    return bool(read_reply(reply, {}).error and not read_reply(Reply(reply.content), {}).text)


def _for_thinking(dialect: Dialect) -> Dialect:
    return replace(dialect, thinking_tokens=dialect.thinking_tokens or THINKING_TOKENS)


def _roomier(dialect: Dialect) -> Dialect:
    # gpt-oss cannot stop thinking, but can think less.
    extra = {**dialect.extra, _EFFORT: "low"} if _EFFORT in dialect.extra else dialect.extra
    tokens = 2 * THINKING_TOKENS if dialect.thinking_tokens else THINKING_TOKENS
    return replace(dialect, extra=extra, thinking_tokens=tokens)
