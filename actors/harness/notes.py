"""In-memory notes for the simulated world. Each is stored whole as one Passage."""

from protocol.memory import Jotted, Note
from protocol.search import Passage


class SimulatedNotes:
    def __init__(self, notes: list[Passage]) -> None:
        self._notes = notes

    def take_in(self, note: Note) -> Passage:
        text = f"{note.text[note.body_at :]}\n{note.properties}".strip()
        self._notes.append(Passage(len(self._notes) + 1, note.id, note.title, text))
        return self._notes[-1]

    def jot(self, title: str, text: str) -> Jotted:
        kept = self.take_in(Note(Jotted.name_of(len(self._notes) + 1), title, text))
        return Jotted(kept.id, kept.name)
