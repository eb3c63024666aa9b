"""The JSON routes of marks and replays."""

from actors.web.operations import passed_on
from protocol import feedback

FEEDBACK_OPERATIONS = (
    passed_on("POST", "/api/feedback", "Mark a turn right or wrong", feedback.GiveFeedback),
    passed_on("GET", "/api/feedback", "The marks, the latest first", feedback.ListMarks),
    passed_on("GET", "/api/feedback/progress", "Marks by week, and replays", feedback.ShowProgress),
    passed_on("POST", "/api/feedback/replay", "Begin a replay of the cases", feedback.StartReplay),
    passed_on("POST", "/api/feedback/{number}/fix", "Queue a fix in code", feedback.FixInCode),
    passed_on(
        "POST",
        "/api/feedback/{number}/forget",
        "Erase a mark, with its case and its lesson",
        feedback.ForgetFeedback,
    ),
)
