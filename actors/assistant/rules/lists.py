"""Rules for adding and changing items on the reading list."""

from msgspec.structs import replace

from actors.assistant.rules.tables import Tables, require
from protocol.lists import AddReading, ChangeReading, Reading


def add_reading(tables: Tables, request: AddReading, key: str) -> Reading:
    item = Reading(0, request.title, "unread", request.author, request.edition, request.source)
    return tables.save(item)


def change_reading(tables: Tables, request: ChangeReading, key: str) -> Reading:
    item = require(tables, Reading, request.id, "reading item", "reading list")
    return tables.save(replace(item, status=request.status))
