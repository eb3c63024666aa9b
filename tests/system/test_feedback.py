"""From a wrong turn to a lesson, with real processes and a scripted model."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from protocol import feedback, improve
from protocol.memory import ForgetNote
from protocol.recall import Authorize
from store.schema import ASSISTANT, connect
from tests.builder.test_scenarios import checkout
from tests.support import loop, repos
from tests.support.accounts import SANDBOX, printing
from tests.support.disk import files_holding
from tests.support.git import git
from tests.support.hiro import Hiro
from tests.support.model_server import Gate, ModelServer, calls, raw, says
from tests.support.servers import PASSWORD, message_text
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("feedback")]

FIX = (
    "actors/assistant/tools/reminders.py\n<<<<<<< SEARCH\nShow the reminders,\n=======\n"
    "Mind the slang. Show the reminders,\n>>>>>>> REPLACE"
)


class Literal(ModelServer):
    """It knows "add" and "finish", and a saying's first word while its prompt explains that."""

    is_down, can_learn, gate = False, True, None

    def reply_to(self, request):
        if self.is_down:
            return raw(401, {"error": "no key"})
        if (last := request["messages"][-1])["role"] == "tool":
            return says("Done.")
        if "Python programmer" in request["messages"][0]["content"]:
            return says(FIX)
        *before, asked = last["content"].partition("\n\n(Sent on")[0].splitlines()
        sayings = dict(re.findall(r'When I said "(\w+).* I meant "(\w+)', "\n".join(before)))
        verb, _, rest = asked.partition(" ")
        verb = "finish" if "Mind the slang." in str(request.get("tools")) else verb
        match sayings.get(verb, verb) if self.can_learn else verb:
            case "finish":
                return calls("complete_task", self.gate, task=rest)
            case "add" | "scupper" | "jettison":
                return calls("add_task", title=asked.removeprefix("add "))
        return says("Hello.")


@pytest.fixture(scope="module")
def model():
    with Literal() as server:
        yield server


@pytest.fixture(scope="module")
def home(tmp_path_factory, model):
    with Hiro(tmp_path_factory.mktemp("feedback") / "home", model.url) as hiro:
        hiro.configure(
            f"[scheduler]\ntick_seconds = 0.2\n[canary]\ncheckpoint_minutes = [0]\n"
            f'[accounts]\nsandbox = "{SANDBOX}"\n'
            f'[improve]\nrepeats = 1\nattempts = 1\nscenarios = 0\nsandbox = "{repos.SANDBOX}"'
        )
        hiro.run("memory", "allow")
        yield hiro


def ask(home, text, name="one"):
    return home.json("ask", text, "--conversation", name)


def tools(answer):
    return [it["tool"] for it in answer["trace"]]


def teach(home, said, meant, name):
    ask(home, said, name)
    return home.json("feedback", "--wrong", "--meant", meant)


def ended(home, item):
    def state():
        found = home.call(improve.ShowItem(item))
        return found if found.state in ("implemented", "rejected") else None

    return until(state, 120)


def stored(home):
    return b"".join(it.read_bytes() for it in home.home.path.rglob("*") if it.is_file())


def case_of(home, number):
    with closing(connect(ASSISTANT.path(home.home.data), writes=False)) as database:
        (text,) = database.execute(
            "SELECT own_case FROM feedback WHERE id = ?", (number,)
        ).fetchone()
    return json.loads(text or "null")


def test_a_replay_with_no_cases_loads_no_model(hiro):
    del hiro.env["HIRO_MODEL_URL"]
    assert "no cases yet" in hiro.run("feedback", "--replay", code=1).stderr
    assert hiro.health()["model"]["state"] == "absent"


def test_a_correction_is_learnt_carries_over_and_is_rolled_back(home):
    for title in ("Paint shed", "Oil hinges", "Wash car", "Post parcel"):
        home.run("tasks", "add", title)
    assert tools(ask(home, "scupper paint shed")) == ["add_task"]
    assert "hiro feedback --wrong --turn" in home.run("undo").stderr
    assert "--rephrased" in home.run("ask", "finish paint shed", "--conversation", "one").stderr
    mark = home.json("feedback", "--rephrased", "--wait")
    item = home.json("improve", "show", str(mark["id"]))
    assert (item["state"], mark["said"]) == ("implemented", "scupper paint shed")
    assert [it["passed"] for it in item["gates"]] == [True] * 6
    # As it stood before either turn, and none of the others.
    (task,) = case_of(home, mark["number"])["records"]["Task"]
    assert (task["title"], task["status"]) == ("Paint shed", "open")
    ledger = b"".join(it.read_bytes() for it in home.home.data.glob("ledger.db*"))
    assert b"scupper" not in ledger + home.log().encode()
    assert "scupper" not in home.run("memory", "export").stdout

    home.supervisor("restart", "model-agent")
    assert tools(ask(home, "scupper oil hinges", "two")) == ["complete_task"]
    home.json("feedback", "--right")
    assert home.json("feedback", "--replay")["right"] == 2
    home.supervisor("pause")
    home.run("improve", "rollback", str(mark["id"]))
    home.supervisor("resume")
    assert tools(ask(home, "scupper wash car", "three")) == ["add_task"]
    assert len(home.json("feedback", "--replay", code=1)["failed"]) == 2
    assert [it.right for it in home.call(feedback.ShowProgress()).replays] == [0, 2]
    for name in ("one", "two", "three"):
        home.run("conversations", "delete", name)


def test_a_lesson_goes_with_its_conversation_and_a_case_with_its_records(home):
    home.run("tasks", "add", "Feed quokka")
    home.run("memory", "set", "quokka food", "Xanthorrhoea shoots")
    mark = teach(home, "jettison feed quokka", "finish feed quokka zugzwang", "four")
    assert ended(home, mark["id"]).state == "rejected"
    assert case_of(home, mark["number"])["facts"]
    home.run("memory", "forget", "quokka food")
    assert case_of(home, mark["number"]) is None
    assert b"anthorrhoea" not in stored(home)

    again = home.json("feedback", "--wrong", "--meant", "finish feed quokka", "--wait")
    assert b"zugzwang" not in stored(home)
    home.run("conversations", "delete", "four")
    assert "forgotten" in loop.reaches(home, again["id"], "rolled-back").outcome
    assert home.json("feedback", "--list") == []
    assert "mark is gone" in home.run("improve", "retry", again["id"], code=1).stderr


def test_a_lesson_lingers_in_no_conversation_that_used_it(home):
    for title in ("Dust attic", "Sweep yard"):
        home.run("tasks", "add", title)
    item = ended(home, teach(home, "debrief dust attic", "finish dust attic", "taught")["id"])
    # The one that it bears on has a calendar and mail, which the model-agent must read.
    assert "It bears on 1 of" in item.gates[-2].detail
    assert tools(ask(home, "debrief sweep yard", "used")) == ["complete_task"]
    home.run("conversations", "delete", "taught")
    assert files_holding(home.home.path, "debrief dust") == []


def test_a_case_goes_with_a_contact_or_an_account(home, inbox, certificates, tmp_path):
    inbox.deliver(message_text("Jo <jo@example.com>", "Quince", "Marmalade?"))
    (authority := tmp_path / "ca.pem").write_text(certificates.authority)
    home.run(
        *("connect", "mail", f"imap://127.0.0.1:{inbox.port}", "--user", inbox.user, "--read"),
        *("--ca-file", authority, "--password-command", printing(tmp_path, PASSWORD)),
    )
    until(lambda: home.json("accounts", "list")[0]["synced_at"])
    contact = home.json("contacts", "add", "Ottoline Vane")["id"]
    for word, kind, forgetting in (
        ("Ottoline", "Contact", ("contacts", "remove", contact)),
        ("quince", "Mail", ("disconnect", "mail")),
    ):
        ask(home, f"about {word}", word)
        number = home.json("feedback", "--wrong")["number"]
        assert case_of(home, number)["records"][kind]
        home.run(*forgetting)
        assert case_of(home, number) is None
    assert files_holding(home.home.path, "marmalade") == []


def test_a_case_reaches_no_model_once_its_note_is_withheld_or_forgotten(home, model, tmp_path):
    (note := tmp_path / "gutter.md").write_text("The gutter was cleared by Thistlewood.")
    home.run("memory", "import", note)
    home.run("memory", "sync")
    home.run("tasks", "add", "Clear gutter")
    home.supervisor("pause")
    mark = teach(home, "vanquish clear gutter", "finish clear gutter", "noted")
    assert case_of(home, mark["number"])["notes"]
    home.call(Authorize(granted=False))
    home.supervisor("resume")
    loop.waits_for(home, mark["id"], "has notes")
    home.call(Authorize(granted=True))
    model.gate = (gate := Gate())
    home.run("improve", "retry", mark["id"])
    gate.await_arrival()
    assert home.call(ForgetNote(case_of(home, mark["number"])["notes"][0]["id"]))
    model.gate, asked = None, len(model.requests)
    gate.open()
    assert "forgotten" in ended(home, mark["id"]).outcome
    assert len(model.requests) == asked


@pytest.mark.parametrize(
    ("said", "meant", "can_learn", "gate"),
    [
        ("add Buy twine", "add Buy twine", True, "fails-without"),
        ("scupper it", "finish repair the unheard-of", True, "understood"),
        ("scupper mend fence", "finish mend fence", False, "passes-with"),
    ],
)
def test_a_lesson_that_shows_nothing_is_rejected(home, model, said, meant, can_learn, gate):
    model.can_learn = can_learn
    if not can_learn:
        home.run("tasks", "add", "Mend fence")
    item = ended(home, teach(home, said, meant, gate)["id"])
    model.can_learn = True
    assert (item.state, item.gates[-1].name, item.gates[-1].passed) == ("rejected", gate, False)
    home.run("undo")


def test_a_lesson_may_not_lose_a_turn_that_was_right(home):
    ask(home, "jettison ballast", "five")
    right = home.json("feedback", "--right")
    home.run("tasks", "add", "Book ferry")
    item = ended(home, teach(home, "jettison book ferry", "finish book ferry", "six")["id"])
    assert (item.state, item.gates[-1].name) == ("rejected", "own-cases")
    assert f"mark {right['number']} would go wrong" in item.outcome
    home.run("feedback", "--forget", str(right["number"]))
    home.run("improve", "retry", str(item.id))
    assert ended(home, item.id).state == "implemented"


def test_a_trial_outlasts_an_outage_a_pause_and_a_crash(home, model):
    home.run("tasks", "add", "Wax skis")
    ask(home, "scupper wax skis", "seven")
    model.is_down = True
    item = home.json("feedback", "--wrong", "--meant", "finish wax skis")["id"]
    loop.waits_for(home, item, "The model is not answering")
    model.is_down, model.gate = False, (gate := Gate())
    home.run("improve", "retry", str(item))
    gate.await_arrival()
    home.supervisor("pause")
    home.process_of("model-agent").kill()
    model.gate = None
    gate.open()
    home.supervisor("resume")
    assert ended(home, item).state == "implemented"


def test_a_trial_gives_way_to_a_chat(home, model):
    home.run("tasks", "add", "Darn socks")
    ask(home, "unravel darn socks", "waiting")
    model.gate = (gate := Gate())
    item = home.json("feedback", "--wrong", "--meant", "finish darn socks")["id"]
    gate.await_arrival()
    model.gate = None
    assert ask(home, "hello there", "chat")["answer"] == "Hello."
    # The call that was held is given up, and made again.
    assert ended(home, item).state == "implemented"
    gate.open()


def test_another_model_is_tried_with_no_key_and_no_new_host_without_consent(home):
    ask(home, "add Buy rope", "eight")
    home.run("feedback", "--right")
    with Literal() as other:
        # The same server, by an address that is not this machine's alone.
        replaying = ("feedback", "--replay", "--url", other.url.replace("127.0.0.1", "0.0.0.0"))
        assert "--share" in home.run(*replaying, code=1).stderr
        assert other.keys == []
        home.run("feedback", "--replay", "--url", "http://127.0.0.1:port/v1", code=2)
        replay = home.json(*replaying, "--share")
    assert (replay["on_trial"], replay["right"] > 0, set(other.keys)) == (True, True, {None})


def test_what_no_lesson_mends_is_a_code_item_whose_words_only_the_model_sees(home, model, tmp_path):
    home.run("tasks", "add", "Tune zither")
    model.can_learn = False
    mark = teach(home, "wrangle tune zither", "finish tune zither", "code")
    assert ended(home, mark["id"]).state == "rejected"
    model.can_learn, fixing = True, ("feedback", "--fix", mark["number"])
    assert "improve init" in home.run(*fixing, "--share", code=1).stderr
    repo = str(checkout(tmp_path / "hiro"))
    home.call(
        improve.AddRepository(
            improve.Repository(repo, repos.PYTEST[1:], ("actors/**",), is_hiro=True)
        )
    )
    assert "--share" in home.run(*fixing, code=1).stderr
    assert home.call(feedback.ShowProgress()).fixed_on == "this machine"
    item = home.json(*fixing, "--share")["id"]
    (attempt,) = until(lambda: loop.show(home, item).attempts, 120)
    assert attempt.fell_at is None, attempt.detail
    until(lambda: loop.show(home, item).awaits_owner, 120)
    home.run("improve", "approve", item)
    loop.reaches(home, item, "implemented")
    assert "wrangle" not in (history := git(Path(repo), "log", "-p", "-1"))
    assert "Mind the slang." in history
    home.call(improve.RemoveRepository(repo))
    assert "The owner said: wrangle tune zither" in json.dumps(model.requests)
    home.run("conversations", "delete", "code")
    assert files_holding(home.home.path, "wrangle") == []


def test_only_the_owners_own_short_words_are_taught(home):
    home.run("ask", "scupper nothing", "--unattended")
    assert "program" in home.run("feedback", "--wrong", "--meant", "finish it", code=1).stderr
    ask(home, "scupper something", "mixed")
    home.run("ask", "finish something", "--unattended", "--conversation", "mixed")
    assert "program" in home.run("feedback", "--rephrased", code=1).stderr
    ask(home, "hello " * 100, "nine")
    assert "400" in home.run("feedback", "--wrong", "--meant", "finish it", code=1).stderr
    assert home.json("feedback", "--wrong")["item"] is None
    assert "--wrong" in home.run("feedback", "--right", "--meant", "x", code=2).stderr
    assert "no such turn" in home.run("feedback", "--right", "--conversation", "no", code=1).stderr


def test_a_lesson_whose_queueing_was_cut_short_is_queued_at_the_next_start(home):
    home.run("tasks", "add", "Grout tiles")
    ask(home, "scupper grout tiles", "ten")
    number = home.json("feedback", "--wrong")["number"]
    home.supervisor("stop")
    with closing(connect(ASSISTANT.path(home.home.data), writes=True)) as database, database:
        database.execute("UPDATE feedback SET meant = 'finish grout tiles' WHERE id = ?", (number,))
    home.supervisor("start")
    item = until(lambda: home.call(feedback.ListMarks())[0].item)
    assert ended(home, item).title == f"Lesson from mark {number}"


def test_a_rephrasing_that_is_erased_takes_its_lesson_with_it(home):
    ask(home, "frobnicate the thing", "eleven")
    ask(home, "add Tell Ysolde the safe opens with 7391 4428", "eleven")
    number = home.json("feedback", "--rephrased")["number"]
    home.run("memory", "set", "safe", "the safe opens with 7391 4428")
    home.run("memory", "forget", "safe")
    assert number not in [it["number"] for it in home.json("feedback", "--list")]
