"""Warn when a command's settings differ from the running system's."""

from launcher import runtime
from launcher.runtime import Runtime
from launcher.settings import Settings
from ops import terminal


def compare_settings(found: Runtime, settings: Settings) -> None:
    ours = runtime.digests(settings, found.address.key)
    if differing := [name for name, digest in ours.items() if found.settings.get(name) != digest]:
        terminal.note(
            f"Your settings differ from the running system's, which goes on with its own: "
            f"{', '.join(differing)}. `hiro-supervisor restart` applies hiro.toml; for a port or "
            "an environment variable, run `hiro-supervisor stop` and start again."
        )
