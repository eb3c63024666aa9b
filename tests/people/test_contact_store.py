"""Importing, undoing and erasing, in the store."""

import zipfile

import pytest
from msgspec.structs import replace

from actors.model_agent.contact_handlers import gather_some, import_contacts
from launcher.settings import ModelSettings
from protocol.agenda import OutgoingMail
from protocol.approvals import Undo
from protocol.cancel import Cancel
from protocol.client import new_request_id
from protocol.errors import HiroError
from protocol.people import (
    LAST_CHANGE,
    AddContact,
    ChangeContact,
    Details,
    Edit,
    ImportContacts,
    ListContacts,
    RemoveContact,
    ResolveName,
)
from protocol.records import every_page
from tests.support.accounts import Desk
from tests.support.disk import files_holding
from tests.support.searching import event, mail
from tests.support.servers import message_text
from tests.system.stored_home import HOMES

JO = Details("Jo Smith", ("Jo@example.com",), ("07700 900123",), ("mobile",))


def take(desk, *cards):
    done = import_contacts(desk.connectors, ImportContacts(cards), new_request_id())
    return done.added, done.updated, done.unchanged


def everyone(desk):
    return every_page(lambda after: desk.do(ListContacts(after=after)))


def given(desk, *records):
    with desk.connectors.writing() as tables:
        return [tables.save(it) for it in records]


def undo(desk):
    return desk.live.undo(Undo(LAST_CHANGE), new_request_id())


def test_a_card_joins_the_gathered_person_and_is_imported_once(desk):
    given(desk, mail("Hello", "Hi"))
    assert take(desk, JO, JO) == (1, 0, 1)
    (jo,) = everyone(desk)
    assert (jo.name, jo.source) == ("Jo Smith", None)
    renamed = desk.do(ChangeContact(jo.id, name="Joanna Brown"))
    assert (take(desk, JO), everyone(desk)) == ((0, 0, 1), [renamed])


def test_cards_are_one_person_by_a_uid_or_by_a_name_with_an_address_or_number(desk):
    take(desk, replace(JO, uid="1"))
    elsewhere = Details("Smith, Jo", ("jo@work.example",), ("+44 7700 900123",), title="Vet")
    assert take(desk, elsewhere) == (0, 1, 0)
    assert take(desk, Details("Jo Brown", phones=("5550100",), uid="1")) == (0, 1, 0)
    (jo,) = everyone(desk)
    assert (jo.name, jo.title, jo.phones) == ("Jo Brown", "Vet", ("5550100", "07700 900123"))
    assert jo.emails == ("Jo@example.com", "jo@work.example")
    husband, namesake = Details("Tom Brown", JO.emails), Details("Jo Brown", ("x@example.org",))
    assert take(desk, husband, namesake) == (2, 0, 0)
    assert take(desk, Details("Al", uid="2"), Details("Bo", uid="2")) == (2, 0, 0)


def test_each_change_is_taken_back_in_turn(desk):
    given(desk, mail("Hello", "Hi"), mail("Hello", "Hi", sender="Al <al@example.com>"))
    al, jo = everyone(desk)
    moved = Edit(emails=("al@example.org",))
    steps = (
        lambda: desk.do(RemoveContact(jo.id)),
        lambda: desk.do(ChangeContact(al.id, moved, "Al Hill", al.emails)),
        lambda: take(desk, JO, Details("Al Hill", moved.emails, ("5550100",))),
        lambda: desk.do(AddContact("Bo")),
        lambda: desk.do(RemoveContact(al.id)),
    )
    states = []
    for step in steps:
        states.append(everyone(desk))
        step()
        assert everyone(desk) != states[-1]
    for state in reversed(states):
        undo(desk)
        assert everyone(desk) == state
    with pytest.raises(HiroError, match="no change to contacts"):
        undo(desk)
    assert take(desk, JO) == (1, 0, 0)


def test_a_long_list_comes_in_pages_by_name(desk):
    names = [f"Person {it % 700:03}" for it in range(1100)]
    take(desk, *(Details(name, (f"p{at}@example.com",)) for at, name in enumerate(names)))
    assert [it.name for it in everyone(desk)] == sorted(names)


def test_a_gathered_person_goes_with_their_account_and_leaves_no_trace(desk):
    desk.trust(desk.account("mail"))
    theirs = {"account": "mail"}
    given(desk, mail("A", "Hi", sender="jo@example.com"))
    given(desk, mail("B", "Hi", sender="Josecret <jo@example.com>", **theirs))
    given(desk, mail("C", "Hi", sender="Alsecret <alsecret@example.com>", **theirs))
    assert [it.name for it in everyone(desk)] == ["Alsecret", "Josecret"]
    desk.do(RemoveContact(everyone(desk)[0].id))
    desk.registry.disconnect("mail", Cancel())
    assert [it.name for it in everyone(desk)] == ["jo@example.com"]
    assert (
        files_holding(desk.home.data, "lsecret") == files_holding(desk.home.data, "osecret") == []
    )
    assert len(undo(desk).left) == 1


def test_a_guest_goes_with_their_event(desk):
    (review,) = given(desk, event("Review", 1, attendees=("li@example.com",)))
    assert [it.source for it in everyone(desk)] == ["calendar"]
    given(desk, replace(review, status="cancelled"))
    assert everyone(desk) == []


def test_the_owner_of_imported_mail_is_no_contact(desk):
    given(desk, event("Review", 1, attendees=("me@example.com",)))
    for it in ("al", "bo"):
        desk.take_in("mail", message_text(f"{it}@example.com", "Hello", "Hi"))
    assert [it.name for it in everyone(desk)] == ["al@example.com", "bo@example.com"]


def test_a_remote_model_is_told_of_nobody_from_an_account_that_it_may_not_see(desk):
    desk.start(replace(desk.connectors.settings, model=ModelSettings("https://ai.example/v1")))
    desk.trust(desk.account("mail", read=False))
    given(desk, mail("Hello", "Hi", account="mail"))
    desk.do(AddContact("Al", Edit(emails=("al@example.com",))))
    world = desk.world.for_turn(Cancel())
    assert len(world.call(ResolveName("Al"), "").value) == 1
    with pytest.raises(HiroError, match="not let it see"):
        world.call(ResolveName("Jo"), "")


def test_being_a_contact_does_not_lift_the_warning_on_a_new_recipient(desk):
    desk.trust(desk.account("mail"))
    take(desk, JO)
    (warning,) = desk.ask_to_send(OutgoingMail(JO.emails, "Hello", "Hi")).warnings
    assert "Jo@example.com is not one that you have written to before" in warning


def test_people_are_gathered_from_a_released_home(tmp_path):
    with zipfile.ZipFile(HOMES / "format-1-1-1.zip") as archive:
        archive.extract("assistant.db", tmp_path / "home" / "data")
    with Desk(tmp_path) as desk:
        while gather_some(desk.connectors, 1):
            pass
        assert "jo@roofers.example" in [it.name for it in everyone(desk)]
