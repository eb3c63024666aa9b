"""`hiro reading`."""

from typing import get_args

from actors.assistant.tools import reading
from actors.assistant.tools.tool import one_line
from ops.cli import Arguments, report
from ops.connection import connect
from ops.terminal import table
from protocol import lists
from protocol.errors import Code, HiroError
from protocol.records import every_page


def list_reading(arguments: Arguments) -> None:
    hiro = connect()
    statuses = get_args(lists.ReadingStatus) if arguments.all else lists.ListReading().statuses
    found = every_page(lambda after: hiro.call(lists.ListReading(statuses, after)))
    rows = [(it.id, it.status, it.title, it.author, it.edition) for it in found]
    heading = ("ID", "STATUS", "TITLE", "AUTHOR", "EDITION")
    report(arguments, found, table([heading, *rows]) or "The reading list is empty.")


def add_reading(arguments: Arguments) -> None:
    author, edition = (one_line(it or "") or None for it in (arguments.author, arguments.edition))
    request = lists.AddReading(typed_title(arguments.title), author, edition)
    item = connect().call(request)
    report(arguments, item, f"Added item {item.id}: {reading.label(item)}")


def set_reading_status(arguments: Arguments) -> None:
    item = connect().call(lists.ChangeReading(arguments.id, arguments.status))
    report(arguments, item, f"Item {item.id} is now {item.status}: {reading.label(item)}")


def typed_title(text: str) -> str:
    if not text.strip():
        raise HiroError(Code.INVALID, "The title is empty. Give it a few words.")
    return one_line(text)
