"""The embedded model: fetched when it is first needed, and loaded whenever it is on disk."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from actors.assistant.turn.loop import fixed_starts
from actors.model_agent.model import catalog, llama_server, prompt_cache
from actors.model_agent.model.catalog import CHAT, Release
from actors.model_agent.model.chat_model import Tell
from actors.model_agent.model.client import ChatClient
from actors.model_agent.model.dialect import NO_THINKING, Dialect
from actors.model_agent.model.discovery import discover
from actors.model_agent.model.failures import TIMED_OUT
from actors.model_agent.model.local_model import LocalModel
from launcher import process
from launcher.home import model_cache
from launcher.settings import ModelSettings
from protocol.cancel import Cancel
from protocol.chat import ModelStatus
from protocol.completion import Prompt, Reply, Style
from protocol.errors import Code, HiroError

_CONTEXT_TOKENS = 8192
#: After so many plans, a small model that is asked for words tends to write one more.
_NO_JSON = {"grammar": r"root ::= [^{\[<`\n ] .*"}
_DIED = "The embedded model's process ended, perhaps for lack of memory. The next turn reloads it."
_HUNG = f"The embedded model {TIMED_OUT}. The next turn reloads it."


class EmbeddedModel(LocalModel):
    _role = CHAT

    def __init__(
        self,
        settings: ModelSettings,
        home: Path,
        on_change: Callable[[], None],
        draining: Callable[[], bool],
    ) -> None:
        super().__init__(settings, home, on_change, draining)
        self._link: tuple[ChatClient, Dialect] | None = None
        self._primed: str | None = None
        self._displaced = False
        self._hung: process.Child | None = None
        self._name = settings.name or catalog.DEFAULT.name
        self.style: Style = "native" if settings.turns == "native" else "planned"
        self.context_tokens = settings.context_tokens or _CONTEXT_TOKENS

    @property
    def status(self) -> ModelStatus:
        is_to_come = self._state == "absent" and not self._settings.name
        size = catalog.DEFAULT.gigabytes if is_to_come else None
        return ModelStatus(self._state, self._name, None, self._detail, None, self._under_way, size)

    def tend(self) -> None:
        with self._changed:
            if self._state == "absent":
                try:
                    if catalog.on_disk(self._settings.name, self._home):
                        self._begin()
                except HiroError as error:
                    self._set("failed", error.message)

    def prepare(self, cancel: Cancel, tell: Tell) -> None:
        self._await_ready(cancel, tell)

    def complete(
        self, prompt: Prompt, on_text: Callable[[str], None], cancel: Cancel, tell: Tell
    ) -> Reply:
        self.prepare(cancel, tell)
        cancel.check()  # Time that ran out elsewhere is not the model's fault.
        (client, dialect), child = self._link, self._child  # type: ignore[misc]
        try:
            # The builder's prompts push the assistant's instructions out of the server's memory.
            if self._displaced and self._primed and not prompt.wants_code:
                prompt_cache.restore(client, self._primed, cancel)
            self._displaced = prompt.wants_code
            return client.complete(prompt, dialect, on_text, cancel, lambda _: None)
        except HiroError as error:
            if error.code is Code.MODEL and child and process.await_exit_of(child.pid, 0.5):
                raise HiroError(Code.MODEL, _DIED) from None
            if error.code is Code.TIMEOUT:
                self._hung = child
                self._unload(child)  # It may be hung, and a fresh one costs only a few seconds.
            raise

    def _choices(self) -> tuple[Release, ...] | Path:
        return catalog.choices(self._settings.name, self._home)

    def _launch(self, path: Path) -> llama_server.Launch:
        self._name = path.name
        (prompts := _prompts()).mkdir(parents=True, exist_ok=True)
        return llama_server.Launch(str(path), self.context_tokens, self._threads, str(prompts))

    def _connect(self, client: ChatClient, path: Path) -> None:
        served = discover(client, None)
        # Without this, SmolLM3's template puts the date first, and nothing after it stays cached.
        prefix = "/system_override" if "/system_override" in served.template else ""
        dialect = Dialect(path.name, prefix, NO_THINKING, _NO_JSON)
        self._link = client, dialect

        def on_miss() -> None:
            self._show("Giving the model its instructions (only this once)")

        with suppress(OSError):
            for at, start in enumerate(fixed_starts(self.style)):
                if at:
                    prompt_cache.set_aside(client)
                self._primed = prompt_cache.prime(client, start, dialect, path, _prompts(), on_miss)
            prompt_cache.evict(_prompts())

    def _ended(self) -> None:
        self._set("failed", _HUNG if self._hung is self._child else _DIED)


def _prompts() -> Path:
    return model_cache() / "prompts"
