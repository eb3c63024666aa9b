"""A client of the OpenAI route names no conversation. It sends what has been said so far."""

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
    """The one that ends with those turns. Failing that, a new one is given them as its past."""
    with database.read() as session:
        erased = cache(Digests(session).taken_from)

    def is_it(turn: StoredTurn, said: Earlier) -> bool:
        """The client still has the lines that a forgetting erased here."""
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
    # A turn that Hiro did take keeps its trace, by which mail in its answer is known as mail.
    known = [next((turn for turn in shared if is_it(turn, it)), None) for it in earlier]
    past = [turn or said for turn, said in zip(known, earlier, strict=True)]
    stored.add_clients_past(database, request_id, new_name, now, past)
    return new_name


def without_forgotten(database: Database, request: AskForWords) -> AskForWords:
    """A client's own prompt, such as for a title, has the chat in its text too."""
    with database.read() as session:
        digests = Digests(session)
    text = request.text if request.is_shown else digests.erased(request.text)
    return replace(request, text=text, earlier=tuple(map(digests.taken_from, request.earlier)))


def _is(turn: StoredTurn, said: Earlier) -> bool:
    """The client's copy also has what was streamed before a tool ran, and a line on approvals."""
    if turn.text != said.text or turn.answer is None:
        return False
    return "".join(turn.answer.answer.split()) in "".join(said.answer.split())
