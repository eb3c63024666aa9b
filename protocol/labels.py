"""The labels under which the terminal and the web app show names from the code."""

import re

_NAMES = {"Claim": "Fact", "CalendarEvent": "Event", "due_at": "Time", "at": "When", "via": "From"}


def words(name: str) -> str:
    """Turn a class, tool or field name into a readable label."""
    spaced = re.sub(r"(?<=[a-z])([A-Z])", r" \1", name).replace("_", " ")
    return _NAMES.get(name) or spaced.replace("Claim", "fact").capitalize()
