"""The embedding model: loaded only while it is in use, and never a reason for a turn to fail."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from actors.model_agent.model import llama_server
from actors.model_agent.model.catalog import EMBEDDING, ENCODER, Release
from actors.model_agent.model.chat_model import Tell
from actors.model_agent.model.client import ChatClient
from actors.model_agent.model.local_model import LocalModel
from actors.model_agent.model.vector_cache import VectorCache
from launcher.settings import ModelSettings
from protocol.cancel import Cancel
from protocol.chat import EmbeddingStatus
from protocol.completion import clipped
from protocol.errors import Code, HiroError
from protocol.message import Update

#: The model's trained length, and the ids of its start and end tokens.
_TOKENS, _START, _END = 128, 0, 2
#: Few, since a turn's one text may wait behind them.
_TEXTS_AT_A_TIME = 16
_SILENT_SECONDS = 30.0
#: It takes about 2 s, and a turn that waits for it can do without it.
_LOAD_SECONDS = 120.0
_IDLE_SECONDS = 600.0
_RETRY_SECONDS = 300.0
_READING = "Reading the examples of requests (only this once)"


class _Tokens(Struct):
    tokens: list[int]


class _Vector(Struct):
    embedding: bytes


class _Vectors(Struct):
    data: list[_Vector]


class Encoder(LocalModel):
    _role = EMBEDDING
    _client: ChatClient

    def __init__(
        self,
        settings: ModelSettings,
        home: Path,
        on_change: Callable[[], None],
        draining: Callable[[], bool],
    ) -> None:
        super().__init__(settings, home, on_change, draining)
        self._load_seconds = min(settings.load_seconds, _LOAD_SECONDS)
        self._off = settings.embedding == "none"
        self._kept = VectorCache(ENCODER.path.with_name("vectors.bin"), ENCODER.revision)
        self._used_at = self._load_after = 0.0
        self._told = False

    @property
    def status(self) -> EmbeddingStatus:
        if self._off:
            return EmbeddingStatus("off", ENCODER.name)
        if self._state == "absent" and _is_on_disk():
            return EmbeddingStatus("idle", ENCODER.name)
        return EmbeddingStatus(self._state, ENCODER.name, self._detail, self._under_way)

    def prepare(self, cancel: Cancel, tell: Tell) -> None:
        """Fetch the model before a turn, unless a server is configured or an earlier try failed."""
        if not (self._settings.url or self._state == "failed" or _is_on_disk()):
            self.load(cancel, tell)

    def load(self, cancel: Cancel, tell: Tell) -> None:
        """Fetch and load the model, even after a failure. `status` has the result."""
        if not self._off:
            with suppress(HiroError):
                self._await_ready(cancel, tell)
            cancel.check()

    def embed(
        self, texts: Sequence[str], cancel: Cancel, tell: Tell, *, keep: bool = False
    ) -> list[bytes] | None:
        """A unit vector of little-endian float32 for each text, or None without the model.

        `keep` is only for Hiro's own texts, whose vectors then stay on disk.
        """
        vectors = self.embed_quietly(texts, cancel, tell, keep=keep)
        if vectors is None and not self._off:
            with self._changed:
                if not self._told:
                    self._told = True
                    tell(self.loss())
        return vectors

    def embed_quietly(
        self, texts: Sequence[str], cancel: Cancel, tell: Tell, *, keep: bool = False
    ) -> list[bytes] | None:
        """Like `embed`, for background work,
        without using up the one-time notice of a missing model."""
        if self._off or not _is_on_disk():
            return None
        texts = [clipped(text) for text in texts]
        known = self._kept.find(texts) if keep else {}
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        try:
            for start in range(0, len(missing), _TEXTS_AT_A_TIME):
                if keep and start:
                    tell(Update("progress", _READING, start, len(missing)))
                batch = missing[start : start + _TEXTS_AT_A_TIME]
                known.update(zip(batch, self._encode(batch, cancel, tell), strict=True))
        except HiroError:
            cancel.check()
            return None
        finally:
            if keep and missing:
                self._kept.add(known)
        return [known[text] for text in texts]

    def loss(self) -> Update:
        lost = "Without its embedding model, Hiro tells requests apart by their words alone."
        remedy = "To get it, run `hiro model prepare`."
        return Update("notice", " ".join(filter(None, (lost, remedy, self._detail))))

    def tend(self) -> None:
        with self._changed:
            if self._state == "ready" and time.monotonic() - self._used_at > _IDLE_SECONDS:
                self._unload(self._child)

    def _encode(self, texts: list[str], cancel: Cancel, tell: Tell) -> list[bytes]:
        """Embed a batch, restarting a dead or hung server once."""
        for _ in range(2):
            with self._changed:
                if self._state == "failed" and time.monotonic() < self._load_after:
                    raise HiroError(Code.MODEL, self._detail)
                self._load_after = time.monotonic() + _RETRY_SECONDS
                self._await_ready(cancel, tell)
                client, child, self._used_at = self._client, self._child, time.monotonic()
            with suppress(HiroError):
                return _request(client, texts, cancel)
            cancel.check()
            self._unload(child)
        with self._changed:
            if self._state == "absent":
                self._set("failed", "The embedding model's process does not answer.")
        raise HiroError(Code.MODEL, self._detail)

    def _choices(self) -> tuple[Release, ...]:
        return (ENCODER,)

    def _launch(self, path: Path) -> llama_server.Launch:
        return llama_server.Launch(str(path), _TOKENS, self._threads, prompts=None)

    def _connect(self, client: ChatClient, path: Path) -> None:
        self._client, self._used_at = client, time.monotonic()

    def _ended(self) -> None:
        self._set("absent")


def _is_on_disk() -> bool:
    with suppress(OSError):
        return ENCODER.path.is_file()
    return False


def _request(client: ChatClient, texts: list[str], cancel: Cancel) -> list[bytes]:
    """Tokenize, truncate and embed the texts, since the server rejects one that is too long."""
    body = {"content": [it for text in texts for it in (text, _END)], "parse_special": False}
    found = client.post("/tokenize", body, _Tokens, cancel, _SILENT_SECONDS) or _Tokens([])
    rows, row = [], [_START]
    for token in found.tokens:
        if token == _END:
            rows.append([*row[: _TOKENS - 1], _END])
            row = [_START]
        else:
            row.append(token)
    body = {"input": rows, "encoding_format": "base64"}
    reply = client.post("/v1/embeddings", body, _Vectors, cancel, _SILENT_SECONDS)
    if reply is None or len(reply.data) != len(texts):
        raise HiroError(Code.MODEL, "The embedding model gave no vectors.")
    return [it.embedding for it in reply.data]
