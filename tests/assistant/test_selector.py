"""What the selector learns from the bank. A bag of words stands in for the embedding model."""

import zlib

import numpy as np
import pytest

from actors.assistant.aids import selector
from actors.assistant.tools.registry import BUILT_IN, Registry

#: Of its own, so that no other test gets what was trained with the stand-in.
REGISTRY = Registry(*BUILT_IN.tools.values())


def embed(texts, keep=False):
    vectors = np.zeros((len(texts), 256), "<f4")
    for row, text in zip(vectors, texts, strict=True):
        for word in text.lower().split():
            row[zlib.crc32(word.encode()) % 256] += 1
    return [it.tobytes() for it in vectors]


@pytest.mark.parametrize(
    ("said", "tool", "argument", "value"),
    [
        ("who hasnt replied to my emails yet", "inbox", "only", "their_reply_owed"),
        ("show my unread mail", "inbox", "only", "unread"),
        ("add oat milk to my list", "add_task", "priority", False),
        ("book a review friday at 2pm, or at 4 if im busy", "create_event", "otherwise", True),
        ("draft a reply to Jo saying yes", "draft_email", "reply", True),
        ("list all my notes", "recall", "notes", "list"),
        ("open the note about the boiler", "recall", "notes", "read"),
    ],
)
def test_an_optional_argument_is_learnt_from_the_examples(said, tool, argument, value):
    assert selector.hint(said, REGISTRY, embed).arguments[tool][argument] == value


@pytest.mark.parametrize(
    ("said", "revises"),
    [
        ("add that i need it by the 3rd", True),
        ("actually make that tuesday", True),
        ("add eggs to my shopping list", False),
        ("draft an email to the vet about the jabs", False),
        ("ok send it", False),
    ],
)
def test_what_follows_a_draft_may_revise_it(said, revises):
    after, alone = (selector.hint(said, REGISTRY, embed, after_a_draft=it) for it in (True, False))
    assert (after.steps, alone.steps) == (1 if revises else None, None)


def test_a_revision_leaves_room_for_another_order():
    said = "make it a bit shorter and remind me to call the vet at 5pm"
    hint = selector.hint(said, REGISTRY, embed, after_a_draft=True)
    assert (hint.steps, [*hint.whole.scores]) == (2, ["draft_email", "set_reminder"])


def test_every_tool_finds_its_examples():
    assert [name for name, tool in BUILT_IN.tools.items() if not tool.examples()] == []
