"""Caches the model's state for fixed prompt prefixes on disk.
Recomputing takes most of a minute."""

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

#: Enough for two models, with five prefixes each.
_KEPT_FILES = 10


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
    """Restore or compute a prefix's cached state, and return its file name. It holds no owner data.
    If this fails, the first turn is only slower."""
    # Keep just the tokens that two requests share: hybrid models cannot rewind a longer prompt.
    pairs = zip(*(_tokens(client, start, dialect, text) for text in ("a", "1")), strict=False)
    shared = [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    identity = (shared, str(model), model.stat().st_mtime_ns, version("xllamacpp"))
    name = f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.bin"
    if not shared:
        return None
    if restore(client, name):
        os.utime(folder / name)  # So that eviction drops the least recently used.
        return name
    on_miss()
    client.post("/completion", {"prompt": shared, "n_predict": 0}, dict)
    draft = f"{os.getpid()}.part"
    if client.post("/slots/0?action=save", {"filename": draft}, dict):
        (folder / draft).replace(folder / name)
    return name


def evict(folder: Path) -> None:
    """Delete the least recently used files. Call it only after all of a model's prefixes are
    primed, or one miss would evict the file that is needed next, and so on through them all."""
    for old in sorted(folder.iterdir(), key=lambda it: it.stat().st_mtime)[:-_KEPT_FILES]:
        old.unlink(missing_ok=True)


def set_aside(client: ChatClient) -> None:
    """Send an unrelated prompt, so that the server moves the current one to its memory cache."""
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
