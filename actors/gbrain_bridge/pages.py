"""Splits a note into the brain's pages, under slugs that identify the owner only to Hiro."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from actors.text.sanitise import without_secrets
from actors.text.terms import pieces

#: Raise it when pages or terms change, and every brain is rebuilt.
FORMAT = 2

#: GBrain accepts much longer pages but cannot find them, and each write delays searches.
_PAGE_CHARACTERS = 20_000


class Slug(NamedTuple):
    """A page's id. It includes the version, because GBrain keeps a deleted slug hidden."""

    namespace: str
    record_id: int
    version: int
    part: int

    def __str__(self) -> str:
        return "owners/" + "/".join(map(str, self))

    @classmethod
    def parse(cls, text: str) -> "Slug | None":
        match text.split("/"):
            case ["owners", namespace, *numbers] if len(numbers) == 3:
                if all(it.isdecimal() for it in numbers):
                    return cls(namespace, *map(int, numbers))
        return None


class Page(Struct, frozen=True):
    slug: Slug
    type: str
    title: str
    text: str
    #: Its neighbours in the order of import may belong with it, as messages in a chat do.
    in_sequence: bool = False


class Match(NamedTuple):
    slug: Slug
    text: str
    score: float


def paged(first: Slug, kind: str, title: str, text: str, *, in_sequence: bool) -> Iterator[Page]:
    for part, piece in enumerate(pieces(without_secrets(text), _PAGE_CHARACTERS)):
        slug = first._replace(part=part)
        yield Page(slug, kind, without_secrets(title), piece, in_sequence and part == 0)
