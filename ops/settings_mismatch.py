"""Warn when a command's settings differ from the running system's."""

from launcher import runtime
from launcher.runtime import Runtime
from launcher.settings import Settings
from ops import terminal


def compare_settings(found: Runtime, settings: Settings) -> None:
    ours = runtime.digests(settings, found.address.key)
    if ours.keys() != found.settings.keys():
        terminal.note(
            "Another release of Hiro is still running, so some commands may fail. "
            "Run `hiro-supervisor stop`, and the next command starts this one."
        )
    elif differing := [name for name, digest in ours.items() if found.settings[name] != digest]:
        terminal.note(
            f"Your settings differ from the running system's, which goes on with its own: "
            f"{', '.join(differing)}. `hiro-supervisor restart` applies hiro.toml; for a port or "
            "an environment variable, run `hiro-supervisor stop` and start again."
        )
