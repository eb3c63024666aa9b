"""Parses time zones in phrases: "CET", "Eastern", "UTC+2", "Europe/London", "Tokyo time"."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

_CALLED = {
    "America/New_York": "et est edt eastern",
    "America/Chicago": "ct cst cdt central",
    "America/Denver": "mt mst mdt mountain",
    "America/Los_Angeles": "pt pst pdt pacific",
    "America/Anchorage": "akst akdt alaska",
    "America/Halifax": "ast adt atlantic",
    "America/Sao_Paulo": "brt",
    "Pacific/Honolulu": "hst hawaii",
    "Europe/London": "bst uk",
    "Europe/Lisbon": "wet west",
    "Europe/Berlin": "cet cest",
    "Europe/Athens": "eet eest",
    "Europe/Moscow": "msk",
    "Africa/Lagos": "wat",
    "Africa/Maputo": "cat",
    "Africa/Nairobi": "eat",
    "Africa/Johannesburg": "sast",
    "Asia/Kolkata": "ist india",
    "Europe/Dublin": "ist",
    "Asia/Jerusalem": "ist idt",
    "Asia/Riyadh": "ast",
    "Asia/Karachi": "pkt",
    "Asia/Shanghai": "cst china beijing",
    "Asia/Hong_Kong": "hkt",
    "Asia/Singapore": "sgt",
    "Asia/Seoul": "kst",
    "Asia/Tokyo": "jst japan",
    "Australia/Perth": "awst",
    "Australia/Adelaide": "acst acdt",
    "Australia/Sydney": "aest aedt",
    "Pacific/Auckland": "nzst nzdt",
}
NAMES = frozenset((*" ".join(_CALLED.values()).split(), "utc", "gmt"))
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]) ?(\d\d?)(?::?([0-5]\d))?")
_NAMED = re.compile(
    rf"""(?<!\S)(?:in\ )?\(?(?:(?:utc|gmt)\ ?[+-]\ ?\d\d?(?::?\d\d)?|\+\d\d(?::?\d\d)?
    |[a-z]+(?:/[a-z_]+)+|(?:{"|".join(sorted(NAMES))})(?:\ time)?|(?:my|local)\ time)\)?(?!\S)""",
    re.VERBOSE,
)


def take(text: str, now: datetime) -> tuple[str, str]:
    """The text without its zone, and the zone's name if there is one."""
    own = (rf"(?<= ){re.escape(it)}(?!\S)" for it in _abbreviations(now.tzinfo, now.year))
    found = _NAMED.search(text) or re.search("|".join(own), text)
    if found is None and " time" in text:
        runs = (re.search(rf"\b(?:[a-z]+ ){{{size}}}time\b", text) for size in (3, 2, 1))
        found = next((it for it in runs if it and it[0][:-5] in _places()), None)
    if found is None:
        return text, ""
    name = found[0].removeprefix("in ").strip("()").removesuffix(" time")
    return " ".join(f"{text[: found.start()]} {text[found.end() :]}".split()), name


def meant(name: str, wall: datetime, lasting: bool = False) -> list[tzinfo | None]:
    """Return every zone that `name` could mean at local time `wall`. People write "EST" all year,
    so in July it is New York time or an hour off; for something `lasting`, only New York time."""
    if name in ("", "my", "local", (wall.tzname() or "").lower()):
        return [wall.tzinfo]
    if name in ("utc", "gmt"):
        return [UTC]
    if own := _abbreviations(wall.tzinfo, wall.year).get(name):
        # In the hour that the clocks repeat, the abbreviation tells which of the two it is.
        is_repeated = wall.replace(fold=1).utcoffset() == own and not lasting
        return [timezone(own) if is_repeated else wall.tzinfo]
    if _OFFSET.fullmatch(name):
        return [stored(name)]
    found: list[tzinfo | None] = []
    for zone in (ZoneInfo(key) for key, names in _CALLED.items() if name in names.split()):
        offset = _abbreviations(zone, wall.year).get(name)
        found += [zone] if offset is None or lasting else [zone, timezone(offset)]
    if not found and name not in _places():
        raise ValueError(name)
    return found or [ZoneInfo(_places()[name])]


def stored(name: str) -> tzinfo:
    """The zone whose `str` is `name`."""
    if offset := _OFFSET.fullmatch(name.lower()):
        if int(offset[2]) > 14:
            raise ValueError(name)
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    return ZoneInfo(name)


def _abbreviations(zone: tzinfo | None, year: int) -> dict[str, timedelta | None]:
    seasons = (datetime(year, month, 15, tzinfo=zone) for month in (1, 4, 7, 10))
    return {(it.tzname() or "utc").lower(): it.utcoffset() for it in seasons}


@cache
def _places() -> dict[str, str]:
    keys = sorted(it for it in available_timezones() if "/" in it and not it.startswith("Etc"))
    cities = {it.rpartition("/")[2].replace("_", " ").lower(): it for it in keys}
    return cities | {it.lower(): it for it in keys}
