"""Extracts a Markdown note's metadata: front matter, heading, aliases and date."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import yaml

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_MAX_FRONT_MATTER = 20_000
_HEADING = re.compile(r"\s*#[ \t]+(.+)")
#: Logseq's properties of a page are its first lines, in a bullet or not.
_PROPERTIES = re.compile(r"\s*(?:- )?(?:[ \t]*[\w-]+::.*\n?)+")
_DATE = re.compile(r"(?<!\d)(\d{4})[-_./]?(\d\d)[-_./]?(\d\d)(?!\d)")


class Described(NamedTuple):
    #: Each key in lower case, with its values as they were written.
    fields: dict[str, list[str]]
    body_at: int
    heading: str

    def first(self, *keys: str) -> str:
        return next((value for key in keys for value in self.fields.get(key, ())), "")


def describe(text: str) -> Described:
    """Parse front matter and heading. Non-mapping front matter stays in the searchable body."""
    fields: dict[str, list[str]] = {}
    body_at = 0
    if front := _FRONT_MATTER.match(text, 0, _MAX_FRONT_MATTER):
        try:
            # This loader leaves every value as text, and builds no object.
            matter = yaml.load(front[1] or "{}", yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            # People write `title: Plans: May`, which is not YAML.
            matter = dict(re.findall(r"(?m)^(\w+)[ \t]*:[ \t]*(.*\S)", front[1]))
        if isinstance(matter, dict):
            fields = {str(key).lower(): _values(value) for key, value in matter.items()}
            body_at = front.end() if sum(map(len, fields.values())) >= _size(matter) else 0
    heading = _HEADING.match(text, front.end() if front else 0)
    return Described(fields, body_at, heading[1] if heading else "")


def logseq_aliases(text: str) -> tuple[str, ...]:
    """Return the aliases in a Logseq property such as `alias:: Jo, [[Vale, Jo]]`."""
    properties = _PROPERTIES.match(text, 0, _MAX_FRONT_MATTER)
    values = re.findall(r"(?im)^[ \t-]*alias(?:es)?::(.*)", properties[0]) if properties else []
    names = re.findall(r"\[\[([^\[\]]+)\]\]|([^,\[\]#\s][^,\[\]]*)", ",".join(values))
    return tuple(linked or plain for linked, plain in names)


def date_in(text: str) -> date | None:
    """Find a year-first date. Other orders, such as 01/02, are ambiguous."""
    with suppress(ValueError):
        return date(*map(int, found.groups())) if (found := _DATE.search(text)) else None
    return None


def _values(value: object) -> list[str]:
    return [it for it in (value if isinstance(value, list) else [value]) if isinstance(it, str)]


def _size(matter: dict[object, object]) -> int:
    """Count all values, to detect nested ones that `fields` omits and search would lose."""
    return sum(len(it) if isinstance(it, list) else 1 for it in matter.values())
