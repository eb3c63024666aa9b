"""Messages for keyword and semantic search over events, mail, notes, tasks, facts and people."""

from typing import Annotated, ClassVar, Literal, get_args

from msgspec import UNSET, Meta, UnsetType

from protocol.agenda import CalendarEvent, Mail
from protocol.lists import Task
from protocol.memory import DEFAULT_OWNER, Claim
from protocol.message import MODEL_AGENT, Message, Name, Request, RowId
from protocol.people import Contact
from protocol.recall import MAX_HITS, Found, Query

RecordKind = Literal["event", "mail", "note", "task", "fact", "contact"]
KINDS: tuple[RecordKind, ...] = get_args(RecordKind)


class Passage(Message, frozen=True):
    """The part of a note that was found."""

    #: Hiro's own number for the note, and the id that it was imported with.
    id: int
    name: str
    title: str
    text: str


Searched = CalendarEvent | Mail | Passage | Task | Claim | Contact


class Source(Message, frozen=True, omit_defaults=True):
    kind: RecordKind
    #: What that kind's commands take: a number, a note's imported id, or a fact's key.
    id: int | str
    title: str
    # The source account, if any. Anything that quotes an account is erased with it.
    account: str | None = None

    @classmethod
    def of(cls, record: Searched) -> "Source":
        match record:
            case CalendarEvent():
                return cls("event", record.id, record.title, record.account)
            case Mail():
                return cls("mail", record.id, record.subject, record.account)
            case Passage():
                return cls("note", record.name, record.title)
            case Task():
                return cls("task", record.id, record.title)
            case Claim():
                return cls("fact", record.key, record.key)
            case Contact():
                return cls("contact", record.id, record.name, record.account)


class Match(Message, frozen=True):
    """One search result. Exactly one of the record fields is set."""

    #: The part of its text that bears most on the query, on one line.
    snippet: str
    # The sort key. It is about 1 for a record that has all of the query's words.
    score: float
    #: The share of the query's words that it has, the rarer ones counting more.
    words: float = 0.0
    #: The cosine of the query and its nearest passage. None without a vector for either.
    meaning: float | None = None
    event: CalendarEvent | None = None
    mail: Mail | None = None
    note: Passage | None = None
    task: Task | None = None
    fact: Claim | None = None
    contact: Contact | None = None
    # The query words that matched, with typos corrected. Set only in the owner's own searches.
    found: tuple[str, ...] | UnsetType = UNSET

    @property
    def record(self) -> Searched:
        found = self.event or self.mail or self.note or self.task or self.fact or self.contact
        assert found is not None
        return found


class Listed(Source, frozen=True, kw_only=True):
    """A search result, formatted for the owner."""

    snippet: str

    @classmethod
    def from_match(cls, match: Match) -> "Listed":
        source = Source.of(match.record)
        return cls(source.kind, source.id, source.title, source.account, snippet=match.snippet)


class Findings(Message, frozen=True):
    matches: tuple[Match, ...]
    #: The kinds that were searched.
    searched: tuple[RecordKind, ...]
    # A note would have ranked among the best, but answers may not use notes.
    notes_withheld: bool = False
    # A sentence for each thing that was unavailable: an account, the brain, or the vectors.
    gaps: tuple[str, ...] = ()


class Search(Request[Findings], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    query: Query
    limit: Annotated[int, Meta(ge=1, le=MAX_HITS)] = 10
    # Empty means all kinds.
    kinds: tuple[RecordKind, ...] = ()
    # Return only notes, each from its beginning. The query may be a note's id. With no query,
    # return the notes in `among`, or else the latest.
    to_read: bool = False
    among: tuple[RowId, ...] = ()


class SearchNotes(Request[Found], frozen=True):
    """SearchMemory, with the notes that are near in meaning."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = 900.0
    query: Query
    owner: Name = DEFAULT_OWNER
    limit: Annotated[int, Meta(ge=1, le=MAX_HITS)] = 10


class VectorsSynced(Message, frozen=True):
    #: Records that have no vector, and why.
    missing: int
    reason: str = ""


class SyncVectors(Request[VectorsSynced], frozen=True):
    """Fetch the embedding model if need be, and wait for every record's vectors."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 24 * 3600.0
