"""Messages for chat turns, conversations and the model's status."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from protocol.memory import ForgetClaim, SourceKind
from protocol.message import MODEL_AGENT, Message, Name, Request, RowId, Update
from protocol.search import Source

MAX_ASK_CHARACTERS = 200_000
MAX_EARLIER_TURNS = 100
# Receipts appended when the model claims that something is done and it is not.
NOT_YET = "What waits for your approval has not been done yet."
STILL_QUEUED = "That has not been done yet."

#: ok: it ran. unclear: the owner must say more. invalid: its arguments were wrong.
#: refused: it was not allowed. repeated: the turn had made that change. failed: it went wrong.
#: held: it would have changed the owner's records, and waits for their approval.
StepStatus = Literal["ok", "unclear", "invalid", "refused", "repeated", "failed", "held"]
Ending = Literal[
    "answered",
    "cancelled",
    "out-of-steps",
    "out-of-time",
    "out-of-context",
    "interrupted",
    "failed",
]


ModelState = Literal["absent", "fetching", "loading", "ready", "failed"]
Route = Literal["terminal", "web", "openai", "approval", "harness", "routine", "mcp", "phone"]


class Origin(Message, frozen=True):
    # A program's request is acted on, but its facts do not count as stated by the owner.
    sender: Literal["owner", "program"] = "owner"
    route: Route = "terminal"
    #: Someone is there to read the receipts.
    attended: bool = True


class Step(Message, frozen=True):
    """One call read from the model, with its arguments as the model gave them."""

    tool: str
    arguments: Any
    status: StepStatus
    result: Any
    #: How many records of a long list are not in `result`.
    omitted: int = 0


class Usage(Message, frozen=True):
    model_calls: int = 0
    #: The model's own time, where its server reports that.
    model_seconds: float = 0.0
    # The number of reads retried, and of writes replayed under their idempotency keys.
    retries: int = 0


class DraftReceipt(Message, frozen=True):
    # The index in the answer's `receipts`.
    receipt: int
    draft: int
    # The owner asked to attach a file, which a turn cannot do.
    wants_a_file: bool = False


class Answer(Message, frozen=True):
    answer: str
    trace: tuple[Step, ...]
    pending_approvals: tuple[int, ...] = ()
    ending: Ending = "answered"
    #: Why the turn ended early. What was done before that is still in `answer`.
    error: str | None = None
    conversation: str = ""
    usage: Usage = Usage()
    # Set once the conversation has seen recalled text that did not come from the owner.
    recalled_from: SourceKind | None = None
    # The two parts of `answer`: code's reports of what happened, and the model's own text.
    receipts: tuple[str, ...] = ()
    words: str = ""
    origin: Origin = Origin()
    # The records that the answer is based on.
    sources: tuple[Source, ...] = ()
    # The request seems to rephrase the previous one, so the owner may want to teach that.
    rephrases: bool = False
    # The receipts that refer to a draft.
    drafted: tuple[DraftReceipt, ...] = ()

    def parts(self) -> list[Update]:
        """Split `answer` into receipts and model text, in order. An old-format one is all text."""
        receipts = [Update("text", it, is_receipt=True) for it in self.receipts]
        words = [Update("text", self.words)] if self.words else []
        orders = ([*receipts[:at], *words, *receipts[at:]] for at in range(len(receipts), -1, -1))
        fitting = (it for it in orders if "\n".join(part.text for part in it) == self.answer)
        return next(fitting, [Update("text", self.answer)])


class Earlier(Message, frozen=True):
    text: str
    answer: str


class Ask(Request[Answer], frozen=True):
    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    #: Long enough for a first download. The turn's own limit starts once the model is ready.
    timeout: ClassVar[float] = 24 * 3600.0
    text: Annotated[str, Meta(min_length=1, max_length=MAX_ASK_CHARACTERS)]
    #: None starts a conversation of its own.
    conversation: Name | None = None
    # The history, from a client that keeps the conversation itself and so names none.
    earlier: Annotated[tuple[Earlier, ...], Meta(max_length=MAX_EARLIER_TURNS)] | None = None
    origin: Origin = Origin()


class AskForWords(Request[Answer], frozen=True):
    """Answer a prompt that may hold third-party text, with no tools, records or storage."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = Ask.timeout
    text: Annotated[str, Meta(min_length=1, max_length=MAX_ASK_CHARACTERS)]
    earlier: Annotated[tuple[Earlier, ...], Meta(max_length=MAX_EARLIER_TURNS)] = ()
    #: The client's system messages.
    instructions: str = ""
    # A person, not a program, reads the answer, so it states that no action was taken.
    is_shown: bool = False


class Conversation(Message, frozen=True):
    name: str
    turns: int
    last_at: datetime
    # The start of its first request or, if it began with an approval, of the result.
    opening: str = ""
    last_turn: int = 0


class ListConversations(Request[list[Conversation]], frozen=True):
    """List conversations, newest first."""

    to: ClassVar[str] = MODEL_AGENT
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50
    # For the next page, pass the `last_turn` of this page's last conversation.
    before: RowId | None = None


class QuickReply(Message, frozen=True):
    """A suggested answer to a turn's question: its label, and the text that it sends."""

    label: str
    text: str


class PastTurn(Message, frozen=True):
    at: datetime
    text: str
    reply: Answer
    id: int = 0
    #: The approval that it carried out, if that is how it began.
    approved: int | None = None
    # The request id, which the history and `Undo` use to identify the turn.
    turn: str = ""
    replies: tuple[QuickReply, ...] = ()


class ShowConversation(Request[list[PastTurn]], frozen=True):
    """Get a conversation's last `limit` turns, oldest first."""

    to: ClassVar[str] = MODEL_AGENT
    name: Name
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50
    before: RowId | None = None


class OpenTurn(Message, frozen=True):
    turn: str
    text: str


class ListOpenTurns(Request[list[OpenTurn]], frozen=True):
    """List the turns still being answered in a conversation."""

    to: ClassVar[str] = MODEL_AGENT
    name: Name


class RenameConversation(Request[int], frozen=True):
    """Rename a conversation, and return its number of turns. The reply is stored permanently, so it
    omits the name."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    name: Name
    new_name: Name


class Deleted(Message, frozen=True):
    """The result of deleting a conversation. It is stored permanently, so it omits the name."""

    turns: int
    # The conversation's approvals that are still open.
    pending_approvals: tuple[int, ...]


class DeleteConversation(Request[Deleted], frozen=True):
    """Delete a conversation. The changes made and the facts learned in it are kept."""

    to: ClassVar[str] = MODEL_AGENT
    work: ClassVar[bool] = True
    timeout: ClassVar[float] = ForgetClaim.timeout
    name: Name


class EmbeddingStatus(Message, frozen=True):
    #: idle: it is on disk, and loads when it is needed.
    state: ModelState | Literal["idle", "off"]
    name: str
    detail: str = ""
    #: While it is fetched or loaded.
    progress: Update | None = None


class ModelStatus(Message, frozen=True):
    state: ModelState
    name: str
    url: str | None = None
    detail: str = ""
    embedding: EmbeddingStatus | None = None
    progress: Update | None = None
    #: About how much is to be downloaded, if that is known.
    gigabytes: float | None = None


class PrepareModel(Request[ModelStatus], frozen=True):
    """Fetch and load the model and the embedding model if need be, streaming the progress."""

    to: ClassVar[str] = MODEL_AGENT
    timeout: ClassVar[float] = Ask.timeout
