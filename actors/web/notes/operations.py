"""The JSON routes of notes."""

from actors.web.operations import Operation

NOTE_OPERATIONS: tuple[Operation, ...] = ()
