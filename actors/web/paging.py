"""One page of a list, with the addresses of its neighbours. `rows` in parts.html shows it."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from msgspec import Struct

ROWS = 25

T = TypeVar("T")


class Paged(Struct, Generic[T], frozen=True):
    rows: Sequence[T]
    #: None on the last page.
    next: str | None
    #: None on the first page.
    first: str | None
