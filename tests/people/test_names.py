"""Who is gathered, whom a name means and what a search finds, in both worlds."""

from datetime import timedelta

import pytest

from actors.assistant.answering.checking import unsupported
from actors.harness.life_format import life_of
from actors.harness.world import SimulationWorld
from actors.model_agent.accounts.world import ConnectedWorld
from actors.model_agent.search.searcher import Searcher
from protocol.agenda import ListDrafts, Mail
from protocol.cancel import Cancel
from protocol.client import new_request_id
from protocol.errors import HiroError
from protocol.memory import WriteClaim
from protocol.people import (
    AddContact,
    ChangeContact,
    Edit,
    ListContacts,
    RemoveContact,
    ResolveName,
)
from protocol.search import Search, Source
from tests.support.searching import event, mail
from tests.support.turns import NOW, Talk, call, plan

LETTER = {"subject": "Hello", "body": "See you."}
SMITH, BAKER = "Jo Smith <smith@example.com>", "Jo Baker <baker@example.com>"


class WordsAlone:
    def lack(self):
        return ""


class Book:
    def __init__(self, desk):
        self.desk, self.world = desk, SimulationWorld(NOW, ())
        if desk:
            searcher = Searcher(desk.database, lambda: NOW, WordsAlone(), has_recall=False)
            self.world = ConnectedWorld(desk.live, desk.connectors, searcher).for_turn(Cancel())

    def given(self, *records):
        for it in records:
            if self.desk:
                with self.desk.connectors.writing() as tables:
                    tables.save(it)
            else:
                self.world.intrude(it)

    def do(self, request):
        return self.world.call(request, new_request_id()).value

    def add(self, name, *emails, **more):
        return self.do(AddContact(name, Edit(emails=emails, **more)))

    def names(self, query=""):
        return [it.name for it in self.do(ListContacts(query))]

    def meant(self, name):
        return [it.email for it in self.do(ResolveName(name))]

    def found(self, query):
        sources = (Source.of(it.record) for it in self.do(Search(query)).matches)
        return [(it.kind, it.title) for it in sources]

    def drafted(self):
        return [it.letter.to for it in self.do(ListDrafts())]


@pytest.fixture(params=["live", "simulated"])
def book(request):
    return Book(request.getfixturevalue("desk") if request.param == "live" else None)


def by(sender, subject="Hello", **more):
    return mail(subject, "Some words.", sender=sender, **more)


def to(address, text="Some words.", days_ago=1):
    when = NOW - timedelta(days_ago)
    return Mail(0, "Me <me@example.com>", (address,), "Hello", text, when, "sent")


def write(talk, whom):
    if talk.style == "planned":
        return talk.say(f"write to {whom}", plan(("draft_email", {"to": [whom], **LETTER})))
    return talk.say(f"write to {whom}", *[call("draft_email", to=whom, **LETTER), "Well."] * 2)


def test_people_are_gathered_but_not_robots_lists_rooms_or_the_owner(book):
    guests = ("li@example.com", "me@example.com", "r1@resource.calendar.google.com")
    book.given(
        *(by(SMITH), by("Forged <SMITH@example.com>"), by("News <n@example.com>", automated=True)),
        *(to("shah@example.com", "Dear Dr Shah, hello"), to("no-reply@example.com")),
        by('"boss@example.com" <eve@example.org>'),
        event("Review", 1, attendees=guests, attendee_names=("An Li", "Me", "Room")),
    )
    assert book.names() == ["An Li", "eve@example.org", "Jo Smith", "shah@example.com"]
    assert (book.meant("dr shah"), book.meant("An Li")) == (["shah@example.com"], [guests[0]])
    assert book.names("SMI j") == book.names("smith@example.com") == ["Jo Smith"]
    assert book.names('" OR *') == ["eve@example.org"]
    assert book.names("*") == []


def test_a_name_is_any_whole_word_of_it_in_any_case_and_accent(book):
    book.add("Søren Müller", "sm@acme.example", nicknames=("Sonny",), organisation="Payroll")
    book.add("Will Williams", "ww@example.com")
    book.add("山田太郎", "yt@example.jp")
    for name in ("soren", "MULLER", "Müller Søren", "sonny", "Soren's", "Soren in payroll"):
        assert book.meant(name) == ["sm@acme.example"], name
    assert (book.meant("Will"), book.meant("山田")) == (["ww@example.com"], ["yt@example.jp"])
    assert book.meant("Sor") == book.meant("William") == []


def test_of_several_addresses_the_preferred_or_the_last_written_to(book):
    jo = book.add("Jo", "a@example.com", "B@example.com", "c@example.com")
    assert book.meant("Jo") == ["a@example.com"]
    book.given(to("b@example.com"), to("c@example.com", days_ago=5))
    assert book.meant("Jo") == ["B@example.com"]
    book.do(ChangeContact(jo.id, Edit(preferred="c@example.com")))
    assert book.meant("Jo") == ["c@example.com"]


def test_a_stranger_changes_no_contact_and_does_not_take_its_place(book):
    jo = book.add("Jo Smith", "smith@example.com")
    book.given(by("Jo Smith <eve@example.org>"), by("Renamed <smith@example.com>"))
    book.given(by("Jo <mal@example.org>", "The code"))
    assert book.do(ListContacts(own=True)) == [jo]
    assert book.meant("Jo Smith") == ["smith@example.com", "eve@example.org"]
    talk = Talk(book.world, "native")
    talk.say("any mail on the code?", call("search_mail", query="code"), "There is one.")
    asked = write(talk, "Jo").answer
    assert f"Which Jo do you mean: {SMITH} or Jo <mal@example.org> (you have never" in asked
    assert book.drafted() == []


def test_a_stranger_does_not_hide_an_address_in_a_fact(book):
    book.do(WriteClaim("Jo's email", "smith@example.com", "entered", "command"))
    write(Talk(book.world, "planned"), "Jo")
    book.given(by("Jo <eve@example.org>"))
    assert "smith@example.com or Jo <eve@" in write(Talk(book.world, "planned"), "Jo").answer
    assert book.drafted() == [("smith@example.com",)]


@pytest.mark.parametrize(
    ("said", "guess"),
    [
        ("the second one", ("choose", {"option": 2})),
        ("Jo Smith", ("choose", {"option": 1})),
        ("smith, please", ("reply", {})),
    ],
)
def test_hiro_asks_which_jo_and_takes_a_name_or_a_place(book, said, guess):
    book.given(by(SMITH), by(BAKER))
    talk = Talk(book.world, "planned")
    assert write(talk, "Jo").answer == f"Which Jo do you mean: {BAKER} or {SMITH}?"
    talk.say(said, plan(guess))
    assert "Baker" not in str(talk.prompts[-1])
    write(talk, "Jo")
    assert set(book.drafted()) == {("smith@example.com",)}


@pytest.mark.parametrize("said", ["2nd", "Jo Smith"])
def test_a_capable_model_answers_with_the_owners_words(book, said):
    book.given(by(SMITH), by(BAKER))
    write(talk := Talk(book.world, "native"), "Jo")
    talk.say(said, *[call("draft_email", to=said, **LETTER)] * 2, "Well.")
    assert book.drafted() == [("smith@example.com",)]


def test_the_one_just_shown_wins_with_the_address_that_they_used(book):
    book.add("Jo Smith", "smith@example.com")
    book.add("Jo Baker", "home@example.com", "baker@example.com")
    book.given(by(BAKER, "Gutters"))
    talk = Talk(book.world, "native")
    talk.say("any mail on gutters?", call("search_mail", query="gutters"), "There is one.")
    talk.say("write to Jo", *[call("draft_email", to="Jo", **LETTER)] * 2, "Well.")
    assert book.drafted() == [("baker@example.com",)]


def test_someone_with_only_a_number_is_asked_about(book):
    book.add("Jo Smith", phones=("07700 900123",))
    lack = "I have a number for Jo Smith, 07700 900123, but no mail address. What is it?"
    assert write(talk := Talk(book.world, "planned"), "Jo").answer == lack
    book.add("Jo Baker", "baker@example.com")
    assert "Jo Smith (no mail address)" in write(talk := Talk(book.world, "planned"), "Jo").answer
    assert talk.say("the second one", plan(("choose", {"option": 2}))).answer == lack


def test_a_description_is_found_by_a_job_a_domain_or_a_guess(book):
    book.add("Dave Hill", "dave@example.com", title="Plumber")
    book.given(by("Bob <bob@roofers.example>"), by("Ann <ann@example.com>", "From your tiler"))
    for it in ("the plumber", "the roofer"):
        write(Talk(book.world, "planned"), it)
    assert book.drafted() == [("dave@example.com",), ("bob@roofers.example",)]
    assert "Do you mean ann@example.com?" in write(Talk(book.world, "planned"), "the tiler").answer


def test_who_was_removed_or_taken_off_does_not_come_back(book):
    book.given(by(SMITH), by(BAKER), by("Al <old@example.com>"))
    al, baker, _ = book.do(ListContacts())
    book.do(RemoveContact(baker.id))
    book.do(RemoveContact(book.add("Joanna", "smith@example.com").id))
    book.do(ChangeContact(al.id, Edit(emails=("new@example.com",)), drop=("OLD@example.com",)))
    book.given(by(SMITH), by("Jo B <baker@example.com>"), by("Al <old@example.com>"))
    assert [(it.emails, it.source) for it in book.do(ListContacts())] == [
        (("new@example.com",), None)
    ]


def test_people_do_not_crowd_out_what_a_question_is_about(book):
    book.add("Jo Smith", "smith@example.com", phones=("07700 900123",))
    book.given(*(by(f"Jo <jo{it}@example.org>", f"Lunch {it}") for it in range(12)))
    book.given(by(SMITH, "The roof"), event("Roof survey", 1))
    about = book.found("what did Jo say about the roof?")
    assert about[:2] == [("mail", "The roof"), ("event", "Roof survey")]
    for query in ("what did Jo say about the roof?", "Jo", "what did Jo say"):
        assert {it for it in book.found(query) if it[0] == "contact"} <= {("contact", "Jo Smith")}
    for query in ("What's Jo's number?", "Jo", "07700900123", "Jo's email address", "Smiht phone"):
        assert book.found(query)[0] == ("contact", "Jo Smith"), query


@pytest.mark.parametrize("style", ["planned", "native"])
def test_a_number_is_answered_from_the_search_and_a_wrong_one_is_not(book, style):
    book.add("Jo Smith", phones=("mobile: +447700900123",), birthday="1985-03-14")
    book.given(*(by(SMITH, f"Lunch {it}") for it in range(8)))
    query = {"query": "Jo's number"}
    look = plan(("look_up", query)) if style == "planned" else call("look_up", **query)
    right = "Jo's number is +44 7700 900 123."
    answer = Talk(book.world, style).say("What's Jo's number?", look, right)
    assert (answer.answer, answer.sources[0].kind) == (right, "contact")
    answer = Talk(book.world, style).say("What's Jo's number?", look, right.replace("123", "124"))
    assert "mobile phone +447700900123; birthday 14 March (born 1985)" in answer.answer
    assert "124" not in answer.answer


def test_a_gathered_person_is_untrusted_in_a_turn(book):
    book.add("Al Hill", phones=("5550100",))
    book.given(by(SMITH), by(BAKER))
    talk = Talk(book.world, "planned")
    write(talk, "Al")
    write(talk, "Jo")
    assert [it.carryover.source for it in talk.history] == [None, "mail"]


def test_a_number_may_be_regrouped_but_not_changed():
    assert unsupported("It is (555) 010-1234.", "phone 5550101234", NOW, ["it"]) == []
    assert unsupported("It is 555 010 1235.", "phone 5550101234", NOW, ["it"])


def test_a_life_lists_contacts():
    jo = {"name": "Jo", "phones": ["work: 5550100"], "birthday": NOW.date()}
    life = {"now": NOW, "zone": "UTC", "case": {"a": [{"say": "Hi"}]}, "contacts": [jo]}
    (kept,) = life_of("a", life).records
    assert (kept.numbers, kept.birthday) == ([("5550100", "work")], "2026-03-25")
    with pytest.raises(HiroError, match="the contact 'Jo': 'jo' is not an address"):
        life_of("a", {**life, "contacts": [{"name": "Jo", "emails": ["jo"]}]})
