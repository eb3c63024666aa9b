"""The JSON routes of marks and replays."""

from actors.web.operations import bus_route
from protocol import feedback

FEEDBACK_OPERATIONS = (
    bus_route("/api/feedback", feedback.GiveFeedback, "Mark a turn right or wrong"),
    bus_route("/api/feedback", feedback.ListMarks, "The marks, the latest first"),
    bus_route("/api/feedback/progress", feedback.ShowProgress, "Marks by week, and replays"),
    bus_route("/api/feedback/replay", feedback.StartReplay, "Begin a replay of the cases"),
    bus_route("/api/feedback/{number}/fix", feedback.FixInCode, "Queue a fix in code"),
    bus_route("/api/feedback/{number}/forget", feedback.ForgetFeedback, "Erase a mark"),
)
