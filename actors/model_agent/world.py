"""The live World: the owner's lists in the store. The command line's requests come here too."""

from collections.abc import Callable
from typing import Any, cast

from protocol import codec, lists
from protocol.message import R, Request
from store.assistant import reading, tasks
from store.database import Database

_READS: dict[type[Any], Callable[[Database, Any], object]] = {
    lists.ListTasks: tasks.list_tasks,
    lists.ListReading: reading.list_reading,
}
_CHANGES: dict[type[Any], Callable[[Database, Any, str], object]] = {
    lists.AddTask: tasks.add_task,
    lists.ChangeTask: tasks.change_task,
    lists.AddReading: reading.add_reading,
    lists.ChangeReading: reading.change_reading,
}
REQUESTS = (*_READS, *_CHANGES)


class LiveWorld:
    def __init__(self, database: Database) -> None:
        self._database = database

    def call(self, request: Request[R], key: str) -> R:
        kind = type(request)
        if kind in _READS:
            return cast(R, _READS[kind](self._database, request))
        # Limits are checked when a message is decoded, and a tool's request never was.
        checked = codec.unpack(codec.pack(request), kind)
        return cast(R, _CHANGES[kind](self._database, checked, key))
