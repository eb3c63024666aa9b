import zipfile
from datetime import UTC, datetime

import pytest

from protocol.chat import Answer, ListConversations, ShowConversation
from protocol.memory import WriteClaim
from store.assistant import conversations, scrubbing
from store.assistant.redaction import ERASED
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT
from tests.support.disk import files_holding
from tests.system.stored_home import HOMES

NOW = datetime(2040, 5, 3, tzinfo=UTC)


@pytest.mark.parametrize("backup", sorted(HOMES.glob("*.zip")), ids=lambda it: it.stem)
def test_an_earlier_releases_turns_are_erased_too(backup, tmp_path):
    with zipfile.ZipFile(backup) as archive:
        archive.extract("assistant.db", folder := tmp_path / "data")
    with Database(ASSISTANT, folder) as database:
        name = conversations.list_conversations(database, ListConversations())[-1].name
        first = conversations.show_conversation(database, ShowConversation(name))[0]
        with transaction(database, NOW, writes=True) as tables:
            fact = WriteClaim("said", first.text, "entered", "command")
            tables.claims.erase(tables.claims.append("said", fact, "", wins=True)[0])
        scrubbing.scrub_if_due(database)
        assert conversations.show_conversation(database, ShowConversation(name))[0].text == ERASED
        assert files_holding(folder, first.text) == []


def test_a_turn_that_nobody_serves_does_not_keep_its_conversation(database):
    turn = conversations.begin_turn(database, "lost", "talk", NOW, "Hello", "native")
    conversations.append_journal(database, turn.id, 0, "journalsecret")
    with transaction(database, NOW, writes=True) as tables:
        assert tables.delete_conversation("talk", running=()) == ["lost"]
    scrubbing.scrub_if_due(database)
    assert files_holding(database.path.parent, "journalsecret") == []


def test_no_word_on_an_approval_brings_back_a_deleted_conversation(database):
    conversations.add_past_turn(database, "asked", "talk", NOW, "Book it", Answer("", ()))
    with transaction(database, NOW, writes=True) as tables:
        tables.delete_conversation("talk", running=())
    with pytest.raises(conversations.DeletedError):
        conversations.begin_turn(database, "done", "talk", NOW, "Approved", "native", 1, "asked")
    conversations.add_past_turn(database, "no", "talk", NOW, "No", Answer("", ()), 1, "asked")
    assert conversations.list_conversations(database, ListConversations()) == []
