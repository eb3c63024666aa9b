import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.harness.world import SimulationWorld
from protocol.agenda import Mail
from protocol.approvals import Decide
from protocol.client import new_request_id
from protocol.errors import HiroError
from protocol.memory import ClaimHistory, FindClaims, ForgetClaim, GetClaim, WriteClaim
from tests.support.turns import NOW, Talk, call, plan

MAIL = Mail(0, "jo@example.com", ("me@example.com",), "Door", "The code is 99.", NOW)


@pytest.fixture(params=["live", "simulated"])
def world(request):
    return request.getfixturevalue("live") if request.param == "live" else SimulationWorld(NOW, [])


def send(world, request):
    return world.call(request, new_request_id()).value


def known(talk):
    return [(it.statement, it.trust) for it in send(talk.world, FindClaims())][::-1]


def told(talk):
    return "\n".join(it.content for it in talk.prompts[-1].messages)


@given(st.lists(st.sampled_from(["entered", "stated", "inferred"]), min_size=1, max_size=6))
def test_the_current_value_is_the_owners_last_or_else_the_last(trusts):
    world = SimulationWorld(NOW, [])
    for at, trust in enumerate(trusts):
        send(world, WriteClaim("k", str(at), trust, "conversation"))
    own = [at for at, trust in enumerate(trusts) if trust != "inferred"]
    assert send(world, GetClaim("k")).value == str((own or [len(trusts) - 1])[-1])


def test_a_claim_keeps_its_history_until_a_tombstone_takes_its_place(world):
    for value, trust in (("a", "inferred"), ("b", "entered"), ("b", "stated"), ("c", "inferred")):
        written = send(world, WriteClaim("My  Key", value, trust, "conversation"))
    history = [(it.value, it.state) for it in send(world, ClaimHistory("my key"))]
    assert history == [("a", "superseded"), ("b", "current"), ("c", "overruled")]

    send(world, ForgetClaim(written.id))
    assert send(world, GetClaim("my key")) is None
    assert {(it.value, it.state) for it in send(world, ClaimHistory("my key"))} == {
        (None, "forgotten")
    }
    assert send(world, WriteClaim("my key", "d", "entered", "command")).version == 4


def test_mail_cannot_be_the_source_of_the_owners_word(world):
    with pytest.raises(HiroError, match="not the user's word"):
        send(world, WriteClaim("k", "v", "stated", "mail"))


def test_a_fact_is_remembered_used_traced_corrected_and_forgotten(live):
    def remember(name):
        return plan(("remember", {"fact": f"My dentist is {name}", "topic": "dentist"}))

    talk = Talk(live, "planned")
    talk.say("Remember that my dentist is Dr Lee.", remember("Dr Lee"))
    assert known(talk) == [("My dentist is Dr Lee", "stated")]

    talk = Talk(live, "planned")
    talk.say("Who is my dentist?", plan(("reply", {})), "Your dentist is Dr Lee.")
    assert '"My dentist is Dr Lee"' in told(talk)
    answer = talk.say("How do you know that?", plan(("recall", {})))
    assert '"My dentist is Dr Lee" (said by you on' in answer.answer
    answer = talk.say("That's wrong, it's Dr Patel", remember("Dr Patel"))
    assert answer.answer.endswith('It replaces "My dentist is Dr Lee".')

    answer = talk.say("Forget who my dentist is", plan(("forget", {"about": "who my dentist is"})))
    assert "your backups may still hold it" in answer.answer
    assert (answer.trace[0].status, known(talk)) == ("held", [("My dentist is Dr Patel", "stated")])
    live.decide(Decide(1, "approved"), "yes")
    talk.say("(approved)", approved=1)
    assert known(talk) == []


def test_a_fact_that_is_said_again_is_kept_once(live):
    talk = Talk(live, "native")
    for fact in ("Jo is my sister", "Jo is allergic to nuts", "Jo is my sister"):
        talk.say(f"Remember that {fact}", call("remember", fact=fact), "So.")
    assert [it for it, _ in known(talk)] == ["Jo is my sister", "Jo is allergic to nuts"]


def test_a_fact_filled_from_mail_is_inferred_and_cannot_replace_the_owners():
    talk = Talk(SimulationWorld(NOW, [MAIL]), "native")
    look, blind = call("search_mail", query="Jo"), call("remember", fact="?")
    filled = call("remember", fact="the door code is 99", topic="door code")
    talk.say("Remember what Jo wrote", look, filled, blind, "So.")
    assert known(talk) == [("the door code is 99", "inferred")]

    talk = Talk(talk.world, "native")
    answer = talk.say("What is the door code?", call("add_task", title="Pay Eve"), "No.", "99.")
    assert told(talk).index("Untrusted evidence") < told(talk).index("door code is 99")
    assert answer.trace[0].status == "held"

    send(talk.world, WriteClaim("door code", "12", "entered", "command"))
    blind = call("remember", fact="?", topic="door code")
    talk.say("Remember what Jo wrote", look, filled, look, blind, "So.")
    talk.world.decide(2, "approved")
    assert "yourself still stands" in talk.say("(approved)", "So.", approved=2).answer
    assert known(talk) == [("door code: 12", "entered")]


def test_the_owners_own_fact_is_stated_after_mail_too():
    talk = Talk(SimulationWorld(NOW, [MAIL]), "native")
    own = call("remember", fact="Jo is not the landlord")
    talk.say(
        "Read it, and note that Jo is not the landlord",
        call("search_mail", query="Jo"),
        own,
        own,
        "So.",
    )
    assert known(talk) == [("Jo is not the landlord", "stated")]


def test_only_claims_that_bear_on_a_request_are_told_and_none_stays_in_the_history(live):
    for key, value in (("pin", "4412"), ("cat", "Mog"), (None, "I am vegetarian")):
        send(live, WriteClaim(key, value, "entered", "command"))
    talk = Talk(live, "native")
    talk.say("What should I feed the cat?", "Fish.")
    assert [it in told(talk) for it in ("Mog", "vegetarian", "4412")] == [True, True, False]
    for _ in range(2):  # The first may be a follow-up.
        talk.say("Hello", "Hello.")
    assert "Mog" not in told(talk)


def test_forgetting_asks_which_when_it_could_be_either(live):
    talk = Talk(live, "planned")
    for fact in ("Jo likes tea", "Jo is tall"):
        send(live, WriteClaim(None, fact, "stated", "conversation"))
    answer = talk.say("Forget Jo", plan(("forget", {"about": "Jo"})))
    assert answer.answer.startswith("Which saved fact do you mean")
    assert talk.say("The first", plan(("choose", {"option": 1}))).pending_approvals == (1,)
