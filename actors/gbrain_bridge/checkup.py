"""A check for `doctor`: starts a temporary instance of the configured brain."""

import tempfile
from pathlib import Path

from actors.gbrain_bridge import engines
from actors.gbrain_bridge.session import LostError, Session
from launcher.settings import MemorySettings
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError


def try_starting(settings: MemorySettings) -> str:
    """Start and stop a temporary brain, and return the engine's name."""
    engine, seconds = engines.chosen(settings), settings.start_seconds
    with tempfile.TemporaryDirectory() as folder:
        try:
            Session(engine.start(Path(folder), seconds, Cancel()), seconds).close()
        except LostError:
            raise HiroError(Code.UNAVAILABLE, "It does not start. Install it again.") from None
    return engine.name
