"""Dialects (the request options that a model and server need), and building the request body."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from actors.assistant.parsing.reply import as_json
from protocol.completion import ChatMessage, Prompt

#: For a server that renders the model's own template: llama.cpp, vLLM and SGLang.
NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
THINKING_TOKENS = 8192
#: Google's documented stand-in, for a call that Gemini did not sign.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class Dialect(Struct, frozen=True):
    model: str
    system_prefix: str = ""
    extra: dict[str, Any] = {}
    #: For a prompt with neither tools nor a schema, which asks for words.
    extra_for_words: dict[str, Any] = {}
    #: The field that limits the reply. None leaves that to the server.
    limit: Literal["max_tokens", "max_completion_tokens"] | None = "max_tokens"
    #: Added to that limit, which counts thinking too.
    thinking_tokens: int = 0
    takes_temperature: bool = True
    #: The server rejects earlier replies without their reasoning.
    #: For others it only wastes context.
    needs_reasoning: bool = False
    needs_signatures: bool = False


def request_body(prompt: Prompt, dialect: Dialect) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": dialect.model,
        "messages": [_message(it, dialect) for it in prompt.messages],
        "stream": True,
        **dialect.extra,
    }
    if dialect.takes_temperature:
        body["temperature"] = prompt.temperature or 0
    if dialect.limit:
        body[dialect.limit] = prompt.max_tokens + dialect.thinking_tokens
    if prompt.tools:
        tools = msgspec.to_builtins(prompt.tools)
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    elif prompt.schema:
        schema = {"name": "plan", "schema": prompt.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif not prompt.wants_code:
        body |= dialect.extra_for_words
    return body


def _message(message: ChatMessage, dialect: Dialect) -> dict[str, Any]:
    prefix = dialect.system_prefix if message.role == "system" else ""
    item: dict[str, Any] = {"role": message.role, "content": prefix + message.content}
    calls: list[dict[str, Any]] = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": as_json(call.arguments)},
        }
        for call in message.calls
    ]
    if message.echo and message.echo.model == dialect.model:
        item |= message.echo.of_message
        calls = [call | it for call, it in zip(calls, message.echo.of_calls, strict=True)]
    reasoning = item.pop("reasoning_content", "")
    if dialect.needs_reasoning and message.role == "assistant":
        item["reasoning_content"] = reasoning
    if calls:
        item["tool_calls"] = calls
        if dialect.needs_signatures:
            calls[0].setdefault("extra_content", _UNSIGNED)
    if message.call_id:
        item["tool_call_id"] = message.call_id
    return item
