"""Letting answers use the owner's notes."""

from actors.setup.call_type import Call
from launcher.home import Home
from launcher.settings_file import load_settings, save_settings
from protocol import recall
from protocol.control import Restart
from protocol.errors import Code, HiroError
from protocol.message import BRIDGE, MODEL_AGENT
from protocol.recall import MemoryStatus


def allow_notes(call: Call, home: Home) -> MemoryStatus:
    """Run the recall evaluation, authorize recall and set active-read mode, in one step."""
    now = call(recall.GetMemoryStatus())
    if now.effective_mode == "active-read":
        return now
    if not (verdict := call(recall.EvaluateRecall())).passed:
        raise HiroError(
            Code.DENIED,
            f"The gate failed, so answers will not use your notes: {'; '.join(verdict.failures)}. "
            "`hiro memory evaluate` shows its figures.",
        )
    now = call(recall.Authorize(True))
    if now.mode == "active-read":
        return now
    save_mode(home, "active-read")
    return apply_mode(call, "active-read")


def save_mode(home: Home, mode: recall.Mode) -> None:
    load_settings(home)  # A file with a mistake in it is reported, not rewritten.
    save_settings(home, "memory", {"recall_mode": mode})
    if load_settings(home).memory.recall_mode != mode:
        raise HiroError(
            Code.CONFLICT, "It is saved, but MEMORY_RECALL_MODE overrides it. Unset that."
        )


def apply_mode(call: Call, mode: recall.Mode) -> MemoryStatus:
    # The bridge first: it decides what reaches a prompt, and waits for no turn.
    for actor in (BRIDGE, MODEL_AGENT):
        call(Restart((actor,)))
    if (now := call(recall.GetMemoryStatus())).mode != mode:
        raise HiroError(
            Code.CONFLICT,
            f"It is saved, but Hiro was started with MEMORY_RECALL_MODE={now.mode}. Stop it, "
            "and start it without that.",
        )
    return now
