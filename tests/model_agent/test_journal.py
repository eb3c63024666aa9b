import itertools

import pytest

from actors.assistant.turn.loop import run_turn
from actors.assistant.turn.state import Turn
from actors.model_agent.journal import Journal, Start
from actors.model_agent.world import LiveWorld
from protocol.cancel import Cancel
from protocol.completion import Reply
from protocol.lists import ListTasks
from store.assistant import conversations
from tests.support.turns import NOW, call

REPLIES = [call("add_task", title="Mow"), call("complete_task", task="mow"), Reply("Fine.")]


class CrashError(BaseException):
    pass


def attempt(database, turn_id, asked, live=True):
    def complete(prompt, _):
        asked.append(prompt)
        return REPLIES[sum(message.role == "tool" for message in prompt.messages)]

    model = complete if live else None
    journal = Journal(database, turn_id, LiveWorld(database, NOW.tzinfo), Cancel(), model)
    start = journal.start(lambda: Start(Turn("r1", "Go", NOW, "native"), (), 4096))
    return run_turn(start.turn, journal, journal, lambda _: None).answer


def crash_before_entry(position, database, monkeypatch, asked):
    turn = conversations.begin_turn(database, "r1", "c", NOW, "Go", "native")
    append, count = conversations.append_journal, itertools.count()

    def crashing(*arguments):
        if next(count) == position:
            raise CrashError
        append(*arguments)

    monkeypatch.setattr(conversations, "append_journal", crashing)
    with pytest.raises(CrashError):
        attempt(database, turn.id, asked)
    return turn.id


@pytest.mark.parametrize("position", range(8))
def test_a_turn_resumes_from_a_crash_at_any_point_and_acts_once(database, monkeypatch, position):
    asked = []
    answer = attempt(database, crash_before_entry(position, database, monkeypatch, asked), asked)
    assert answer.answer == 'Added the task "Mow".\nTicked off the task "Mow".\nFine.'
    tasks = LiveWorld(database, NOW.tzinfo).call(ListTasks(("open", "done")), "").value
    assert [(task.title, task.status) for task in tasks] == [("Mow", "done")]
    lost_a_reply = position in (1, 3, 7)
    assert len(asked) == 3 + lost_a_reply


def test_an_abandoned_turn_keeps_what_it_did_and_does_no_more(database, monkeypatch):
    turn_id = crash_before_entry(2, database, monkeypatch, [])
    answer = attempt(database, turn_id, [], live=False)
    assert (answer.ending, answer.answer) == ("interrupted", 'Added the task "Mow".')


def test_a_turn_that_an_earlier_release_left_half_done_is_not_run_again(database):
    turn = conversations.begin_turn(database, "r1", "c", NOW, "Go", "native")
    conversations.append_journal(database, turn.id, 0, '{"source": "model", "value": null}')
    asked = []
    assert (attempt(database, turn.id, asked).ending, asked) == ("interrupted", [])
