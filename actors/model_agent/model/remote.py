"""A model on a server that the owner runs."""

import threading
import time
from collections.abc import Callable

from actors.model_agent.model import dialect_detection
from actors.model_agent.model.chat_model import Tell
from actors.model_agent.model.client import ChatClient
from actors.model_agent.model.dialect import Dialect
from actors.model_agent.model.discovery import ASSUMED_CONTEXT_TOKENS, Served, discover
from actors.model_agent.model.failures import TIMED_OUT, NotYetError, OutageError
from launcher.model_keys import key_of
from launcher.settings import ModelSettings
from protocol.cancel import Cancel
from protocol.chat import ModelStatus
from protocol.completion import Prompt, Reply, Style
from protocol.errors import Code, HiroError
from protocol.message import Update

_PROBE_EVERY_SECONDS = 15.0
#: A hosted service's list is long, seldom changes, and may count against the key's limits.
_PROBE_HOSTED_EVERY_SECONDS = 300.0
_LONGEST_QUIET_SECONDS = 3600.0


class RemoteModel:
    def __init__(self, url: str, settings: ModelSettings, on_change: Callable[[], None]) -> None:
        self._client = ChatClient(url, settings.api_key)
        self._settings = settings
        self._on_change = on_change
        self._served = Served(Dialect(settings.name or "default"))
        #: The dialect, as adjusted from the server's replies.
        self._dialect = self._served.dialect
        self._probing = threading.Lock()
        self._probe_at = self._quiet_until = 0.0
        is_hosted = url.startswith("https:")
        self._probe_every = _PROBE_HOSTED_EVERY_SECONDS if is_hosted else _PROBE_EVERY_SECONDS
        self._discovered = False
        #: A server can list its models and still fail turns, so only a turn clears a turn's fault.
        self._turn_failed = False
        self.status = ModelStatus("loading", self._served.name, url)
        self.style: Style = "planned" if settings.turns == "planned" else "native"
        self.context_tokens = settings.context_tokens or ASSUMED_CONTEXT_TOKENS

    def tend(self) -> None:
        if time.monotonic() >= (self._probe_at if self._discovered else self._quiet_until):
            self._probe()

    def prepare(self, cancel: Cancel, tell: Tell) -> None:
        if not self._discovered:
            self._probe()

    def complete(
        self, prompt: Prompt, on_text: Callable[[str], None], cancel: Cancel, tell: Tell
    ) -> Reply:
        def on_wait(reason: str) -> None:
            if self.status.detail != reason:
                self._set_fault(reason)
                tell(Update("notice", reason))

        def send(dialect: Dialect) -> Reply:
            return self._client.complete(prompt, dialect, on_text, cancel, on_wait)

        cancel.check()  # Time that ran out elsewhere is not the server's fault.
        found = self._served.dialect
        try:
            reply, mended = dialect_detection.complete(self._dialect, send)
        except HiroError as error:
            if error.code in (Code.MODEL, Code.CONTEXT):
                # The server's own words can quote the prompt, and health is open to every user.
                self._turn_failed = not isinstance(error, OutageError)
                self._discovered = False
                self._set_fault(error.message.split(" (")[0].split(": ")[0].rstrip(".") + ".")
            elif error.code is Code.TIMEOUT:
                self._turn_failed = True
                self._set_fault(f"The model server at {self._client.url} {TIMED_OUT}.")
            raise
        if self._served.dialect == found:  # Unless a probe found another model meanwhile.
            self._dialect = mended
        self._turn_failed = False
        self._set_fault(None)
        return reply

    def close(self) -> None:
        pass

    def _probe(self) -> None:
        with self._probing:
            try:
                # Read the key late, so that a locked keyring cannot delay or fail start-up.
                if self._settings.key_entry and not self._discovered:
                    self._client = ChatClient(self._client.url, key_of(self._settings))
                served = discover(self._client, self._settings.name)
            except HiroError as error:
                asked = error.seconds if isinstance(error, NotYetError) else None
                self._quiet_until = time.monotonic() + min(asked or 0, _LONGEST_QUIET_SECONDS)
                self._turn_failed = self._discovered = False
                self._set_fault(error.message)
                return
            if served.dialect != self._served.dialect:
                self._dialect = served.dialect
            self._served, self._discovered = served, True
            self._probe_at = time.monotonic() + self._probe_every
            self._quiet_until = 0.0
            known = self._settings.context_tokens or served.context_tokens
            self.context_tokens = known or ASSUMED_CONTEXT_TOKENS
            if self._settings.turns == "auto":
                self.style = "native" if served.takes_tools else "planned"
            if not self._turn_failed:
                self._set_fault(None)

    def _set_fault(self, reason: str | None) -> None:
        state = ModelStatus(
            "failed" if reason else "ready", self._served.name, self._client.url, reason or ""
        )
        if state != self.status:
            self.status = state
            self._on_change()
