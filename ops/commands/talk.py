"""`hiro ask`, `hiro chat` and `hiro conversations`."""

import sys
from collections.abc import Iterator
from contextlib import suppress

from msgspec import structs

from ops import terminal
from ops.cli import Arguments, report
from ops.commands import approvals, model
from ops.commands.backup import report_erasure
from ops.connection import Running, connect
from ops.turns import take_turn
from protocol.chat import (
    MAX_ASK_CHARACTERS,
    Ask,
    DeleteConversation,
    ListConversations,
    Origin,
    RenameConversation,
    ShowConversation,
)
from protocol.errors import Code, HiroError


def ask(arguments: Arguments) -> int:
    piped = arguments.text == ["-"]
    text = _checked(sys.stdin.read(MAX_ASK_CHARACTERS + 1) if piped else " ".join(arguments.text))
    hiro = connect()
    model.offer_a_server(hiro)
    conversation = arguments.conversation
    if arguments.latest:
        conversation = next((it.name for it in hiro.call(ListConversations(1))), None)
    origin = Origin("program", attended=False) if arguments.unattended else Origin()
    answer = take_turn(hiro, Ask(text, conversation, origin=origin), arguments.json)
    asks_back = any(it.endswith("?") for it in answer.receipts)
    if asks_back and not (conversation or arguments.json):
        terminal.note('To reply: `hiro ask --continue "..."`')
    if not arguments.json:
        approvals.announce(hiro, answer)
    return 0 if answer.error is None else 1


def chat(arguments: Arguments) -> int:
    hiro = connect()
    model.offer_a_server(hiro)
    interactive, failed = sys.stdin.isatty(), False
    for line in _typed(hiro, arguments.conversation) if interactive else sys.stdin:
        try:
            said = line
            while said.strip():
                if said.strip().lower() in approvals.LEAVING:
                    return int(failed and not interactive)
                request, said = Ask(_checked(said), arguments.conversation), ""
                answer = take_turn(hiro := connect(), request, arguments.json)
                failed |= answer.error is not None
                if interactive and not arguments.json:
                    said = approvals.ask_about(hiro, answer, takes_requests=True)
                elif not arguments.json:
                    approvals.announce(hiro, answer)
        except HiroError as error:
            failed = True
            terminal.note(error.message)
    return int(failed and not interactive)


def list_conversations(arguments: Arguments) -> None:
    found = connect().call(ListConversations())
    rows = [(it.name, it.turns, f"{it.last_at:%Y-%m-%d %H:%M}") for it in found]
    text = terminal.table([("NAME", "TURNS", "LAST"), *rows])
    report(arguments, found, text or "There are no conversations yet.")


def show_conversation(arguments: Arguments) -> None:
    turns = connect().call(ShowConversation(arguments.name))
    lines = []
    for turn in turns:
        lines += [f"[{turn.at:%Y-%m-%d %H:%M}] > {turn.text}", turn.reply.answer]
        lines += [f"({turn.reply.error})"] if turn.reply.error else []
    report(arguments, turns, "\n".join(filter(None, lines)))


def rename_conversation(arguments: Arguments) -> None:
    turns = connect().call(RenameConversation(_name(arguments.name), _name(arguments.new_name)))
    report(arguments, {"turns": turns}, "Renamed.")


def delete_conversation(arguments: Arguments) -> None:
    deleted = connect().call(DeleteConversation(_name(arguments.name)))
    said = (
        f"Deleted, with {deleted.turns} turn{'s' * (deleted.turns > 1)}. What it did stays, such "
        "as tasks, facts and notes. Your backups may still hold it."
    )
    if waiting := ", ".join(map(str, deleted.pending_approvals)):
        said += f" Its approvals are still open: {waiting}. See `hiro approvals list`."
    report_erasure(arguments, structs.asdict(deleted), said)


def _name(given: str) -> str:
    if not 0 < len(given) <= 200:
        raise HiroError(Code.INVALID, "A name has from 1 to 200 characters.")
    return given


def _checked(text: str) -> str:
    if not text.strip():
        raise HiroError(Code.INVALID, "The request is empty. Say what you would like.")
    if len(text) > MAX_ASK_CHARACTERS:
        raise HiroError(
            Code.TOO_LARGE, f"A request can have {MAX_ASK_CHARACTERS:,} characters. Shorten it."
        )
    return text.strip()


def _typed(hiro: Running, conversation: str) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory

    earlier: list[str] = []
    with suppress(HiroError):
        earlier = [turn.text for turn in hiro.call(ShowConversation(conversation))]
    state = "Going on with" if earlier else "Starting"
    terminal.note(
        f'{state} the conversation "{conversation}". Ctrl-C cancels a turn; Ctrl-D leaves.'
    )
    session: PromptSession[str] = PromptSession("> ", history=InMemoryHistory(earlier))
    with suppress(EOFError):
        while True:
            with suppress(KeyboardInterrupt):
                yield session.prompt()
