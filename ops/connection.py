"""How a command finds the running system, or starts it."""

import time
from collections.abc import Callable
from typing import NamedTuple

from launcher import runtime
from launcher.account_settings import DESKTOP
from launcher.home import Home
from launcher.runtime import Runtime
from launcher.settings import ENVIRONMENT
from launcher.settings_file import load_settings
from ops import terminal
from ops.settings_mismatch import compare_settings
from protocol.cancel import Cancel
from protocol.client import Client
from protocol.control import AwaitStart, GetStatus, Status
from protocol.errors import Code, HiroError
from protocol.message import R, Request, Update

# How long a supervisor may hold the lock without answering, as when starting or stopping.
_TRANSITION_SECONDS = 5.0


class Running(NamedTuple):
    runtime: Runtime
    status: Status

    def call(
        self,
        request: Request[R],
        *,
        timeout: float | None = None,
        on_update: Callable[[Update], None] | None = None,
        cancel: Cancel | None = None,
    ) -> R:
        with Client(self.runtime.address) as client, terminal.Progress() as progress:
            return client.call(
                request, timeout=timeout, on_update=on_update or progress, cancel=cancel
            )


def find(home: Home) -> Running | None:
    """Return the running system, or None if it is stopped.

    The runtime file may be stale, so a reply or the lock decides.
    """
    deadline = time.monotonic() + _TRANSITION_SECONDS
    while True:
        if found := runtime.published(home):
            try:
                with Client(found.address) as client:
                    return Running(found, client.call(GetStatus()))
            except HiroError as error:
                if error.code is not Code.NOT_RUNNING:
                    raise
        if not runtime.is_held(home):
            return None
        if time.monotonic() > deadline:
            raise HiroError(
                Code.UNAVAILABLE,
                "Hiro's supervisor is there but does not answer. Unless a restore is under way, "
                "end it with `hiro-supervisor stop --force`.",
            )
        time.sleep(0.02)


def require(home: Home) -> Running:
    if (running := find(home)) is None:
        raise HiroError(Code.NOT_RUNNING, "Hiro is not running. `hiro-supervisor start` starts it.")
    return running


def launch(home: Home) -> tuple[Running, bool]:
    """Start Hiro if needed and wait for its actors. Return it, and whether this call started it."""
    from launcher import process  # Only a start needs it, and it is slow to import.

    home.create()
    with runtime.holding(home.run / "start.lock", 60):
        if started := (running := find(home)) is None:
            wanted = process.inherited(
                (*ENVIRONMENT, *process.NETWORK, *DESKTOP, "HIRO_MODEL_CACHE")
            )
            command = process.python_module("actors.supervisor.main")
            code, said = process.detach(command, home.path, {**wanted, "HIRO_HOME": str(home.path)})
            if (running := find(home)) is None:
                cause = said.strip().rpartition("\n")[2] or f"It exited with status {code}."
                raise HiroError(Code.UNAVAILABLE, f"Hiro did not start. {cause}")
    assert running is not None
    return Running(running.runtime, running.call(AwaitStart(), on_update=lambda _: None)), started


def connect() -> Running:
    """Return the running system for a `hiro` command, starting it if needed."""
    home = Home.find()
    settings = load_settings(home)
    if (running := find(home)) is None:
        from ops import services

        if service := services.installed(home):
            raise HiroError(
                Code.NOT_RUNNING,
                f"Hiro is not running. It is a service: start it with `{service.start}`.",
            )
        running, started = launch(home)
        if started:
            terminal.note("Started Hiro. `hiro-supervisor stop` stops it.")
    compare_settings(running.runtime, settings)
    return running
