"""The bank of examples. A new phrasing is a new example, and never a new pattern."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Example, examples_in
from protocol.completion import Call
from protocol.feedback import Lesson

#: A plan's steps that are no tools: answer in words, and answer Hiro's own question.
REPLY = "reply"
CHOOSE = "choose"
#: The step that puts a request in plain words, by one of the owner's lessons.
RESTATE = "restate"
#: Examples of orders that no tool can carry out. A plan answers those in words too.
UNABLE = "unable"
#: Examples of questions about the world as it is now, such as the weather.
UNKNOWABLE = "unknowable"
#: Examples of orders to import, export or follow the owner's files, which no turn touches.
FILES = "files"
IN_WORDS = (REPLY, UNABLE, UNKNOWABLE, FILES)
#: The argument of a draft that revises the last one.
REVISES = "correction"
#: Examples of answers that say an action was taken.
CLAIM = "claims"
#: Examples of answers that state a fact of the owner's life.
PERSONAL = "personal"
#: Each, with the examples from which it is to be told apart.
_UNLIKE = {CLAIM: "others", PERSONAL: "general"}
#: Wordings that pick from a list just shown, and that point back at something said.
PICKS, POINTS = "picks", "points"


@cache
def bank(registry: Registry) -> tuple[Example, ...]:
    of_tools = (it for tool in registry.tools.values() for it in tool.examples())
    return *of_tools, *(it for name in IN_WORDS for it in examples_in("chat", name))


@cache
def ordinary_words(registry: Registry) -> frozenset[str]:
    """Those that the examples write in lower case, and those with which an answer may open."""
    said = [it.text for it in answers(CLAIM)]
    texts = [*said, *(it.text for it in (*bank(registry), *answers(PERSONAL)))]
    words = {it for text in texts for it in re.findall(r"\b[^\W\d_]+\b", text) if it.islower()}
    openers = (re.split(r"\W", it.lstrip("¿¡"))[0].lower() for it in said)
    return frozenset([*words, *openers, *_read("answering")["openers"].split()])


def answering() -> list[tuple[list[str], list[str], str, str]]:
    """Worked examples: records, earlier questions, a question and its answer."""
    examples = _read("answering")["example"]
    return [(it["records"], it.get("earlier", []), it["say"], it["answer"]) for it in examples]


def steps_in_full(table: str) -> list[tuple[str, str, Call]]:
    """Worked examples: what was in view, a request, and its step in full."""
    examples = _read("answering")[table]
    return [
        (it.get("seen", ""), it["say"], Call(it["step"].pop("tool"), it["step"])) for it in examples
    ]


def restatings() -> list[tuple[Lesson, str, str]]:
    """Worked examples: a lesson, a new request, and that in plain words."""
    examples = _read("restating")["example"]
    return [(Lesson(it["said"], it["meant"]), it["say"], it["plain"]) for it in examples]


def answers(kind: str) -> list[Example]:
    known = _read("answers")
    return [Example(it, (Call(name, {}),)) for name in (kind, _UNLIKE[kind]) for it in known[name]]


def references() -> list[tuple[str, str]]:
    """Wordings, each with how it refers to its subject."""
    return [(it, kind) for kind, texts in _read("references").items() for it in texts]


def dialogue(registry: Registry) -> list[tuple[str, list[Call], str]]:
    """What every plan's prompt opens with: requests, their steps, and perhaps what came of them."""
    turns = [
        (it["say"], [Call(step.pop("tool"), step) for step in it["steps"]], it.get("result", ""))
        for it in _read("dialogue")["turn"]
    ]
    known = {*registry.tools, REPLY, CHOOSE}
    return [turn for turn in turns if all(step.name in known for step in turn[1])]


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text(encoding="utf-8"))
