"""The JSON routes for routines."""

from actors.web.operations import bus_route
from protocol import routines

ROUTINE_OPERATIONS = (
    bus_route("/api/routines", routines.ListRoutines, "The routines that are still to run"),
    bus_route("/api/routines", routines.AddRoutine, "Add a routine"),
    bus_route("/api/routines/{id}/move", routines.MoveRoutine, "Give it another time"),
    bus_route("/api/routines/{id}/cancel", routines.CancelRoutine, "Cancel it"),
    bus_route(
        "/api/routines/{id}/run", routines.RunRoutine, "Run it now", routines.RunRoutine.timeout
    ),
)
