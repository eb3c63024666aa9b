"""The tools that a turn may use, in the order that its prompt lists them."""

from collections.abc import Sequence

from actors.assistant.tools import (
    calculator,
    calendar,
    calendar_details,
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
from actors.assistant.tools.server_tools import tool_for
from actors.assistant.tools.tool import Tool
from protocol.completion import Call
from protocol.errors import Code, HiroError
from protocol.mcp import ServerTool


class Registry:
    def __init__(self, *tools: type[Tool]) -> None:
        #: This registry without MCP tools. The fixed prompts and the aids cover only these.
        self.own = self
        self.tools = {tool.name: tool for tool in tools}
        self.specs = tuple(tool.spec() for tool in tools)
        self.schemas = {spec.name: spec.parameters for spec in self.specs}

    def extended(self, offered: Sequence[ServerTool]) -> "Registry":
        if not offered:
            return self
        whole = Registry(*self.tools.values(), *map(tool_for, offered))
        whole.own = self
        return whole

    def signature(self, name: str, without: tuple[str, ...] = ()) -> str:
        schema = self.schemas[name]
        given = (it for it in schema["properties"] if it not in without)
        return f"{name}({', '.join(it + '?' * (it not in schema['required']) for it in given)})"

    def bind(self, call: Call) -> Tool:
        if call.name not in self.tools:
            known = ", ".join(self.own.tools)
            raise HiroError(Code.DENIED, f"There is no such tool. There are: {known}.")
        try:
            return self.tools[call.name].bind(call.arguments)
        except ValueError as error:
            form = self.signature(call.name)
            raise HiroError(Code.INVALID, f"{error}. The form is {form}.") from None


BUILT_IN = Registry(
    *(tasks.AddTask, tasks.ListTasks, tasks.CompleteTask, tasks.UpdateTask, tasks.ReopenTask),
    *(items.Reschedule, items.Remove),
    *(reminders.SetReminder, reminders.ListReminders, routines.AddRoutine),
    *(reading.AddReading, reading.ListReading, reading.StartReading),
    *(calendar_views.ListEvents, calendar_views.CheckAvailability, calendar_views.TimeBetween),
    *(calendar.CreateEvent, calendar.ProposeEvent, calendar_details.ChangeEvent),
    *(search.LookUp, mail.SearchMail, mail.Inbox, mail_drafts.DraftEmail, mail_drafts.SendEmail),
    *(memory.Remember, memory.TakeNote, memory.Recall, memory.Forget),
    calculator.Calculate,
)
