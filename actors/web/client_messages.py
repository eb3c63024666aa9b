"""Classifies an OpenAI client's messages as a full turn or a text-only request without tools.

Clients send their own prompts, and third-party text, as user messages. These are recognized by the
wrappers that clients add, and a match can only reduce what Hiro may do.
"""

import re
from collections.abc import Sequence

from msgspec import Struct

from protocol.chat import MAX_ASK_CHARACTERS, MAX_EARLIER_TURNS, Ask, AskForWords, Earlier, Origin
from protocol.errors import Code, HiroError

#: For a client that can be told which model to send its own prompts to.
WORDS_MODEL = "hiro-words"

#: Openings of Open WebUI's unwrapped prompts: pick an emoji, merge answers, review memories and
#: summarize a long chat.
_OPENINGS = (
    "Your task is to reflect the speaker's likely facial expression",
    "You have been provided with a set of responses from various models",
    "Review the completed conversation turn and decide whether",
    "### Task:\nSummarize the conversation history",
)
#: How its system message begins when it asks which of its own tools to call.
_CHOOSING_TOOLS = "Available Tools:"
_QUOTING = "(A message with attached or quoted text, which is left out.)"
_UNREAD = "(An attachment is left out: Hiro reads only text.)"


class _Part(Struct):
    type: str
    text: str | None = None

    @property
    def is_text(self) -> bool:
        return self.type in ("text", "refusal")


class ClientMessage(Struct):
    role: str
    content: str | list[_Part] | None = None

    @property
    def is_all_text(self) -> bool:
        return not isinstance(self.content, list) or all(it.is_text for it in self.content)

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        return "\n".join((it.text or "") if it.is_text else _UNREAD for it in self.content)


def request_in(messages: Sequence[ClientMessage], model: str | None) -> Ask | AskForWords:
    earlier, text = _exchanges(messages)
    if not text.strip():
        raise HiroError(Code.INVALID, "The messages must end with one from the user, with text.")
    if len(text) > MAX_ASK_CHARACTERS:
        raise HiroError(Code.TOO_LARGE, f"A message may have {MAX_ASK_CHARACTERS:,} characters.")
    system = "\n".join(it.text for it in messages if it.role in ("system", "developer"))
    is_a_chore = model == WORDS_MODEL or system.startswith(_CHOOSING_TOOLS) or _is_a_chore(text)
    if is_a_chore or _quotes(text):
        return AskForWords(text, earlier, system, is_shown=not is_a_chore)
    own = (Earlier(_QUOTING, it.answer) if _quotes(it.text) else it for it in earlier)
    return Ask(text, earlier=tuple(own), origin=Origin(route="openai"))


def _exchanges(messages: Sequence[ClientMessage]) -> tuple[tuple[Earlier, ...], str]:
    """The earlier turns, and the text that has no answer yet."""
    earlier: list[Earlier] = []
    asked: list[ClientMessage] = []
    for message in messages:
        if message.role == "user":
            asked.append(message)
        elif message.role == "assistant" and asked:
            # A client keeps a message that was refused, and sends it along with every later one.
            if kept := [it.text for it in asked if it.is_all_text or message.text]:
                earlier.append(Earlier("\n".join(kept), message.text))
            asked = []
    if asked and not asked[-1].is_all_text:
        raise HiroError(Code.INVALID, "Hiro reads only text. Leave out images, audio and files.")
    return tuple(earlier[-MAX_EARLIER_TURNS:]), "\n".join(it.text for it in asked if it.is_all_text)


def _quotes(text: str) -> bool:
    is_a_transcript = all(re.search(rf"(?im)^{it}\w*: ", text) for it in ("user", "assistant"))
    return is_a_transcript or _has_sources(text) or _is_a_chore(text)


def _is_a_chore(text: str) -> bool:
    return "</chat_history>" in text or text.startswith(_OPENINGS)


def _has_sources(text: str) -> bool:
    """Whether the client has wrapped a file or a web page into the owner's message."""
    return "</context>" in text and "</source>" in text
