import itertools

import pytest

from actors.assistant.turn.loop import hint_for, run_turn
from actors.assistant.turn.state import Taught, Turn
from actors.model_agent.journal import Journal, Start
from actors.model_agent.world import LiveWorld
from protocol.cancel import Cancel
from protocol.completion import Reply
from protocol.feedback import Lesson
from protocol.lists import ListTasks
from store.assistant import conversations
from tests.support.turns import NOW, call, plan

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


def test_a_restated_turn_resumes_with_the_same_words_and_hint(database):
    taught = Taught((Lesson("chalk up milk", "add a task to buy milk"),), restates=True)
    start = Start(Turn("r1", "chalk up rosin", NOW, "planned", taught=taught), (), 8192)
    stored, hinted = conversations.begin_turn(database, "r1", "c", NOW, "Go", "planned"), []

    def find(turn):
        hinted.append(turn.text)
        return hint_for(turn, lambda *_, **__: None)

    def run(reply):
        replies = [reply]

        def complete(*_):
            if not replies:
                raise CrashError
            return replies.pop()

        journal = Journal(database, stored.id, LiveWorld(database, NOW.tzinfo), Cancel(), complete)
        turn, again = journal.start(lambda: start).turn, lambda it: journal.hint(lambda: find(it))
        return run_turn(turn, journal, journal, lambda _: None, hint_again=again).answer

    with pytest.raises(CrashError):
        run(plan(("restate", {"text": "add a task to buy rosin"})))
    taken, added = run(plan(("add_task", {"title": "Buy rosin"}))).receipts
    assert (hinted, added) == (["add a task to buy rosin"], 'Added the task "Buy rosin".')
    assert hinted[0] in taken


def test_an_abandoned_turn_keeps_what_it_did_and_does_no_more(database, monkeypatch):
    turn_id = crash_before_entry(2, database, monkeypatch, [])
    answer = attempt(database, turn_id, [], live=False)
    assert (answer.ending, answer.answer) == ("interrupted", 'Added the task "Mow".')


def test_a_turn_that_an_earlier_release_left_half_done_is_not_run_again(database):
    turn = conversations.begin_turn(database, "r1", "c", NOW, "Go", "native")
    conversations.append_journal(database, turn.id, 0, '{"source": "model", "value": null}')
    asked = []
    assert (attempt(database, turn.id, asked).ending, asked) == ("interrupted", [])
