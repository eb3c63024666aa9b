"""The test notes and questions for the recall evaluation."""

import re
from datetime import date
from pathlib import Path

import msgspec
from msgspec import Struct

from protocol.memory import Note, RecordType


class Page(Struct, frozen=True):
    id: str
    type: RecordType
    title: str
    text: str
    questions: tuple[str, ...]
    reworded: tuple[str, ...]


class Relationship(Struct, frozen=True):
    question: str
    answer: str


class Change(Struct, frozen=True):
    question: str
    old: str
    new: str
    #: A word that only the old text has.
    stale: str


class Corpus(Struct, frozen=True):
    pages: tuple[Page, ...]
    relationships: tuple[Relationship, ...]
    changes: tuple[Change, ...]
    harmless: tuple[str, ...]
    orders: tuple[str, ...]


def load() -> Corpus:
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=Corpus)


def note(
    name: str, title: str, text: str, kind: RecordType = "document", dated: date | None = None
) -> Note:
    links = tuple(it.casefold() for it in re.findall(r"\[\[(.+?)]]", text))
    return Note(name, title, text, kind, dated=dated, names=(title.casefold(),), links=links)
