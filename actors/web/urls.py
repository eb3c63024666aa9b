"""The page URL for each kind of record. Adding a kind here enables every link to it."""

from collections.abc import Callable
from urllib.parse import urlencode

_PAGES: dict[str, Callable[[int | str], str]] = {
    "event": lambda number: url("/calendar/event", id=number),
    "task": lambda number: url("/tasks/task", id=number),
    "mail": lambda number: url("/inbox/mail", id=number),
    "draft": lambda number: url("/inbox/draft", id=number),
    "contact": lambda number: url("/people/person", id=number),
    "note": lambda name: url("/notes/note", id=name),
    "fact": lambda key: url("/memory/fact", key=key),
    "conversation": lambda name: url("/chat", name=name),
}


def address(kind: str, record_id: int | str) -> str | None:
    """`kind` and `record_id` are as in a Source. None if no page shows that kind."""
    return _PAGES[kind](record_id) if kind in _PAGES else None


def note_address(name: str, number: int) -> str:
    """Return a note's URL with its number, since another folder may have the same id."""
    return url("/notes/note", id=name, number=number)


def url(path: str, **query: object) -> str:
    given = urlencode({name: it for name, it in query.items() if it not in (None, "")})
    return f"{path}?{given}" if given else path
