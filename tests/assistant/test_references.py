"""How a wording refers to its subject. None of these is among the examples."""

import pytest

from actors.assistant.aids.references import picks_from_a_list, points_back


@pytest.mark.parametrize(
    ("text", "points", "picks"),
    [
        ("their deadline", True, False),
        ("it runs out", True, False),
        ("ok can you add that to my list for later", True, False),
        ("when is the dentist one", False, True),
        ("where is the one with jo", False, True),
        ("the invoice is due", False, False),
        ("book lunch with marta this friday at 1", False, False),
    ],
)
def test_a_wording_names_its_subject_or_leans_on_the_conversation(text, points, picks):
    assert (points_back(text), picks_from_a_list(text)) == (points, picks)
