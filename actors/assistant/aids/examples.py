"""Loads the labelled examples. Support a new phrasing by adding an example, never a regex."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from actors.assistant.tools.registry import Registry
from actors.assistant.tools.tool import Example, examples_in
from protocol.completion import Call
from protocol.feedback import Lesson

#: Plan steps that are not tools: answer in words, and pick an option in Hiro's question.
REPLY = "reply"
CHOOSE = "choose"
#: The step that rewrites a request in plain words, using one of the owner's lessons.
RESTATE = "restate"
#: Label for requests that no tool can carry out. They are answered in words.
UNABLE = "unable"
#: Label for questions that need live information, such as the weather.
UNKNOWABLE = "unknowable"
#: Label for requests to import, export or follow files, which a turn cannot do.
FILES = "files"
IN_WORDS = (REPLY, UNABLE, UNKNOWABLE, FILES)
#: The argument of a draft that revises the last one.
REVISES = "correction"
#: Label for answers that claim an action was taken.
CLAIM = "claims"
#: Label for answers that state a fact about the owner's life.
PERSONAL = "personal"
#: Each answer label, mapped to the label of its negative examples.
_UNLIKE = {CLAIM: "others", PERSONAL: "general"}
#: Labels for wordings that pick from a list just shown, or refer to something said earlier.
PICKS, POINTS = "picks", "points"


@cache
def bank(registry: Registry) -> tuple[Example, ...]:
    of_tools = (it for tool in registry.tools.values() for it in tool.examples())
    return *of_tools, *(it for name in IN_WORDS for it in examples_in("chat", name))


@cache
def ordinary_words(registry: Registry) -> frozenset[str]:
    """Return words that are not names: lower-case words in the examples, and answer openers."""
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


def beside_more_tools() -> list[tuple[str, str, list[Call]]]:
    """Worked examples: an MCP tool that is shown, a request, and its steps."""
    return [
        (it["tool"], it["say"], [Call(step.pop("tool"), step) for step in it["steps"]])
        for it in _read("more_tools")["example"]
    ]


def answers(kind: str) -> list[Example]:
    known = _read("answers")
    return [Example(it, (Call(name, {}),)) for name in (kind, _UNLIKE[kind]) for it in known[name]]


def references() -> list[tuple[str, str]]:
    """Return example wordings, each labelled with how it refers to its subject."""
    return [(it, kind) for kind, texts in _read("references").items() for it in texts]


def dialogue(registry: Registry) -> list[tuple[str, list[Call], str]]:
    """Return the few-shot dialogue that opens every planning prompt: request, steps and result."""
    turns = [
        (it["say"], [Call(step.pop("tool"), step) for step in it["steps"]], it.get("result", ""))
        for it in _read("dialogue")["turn"]
    ]
    known = {*registry.tools, REPLY, CHOOSE}
    return [turn for turn in turns if all(step.name in known for step in turn[1])]


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text(encoding="utf-8"))
