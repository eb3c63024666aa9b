"""The JSON routes of marks and replays."""

from actors.web.operations import passed_on
from protocol import feedback

FEEDBACK_OPERATIONS = (
    passed_on("/api/feedback", feedback.GiveFeedback, "Mark a turn right or wrong"),
    passed_on("/api/feedback", feedback.ListMarks, "The marks, the latest first"),
    passed_on("/api/feedback/progress", feedback.ShowProgress, "Marks by week, and replays"),
    passed_on("/api/feedback/replay", feedback.StartReplay, "Begin a replay of the cases"),
    passed_on("/api/feedback/{number}/fix", feedback.FixInCode, "Queue a fix in code"),
    passed_on("/api/feedback/{number}/forget", feedback.ForgetFeedback, "Erase a mark"),
)
