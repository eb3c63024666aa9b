"""Messages for the GBrain bridge: note search, sync, recall statistics and authorization."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.memory import DEFAULT_OWNER
from protocol.message import BRIDGE, Message, Name, Request, RowId

MAX_QUERY_CHARACTERS = 4000
MAX_HITS = 100

Mode = Literal["off", "shadow", "active-read"]
Query = Annotated[str, Meta(max_length=MAX_QUERY_CHARACTERS)]


class Synced(Message, frozen=True):
    pending: int
    dead_letters: int


class SyncMemory(Request[Synced], frozen=True):
    to: ClassVar[str] = BRIDGE
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 24 * 3600.0
    #: Wait only until what was forgotten has left the brain's files.
    erasures_only: bool = False


class Hit(Message, frozen=True):
    id: str
    title: str
    snippet: str
    score: float
    #: The title of the hit whose link led here, if the note was found only by that.
    via: str | None = None
    #: Hiro's own number for the note, since two folders can each have one with that id.
    number: int = 0
    #: It has none of the query's words, and no link led to it.
    by_meaning: bool = False


class Found(Message, frozen=True):
    hits: tuple[Hit, ...]
    #: Changes that the brain has not seen yet.
    pending: int


class SearchMemory(Request[Found], frozen=True):
    """Search notes to show to the owner. Waits if the brain is still starting."""

    to: ClassVar[str] = BRIDGE
    timeout: ClassVar[float] = 900.0
    query: Query
    owner: Name = DEFAULT_OWNER
    limit: Annotated[int, Meta(ge=1, le=MAX_HITS)] = 10


class NearNote(Message, frozen=True):
    number: int
    cosine: float
    # Similar enough to count as a hit even if it has none of the query's words.
    is_enough: bool


class Consulted(Message, frozen=True):
    hits: tuple[Hit, ...]
    pending: int
    #: Whether answers may use notes.
    allowed: bool


class ConsultNotes(Request[Consulted], frozen=True):
    """Search notes for the model-agent, merging in its vector matches. Hits are not sanitised."""

    to: ClassVar[str] = BRIDGE
    timeout: ClassVar[float] = SearchMemory.timeout
    query: Query
    owner: Name
    limit: Annotated[int, Meta(ge=1, le=MAX_HITS)]
    asker: Literal["owner", "turn"]
    near: tuple[NearNote, ...] = ()


class Snippet(Message, frozen=True):
    """A note excerpt, truncated and sanitised for a prompt. It is still untrusted."""

    title: str
    text: str
    #: Hiro's own number for the note, by which forgetting finds the turns that were given it.
    note: int = 0


class Recall(Request[tuple[Snippet, ...]], frozen=True):
    """Search notes for a turn. Snippets are returned only if `for_prompt` and once authorized."""

    to: ClassVar[str] = BRIDGE
    query: Query
    for_prompt: bool


class RecordFallback(Request[None], frozen=True):
    """Record that a turn went on without the reply to its Recall."""

    to: ClassVar[str] = BRIDGE
    request: str
    query: Query
    milliseconds: float


class DeadLetter(Message, frozen=True):
    id: int
    #: The note's id, unless it has been forgotten.
    note: str | None
    operation: str
    code: str
    tries: int
    at: datetime


class ListDeadLetters(Request[list[DeadLetter]], frozen=True):
    to: ClassVar[str] = BRIDGE
    after: RowId = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 1000


class RetryDeadLetters(Request[int], frozen=True):
    to: ClassVar[str] = BRIDGE
    work: ClassVar[bool] = True
    # None retries all.
    id: RowId | None = None


class Figures(Message, frozen=True):
    """Statistics for the latest searches. Each rate is a share of all of them."""

    searches: int = 0
    completion_rate: float | None = None
    empty_rate: float | None = None
    fallback_rate: float | None = None
    used_in_prompts: int = 0
    mean_ms: float | None = None
    p95_ms: float | None = None


class MemoryStatus(Message, frozen=True):
    mode: Mode
    # "shadow" while the mode is "active-read" but not yet authorized.
    effective_mode: Mode
    brain: str
    brain_state: Literal["starting", "up", "down"]
    gate: Literal["not-run", "passed", "failed"]
    authorized: bool
    notes: int
    pending: int
    dead_letters: int
    recall: Figures


class GetMemoryStatus(Request[MemoryStatus], frozen=True):
    to: ClassVar[str] = BRIDGE


class Trial(Message, frozen=True):
    """The accuracy of each search method on one kind of question."""

    name: str
    cases: int
    hiro: float
    sqlite: float
    markdown: float


class Verdict(Message, frozen=True):
    passed: bool
    failures: tuple[str, ...]
    brain: str
    pages: int
    queries: int
    top_1: float
    isolation: float
    sanitising: float
    mean_ms: float
    p95_ms: float
    trials: tuple[Trial, ...]


class EvaluateRecall(Request[Verdict], frozen=True):
    to: ClassVar[str] = BRIDGE
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 3600.0


class Authorize(Request[MemoryStatus], frozen=True):
    """Grant or revoke permission for answers to use notes."""

    to: ClassVar[str] = BRIDGE
    work: ClassVar[bool] = True
    granted: bool
