import os

import pytest

from ops.reply_cache import CachedModel
from protocol.completion import Call, ChatMessage, Prompt, Reply
from protocol.errors import Code, HiroError


class Counting:
    context_tokens, calls, error = 99, 0, None

    def complete(self, prompt, on_text):
        self.calls += 1
        if self.error:
            raise self.error
        return Reply(str(self.calls), (Call("add_task", {"title": "é"}, "c1"),))


def ask(model, text="Hello", max_tokens=10):
    return model.complete(Prompt((ChatMessage("user", text),), max_tokens), lambda _: None)


def test_a_reply_is_kept_by_the_models_name_and_the_whole_prompt(tmp_path):
    first = ask(CachedModel(model := Counting(), "a", tmp_path))
    again = CachedModel(model, "a", tmp_path)
    assert (ask(again), again.hits, model.calls, again.context_tokens) == (first, 1, 1, 99)
    ask(again, "Other"), ask(again, max_tokens=11), ask(CachedModel(model, "b", tmp_path))
    assert (again.hits, model.calls) == (1, 4)


def test_neither_an_error_nor_a_damaged_file_is_a_reply(tmp_path):
    cached = CachedModel(model := Counting(), "a", tmp_path)
    model.error = HiroError(Code.MODEL, "Down.")
    with pytest.raises(HiroError):
        ask(cached)
    model.error = None
    ask(cached)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:9])
    assert [ask(cached).content for _ in range(2)] == ["3", "3"]


def test_what_was_used_longest_ago_makes_room(tmp_path):
    cached = CachedModel(Counting(), "a", tmp_path, max_bytes=3 * 4096)
    for text in "abc":
        ask(cached, text)
    for file in tmp_path.iterdir():
        os.utime(file, (1, 1))
    kept = [ask(cached, "a"), ask(cached, "d")]
    assert len(list(tmp_path.iterdir())) == 2
    assert [ask(cached, "a"), ask(cached, "d")] == kept
