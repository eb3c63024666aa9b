"""A turn's input, and the state that it passes on to later turns."""

from datetime import datetime

from msgspec import Struct

from actors.assistant.answering.extracts import Extract
from actors.assistant.tools.tool import Example, Reference
from protocol.chat import Answer, Origin, QuickReply
from protocol.completion import Call, ChatMessage, Style
from protocol.feedback import Lesson
from protocol.mcp import ServerTool
from protocol.memory import Claim, SourceKind
from protocol.recall import Snippet

#: The name under which a turn's trace shows an approved action.
CARRY_OUT = "carry_out"


class Carryover(Struct, frozen=True, omit_defaults=True):
    style: Style | None = None
    #: What the model saw and said, in that style. Later prompts repeat it, and so stay cached.
    messages: tuple[ChatMessage, ...] = ()
    #: What happened, with untrusted text left out.
    summary: str = "Answered (text left out)."
    #: Set if the answer or the messages hold untrusted text, as an unknown turn's may.
    source: SourceKind | None = "conversation"
    #: What it showed or changed, in groups, the latest first.
    shown: tuple[tuple[Reference, ...], ...] = ()
    #: If it ended with a question: the calls that each answer stands for.
    options: tuple[tuple[Call, ...], ...] = ()
    #: The approvals whose end the model has been told of.
    told: tuple[int, ...] = ()
    #: Set if untrusted text gave the arguments of `options`.
    options_source: SourceKind | None = None
    #: The records that it rested on, from which a later turn may take a time or a place.
    extracts: tuple[Extract, ...] = ()
    #: Quick replies for the owner, if it ended with a question.
    replies: tuple[QuickReply, ...] = ()


class Exchange(Struct, frozen=True):
    """An earlier turn of the conversation."""

    number: int
    text: str
    answer: Answer
    carryover: Carryover = Carryover()


class Guess(Struct, frozen=True):
    """The selector's prediction for a request or a clause."""

    text: str = ""
    #: By tool, the likeliest first. Each is the chance that the plan has it.
    scores: dict[str, float] = {}
    #: The nearest examples of the likely tools, the nearest first.
    examples: tuple[Example, ...] = ()


class Hint(Struct, frozen=True):
    whole: Guess = Guess()
    #: A guess for each clause. Empty if the request has only one.
    clauses: tuple[Guess, ...] = ()
    #: False if there was no embedding model, and it went by words alone.
    by_meaning: bool = False
    #: By tool, the arguments of which the selector is sure: a value, True if it is given, or
    #: False if it is not.
    arguments: dict[str, dict[str, str | bool]] = {}
    #: The most steps that the request can need, if that is known.
    steps: int | None = None


class Taught(Struct, frozen=True):
    """The owner's lessons, oldest first, and how to apply them."""

    lessons: tuple[Lesson, ...] = ()
    #: Whether lessons restate a request before planning. If not, they are shown beside it, so that
    #: a model server's first request is always the turn itself.
    restates: bool = False


class McpToolRanking(Struct, frozen=True):
    """The MCP tools' names, ranked by how well they fit the request."""

    ranked: tuple[str, ...] = ()
    #: Those that fit it well enough to be shown to a small model.
    few: tuple[str, ...] = ()


class Turn(Struct, frozen=True):
    """All that a turn starts from. Given the same replies and results, it runs the same way."""

    id: str
    text: str
    now: datetime
    style: Style
    history: tuple[Exchange, ...] = ()
    max_steps: int = 24
    #: The approval that the owner has just given. It is carried out before anything else.
    approved: int | None = None
    origin: Origin = Origin()
    #: The claims that bear on it, and what was found in the owner's notes.
    known: tuple[Claim, ...] = ()
    evidence: tuple[Snippet, ...] = ()
    hint: Hint = Hint()
    #: The owner's name, if they have given it.
    owner: str = ""
    taught: Taught = Taught()
    server_tools: tuple[ServerTool, ...] = ()
    fitting: McpToolRanking = McpToolRanking()


class Outcome(Struct, frozen=True):
    answer: Answer
    carryover: Carryover


def after_answering(approval: int) -> str:
    """The text of the turn that follows the owner's decision."""
    return f"(I have answered approval {approval}.)"
