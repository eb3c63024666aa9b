"""Base class for a local model's lifecycle: a job fetches it, and a llama.cpp child serves it."""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from actors.model_agent.model import catalog, llama_server
from actors.model_agent.model.catalog import FetchLine, Release, Role
from actors.model_agent.model.chat_model import Tell
from actors.model_agent.model.client import ChatClient
from launcher import process
from launcher.home import model_cache
from launcher.log import log
from launcher.settings import ModelSettings
from protocol.cancel import Cancel
from protocol.chat import ModelState
from protocol.errors import Code, HiroError
from protocol.message import Update

_REPEAT_SECONDS = 15.0
#: Threads that spin for long stall one another on busy cores. Ones that never spin are woken
#: hundreds of times for each token, which costs a sixth of the speed.
_BRIEF_SPIN = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "2000"}


class LocalModel(ABC):
    _role: Role

    def __init__(
        self,
        settings: ModelSettings,
        home: Path,
        on_change: Callable[[], None],
        draining: Callable[[], bool],
    ) -> None:
        self._settings = settings
        self._home = home
        self._on_change = on_change
        self._draining = draining
        self._threads = settings.threads or process.usable_cores()
        self._load_seconds = settings.load_seconds
        self._changed = threading.Condition()
        self._child: process.Child | None = None
        self._notices: list[Update] = []
        self._progress = Update("progress", "")
        self._state: ModelState = "absent"
        self._detail = ""

    @abstractmethod
    def _choices(self) -> tuple[Release, ...] | Path: ...

    @abstractmethod
    def _launch(self, path: Path) -> llama_server.Launch: ...

    @abstractmethod
    def _connect(self, client: ChatClient, path: Path) -> None:
        """Set up the client once the server is listening, before it is marked ready."""

    @abstractmethod
    def _ended(self) -> None:
        """A server that was ready has gone. Set the state."""

    def close(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.wait()

    @property
    def _under_way(self) -> Update | None:
        return self._progress if self._state in ("fetching", "loading") else None

    def _await_ready(self, cancel: Cancel, tell: Tell) -> None:
        """Wait until ready, fetching and loading if needed.
        Loading continues if the caller gives up."""
        told, shown, again_at = 0, None, 0.0
        with self._changed:
            if self._state in ("absent", "failed"):
                self._begin()
            while self._state != "ready":
                for notice in self._notices[told:]:
                    tell(notice)
                told = len(self._notices)
                if self._state in ("absent", "failed"):
                    raise HiroError(Code.MODEL, self._detail)
                if self._state == "fetching" and self._draining():
                    raise HiroError(
                        Code.DRAINING,
                        f"Hiro is draining, and the {self._role.noun} has not arrived yet. Nothing "
                        "was done. Ask again later: the download resumes.",
                    )
                if shown != self._progress or time.monotonic() > again_at:
                    tell(shown := self._progress)
                    again_at = time.monotonic() + _REPEAT_SECONDS
                cancel.check()
                self._changed.wait(0.1)

    def _unload(self, child: process.Child | None) -> None:
        """Kill the server and wait for the state to change, so that no caller gets the dead one."""
        if child is not None:
            child.kill()
        with self._changed:
            self._changed.wait_for(lambda: self._child is not child or self._state != "ready")

    def _begin(self) -> None:
        self._notices = []
        self._show(f"Preparing the {self._role.noun}")
        self._set("loading")
        threading.Thread(target=self._live, name=self._role.event, daemon=True).start()

    def _live(self) -> None:
        """Fetch the model and run its server until that exits, on a dedicated thread."""
        try:
            self._serve(catalog.first_on_disk(self._choices()) or self._fetch())
        except HiroError as error:
            self._set("failed", error.message)
        except OSError as error:
            self._set("failed", f"Cannot use {error.filename or model_cache()}: {error.strerror}.")
        else:
            self._ended()

    def _fetch(self) -> Path:
        self._set("fetching")
        releases = msgspec.json.encode(self._choices()).decode()
        command = process.python_module("actors.model_agent.model.fetch", releases)
        environment = process.inherited((*process.NETWORK, "HIRO_MODEL_CACHE"))
        error = f"The {self._role.noun}'s download was cut short. Try again: it resumes."
        with process.Child(command, self._home, environment, keep_errors=False) as self._child:
            for raw in self._child.output:
                line = msgspec.json.decode(raw, type=FetchLine)
                error = line.error or error
                if line.update and line.update.kind == "notice":
                    self._notices.append(line.update)
                elif line.update:
                    self._progress = line.update
        if path := catalog.first_on_disk(self._choices()):
            return path
        raise HiroError(Code.MODEL, error)

    def _serve(self, path: Path) -> None:
        catalog.require_gguf(path)
        launch = self._launch(path)
        self._show(f"Loading the {self._role.noun}")
        self._set("loading")
        command = process.python_module(llama_server.__name__)
        with process.Child(command, self._home, _BRIEF_SPIN) as child:
            self._child = child
            child.tell(msgspec.json.encode(launch))
            with self._in_time(child):
                client = ChatClient(f"{self._await_address(child, path)}/v1", launch.key)
                # Its output can quote a prompt, so it is not logged; but it must be read.
                reader = threading.Thread(target=deque, args=(child.output, 0), daemon=True)
                reader.start()
                self._connect(client, path)
            self._set("ready")
            reader.join()

    @contextmanager
    def _in_time(self, child: process.Child) -> Iterator[None]:
        """Kill the server if it loads too slowly.
        A turn's own limit starts only once it is ready."""
        late, seconds = Cancel(), self._load_seconds
        said = (
            f"The {self._role.noun} did not load within {seconds:g} s, and was ended. Free some "
            f"memory, or {self._role.when_slow}."
        )
        timer = threading.Timer(seconds, late.set, (HiroError(Code.MODEL, said),))
        timer.daemon = True
        try:
            with late.interrupting(child.kill):
                timer.start()
                yield
        finally:
            timer.cancel()
            late.check()  # Report the timeout, not the error that the kill caused.

    def _await_address(self, child: process.Child, path: Path) -> str:
        said: deque[str] = deque(maxlen=20)
        for line in child.output:
            if line.startswith(llama_server.LISTENING):
                return line.removeprefix(llama_server.LISTENING).decode().strip()
            said.append(line.decode(errors="replace").strip())
        if any(line.startswith(("ImportError", "ModuleNotFoundError")) for line in said):
            explained = llama_server.explain_import("\n".join(said), self._role.instead)
            raise HiroError(Code.MODEL, explained)
        cause = next((line for line in said if " E " in line), "it ended").split(" E ")[-1]
        raise HiroError(
            Code.MODEL,
            f"Cannot load {path} ({cause}). If the file is damaged, delete it; or else "
            f"{self._role.another}.",
        )

    def _show(self, text: str) -> None:
        self._progress = Update("progress", text)

    def _set(self, state: ModelState, detail: str = "") -> None:
        with self._changed:
            self._detail, self._state = detail, state
            self._changed.notify_all()
        event = f"{self._role.event}.{state}"
        log("WARNING" if state == "failed" else "INFO", event, error=detail or None)
        self._on_change()
