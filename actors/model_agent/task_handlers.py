"""The model-agent's handlers for the pages of tasks."""

from datetime import timedelta

from actors.assistant.rules import tasks
from actors.assistant.rules.tables import once, require
from actors.model_agent.accounts.connectors import Connectors
from actors.runtime.loop import Actor, Call
from protocol.approvals import Action
from protocol.lists import Task
from protocol.task_pages import (
    BrowseTasks,
    EditTask,
    LabelInUse,
    LastTaskChange,
    ListLabels,
    ShowTask,
)
from store.assistant import task_browsing

_RECENT = timedelta(minutes=2)


def serve_tasks(actor: Actor, connectors: Connectors) -> None:
    def browse(request: BrowseTasks, _: Call) -> list[Task]:
        with connectors.database.read() as session:
            return task_browsing.browse(session, request, connectors.now())

    def labels(request: ListLabels, _: Call) -> list[LabelInUse]:
        with connectors.database.read() as session:
            return task_browsing.labels(session, request)

    def show(request: ShowTask, _: Call) -> Task:
        with connectors.reading() as tables:
            return require(tables, Task, request.id, "task", "tasks list")

    def last_change(*_: object) -> Action | None:
        with connectors.reading() as tables:
            return next((it for it in tables.last_to_tasks() if tables.now - it.at < _RECENT), None)

    def edit(request: EditTask, call: Call) -> Task:
        with connectors.writing() as tables:
            task = once(tables, call.id, request, lambda: tasks.edit_task(tables, request)).value
        connectors.wake_chores()
        return task

    actor.handle(BrowseTasks, browse)
    actor.handle(ListLabels, labels)
    actor.handle(ShowTask, show)
    actor.handle(LastTaskChange, last_change)
    actor.handle(EditTask, edit)
