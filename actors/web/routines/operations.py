"""The JSON routes for routines."""

from actors.web.operations import passed_on
from protocol import routines

ROUTINE_OPERATIONS = (
    passed_on("/api/routines", routines.ListRoutines, "The routines that are still to run"),
    passed_on("/api/routines", routines.AddRoutine, "Add a routine"),
    passed_on("/api/routines/{id}/move", routines.MoveRoutine, "Give it another time"),
    passed_on("/api/routines/{id}/cancel", routines.CancelRoutine, "Cancel it"),
    passed_on(
        "/api/routines/{id}/run", routines.RunRoutine, "Run it now", routines.RunRoutine.timeout
    ),
)
