"""Tools for the reading list."""

from typing import ClassVar

from actors.assistant.policy.decision import Effect
from actors.assistant.tools.record_lookup import Candidate, find
from actors.assistant.tools.tool import Context, Found, Tool, Write, listing, one_line
from actors.assistant.words import key_words
from protocol import lists
from protocol.lists import Reading, ReadingStatus
from protocol.records import every_page


class AddReading(Tool, frozen=True):
    """Save a book or article to the reading list."""

    name: ClassVar[str] = "add_reading"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"title": "What would you like to read?"}
    title: str
    author: str | None = None
    edition: str | None = None

    def run(self, context: Context) -> Found | Write:
        author, edition = (one_line(it or "") or None for it in (self.author, self.edition))
        for item in _items(context) if context.planned else ():
            same = key_words(item.title) == key_words(self.title) and item.edition == edition
            if same and author in (None, item.author):
                return Found(f"Your reading list already has {label(item)}.", [item])
        new = Reading(0, one_line(self.title), "unread", author, edition)
        what = f"{label(new)} to your reading list"
        request = lists.AddReading(new.title, author, edition)
        return Write(request, f"add {what}", lambda _: f"Added {what}.")


class ListReading(Tool, frozen=True):
    """Show the reading list."""

    name: ClassVar[str] = "list_reading"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True

    def run(self, context: Context) -> Found:
        order = ("reading", "unread", "finished")
        items = sorted(_items(context), key=lambda item: order.index(item.status))
        count = f"has {len(items)} item{'s' * (len(items) != 1)}:" if items else "is empty."
        lines = [f"{label(item, quote='')}: {item.status}" for item in items]
        return Found(listing(f"Your reading list {count}", lines, "hiro reading list"), items)


class StartReading(Tool, frozen=True):
    """The user has begun a book, or is partway through it."""

    name: ClassVar[str] = "start_reading"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"book": "Which book?"}
    book: str

    def run(self, context: Context) -> Write:
        return mark(find(self.book, candidates(context), "book", "book", context), "reading")


def candidates(context: Context) -> list[Candidate[Reading]]:
    kind = "book novel article edition read finished list"
    return [Candidate(it, it.title, label(it), kind) for it in _items(context)]


def mark(item: Reading, status: ReadingStatus) -> Write:
    do, did, how = {
        "reading": ("mark", "Marked", "as being read"),
        "finished": ("mark", "Marked", "as finished"),
        "removed": ("remove", "Removed", "from your reading list"),
    }[status]
    request, what = lists.ChangeReading(item.id, status), f"{label(item)} {how}"
    return Write(request, f"{do} {what}", lambda _: f"{did} {what}.", item)


def label(item: Reading, quote: str = '"') -> str:
    author = f" by {item.author}" if item.author else ""
    return f"{quote}{item.title}{quote}{author}" + (f" ({item.edition})" if item.edition else "")


def _items(context: Context) -> list[Reading]:
    return every_page(lambda after: context.read(lists.ListReading(after=after)))
