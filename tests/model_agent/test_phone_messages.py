"""A text of any length, in messages that a chat service takes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.connector.matrix import _defanged
from actors.model_agent.phone_chat.outbox import MAX_PIECES, MESSAGE_LENGTH, in_pieces
from protocol.message import Update

runs = st.builds(
    str.__mul__, st.sampled_from(["a", "😀", " ", "\n", "word "]), st.integers(0, 1500)
)
parts = st.builds(
    Update, st.just("text"), st.lists(runs, max_size=3).map("".join), is_receipt=st.booleans()
)


def marked(parts):
    return [(char, it.is_receipt) for it in parts for char in "".join(it.text.split())]


@given(st.lists(parts, max_size=4))
def test_each_piece_fits_and_nothing_is_lost_unsaid(given_parts):
    pieces = in_pieces(given_parts)
    for piece in pieces:
        assert all(it.text.strip() for it in piece)
        assert len("\n".join(it.text for it in piece).encode("utf-16-le")) <= 2 * MESSAGE_LENGTH
    kept, whole = marked(it for piece in pieces[:MAX_PIECES] for it in piece), marked(given_parts)
    assert kept == whole[: len(kept)]
    assert (kept != whole) == (len(pieces) > MAX_PIECES)


def test_a_huge_text_ends_by_saying_where_the_rest_is():
    *_, (last,) = in_pieces([Update("text", "word " * 1_000_000)])
    assert "web app" in last.text and last.is_receipt


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("See secret.evil.example.", "See secret[.]evil[.]example."),
        ("(www.evil.example?q=1)", "(www[.]evil[.]example?q=1)"),
        ("http://jo@10.0.0.1/a", "http[:]//jo@10[.]0[.]0[.]1/a"),
        ("evil\u3002example/a", "evil[\u3002]example/a"),
        ("jo@example.com, 4.5/5 at 10:00/11:00, e.g. now", None),
    ],
)
def test_no_link_goes_whole_to_matrix_and_nothing_else_is_touched(text, sent):
    assert _defanged(text) == (sent or text)
