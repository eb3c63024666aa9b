"""A turn keeps the start of a long list, whichever release stored it."""

import sqlite3
from contextlib import closing

import msgspec

from protocol.chat import Answer, Origin, ShowConversation, Step
from protocol.codec import MAX_FRAME_BYTES, pack
from protocol.lists import Task
from protocol.search import Source
from protocol.shortening import sendable, shortened
from store.assistant import conversations
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT
from tests.support.model_server import says
from tests.support.turns import NOW


def store_turns(database, count, answer):
    for number in range(count):
        conversations.add_past_turn(database, f"r{number}", "c", NOW, "List them", answer)


def test_a_turn_stores_fifty_of_a_list_and_old_turns_with_all_of_it_show(hiro, model_server):
    tasks = [Task(it, f"Task {it}", "open") for it in range(1, 5001)]
    whole = Answer("Many.", (Step("list_tasks", {}, "ok", msgspec.to_builtins(tasks)),))
    assert 50 * len(pack(whole)) > MAX_FRAME_BYTES
    hiro.home.create()
    with Database(ASSISTANT, hiro.home.data) as database:
        store_turns(database, 60, whole)
        with transaction(database, NOW, writes=True) as tables:
            for task in tasks[:300]:
                tables.save(msgspec.structs.replace(task, id=0))

    hiro.configure('[model]\nturns = "planned"')
    model_server.will(says('{"steps":[{"tool":"list_tasks"}]}'))
    answer = hiro.json("ask", "List my tasks", "--conversation", "c")
    assert (answer["answer"].startswith("You have 300 open"), len(answer["sources"])) == (True, 50)
    steps = [it["reply"]["trace"][0] for it in hiro.json("conversations", "show", "c")]
    assert [(len(it["result"]), it["omitted"]) for it in steps] == [(50, 4950)] * 49 + [(50, 250)]
    (told,) = answer["trace"]
    assert (len(told["result"]), told["omitted"]) == (300, 0)
    assert steps[-1] == told | {"result": told["result"][:50], "omitted": 250}
    hiro.supervisor("stop")
    with closing(sqlite3.connect(ASSISTANT.path(hiro.home.data))) as connection:
        (last,) = connection.execute("SELECT answer FROM turns ORDER BY id DESC").fetchone()
    assert ('"Task 50"' in last, '"Task 51"' in last) == (True, False)


def test_a_list_too_long_for_a_message_is_shortened_for_whoever_asked_too():
    step = Step("list_tasks", {}, "ok", [{"title": "x" * 1000}] * 20_000)
    (sent,) = sendable(Answer("", (step,))).trace
    assert (len(sent.result), sent.omitted) == (50, 19_950)


def test_a_page_of_turns_that_each_read_many_long_records_fits_in_a_message(database):
    step = Step("list_events", {}, "ok", [{"description": "x" * 5000}] * 20)
    store_turns(database, 50, Answer("", (step,) * 6))
    turns = conversations.show_conversation(database, ShowConversation("c"))
    assert (len(turns), len(pack(turns)) < MAX_FRAME_BYTES // 2) == (50, True)
    assert {len(it.result) + it.omitted for turn in turns for it in turn.reply.trace} == {20}


def test_a_shortened_turn_is_still_erased_with_an_account_that_it_read_last(database):
    records = [*[{"account": None}] * 80, {"account": "work"}]
    sources = (*(Source("event", it, "") for it in range(80)), Source("event", 80, "", "home"))
    steps, origin = (Step("x", {}, "ok", records),), Origin("program")
    store_turns(database, 1, shortened(Answer("", steps, origin=origin, sources=sources)))
    (turn,) = conversations.last_turns(database, "c", 1)
    assert turn.answer.sources[-1].account == "home"
    with database.write() as session:
        conversations.erase_quotes(session, "work")
    left = conversations.last_turns(database, "c", 1)[0].answer
    assert ("erased" in left.answer, left.origin) == (True, origin)
