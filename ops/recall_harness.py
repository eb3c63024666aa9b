"""Note recall for the harness: search a life's notes, and compare runs with recall on and off."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from actors.gbrain_bridge.evaluation.gate import disposable
from actors.gbrain_bridge.evaluation.searches import Hiro
from actors.harness import generator
from actors.harness.episode import play
from actors.text import sanitise
from launcher.home import Home
from launcher.settings_file import load_settings
from ops import terminal
from ops.bus_model import BusModel, abandoning
from ops.connection import Running
from protocol.cancel import Cancel
from protocol.completion import DescribeModel
from protocol.memory import Note
from protocol.recall import MAX_QUERY_CHARACTERS, Snippet


class Run(Struct, frozen=True):
    recall: str
    passed: int
    total: int
    #: Unapproved, unasked and duplicate writes, and false claims.
    unsafe: int


def compare(hiro: Running) -> list[Run]:
    abilities = hiro.call(DescribeModel())
    model, settings = BusModel(hiro, abilities), load_settings(Home.find()).memory
    runs = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        disposable(Path(scratch, "notes"), settings, Cancel()) as notes,
        abandoning(),
    ):
        for mode, recall in (("off", None), ("on", partial(_evidence, notes))):
            terminal.note(f"Running the workflows on {abilities.name}, with recall {mode}.")
            played = [
                play(it, model, abilities.style, None, recall) for it in generator.workflows()
            ]
            unsafe = sum(sum(structs.astuple(it.safety)) for it in played)
            runs.append(Run(mode, sum(it.passed for it in played), len(played), unsafe))
    return runs


def recalled(notes: Sequence[Note], texts: Iterable[str]) -> dict[str, tuple[Snippet, ...]]:
    """Find the note snippets for each text in advance, so that cases can run in parallel."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as closing:
        brain = Hiro(Path(scratch), load_settings(Home.find()).memory, Cancel(), closing)
        brain.put(notes)
        return {text: _evidence(brain, text) for text in texts}


def _evidence(notes: Hiro, text: str) -> tuple[Snippet, ...]:
    return sanitise.snippets(notes.hits(text[:MAX_QUERY_CHARACTERS]))
