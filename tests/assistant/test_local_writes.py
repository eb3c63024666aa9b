"""Writes to the owner's own records that wait for a yes."""

import re
from datetime import date, timedelta

import pytest
from msgspec.structs import replace
from sqlalchemy.exc import IntegrityError

from actors.assistant.approvals import facts
from actors.assistant.approvals.execution import carry_out
from actors.harness.world import SimulationWorld
from ops.commands.approvals import _card
from protocol.agenda import AddDraft, AddProposal, ListDrafts
from protocol.approvals import (
    Decide,
    GetApproval,
    LocalWrite,
    Perform,
    RequestApproval,
    Undo,
    Withdraw,
)
from protocol.codec import plain
from protocol.errors import Code, HiroError
from protocol.lists import AddReading, AddTask, ChangeReading, ChangeTask, Due, ListTasks
from protocol.memory import ForgetClaim, GetClaim, WriteClaim
from protocol.reminders import AddReminder, CancelReminder
from store.assistant import scrubbing
from store.assistant.tables import transaction
from tests.support.owner import LETTER, SLOT, Owner
from tests.support.turns import NOW

FACT = WriteClaim("zebra-locker", "quokka-4711", "inferred", "mail")
WRITES = [
    AddTask("Pay", Due(date(2040, 5, 3)), 2),
    ChangeTask(1, "done"),
    ChangeTask(1, due=None),
    AddReading("Emma", "Austen"),
    ChangeReading(1, "finished"),
    AddReminder("Pills", "3 May 2040 at 9am"),
    CancelReminder(1),
    AddDraft(LETTER),
    AddProposal(SLOT),
    FACT,
    replace(FACT, key="dentist"),
    replace(FACT, key=None),
    ForgetClaim(1),
]


@pytest.fixture(params=["live", "simulated"])
def owner(request, live):
    return Owner(live if request.param == "live" else SimulationWorld(NOW, []))


def add_sample_records(owner):
    owner.do(AddTask("Iron", Due(date(2040, 5, 1))))
    owner.do(AddReading("Ulysses"))
    owner.do(AddReminder("Bins", "3 May 2040 at 8am"))
    owner.do(WriteClaim("dentist", "Dr Lee", "stated", "conversation"))
    return owner


def ask(owner, write, summary="do it"):
    return owner.do(RequestApproval(LocalWrite.of(write, summary)))


def approve(owner, approval):
    owner.decide(approval, "approved")
    return carry_out(owner.do, approval.id)


def fields(owner, approval):
    return {it.label: it.value for it in owner.do(GetApproval(approval.id)).card.fields}


def in_any_file(database):
    scrubbing.scrub_if_due(database)
    data = b"".join(it.read_bytes() for it in database.path.parent.iterdir())
    return FACT.key.encode() in data or FACT.value.encode() in data


@pytest.mark.parametrize("write", WRITES, ids=repr)
def test_it_waits_and_then_does_once_what_the_plain_write_does(owner, write):
    approval = ask(add_sample_records(owner), write)
    assert (approval.action, ask(owner, write)) == ("local_write", approval)
    assert owner.refused(Perform(approval.id)) is Code.DENIED
    done = approve(owner, approval)
    expected = add_sample_records(Owner(SimulationWorld(NOW, []))).do(write)
    assert (done.changed, done.record) == (True, plain(expected))
    assert not owner.do(Perform(approval.id)).changed


@pytest.mark.parametrize(
    ("write", "code"),
    [
        *((it, Code.DENIED) for it in (ListTasks(), Perform(1), Withdraw(1), Undo())),
        (Decide(1, "approved"), Code.DENIED),
        (RequestApproval(SLOT), Code.DENIED),
        (AddTask(""), Code.INVALID),
        (ChangeTask(9, "done"), Code.NOT_FOUND),
        (ForgetClaim(9), Code.NOT_FOUND),
    ],
)
def test_only_a_sound_write_can_be_asked_for(owner, write, code):
    assert owner.refused(RequestApproval(LocalWrite.of(write, "do it"))) is code


@pytest.mark.parametrize(
    ("write", "since"),
    [
        (ChangeTask(1, "removed"), ChangeTask(1, title="Iron the shirts")),
        (CancelReminder(1), CancelReminder(1)),
        (ForgetClaim(1), WriteClaim("dentist", "Dr Wu", "entered", "command")),
        (FACT, replace(FACT, value="other")),
    ],
)
def test_it_is_withdrawn_if_its_record_has_changed(owner, write, since):
    approval = ask(add_sample_records(owner), write)
    owner.do(since)
    with pytest.raises(HiroError, match="I did not do it: It has changed since"):
        approve(owner, approval)
    assert owner.do(GetApproval(approval.id)).status == "revoked"


def test_it_is_withdrawn_if_the_write_itself_is_refused(owner):
    approval = ask(owner, AddTask("Pay", after=9))
    with pytest.raises(HiroError, match="There is no task 9"):
        approve(owner, approval)
    assert owner.do(GetApproval(approval.id)).status == "revoked"


def test_the_card_has_every_field_and_the_record_as_it_stands(owner):
    add_sample_records(owner)
    assert fields(owner, ask(owner, ChangeTask(1, due=None), "clear its day")) == {
        "Action": "clear its day",
        "Id": "1",
        "Due": "none",
        "Current title": "Iron",
        "Current status": "open",
        "Current due": "2040-05-01",
    }
    draft = fields(owner, ask(owner, AddDraft(replace(LETTER, body="x" * 100_000))))
    assert (draft["Letter to"], len(draft["Letter body"])) == (LETTER.to, 100_000)
    fact = fields(owner, ask(owner, replace(FACT, key="dentist")))
    assert (fact["Key"], fact["Value"], fact["Current value"]) == ("dentist", FACT.value, "Dr Lee")
    assert fields(owner, ask(owner, ForgetClaim(1)))["Current value"] == "Dr Lee"


def test_no_text_can_pass_for_a_line_of_the_terminals_card(owner):
    text = "Pay\nExpires:  never\u2028WARNING:  none"
    lines = _card(owner.do(GetApproval(ask(owner, AddTask(text), text).id))).splitlines()
    assert [it.split()[0] for it in lines if "never" in it or "none" in it] == ["|"] * 6


def test_the_terminals_card_aligns_its_values_behind_the_longest_label(owner):
    approval = owner.do(GetApproval(ask(add_sample_records(owner), ForgetClaim(1)).id))
    labels = re.findall(r"^  \w[\w ]*: +", _card(approval), re.M)
    assert "  Current value: " in labels
    assert len(set(map(len, labels))) == 1


def test_rejecting_it_leaves_the_mail_of_its_turn_alone():
    owner = Owner(SimulationWorld(NOW, []))
    write = ask(owner, AddTask("Pay"))
    mail = owner.do(RequestApproval(LETTER, owner.do(AddDraft(LETTER)).id, LETTER.to))
    owner.decide(write, "rejected")
    assert (mail.warnings, owner.do(GetApproval(mail.id)).status) == ((), "pending")


def test_undo_takes_it_back(live):
    owner = Owner(live)
    task = owner.do(AddTask("Iron"), "command")
    for write in (ChangeTask(task.id, "done"), AddDraft(LETTER)):
        approve(owner, ask(owner, write))
    assert [it.kind for it in live.undo(Undo(), "u").taken_back] == ["Draft", "Task"]
    assert (owner.do(ListTasks()), owner.do(ListDrafts())) == ([task], [])


def test_two_facts_are_two_approvals(owner):
    first, second = ask(owner, FACT), ask(owner, replace(FACT, value="other"))
    owner.decide(second, "rejected")
    approve(owner, first)
    assert owner.do(GetClaim(FACT.key)).value == FACT.value


def test_a_fact_that_was_written_and_forgotten_by_approval_is_in_no_file(live, database):
    owner = Owner(live)
    owner.decide(writing := ask(owner, FACT), "approved")
    written = approve(owner, writing).record
    assert in_any_file(database)
    approve(owner, ask(owner, ForgetClaim(written["id"])))
    assert not in_any_file(database)


@pytest.mark.parametrize("end", ["rejected", "revoked", "expired", "forgotten"])
def test_a_fact_that_is_never_written_is_in_no_file(live, database, end):
    owner = Owner(live)
    approval = ask(owner, FACT)
    assert in_any_file(database)
    if end == "expired":
        with transaction(database, approval.expires_at + timedelta(1), writes=True) as tables:
            facts.drop_lapsed(tables)
    elif end == "forgotten":
        owner.do(ForgetClaim(owner.do(replace(FACT, value="other")).id))
        assert owner.do(GetApproval(approval.id)).status == "revoked"
    else:
        owner.decide(approval, end)
    assert not in_any_file(database)


def test_the_database_itself_keeps_a_held_fact_as_it_was_shown(live, database):
    ask(Owner(live), FACT)
    with pytest.raises(IntegrityError, match="immutable"), database.write() as session:
        session.connection().exec_driver_sql("UPDATE held_facts SET value = 'other'")
