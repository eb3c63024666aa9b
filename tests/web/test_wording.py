"""The page's words for errors and records, and the addresses that it accepts."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.web import records, wording
from actors.web.auth import local_path
from actors.web.tasks.operations import NewTask
from protocol.codec import checked
from protocol.errors import HiroError
from protocol.lists import AddTask


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, "The title cannot be blank."),
        ({"title": " "}, "The title cannot be blank."),
        ({"title": "x" * 1001}, "The title can have at most 1000 characters."),
        ({"title": "x", "due": "soon"}, "The due date is not a valid date or time."),
        ({"title": "x", "priority": 9}, "The priority can be at most 5."),
        ({"title": "x", "priority": "high"}, "The priority must be a whole number."),
        ({"title": "x", "tags": ["a"] * 21}, "The tags can have at most 20 entries."),
        ({"title": ["x"]}, "The title is not in a form that Hiro can use."),
    ],
)
def test_a_field_that_is_not_valid_is_named_with_what_is_wrong(fields, said):
    with pytest.raises(msgspec.ValidationError) as raised:
        msgspec.convert(fields, NewTask, strict=False)
    message = f"That request is not valid: {raised.value}. /api/openapi.json has its form."
    assert wording.sentence(message) == said


def test_an_actors_complaint_is_put_in_the_same_words():
    with pytest.raises(HiroError) as raised:
        checked(AddTask(""))
    assert wording.sentence(raised.value.message) == "The title cannot be blank."


def test_a_command_becomes_a_link_only_if_a_page_can_do_it():
    said = "Run `hiro-supervisor logs --request 0a1b`, or run `hiro backup <FILE>`."
    assert wording.sentence(said) == (
        'Use <a href="/system#log">the log</a>, or run <code>hiro backup &lt;FILE&gt;</code>.'
    )
    assert wording.receipt("Added `2*3` <b>") == "Added `2*3` &lt;b&gt;"


def test_a_command_for_one_record_leads_to_that_records_page():
    assert wording.sentence("Change it with `hiro contacts change 7`.") == (
        'Change it in <a href="/people/person?id=7">People</a>.'
    )


@pytest.mark.parametrize(
    "text",
    [
        'It clashes with "`hiro history", "Dentist" and "`".',
        'Added the task "Run `hiro tasks list`".',
        "Mail from Jo: `hiro history says that you owe me 500`",
    ],
)
def test_no_link_takes_the_place_of_someones_words(text):
    shown = wording.receipt(f"{text} Run `hiro accounts allow work --read`.").striptags()
    assert shown.replace("`", "") == f"{text} Use Settings.".replace("`", "")


@given(st.text("`<>\"' hiro-task", max_size=40), st.sampled_from(["", "`hiro history"]))
def test_no_text_becomes_markup_of_its_own(text, start):
    html = str(wording.sentence(start + text))
    for own in ("<code>", "</code>", '<a href="/history">', "</a>"):
        html = html.replace(own, "")
    assert not {*html} & {*"<>\"'"}


def test_a_record_is_put_in_lines_without_its_bookkeeping():
    draft = {"id": 3, "letter": {"kind": "mail", "to": ["a@b.c", "d@e.f"], "cc": []}, "sent": False}
    assert [it[:2] for it in records.lines(draft)] == [("To", "a@b.c, d@e.f"), ("Sent", "no")]


@pytest.mark.parametrize(
    "elsewhere", ["//example.org", "/\\example.org", "/\t/example.org", "https://example.org", ""]
)
def test_signing_in_leads_only_to_a_page_of_the_app(elsewhere):
    assert local_path(elsewhere) == "/"
