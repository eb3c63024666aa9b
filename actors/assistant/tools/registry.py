"""The tools that a turn may use, in the order that its prompt lists them."""

import msgspec

from actors.assistant.tools import (
    calculator,
    calendar,
    calendar_changing,
    calendar_views,
    items,
    mail,
    mail_drafts,
    memory,
    reading,
    reminders,
    routines,
    search,
    tasks,
)
from actors.assistant.tools.tool import Tool
from protocol.completion import Call
from protocol.errors import Code, HiroError


class Registry:
    def __init__(self, *tools: type[Tool]) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.specs = tuple(tool.spec() for tool in tools)
        self.schemas = {spec.name: spec.parameters for spec in self.specs}

    def signature(self, name: str, without: tuple[str, ...] = ()) -> str:
        schema = self.schemas[name]
        given = (it for it in schema["properties"] if it not in without)
        return f"{name}({', '.join(it + '?' * (it not in schema['required']) for it in given)})"

    def bind(self, call: Call) -> Tool:
        if call.name not in self.tools:
            known = ", ".join(self.tools)
            raise HiroError(Code.DENIED, f"There is no such tool. There are: {known}.")
        try:
            return msgspec.convert(call.arguments, self.tools[call.name], strict=False)
        except msgspec.ValidationError as error:
            form = self.signature(call.name)
            raise HiroError(Code.INVALID, f"{error}. The form is {form}.") from None


BUILT_IN = Registry(
    *(tasks.AddTask, tasks.ListTasks, tasks.CompleteTask, tasks.UpdateTask, tasks.ReopenTask),
    *(items.Reschedule, items.Remove),
    *(reminders.SetReminder, reminders.ListReminders, routines.AddRoutine),
    *(reading.AddReading, reading.ListReading, reading.StartReading),
    *(calendar_views.ListEvents, calendar_views.CheckAvailability, calendar_views.TimeBetween),
    *(calendar.CreateEvent, calendar.ProposeEvent, calendar_changing.ChangeEvent),
    *(search.LookUp, mail.SearchMail, mail.Inbox, mail_drafts.DraftEmail, mail_drafts.SendEmail),
    *(memory.Remember, memory.TakeNote, memory.Recall, memory.Forget),
    calculator.Calculate,
)
