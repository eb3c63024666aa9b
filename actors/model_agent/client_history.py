"""Finds the conversation for an OpenAI-route client, which sends its history instead of a name."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache

from msgspec.structs import replace

from protocol.chat import AskForWords, Earlier, ListConversations
from store.assistant import conversations as stored
from store.assistant.conversations import StoredTurn
from store.assistant.forgotten import Digests
from store.database import Database

_LOOKED_AT = 50


def conversation_for(
    database: Database, earlier: Sequence[Earlier], new_name: str, request_id: str, now: datetime
) -> str:
    """Return the conversation that ends with those turns,
    or create one with them as its history."""
    with database.read() as session:
        erased = cache(Digests(session).taken_from)

    def is_it(turn: StoredTurn, said: Earlier) -> bool:
        """Whether the turns match, given that the client still has lines that were erased here."""
        return _is(turn, said) or _is(turn, erased(said))

    shared: list[StoredTurn] = []
    for it in stored.list_conversations(database, ListConversations(_LOOKED_AT)):
        if not it.name.startswith(new_name.partition("-")[0]):
            continue
        # The client never saw the turns that carried out approvals.
        turns = stored.last_turns(database, it.name, 2 * len(earlier) + 1)
        turns = [turn for turn in turns if turn.approved is None]
        if turns and all(map(is_it, turns[::-1], earlier[::-1])) and len(turns) >= len(earlier):
            return it.name
        shared += turns
    # Reuse turns that Hiro took: their traces mark mail in the answers as untrusted.
    known = [next((turn for turn in shared if is_it(turn, it)), None) for it in earlier]
    past = [turn or said for turn, said in zip(known, earlier, strict=True)]
    stored.add_clients_past(database, request_id, new_name, now, past)
    return new_name


def without_forgotten(database: Database, request: AskForWords) -> AskForWords:
    """Erase forgotten text from a client's own prompt, which may quote the chat, as for a title."""
    with database.read() as session:
        digests = Digests(session)
    text = request.text if request.is_shown else digests.erased(request.text)
    return replace(request, text=text, earlier=tuple(map(digests.taken_from, request.earlier)))


def _is(turn: StoredTurn, said: Earlier) -> bool:
    """Whether the turns match. The client's copy may add streamed text and a line on approvals."""
    if turn.text != said.text or turn.answer is None:
        return False
    return "".join(turn.answer.answer.split()) in "".join(said.answer.split())
