import pytest

from store.assistant.text_similarity import Likeness

NOTE = "# Boiler\nIt was serviced in May by Núria, who wants the flue swept before the winter."


@pytest.mark.parametrize(
    ("topic", "text", "line", "found"),
    [
        ("dentist", "Dr Lee", "I saw dr. LEE today", "anywhere"),
        ("dentist", "Dr Lee", "Ask Lee", "near"),
        ("dentist", "Dr Lee", "A train to Leeds", "nowhere"),
        ("dentist", "My dentist is Dr Lee", "Who is my dentist?", "nowhere"),
        ("", "The user's sister is Ottilie", "Ottilie is my sister", "anywhere"),
        ("", "I am allergic to peanuts", "Then no peanut sauce", "near"),
        ("", "I prefer quiet morning meetings", "Good morning", "nowhere"),
        ("safe", "Left twice, then zebra4711", "is it Zebra4711?", "anywhere"),
        ("smoker", "yes", "yes", "near"),
        ("smoker", "yes", "Smoker: yes", "anywhere"),
        ("歯医者", "田中先生", "歯医者は田中先生です", "anywhere"),
        ("", "김민수", "김민수에게 전화해", "anywhere"),
        ("", NOTE, '"it was serviced in may by someone"', "anywhere"),
        ("", NOTE, "Nuria did.", "near"),
        ("", NOTE, "Have the flue swept.", "near"),
        ("", NOTE, "It was cold in the winter.", "nowhere"),
    ],
)
def test_a_quotation_counts_anywhere_and_a_hint_only_near_one(topic, text, line, found):
    likeness = Likeness([text], topic)
    near = "near" if likeness.is_hinted(line) else "nowhere"
    assert ("anywhere" if likeness.is_quoted(line) else near) == found
    assert likeness.may_be_in(line) or found == "nowhere"
