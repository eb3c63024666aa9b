"""The Tool base class and its result types.
A tool may read, but only proposes writes to the policy."""

import tomllib
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

from msgspec import Struct, convert, structs

from actors.assistant.policy.decision import Effect
from actors.assistant.policy.trust import Shown
from protocol.completion import Call, JsonSchema, ToolSpec
from protocol.errors import Code, HiroError
from protocol.memory import SourceKind
from protocol.message import Request

_MAX_LISTED = 50


class Reference(Struct, frozen=True, array_like=True):
    kind: str
    id: int

    @classmethod
    def to(cls, record: Shown) -> "Reference":
        return cls(type(record).__name__, record.id)


class Context(Struct, frozen=True):
    now: datetime
    #: Sends the World a request that only reads.
    read: Callable[[Request[Any]], Any]
    #: What this conversation has shown or changed, in groups, the latest first.
    recent: tuple[tuple[Reference, ...], ...] = ()
    #: The approvals that the conversation's earlier turns asked for.
    asked_before: frozenset[int] = frozenset()
    #: The owner's messages in this conversation, the latest last.
    typed: tuple[str, ...] = ()
    #: The subset of `typed` that no program sent.
    by_the_owner: tuple[str, ...] = ()
    #: True in the planned style, where the model could not look at the lists first.
    planned: bool = False
    #: The owner's name, if they have given it.
    owner: str = ""

    def has_shown(self, record: Shown) -> bool:
        return any(Reference.to(record) in group for group in self.recent)


class Found(Struct, frozen=True):
    text: str
    #: Every record whose text is in `text`, in its order.
    shown: Sequence[Shown] = ()
    #: For the trace, if that is not `shown`.
    data: Any = None
    #: Always show `text` to the owner, whatever the model says, since code worked it out.
    announce: bool = False
    #: Caveats that the owner is always shown.
    remarks: tuple[str, ...] = ()


class Write(Struct, frozen=True):
    request: Request[Any]
    #: What it would do, worded to follow "to". An approval request has its own summary.
    summary: str = ""
    #: Builds the receipt from the World's reply.
    receipt: Callable[[Any], str] = str
    #: The existing record that it changes.
    target: Shown | None = None
    #: `remark` precedes the result, whatever that is; `quoted` has other records that are quoted.
    remark: str = ""
    quoted: Sequence[Shown] = ()
    #: The tool is unsure, so require approval even where the write could run.
    asks: bool = False


class QuestionError(HiroError):
    """Asks the owner to clarify. Each option holds the arguments that choosing it would change."""

    def __init__(
        self, text: str, shown: Sequence[Shown] = (), options: Sequence[dict[str, str]] = ()
    ) -> None:
        super().__init__(Code.AMBIGUOUS, text)
        self.shown = shown
        self.options = options


class Basis(Struct, frozen=True):
    """Arguments and context that code can supply for a call that a small model left incomplete."""

    arguments: dict[str, Any] = {}
    #: The record that it answers, or the text that it revises.
    answers: str = ""
    revises: str = ""
    advice: str = ""


class Example(Struct, frozen=True):
    text: str
    steps: tuple[Call, ...]


class Tool(Struct, frozen=True, forbid_unknown_fields=True):
    """The fields are the arguments, and the docstring is what the model reads, so it is short."""

    name: ClassVar[str]
    effect: ClassVar[Effect] = Effect.OUTSIDE
    #: Its result holds only text from its arguments and from the records that it names.
    trusted: ClassVar[bool] = False
    #: The external source of all its results and errors, if any.
    source: ClassVar[SourceKind | None] = None
    #: For a read: whether it reads the owner's records.
    looks: ClassVar[bool] = True
    #: It searches by its first argument, so its results may not answer the question.
    searches: ClassVar[bool] = False
    #: It stores a request to be run later, so the clauses of that request ask for nothing now.
    defers: ClassVar[bool] = False
    #: It makes a new record, whose fields may be taken from what was read.
    creates: ClassVar[bool] = False
    #: By argument, the question to ask the owner if a plan lacks it.
    questions: ClassVar[dict[str, str]] = {}
    #: Arguments that are times or lengths, and others that need not be in the owner's words.
    times: ClassVar[tuple[str, ...]] = ()
    inferred: ClassVar[tuple[str, ...]] = ()
    #: Arguments that name recipients.
    addresses: ClassVar[tuple[str, ...]] = ()
    #: Arguments that may be copied from what was read, though the owner did not ask for them.
    quotable: ClassVar[tuple[str, ...]] = ()
    #: Arguments that are prose to be written, which a plan leaves for later.
    composed: ClassVar[tuple[str, ...]] = ()
    #: Optional arguments that a small model gets wrong, and the selector learns from the examples:
    #: whether each is given, or which of its fixed values it has.
    learnt: ClassVar[tuple[str, ...]] = ()
    #: The tool that must usually come before it.
    follows: ClassVar[type["Tool"] | None] = None

    def run(self, context: Context) -> Found | Write | list[Write]:
        raise TypeError(f"{type(self).__name__} must define run")

    def as_disclosure(self) -> Write | None:
        """Return an approval request if this read would send its arguments to a third party."""
        return None

    @classmethod
    def bind(cls, arguments: dict[str, Any]) -> Self:
        """Build the tool from a call's arguments. Raise ValueError if they do not fit."""
        return convert(arguments, cls, strict=False)

    @classmethod
    def basis(cls, given: dict[str, Any], context: Context) -> Basis:
        return Basis()

    @classmethod
    def spec(cls) -> ToolSpec:
        fields = structs.fields(cls)
        properties = {field.name: _json_type(get_args(field.type)) for field in fields}
        required = [field.name for field in fields if field.required]
        parameters = {"type": "object", "properties": properties, "required": required}
        return ToolSpec(cls.name, " ".join((cls.__doc__ or "").split()), parameters)

    @classmethod
    def examples(cls) -> list[Example]:
        """Load the tool's examples from the file in `examples` named by its module's first word."""
        return examples_in(cls.__module__.rpartition(".")[2].partition("_")[0], cls.name)


def examples_in(file: str, name: str) -> list[Example]:
    """Load a tool's examples. A table such as "a+b" has two-step examples, and belongs to "b"."""
    return [
        Example(text, (Call(first, arguments), *(Call(it, {}) for it in rest)))
        for table, examples in _bank(file).items()
        for first, *rest in [table.split("+")]
        if table.split("+")[-1] == name
        for text, arguments in examples.items()
    ]


@cache
def _bank(file: str) -> dict[str, dict[str, Any]]:
    path = files(__package__) / "examples" / f"{file}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def _json_type(alternatives: tuple[object, ...]) -> JsonSchema:
    if tuple[str, ...] in alternatives:
        return {"type": "array", "items": {"type": "string"}}
    if choices := [
        it for one in alternatives if get_origin(one) is Literal for it in get_args(one)
    ]:
        return {"type": "string", "enum": choices}
    kinds = {bool: "boolean", int: "integer"}
    return {"type": next((name for it, name in kinds.items() if it in alternatives), "string")}


def one_line(text: str) -> str:
    return " ".join(text.split())


def listing(heading: str, lines: Sequence[str], command: str) -> str:
    shown = [f"- {line}" for line in lines[:_MAX_LISTED]]
    if len(lines) > _MAX_LISTED:
        shown.append(f"and {len(lines) - _MAX_LISTED} more: `{command}` shows them all.")
    return "\n".join([heading, *shown])
