"""What is forgotten or deleted is in none of the home's bytes, and no model is sent it again."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from protocol.approvals import CarryOut, Decide, GetApproval, Undo
from protocol.chat import Ask, AskForWords, Earlier, Origin, ShowConversation
from protocol.lists import ListTasks
from protocol.memory import ForgetClaim, GetClaim, WriteClaim
from protocol.recall import Authorize
from tests.support.disk import files_holding
from tests.support.hiro import Hiro
from tests.support.model_server import Gate, calls, event, says

native = pytest.mark.parametrize("style", ["native"], indirect=True)
in_both_styles = pytest.mark.parametrize("style", ["native", "planned"], indirect=True)


@pytest.fixture(scope="module")
def style(request):
    return request.param


@pytest.fixture(scope="module")
def home(tmp_path_factory, model, style):
    with Hiro(tmp_path_factory.mktemp("erasing") / "home", model.url) as hiro:
        hiro.configure(f'[model]\nturns = "{style}"')
        hiro.run("memory", "allow")
        yield hiro


@pytest.fixture
def ask(home, model, request):
    """A turn, in a conversation named after the test. Unless told otherwise the model says Fine."""

    def take(text, *replies, conversation=request.node.name, request_id=None, **fields):
        model.script[:] = [*replies, *[says("Fine.")] * 4]
        return home.call(Ask(text, conversation, **fields), request_id=request_id)

    return take


def sent(model, act):
    model.requests.clear()
    act()
    assert model.requests
    return json.dumps([it["messages"] for it in model.requests], ensure_ascii=False)


def keep(home, key, value):
    return home.call(WriteClaim(key, value, "entered", "command")).id


def nowhere(home, *words):
    return not any(files_holding(home.home.path, it) for it in words)


@in_both_styles
def test_a_fact_that_was_said_leaves_its_conversations_and_the_rest_stays(home, model, ask):
    ask("Hello there, I keep bees")
    ask("My sister is Ottilie\nShe moved last year", says("Say hello to Ottilie.\nGood luck."))
    remember = calls("remember", fact="The user's sister is Ottilie", topic="sibling")
    ask("Remember that", remember, request_id="said")
    ask("Ottilie is my sister, by the way", conversation="elsewhere")
    home.run("memory", "forget", "sibling")

    assert nowhere(home, "Ottilie", "sibling")
    prompts = sent(model, lambda: ask("Hello again"))
    assert "Ottilie" not in prompts
    assert "I keep bees" in prompts and "She moved last year" in prompts
    assert "Ottilie" not in ask("Remember that", request_id="said").answer


@in_both_styles
def test_the_turn_that_forgets_sends_no_model_what_it_forgot(home, model, ask, style):
    ask("Remember that my pin is 90417", calls("remember", fact="90417", topic="pin"))
    (approval,) = ask("Forget my pin, 90417", calls("forget", about="pin")).pending_approvals
    home.call(Decide(approval, "approved"))
    model.requests.clear()
    answer = home.call(CarryOut(approval))
    assert (answer.ending, len(model.requests)) == ("answered", style == "native")
    assert "90417" not in str(model.requests)
    assert nowhere(home, "my pin is 90417", '"90417"', ", 90417")
    assert home.call(ShowConversation(answer.conversation))[-1].reply.receipts == answer.receipts


@in_both_styles
def test_a_note_leaves_answers_extracts_and_traces_even_as_it_once_was(home, model, ask, tmp_path):
    (note := tmp_path / "heatingfile.md").write_text("The boiler was serviced by Quillfeather.")
    home.run("memory", "import", note)
    home.run("memory", "sync")
    reply = says("Quillfeather serviced it.")
    answer = ask("Who serviced the boiler?", calls("look_up", query="boiler"), reply, reply)
    assert [it.id for it in answer.sources] == ["heatingfile.md"]
    ask("Hello boiler", reply, reply, conversation="unasked")
    note.write_text("The boiler is new.")
    home.run("memory", "import", note)
    home.run("memory", "forget", "heatingfile.md")

    assert nowhere(home, "Quillfeather", "heatingfile")
    assert "Quillfeather" not in sent(model, lambda: ask("And when?", calls("look_up", query="it")))


@in_both_styles
def test_notes_that_were_read_reach_a_model_only_while_allowed(home, model, ask, tmp_path):
    (note := tmp_path / "roof.md").write_text("The roof was mended by Thistlewood.")
    home.run("memory", "import", note)
    home.run("memory", "sync")
    reply = says("Thistlewood mended it.")
    ask("Who mended the roof?", calls("look_up", query="roof"), reply, reply)

    def follow_up():
        return sent(model, lambda: ask("And when?", calls("look_up", query="when"), reply, reply))

    assert "Thistlewood" in follow_up()
    home.call(Authorize(granted=False))
    prompts = sent(model, lambda: ask("And when?", calls("look_up", query="when")))
    home.call(Authorize(granted=True))
    assert "Thistlewood" not in prompts and "Who mended the roof?" in prompts
    assert "Thistlewood" in sent(model, lambda: ask("Thanks", calls("reply")))


@native
def test_what_a_server_wants_echoed_goes_with_what_was_in_view(home, model, ask):
    fact = keep(home, "locker", "Marzipan")
    call = {"index": 0, "id": "c1", "function": {"name": "list_tasks", "arguments": "{}"}}
    signed = {**call, "extra_content": {"google": {"thought_signature": "opaquethought"}}}
    ask("List my locker tasks", (200, [event({"tool_calls": [signed]}, "tool_calls")]))
    assert "opaquethought" in sent(model, lambda: ask("Hello"))
    home.call(ForgetClaim(fact))
    assert nowhere(home, "opaquethought")


@native
def test_a_clients_history_brings_nothing_back(home, model, ask):
    fact = keep(home, "tailor", "Bramblewick of Savile Row")
    first = ask("Hello tailor", says("Bramblewick says hello."), conversation=None, earlier=())
    assert "Bramblewick" in first.answer
    home.call(ForgetClaim(fact))

    taken = Earlier("Hello tailor", first.answer)
    unseen = Earlier("Try Bramblewick of Savile Row\nI need a coat", "I will")
    assert ask("Hi", conversation=None, earlier=(taken,)).conversation == first.conversation
    prompts = sent(model, lambda: ask("Hi", conversation=None, earlier=(unseen, taken)))
    title = AskForWords(f"<chat_history>\nASSISTANT: {first.answer}\n</chat_history>", (unseen,))
    prompts += sent(model, lambda: home.call(title))
    assert "Bramblewick" not in prompts and "I need a coat" in prompts
    assert nowhere(home, "Bramblewick")


@pytest.mark.parametrize("has_it", [True, False])
@native
def test_a_turn_under_way_is_stopped_only_if_it_has_it_in_view(home, model, ask, has_it):
    fact, gate = keep(home, "vet", "Pemberwhistle"), Gate()
    text = "Hello vet" if has_it else "Hello you"
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(ask, text, calls("reply", gate), says("Fine."))
        gate.await_arrival()
        home.call(ForgetClaim(fact))
        model.requests.clear()
        gate.open()
    assert turn.result().ending == ("cancelled" if has_it else "answered")
    assert "Pemberwhistle" not in str(model.requests)
    assert nowhere(home, "Pemberwhistle")


@native
def test_a_deleted_conversation_leaves_what_it_did_sound(home, model, ask):
    name, script = "secret/talk", Origin("program", attended=False)
    ask("Hello, a word on gooseberries", conversation=name)
    ask("Remember I row", calls("remember", fact="I row", topic="sport"), conversation=name)
    ask("Add a task: oars", calls("add_task", title="oars"), conversation=name)
    held = ask(
        "Add a task: boat", calls("add_task", title="boat"), conversation=name, origin=script
    )
    with ThreadPoolExecutor() as pool:
        pool.submit(ask, "Hello", says(gate := Gate(), "Fine."), conversation=name)
        gate.await_arrival()
        refusal = home.run("conversations", "delete", name, code=1).stderr
        gate.open()
    assert "under way" in refusal

    deleted = home.json("conversations", "delete", name)
    assert (deleted["turns"], deleted["pending_approvals"]) == (5, list(held.pending_approvals))
    assert nowhere(home, "gooseberries", name)
    assert (home.call(GetClaim("sport")).value, home.call(GetClaim("sport")).reference) == (
        "I row",
        "",
    )
    assert len(home.call(Undo()).taken_back) == 1
    home.call(Decide(*held.pending_approvals, "approved"))
    home.call(CarryOut(*held.pending_approvals))
    assert home.call(GetApproval(*held.pending_approvals)).status == "used"
    assert [it.title for it in home.call(ListTasks(("open",)))] == ["boat"]

    assert "oars" not in sent(model, lambda: ask("Hello", conversation=name))
    url = f"{home.status().web_url.rstrip('/')}/api/conversations/delete"
    headers = {"Authorization": f"Bearer {home.json('token')['token']}"}
    replies = [
        httpx2.post(url, json={"name": name}, headers=headers, trust_env=False) for _ in "12"
    ]
    assert (replies[0].json()["turns"], replies[1].status_code) == (1, 404)


def test_what_a_restore_set_aside_is_named_and_left_whole(hiro, tmp_path):
    hiro.run("memory", "set", "pin", "asidesecret")
    hiro.supervisor("backup", file := tmp_path / "backup.zip")
    hiro.supervisor("stop")
    hiro.supervisor("restore", file, "--force")
    (aside,) = hiro.home.path.glob("replaced-*")
    before = (aside / "data/assistant.db").read_bytes()

    forgotten = hiro.json("memory", "forget", "pin")
    assert forgotten["set_aside"] == [str(aside)] and str(aside) in forgotten["message"]
    assert (aside / "data/assistant.db").read_bytes() == before
    assert files_holding(hiro.home.path, "asidesecret") == files_holding(aside, "asidesecret")
