"""The check of an answer's particulars against its sources."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.assistant.aids.examples import ordinary_words
from actors.assistant.answering.checking import unsupported
from actors.assistant.tools.registry import BUILT_IN

TODAY = datetime(2026, 12, 29, 8).astimezone()
SOURCE = """Mail from Pixel Studio <billing@pixel.example>: invoice INV-2041 for GBP 4,380.00 is
due on 8 January 2027. The budget is 120k. Call Dr Shah on 07700 900456, or join
https://zoom.example/j/555123 at 7pm. Hotel Amano, London, 6-7 Feb, check-in from 15:00.
Three rooms."""


def wrong(words):
    return unsupported(words, SOURCE, TODAY, ordinary_words(BUILT_IN))


@pytest.mark.parametrize(
    "words",
    [
        "You owe Pixel Studio £4,380, due Friday 8 January.",
        "It's 4380 pounds by Jan 8th, 2027 (2027-01-08, or 8/1).",
        "According to Pixel's mail, the budget is 120,000.",
        "**Amount due:** £4,380.00\n1. Reference: inv-2041",
        "Join at 19:00: https://zoom.example/j/555123.",
        "Dr. Shah's number is 07700900456, and the address billing@pixel.example.",
        "You stay at the Hotel Amano from 6 February to 7 February, from 3 PM, in 3 rooms.",
        "Die Rechnung beträgt 4.380,00 £ und ist am 8. Januar fällig.",
        "La factura vence el viernes 8 de enero.",
        "Heads up: it is due in 10 days, at pixel.example. Laut Rechnung sind das 4 380 £.",
        "Yes. I can't tell more, as you may know.",
    ],
)
def test_what_a_source_says_may_be_said_in_any_spelling(words):
    assert wrong(words) == []


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ("You owe £150.", "150"),
        ("You owe £4,830.", "4,830"),
        ("You owe £438.", "438"),
        ("You owe $4,380.", "$"),
        ("It is due on 7 January.", "7 January"),
        ("It is due in March.", "March"),
        ("It is due on Saturday 8 January.", "Saturday 8 January"),
        ("It is due on Monday.", "Monday"),
        ("It is due tomorrow.", "tomorrow"),
        ("Sie ist am 9. Januar fällig.", "9. Januar"),
        ("It starts at 7am.", "7am"),
        ("It starts at 19:30.", "19:30"),
        ("Join https://zoom.example/j/555.", "https://zoom.example/j/555"),
        ("Write to pay@pixel.example.", "pay@pixel.example"),
        ("The reference is X7K2QP.", "X7K2QP"),
        ("Call 07700 900457.", "900457"),
        ("You stay at the Hilton.", "Hilton"),
        ("Hilton is where you stay.", "Hilton"),
        ("Das ist das Hotel Adlon und nicht mehr.", "Adlon"),
        ("It is the Hotel Amani.", "Amani"),
        ("Emily sent it.", "Emily"),
        ("See amano-hotel.com for more.", "amano-hotel.com"),
        ("It is two hundred pounds.", "hundred"),
        ("It is for 29 nights.", "29"),
        ("It is due in 12 days.", "12"),
        ("There are five rooms.", "five"),
    ],
)
def test_a_particular_that_is_in_no_source_is_caught(words, fault):
    assert wrong(words) == [fault]


@pytest.mark.parametrize("rest", ["", ":01Z", ":01.25+13:00", ":01-0800"])
def test_a_timestamp_supports_its_day_and_time_but_not_its_offset(rest):
    words = "It is 2:48 PM, or 14:48, on 4 January, and not 13:00."
    source = f'{{"datetime":"2027-01-04T14:48{rest}"}}'
    assert unsupported(words, source, TODAY, ()) == ["13:00"]


@given(st.text("019 .,:/-@amphkMayJunT$\n", max_size=60) | st.text(max_size=60))
def test_any_text_can_be_checked(text):
    assert isinstance(unsupported(text, text[::-1], TODAY, ()), list)


def test_a_number_may_be_spelt_in_the_language_of_its_source():
    found = unsupported("Bring four or five.", "Apporte quatre chaises", TODAY, {"bring"})
    assert found == ["five"]
    assert unsupported("Pay eleven.", "The fee is paid once.", TODAY, {"pay"}) == ["eleven"]
