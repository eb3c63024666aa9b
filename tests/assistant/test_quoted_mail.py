import pytest

from actors.assistant.rules.inbox import own_text
from protocol.agenda import Mail
from tests.support.turns import NOW

SAID = "On Mon, 23 Mar 2026 at 10:02, Jo Vale <jo@example.com> wrote:"
HEADERS = "Von: Jo Vale <jo@example.com>\nGesendet: Montag, 23. März 2026 10:02\nAn: Sam\n"


def own(text, subject="Re: Lunch", references=("<a@x>",)):
    return own_text(Mail(1, "sam@example.com", (), subject, text, NOW, references=references))


@pytest.mark.parametrize(
    "rest",
    [
        f"{SAID}\n> Lunch?\n>\n> Jo",
        f"{SAID}\n\nLunch?\n\nJo",
        "On Mon, 23 Mar 2026 at 10:02, Jo Vale <\njo@example.com> wrote:\n\n> Lunch?",
        "Le 23/03/2026 à 10:02, Jo Vale a écrit :\n> Lunch?",
        "Jo Vale writes:\n> Lunch?",
        f"> {SAID}\n>\n> Lunch?",
        f"{HEADERS}\nLunch?",
        f"-----Ursprüngliche Nachricht-----\n{HEADERS}\nLunch?",
        "________________\nFrom: Jo Vale\nSent: 23 March 2026 10:02\nTo: Sam\n\nLunch?",
        f"-- \nSam Carter\nWhy not visit us?\n\n{SAID}\n> Lunch?",
    ],
)
def test_quotations_and_signatures_are_left_out(rest):
    assert own(f"Yes, at one.\n\n{rest}") == "Yes, at one."


def test_answers_between_quoted_lines_stay():
    assert own(f"{SAID}\n> When?\nAt one.\n\n> Where?\nHere.") == "At one.\n\nHere."


@pytest.mark.parametrize(
    "text",
    [
        "For 23 March 2026 at 10:00, bring these:\nA pen",
        "Host: jo@example.com\nRoom: 4\nCode: 1234",
        "--------\nFrom: Lisbon\nTo: Porto\nSeat: 4",
    ],
)
def test_the_writers_own_lists_stay(text):
    assert own(text) == text


def test_what_is_forwarded_stays():
    forwarded = f"---------- Forwarded message ---------\n{HEADERS}\nThe code is 99."
    assert own(f"See this.\n-- \nSam\n{forwarded}", "Fwd: Door") == f"See this.\n{forwarded}"
