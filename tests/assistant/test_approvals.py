"""The same rules, in the live world over SQLite and in the simulated one."""

from datetime import timedelta

import pytest
from msgspec.structs import replace
from sqlalchemy.exc import IntegrityError

from actors.assistant.approvals.drafts import revoke_for_draft
from actors.assistant.approvals.execution import carry_out
from actors.harness.world import SimulationWorld
from protocol.agenda import (
    AddDraft,
    AddProposal,
    Cancellation,
    Draft,
    ListDrafts,
    ListProposals,
    Mail,
    SearchMail,
)
from protocol.approvals import (
    Approval,
    Decide,
    GetApproval,
    Outcome,
    Perform,
    RequestApproval,
    Undo,
    Verify,
)
from protocol.errors import Code, HiroError
from protocol.lists import AddTask, ChangeTask, ListTasks
from store.assistant.tables import transaction
from tests.support.accounts import to_cancel, to_move
from tests.support.owner import LETTER, SLOT, START, Owner
from tests.support.turns import NOW


@pytest.fixture(params=["live", "simulated"])
def owner(request, live):
    return Owner(live if request.param == "live" else SimulationWorld(NOW, []))


@pytest.fixture
def simulated():
    return Owner(SimulationWorld(NOW, []))


def test_an_approval_works_once(owner):
    owner.decide(approval := owner.asked(), "approved")
    done = owner.do(Perform(approval.id), "k")
    again = owner.world.call(Perform(approval.id), "k")
    assert (again.value, again.replayed) == (done, True)
    later = owner.do(Perform(approval.id))
    assert (later.text, later.changed) == ("Approval 1 has been carried out already.", False)
    assert owner.refused(Perform(2), "k") is Code.CONFLICT
    assert [it.id for it in owner.events()] == [done.record["id"]]


@pytest.mark.parametrize("decisions", [[], ["rejected"], ["revoked"], ["approved", "revoked"]])
def test_without_a_standing_yes_nothing_changes(owner, decisions):
    approval = owner.asked()
    for decision in decisions:
        owner.decide(approval, decision)
    assert owner.refused(Perform(approval.id)) is Code.DENIED
    assert owner.refused(Perform(99)) is Code.DENIED
    assert owner.events() == ()


@pytest.mark.parametrize("change", [{"title": "review"}, {"end": SLOT.end + timedelta(minutes=1)}])
def test_what_is_asked_for_is_exactly_its_proposal(owner, change):
    proposal = owner.do(AddProposal(SLOT))
    assert owner.refused(RequestApproval(replace(SLOT, **change), proposal.id)) is Code.NOT_FOUND


def test_a_change_names_its_event_as_stored_and_ends_any_other_change_to_it(owner):
    event, moving = owner.agreed_to_move()
    assert owner.refused(to_cancel(replace(event, title="Other"))) is Code.CONFLICT
    assert owner.refused(to_move(event, NOW - timedelta(1), NOW)) is Code.INVALID
    cancelling = owner.do(RequestApproval(Cancellation("Other", event, whole_series=True)))
    assert cancelling.scope == Cancellation(event.title, event)
    assert (owner.refused(Perform(moving.id)), owner.events()) == (Code.DENIED, (event,))


def test_asking_again_doubles_neither_the_approval_nor_its_proposal(owner):
    approval = owner.do(RequestApproval(SLOT, warnings=("Careful.",)))
    assert owner.do(RequestApproval(SLOT, replaces=approval.id)) == approval
    assert (approval.warnings, len(owner.do(ListProposals()))) == (("Careful.",), 1)


def test_one_that_is_replaced_takes_its_mail_with_it(simulated):
    first = simulated.asked()
    mail = simulated.do(RequestApproval(LETTER, simulated.do(AddDraft(LETTER)).id))
    later = replace(SLOT, start=SLOT.end, end=SLOT.end + timedelta(hours=1))
    second = simulated.do(RequestApproval(later, replaces=first.id), "next.1")
    states = [simulated.do(GetApproval(it.id)).status for it in (first, mail, second)]
    assert (states, second.warnings) == (["revoked", "revoked", "pending"], ())
    simulated.decide(second, "approved")
    simulated.do(Perform(second.id))
    assert simulated.refused(RequestApproval(SLOT, replaces=second.id)) is Code.CONFLICT


@pytest.mark.parametrize("status", ["approved", "used"])
def test_a_queued_mail_is_cancelled_with_its_draft(live, database, status):
    with transaction(database, NOW, writes=True) as tables:
        draft = tables.save(Draft(0, LETTER, "removed"))
        mail = Approval(0, "send_email", LETTER, "pending", START, draft.id, "turn")
        mail = tables.save(replace(tables.save(mail), status="approved"))
        tables.save(replace(mail, status=status, outcome=Outcome("queued", NOW)))
        revoke_for_draft(tables, draft.id)
    assert Owner(live).do(GetApproval(mail.id)).outcome.state == "cancelled"
    assert Owner(live).do(ListDrafts()) == []


def test_what_cannot_be_found_afterwards_is_not_called_done(owner):
    owner.decide(approval := owner.asked(), "approved")
    with pytest.raises(HiroError, match="cannot find it"):
        carry_out(lambda it: None if isinstance(it, Verify) else owner.do(it), approval.id)


def test_a_yes_to_a_move_is_spent_even_if_the_event_is_moved_back(simulated):
    event, moving = simulated.agreed_to_move()
    simulated.do(Perform(moving.id))
    simulated.world.intrude(event)
    assert not simulated.do(Perform(moving.id)).changed
    assert simulated.events() == (event,)


def test_a_yes_lapses_once_its_draft_is_not_what_it_was(simulated):
    draft = simulated.do(AddDraft(LETTER))
    approval = simulated.do(RequestApproval(draft.letter, draft.id))
    simulated.decide(approval, "approved")
    simulated.world.intrude(replace(draft, letter=replace(LETTER, body="I cannot come.")))
    assert simulated.refused(Perform(approval.id)) is Code.DENIED


def test_a_decision_cannot_be_changed_or_made_by_a_turn(owner):
    approval = owner.asked()
    assert owner.refused(Decide(approval.id, "approved")) is Code.DENIED
    owner.decide(approval, "rejected")
    with pytest.raises(HiroError, match="is rejected"):
        owner.decide(approval, "approved")
    assert owner.do(ListProposals()) == []


def test_a_clash_that_came_since_spends_nothing(owner):
    first, second = owner.asked(), owner.asked(replace(SLOT, title="Other"))
    for approval in (first, second):
        owner.decide(approval, "approved")
    owner.do(Perform(first.id))
    assert owner.refused(Perform(second.id)) is Code.CONFLICT
    assert (len(owner.events()), owner.do(GetApproval(second.id)).status) == (1, "approved")


@pytest.mark.parametrize(
    "request_",
    [
        AddProposal(replace(SLOT, end=START)),
        AddProposal(replace(SLOT, end=START.replace(tzinfo=None))),
        AddDraft(replace(LETTER, subject="Hi\nBcc: x@example.com")),
        AddDraft(replace(LETTER, to=("jo@example.com\nBcc: x",))),
        AddDraft(replace(LETTER, to=())),
    ],
)
def test_what_is_malformed_is_refused_before_anything_changes(owner, request_):
    assert owner.refused(request_) is Code.INVALID
    assert owner.do(ListProposals()) == owner.do(ListDrafts()) == []


def test_a_yes_expires(simulated):
    simulated.decide(approval := simulated.asked(), "approved")
    simulated.world.wait(timedelta(hours=24))
    assert simulated.refused(Perform(approval.id)) is Code.DENIED


def test_a_draft_is_sent_once_and_a_strangers_address_is_flagged(simulated):
    draft = simulated.do(AddDraft(replace(LETTER, to=("Jo@example.com", "x@example.org"))))
    approval = simulated.do(RequestApproval(draft.letter, draft.id, ("jo@example.com",)))
    assert [warning.split()[0] for warning in approval.warnings] == ["x@example.org"]
    assert simulated.do(RequestApproval(draft.letter, draft.id)) == approval
    simulated.decide(approval, "approved")
    simulated.do(Perform(approval.id))
    assert simulated.refused(RequestApproval(draft.letter, draft.id)) is Code.NOT_FOUND


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE approvals SET status = 'approved'",
        "UPDATE approvals SET scope = '{}'",
        "DELETE FROM approvals",
        "UPDATE approvals SET account = 'other'",
        "REPLACE INTO approvals (id, status, action, scope, expires_at, subject, turn, warnings) "
        "SELECT id, 'pending', action, scope, '', 1, '', '' FROM approvals",
    ],
)
def test_the_database_itself_keeps_a_decision(live, database, statement):
    Owner(live).decide(Owner(live).asked(), "rejected")
    with pytest.raises(IntegrityError, match="immutable"), database.write() as session:
        session.connection().exec_driver_sql(statement)


def test_mail_is_found_alike_in_both_worlds(live, database):
    mails = [
        Mail(0, "Jo Vale <jo@example.com>", ("me",), "The party", "Are you coming?", NOW),
        *[Mail(0, "Club <club@example.org>", ("me",), "News", "No parties this month.", NOW)] * 2,
    ]
    with transaction(database, NOW, writes=True) as tables:
        for mail in mails:
            tables.save(mail)
    for world in (live, SimulationWorld(NOW, mails)):
        assert [it.id for it in Owner(world).do(SearchMail("Jo's party"))] == [1]
        assert len(Owner(world).do(SearchMail("PARTY"))) == 2
        assert Owner(world).do(SearchMail("100%")) == []


def test_undo_goes_back_a_turn_at_a_time_and_spares_what_has_changed_since(live):
    owner = Owner(live)
    kept, edited = (owner.do(AddTask(title), f"first.{title}") for title in "ab")
    owner.do(ChangeTask(kept.id, "done"), "second.1")
    owner.do(AddDraft(LETTER), "second.2")
    owner.do(ChangeTask(edited.id, title="Edited"), "command")
    assert len(live.undo(Undo(), "u1").taken_back) == 2
    assert (owner.do(ListTasks())[0], owner.do(ListDrafts())) == (kept, [])
    assert len(live.undo(Undo(), "u2").left) == 1
    assert [task.title for task in owner.do(ListTasks())] == ["Edited"]
    with pytest.raises(HiroError, match="no such turn"):
        live.undo(Undo(), "u3")
