"""Messages for notes and facts (claims). Searching notes is in protocol/recall.py."""

from datetime import date, datetime
from typing import Annotated, ClassVar, Literal

from msgspec import UNSET, Meta, UnsetType

from protocol.message import MODEL_AGENT, Message, Name, Request, RowId, Title

#: From Python 3.14, `date: date` in a class would mean the field itself.
_NoteDate = date | None

DEFAULT_OWNER = "me"
MAX_NOTE_BYTES = 4 * 1024 * 1024
MAX_JOTTED_CHARACTERS = 200_000
MAX_BROWSED = 1000
MAX_CLAIMS = 10_000
MAX_CLAIM_CHARACTERS = 10_000

# The topic broadcast when the outbox has new note changes for the brain.
OUTBOX = "outbox"

_OWN_KEY, _JOTTED = "fact-", "jotted-"
WHERE_IT_MAY_STAY = (
    "Your backups may still hold it, and so may data that a restore set aside, a task, event or "
    "mail that has it, and a conversation that put it in other words or is in the middle of a turn."
)

RecordType = Literal[
    "company", "document", "meeting-note", "organization", "person", "project", "reading-content"
]


class Note(Message, frozen=True):
    id: Title
    title: Title
    # The full text, including any front matter.
    text: Annotated[str, Meta(max_length=MAX_NOTE_BYTES)]
    type: RecordType = "document"
    # The source file, which identifies the note. Without one, `id` does.
    path: str | None = None
    #: Where its front matter ends, and that matter's values as plain words.
    body_at: int = 0
    properties: str = ""
    dated: date | None = None
    #: The names by which other notes may link to it, and those to which it links.
    names: tuple[str, ...] = ()
    links: tuple[str, ...] = ()

    @property
    def identity(self) -> str:
        return self.path or f"id:{self.id}"


def is_markdown(note_id: str) -> bool:
    """False for notes that were jotted or came from a text, PDF or Word file."""
    return not (Jotted.is_name(note_id) or note_id.lower().endswith((".txt", ".pdf", ".docx")))


class Imported(Message, frozen=True):
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    #: Forgotten before, and so left out.
    forgotten: int = 0
    #: Of those added, how many had been forgotten.
    revived: int = 0
    #: Of those updated, how many came from another file that has the same id.
    taken_over: int = 0


class ImportNotes(Request[Imported], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    owner: Name
    notes: tuple[Note, ...]
    #: The folder, or the file of JSON Lines.
    source: str = ""
    #: The owner named the file itself, so a note that was forgotten is wanted again.
    revive: bool = False
    dry_run: bool = False


class Jotted(Message, frozen=True):
    """The result of adding a note. It is stored permanently, so it omits the text."""

    #: Hiro's own number for the note, and the id that commands take.
    id: int
    name: str

    @staticmethod
    def name_of(number: int) -> str:
        return f"{_JOTTED}{number}"

    @staticmethod
    def is_name(name: str) -> bool:
        return name.startswith(_JOTTED) and name[len(_JOTTED) :].isdecimal()


class AddNote(Request[Jotted], frozen=True):
    """Add a note that has no file."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    text: Annotated[str, Meta(min_length=1, max_length=MAX_JOTTED_CHARACTERS)]


class PruneNotes(Request[int], frozen=True):
    """Remove a folder's notes whose files are gone, and return the count. `dry_run` only counts."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 600.0
    owner: Name
    folder: str
    dry_run: bool = False
    # If given, prune instead the notes that the folder's import took from under these paths.
    within: tuple[str, ...] = ()


class StoredNote(Message, frozen=True):
    number: int
    owner: str
    id: str
    type: str
    title: str
    text: str
    path: str | None
    version: int
    source: str
    date: _NoteDate


class ListNotes(Request[list[StoredNote]], frozen=True):
    """List as many notes as fit in one message. The page after the last is empty."""

    to: ClassVar[str] = MODEL_AGENT
    after: RowId = 0


class NoteHeading(Message, frozen=True):
    number: int
    id: str
    title: str
    date: _NoteDate


class BrowseNotes(Request[list[NoteHeading]], frozen=True):
    """List notes, most recently added first."""

    to: ClassVar[str] = MODEL_AGENT
    owner: Name = DEFAULT_OWNER
    limit: Annotated[int, Meta(ge=1, le=MAX_BROWSED)] = 50
    # The last note number of the previous page.
    before: RowId | None = None


class Stamp(Message, frozen=True):
    """File metadata used to detect changes without reading the file."""

    # Changes whenever the file does. Blank if the file was modified too recently to be sure.
    mark: str
    drive: str


class Folder(Message, frozen=True):
    """A folder of notes that Hiro follows."""

    id: int
    owner: str
    path: str
    #: Unavailable: it is missing, unreadable or wholly empty, as when its drive is not mounted.
    state: Literal["reading", "following", "unavailable"] = "reading"
    notes: int = 0
    #: Of those, how many are kept although their files cannot be seen.
    missing: int = 0
    #: Files that stay out because their notes were forgotten.
    forgotten: int = 0
    skipped: tuple[str, ...] = ()


FolderPath = Annotated[str, Meta(min_length=1, max_length=4096)]


class FollowFolder(Request[int], frozen=True):
    """Start following a folder, and return its id. Its files are read afterwards."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    #: Absolute.
    path: FolderPath
    owner: Name = DEFAULT_OWNER


class UnfollowFolder(Request[int], frozen=True):
    """Stop following a folder. Its notes are kept."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    path: FolderPath
    owner: Name = DEFAULT_OWNER


class ListFolders(Request[list[Folder]], frozen=True):
    to: ClassVar[str] = MODEL_AGENT


class GlanceAtFolders(Request[list[Folder]], frozen=True):
    """ListFolders without the note counts, which are slow for large folders."""

    to: ClassVar[str] = MODEL_AGENT


class SyncFolders(Request[list[Folder]], frozen=True):
    """Scan every followed folder now, and wait until the changes are stored."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 24 * 3600.0


# entered: typed in a command or form. stated: said in a conversation. inferred: neither.
Trust = Literal["entered", "stated", "inferred"]
SourceKind = Literal["command", "web", "conversation", "mail", "calendar", "note", "tool"]
Value = Annotated[str, Meta(min_length=1, max_length=MAX_CLAIM_CHARACTERS)]


class Claim(Message, frozen=True):
    """One version of the fact stored under a key."""

    id: int
    key: str
    #: None once it is forgotten.
    value: str | None
    version: int
    trust: Trust
    source: SourceKind
    #: The conversation in which it was learned, if any.
    reference: str
    at: datetime
    #: Overruled: it was inferred, and the owner had said otherwise.
    state: Literal["current", "superseded", "overruled", "forgotten"] = "current"

    @property
    def has_own_key(self) -> bool:
        return self.key.startswith(_OWN_KEY) and self.key[len(_OWN_KEY) :].isdecimal()

    @property
    def statement(self) -> str:
        """The value, with the key before it unless that would add nothing."""
        value = self.value or ""
        adds = set(self.folded(self.key).split()) - {"where", *self.folded(value).split()}
        return value if self.has_own_key or not adds else f"{self.key}: {value}"

    @staticmethod
    def folded(key: str) -> str:
        """Normalise a key, so that case and spacing do not matter."""
        return " ".join(key.casefold().split())

    @staticmethod
    def own_key(number: int) -> str:
        return f"{_OWN_KEY}{number}"


class Written(Message, frozen=True):
    """The result of writing a claim. It is stored permanently, so it omits the text."""

    id: int
    version: int
    outcome: Literal["new", "superseded", "unchanged", "overruled", "forgotten"]


class WriteClaim(Request[Written], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    # None generates a new key.
    key: Name | None
    value: Value
    trust: Trust
    source: SourceKind
    # The expected current version; a mismatch is refused. 0 means that the fact must be new.
    replaces: RowId | UnsetType = UNSET


class ForgetClaim(Request[Written], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = 600.0
    id: RowId


class FindClaims(Request[list[Claim]], frozen=True):
    """List the current claims that share words with `about`, best first, or else all by age."""

    to: ClassVar[str] = MODEL_AGENT
    about: str = ""
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    offset: RowId = 0


class ClaimHistory(Request[list[Claim]], frozen=True):
    """List a key's last 200 versions up to `until`, oldest first. Empty for an unknown key."""

    to: ClassVar[str] = MODEL_AGENT
    key: Name
    until: RowId | None = None


class GetClaim(Request[Claim | None], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    key: Name


class NoteName(Message, frozen=True):
    number: int
    path: str | None
    version: int


class FindNotes(Request[list[NoteName]], frozen=True):
    """Find notes by id or path."""

    to: ClassVar[str] = MODEL_AGENT
    owner: Name
    name: str


class Linked(Message, frozen=True):
    number: int
    id: str


class FindLinked(Request[dict[str, Linked]], frozen=True):
    """Resolve each path, id or link name to the matching note nearest to the note `start`."""

    to: ClassVar[str] = MODEL_AGENT
    start: RowId
    names: tuple[str, ...]


class ShowNote(Request[StoredNote], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    number: RowId


class ForgetNote(Request[bool], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = ForgetClaim.timeout
    number: RowId
