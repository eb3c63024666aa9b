"""Arguments for `hiro tasks` and `hiro reading`."""

from ops.cli import Commands
from ops.usage import tasks


def declare(commands: Commands) -> None:
    tasks.declare(commands.group("tasks", "Keep your tasks, without the model."))

    reading = commands.group("reading", "Keep your reading list, without the model.")
    listing = reading.add("list", "lists.list_reading", "List it.")
    listing.add_argument("--all", action="store_true", help="the removed ones too")
    add = reading.add("add", "lists.add_reading", "Add a book or an article.")
    add.add_argument("title", metavar="TITLE")
    add.add_argument("--author")
    add.add_argument("--edition")
    for name, status, summary in (
        ("start", "reading", "Mark an item as being read."),
        ("done", "finished", "Mark an item as finished."),
        ("reopen", "unread", "Mark an item as unread."),
        ("remove", "removed", "Take an item off the list."),
    ):
        parser = reading.add(name, "lists.set_reading_status", summary)
        parser.add_argument("id", type=int, metavar="ID")
        parser.set_defaults(status=status)
