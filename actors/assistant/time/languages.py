"""Translates time phrases into the English grammar's words, using only vocabulary.toml."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from actors.assistant.time import names

_Forms = list[tuple[re.Pattern[str], str]]
_WORD = re.compile("[a-z]+")
#: "17h30" is a time in most of them, with no word to tell which. "2h" alone is a length.
_WITH_AN_H = re.compile(r"(?!^[1-6] ?h$)(?<!\d)\d\d? ?h(?:\d\d)?\b")


class _Language(NamedTuple):
    before: _Forms
    phrases: re.Pattern[str]
    english: dict[str, str]
    after: _Forms
    words: frozenset[str]

    def translate(self, text: str) -> str:
        text = self.phrases.sub(lambda it: self.english[it[0]], _rewritten(text, self.before))
        return _rewritten(" ".join(text.split()), self.after)


def translations(text: str) -> Iterator[str]:
    """Yield translations from the best-matching languages.
    `text` must be lower-case and unaccented."""
    words = _WORD.findall(text)
    known = [sum(word in it.words for word in words) for it in _languages()]
    if max(known) or _WITH_AN_H.search(text):
        best = (it for it, count in zip(_languages(), known, strict=True) if count == max(known))
        yield from dict.fromkeys(it.translate(text) for it in best)


@cache
def meanings() -> dict[str, set[str]]:
    """Map every foreign word to its possible English meanings."""
    found: dict[str, set[str]] = {}
    for language in _languages():
        for word in language.words:
            found.setdefault(word, set()).add(language.english.get(word, word))
    return found


@cache
def vocabulary() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))


def _rewritten(text: str, forms: _Forms) -> str:
    for pattern, result in forms:
        text = " ".join(pattern.sub(result, text).split())
    return text


def _forms(*tables: dict[str, Any], stage: str) -> _Forms:
    pieces = vars(names) | vocabulary()["pieces"]
    return [
        (re.compile(re.sub("<([A-Z]+)>", lambda it: pieces[it[1]], pattern)), result)
        for table in tables
        for pattern, result in table.get(stage, ())
    ]


@cache
def _languages() -> list[_Language]:
    shared, found = vocabulary()["shared"], []
    for table in vocabulary()["language"].values():
        english = {it: word for word, said in table["words"].items() for it in said.split(", ")}
        for start, listed in table["counting"].items():
            for count, said in enumerate(listed.split(), int(start)):
                english |= dict.fromkeys(said.split("/"), str(count))
        longest_first = "|".join(sorted(english, key=len, reverse=True))
        found.append(
            _Language(
                _forms(shared, table, stage="before"),
                re.compile(rf"(?<![a-z/_])(?:{longest_first})(?![a-z/_])"),
                english,
                _forms(table, shared, stage="after"),
                frozenset(_WORD.findall(f"{longest_first} {table.get('also', '')}")),
            )
        )
    return found
