"""Tools for facts and notes. The policy marks a fact taken from untrusted text as inferred."""

from typing import ClassVar, Literal

from actors.assistant.policy.decision import Effect
from actors.assistant.tools import memory_notes
from actors.assistant.tools.record_lookup import Candidate, find
from actors.assistant.tools.tool import Context, Found, Reference, Tool, Write, listing, one_line
from actors.assistant.words import is_only_stop_words, key_words
from protocol import memory
from protocol.memory import WHERE_IT_MAY_STAY, Claim, SourceKind, Written

_LISTED = 20
_RECENT = 200
_QUOTED = 1000
_SOURCES: dict[SourceKind, str] = {
    "command": "set by {} with `hiro memory set`",
    "web": "set by {} in the web app",
    "conversation": "inferred in conversation",
    "mail": "inferred from mail",
    "calendar": "inferred from the calendar",
    "note": "inferred from a note",
    "tool": "inferred from an MCP server's result",
}


class Remember(Tool, frozen=True):
    """Keep a fact or preference in mind. topic: what it is about; it replaces one on that topic."""

    name: ClassVar[str] = "remember"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    inferred: ClassVar[tuple[str, ...]] = ("topic",)
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"fact": "What should I remember?"}
    fact: str
    topic: str | None = None

    def run(self, context: Context) -> Write:
        fact, key = one_line(self.fact), one_line(self.topic or "") or None
        old = context.read(memory.GetClaim(key)) if key else None
        if old is None:
            alike = context.read(memory.FindClaims(fact, 5))
            old = next((it for it in alike if key_words(it.value) == key_words(fact)), None)

        def receipt(written: Written) -> str:
            if written.outcome == "unchanged":
                return f'I already have "{fact}".'
            if old and written.outcome == "overruled":
                return f'I kept "{old.statement}", which is your own word, and not "{fact}".'
            return f'Remembered "{fact}".' + (f' It replaces "{old.statement}".' if old else "")

        # If nothing that is new in it came from the owner, it may be the model's own guess.
        new = set(key_words(fact)) - set(key_words(old.statement if old else ""))
        is_a_guess = bool(new) and new.isdisjoint(key_words("\n".join(context.typed)))
        asks = is_a_guess and old is not None and old.trust != "inferred"
        request = memory.WriteClaim(old.key if old else key, fact, "stated", "conversation")
        return Write(request, "remember a fact", receipt, old, asks=asks)


class TakeNote(Tool, frozen=True):
    """Jot words down as a note."""

    name: ClassVar[str] = "take_note"
    effect: ClassVar[Effect] = Effect.UNDOABLE
    trusted: ClassVar[bool] = True
    creates: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"text": "What should I jot down?"}
    text: str

    def run(self, context: Context) -> Write:
        def receipt(note: memory.Jotted) -> str:
            return f'Kept as the note {note.name}: "{one_line(self.text)[:_QUOTED]}"'

        return Write(memory.AddNote(self.text.strip()), "keep a note", receipt)


class Recall(Tool, frozen=True):
    """Show saved facts about the user, and where each was learned.
    notes: list the user's notes, or read one out."""

    name: ClassVar[str] = "recall"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True
    searches: ClassVar[bool] = True
    inferred: ClassVar[tuple[str, ...]] = ("notes",)
    learnt: ClassVar[tuple[str, ...]] = ("notes",)
    about: str | None = None
    notes: Literal["list", "read"] | None = None

    def run(self, context: Context) -> Found:
        if self.notes:
            show = memory_notes.listed if self.notes == "list" else memory_notes.read_out
            return show(one_line(self.about or ""), context)
        claims = _about(self.about or "", context)[:_LISTED]
        if not claims:
            return Found("I have no saved fact about that.")
        lines = [f'"{one_line(it.statement)}" ({learned(it, "you")})' for it in claims]
        more = "\n`hiro memory list` shows them all." if len(claims) == _LISTED else ""
        return Found(listing("What I have saved:", lines, "hiro memory list") + more, claims)


class Forget(Tool, frozen=True):
    """Erase a saved fact for good, once the user approves."""

    name: ClassVar[str] = "forget"
    effect: ClassVar[Effect] = Effect.OUTSIDE
    trusted: ClassVar[bool] = True
    questions: ClassVar[dict[str, str]] = {"about": "What should I forget?"}
    about: str

    def run(self, context: Context) -> Write:
        claims = _about(self.about, context) or context.read(memory.FindClaims(limit=_RECENT))
        kind = "fact memory who what where when"
        known = [Candidate(it, it.statement, f'"{one_line(it.statement)}"', kind) for it in claims]
        claim = find(self.about, known, "saved fact", "about", context)
        remark = f"After that, {WHERE_IT_MAY_STAY[0].lower()}{WHERE_IT_MAY_STAY[1:]}"
        return Write(
            memory.ForgetClaim(claim.id), "forget a fact for good", target=claim, remark=remark
        )


def learned(claim: Claim, owner: str) -> str:
    how = f"said by {owner}" if claim.trust == "stated" else _SOURCES[claim.source].format(owner)
    where = f", in the conversation {claim.reference}" if claim.reference and owner == "you" else ""
    return f"{how} on {claim.at.day} {claim.at:%B %Y}{where}"


def _about(about: str, context: Context) -> list[Claim]:
    if "#" not in about and not is_only_stop_words(about):
        return list(context.read(memory.FindClaims(about, _LISTED)))
    claims: list[Claim] = context.read(memory.FindClaims(limit=_RECENT))
    last = context.recent[0] if context.recent and about and "#" not in about else ()
    return [it for it in claims if Reference.to(it) in last] or claims
