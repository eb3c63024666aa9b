"""Keep the fixed start of the prompt on disk. Reading it afresh takes most of a minute."""

import hashlib
import os
from collections.abc import Callable
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path

import msgspec

from actors.model_agent.model.client import ChatClient
from actors.model_agent.model.dialect import Dialect, request_body
from protocol.cancel import Cancel
from protocol.completion import ChatMessage, Prompt

_KEPT_FILES = 8


class _Rendered(msgspec.Struct):
    prompt: str


class _Tokens(msgspec.Struct):
    tokens: list[int]


def prime(
    client: ChatClient,
    start: Prompt,
    dialect: Dialect,
    model: Path,
    folder: Path,
    on_miss: Callable[[], object],
) -> str | None:
    """The name that it is kept under.

    It holds nothing of the owner's. If any of this fails, the first turn is only slower.
    """
    # What two different requests share. Hybrid models cannot back up from a longer saved prompt.
    pairs = zip(*(_tokens(client, start, dialect, text) for text in ("a", "1")), strict=False)
    shared = [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    identity = (shared, str(model), model.stat().st_mtime_ns, version("xllamacpp"))
    name = f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.bin"
    if not shared:
        return None
    if restore(client, name):
        os.utime(folder / name)  # So that those which go to make room are the unused ones.
        return name
    on_miss()
    client.post("/completion", {"prompt": shared, "n_predict": 0}, dict)
    draft = f"{os.getpid()}.part"
    if client.post("/slots/0?action=save", {"filename": draft}, dict):
        (folder / draft).replace(folder / name)
    for old in sorted(folder.iterdir(), key=lambda it: it.stat().st_mtime)[:-_KEPT_FILES]:
        old.unlink(missing_ok=True)
    return name


def set_aside(client: ChatClient) -> None:
    """An unlike prompt makes the server move the present one to its cache in memory."""
    client.post("/completion", {"prompt": [0], "n_predict": 0}, dict)


def restore(client: ChatClient, name: str, cancel: Cancel | None = None) -> bool:
    return bool(client.post("/slots/0?action=restore", {"filename": name}, dict, cancel))


def _tokens(client: ChatClient, start: Prompt, dialect: Dialect, text: str) -> list[int]:
    sample = msgspec.structs.replace(start, messages=(*start.messages, ChatMessage("user", text)))
    rendered = client.post("/apply-template", request_body(sample, dialect), _Rendered)
    if rendered is None:
        return []
    body = {"content": rendered.prompt, "add_special": True}
    return (client.post("/tokenize", body, _Tokens) or _Tokens([])).tokens
