"""Tools for the reading list. Each status has a verb of its own: small models misuse enums."""

from typing import ClassVar

from actors.assistant.scene import Scene
from actors.assistant.tools.tool import Receipt, Tool, listing, one_line, pick
from actors.assistant.words import key_words
from protocol import lists
from protocol.lists import Reading, ReadingStatus
from protocol.records import every_page

_BESIDE_A_TITLE = "book novel article edition read done finished started list"


class AddReading(Tool, frozen=True):
    """Save a book or article to the reading list."""

    name: ClassVar[str] = "add_reading"
    title: str
    author: str | None = None
    edition: str | None = None

    def run(self, scene: Scene) -> Receipt:
        author, edition = (one_line(it or "") or None for it in (self.author, self.edition))
        for item in _items(scene) if scene.unseen else ():
            same = key_words(item.title) == key_words(self.title) and item.edition == edition
            if same and (not (author and item.author) or author == item.author):
                return Receipt(f"Your reading list already has {label(item)}.", item)
        item = scene.call(lists.AddReading(one_line(self.title), author, edition))
        return Receipt(f"Added {label(item)} to your reading list.", item, changed=True)


class ListReading(Tool, frozen=True):
    """Show the reading list."""

    name: ClassVar[str] = "list_reading"
    writes: ClassVar[bool] = False

    def run(self, scene: Scene) -> Receipt:
        order = ("reading", "unread", "finished")
        items = sorted(_items(scene), key=lambda item: order.index(item.status))
        count = f"has {len(items)} item{'s' * (len(items) != 1)}:" if items else "is empty."
        lines = [f"{label(item, quote='')}: {item.status}" for item in items]
        return Receipt(listing(f"Your reading list {count}", lines, "hiro reading list"), items)


class StartReading(Tool, frozen=True):
    """The user has begun a book, or is partway through it."""

    name: ClassVar[str] = "start_reading"
    book: str

    def run(self, scene: Scene) -> Receipt:
        return _set_status(scene, self.book, "reading", "Marked {} as being read.")


class FinishReading(Tool, frozen=True):
    """The user has finished a book."""

    name: ClassVar[str] = "finish_reading"
    book: str

    def run(self, scene: Scene) -> Receipt:
        return _set_status(scene, self.book, "finished", "Marked {} as finished.")


class RemoveReading(Tool, frozen=True):
    """Take a book off the reading list."""

    name: ClassVar[str] = "remove_reading"
    book: str

    def run(self, scene: Scene) -> Receipt:
        return _set_status(scene, self.book, "removed", "Removed {} from your reading list.")


def label(item: Reading, quote: str = '"') -> str:
    author = f" by {item.author}" if item.author else ""
    return f"{quote}{item.title}{quote}{author}" + (f" ({item.edition})" if item.edition else "")


def _items(scene: Scene) -> list[Reading]:
    return every_page(lambda after: scene.call(lists.ListReading(after=after)))


def _set_status(scene: Scene, said: str, status: ReadingStatus, receipt: str) -> Receipt:
    labels = {item: label(item) for item in _items(scene)}
    # A title that merely contains a listed one is another book, as a sequel often is.
    tests = (
        lambda words, item: words == key_words(item.title),
        lambda words, item: set(words) <= set(key_words(f"{labels[item]} {_BESIDE_A_TITLE}")),
        lambda words, item: key_words(said.rpartition(" by ")[0]) == key_words(item.title),
    )
    item = scene.call(lists.ChangeReading(pick(said, labels, tests, "book", scene).id, status))
    return Receipt(receipt.format(label(item)), item, changed=True)
