"""The JSON routes of the calendar."""

from actors.web.operations import Operation

CALENDAR_OPERATIONS: tuple[Operation, ...] = ()
