"""Notes: stored by the model-agent, projected and searched by the bridge."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from protocol.message import BRIDGE, MODEL_AGENT, Message, Name, Request, Title

DEFAULT_OWNER = "me"
MAX_NOTE_BYTES = 4 * 1024 * 1024
MAX_QUERY_CHARACTERS = 4000
MAX_HITS = 100

#: The topic that is broadcast when there is something new to project.
OUTBOX = "outbox"

RecordType = Literal[
    "company", "document", "meeting-note", "organization", "person", "project", "reading-content"
]


class Note(Message, frozen=True):
    id: Title
    title: Title
    text: Annotated[str, Meta(max_length=MAX_NOTE_BYTES)]
    type: RecordType = "document"
    #: The file that it came from, which is then its identity. Without one, its id is.
    path: str | None = None

    @property
    def identity(self) -> str:
        return self.path or f"id:{self.id}"


class Imported(Message, frozen=True):
    added: int = 0
    updated: int = 0
    unchanged: int = 0


class ImportNotes(Request[Imported], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    owner: Name
    notes: tuple[Note, ...]


class Synced(Message, frozen=True):
    pending: int
    dead_letters: int


class SyncMemory(Request[Synced], frozen=True):
    to: ClassVar[str] = BRIDGE
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 3600.0


class Hit(Message, frozen=True):
    id: str
    title: str
    snippet: str
    score: float


class Found(Message, frozen=True):
    hits: tuple[Hit, ...]
    #: Changes that the brain has not seen yet.
    pending: int


class SearchMemory(Request[Found], frozen=True):
    to: ClassVar[str] = BRIDGE
    query: Annotated[str, Meta(max_length=MAX_QUERY_CHARACTERS)]
    owner: Name = DEFAULT_OWNER
    limit: Annotated[int, Meta(ge=1, le=MAX_HITS)] = 10
