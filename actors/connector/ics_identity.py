"""Groups components into events by UID, separating unrelated events that reuse one."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from actors.connector import ics_text
from actors.connector.ics_text import Block
from actors.connector.ics_versions import current_versions

#: METHODs that comment on an event without changing it, which only its organizer can do.
REMARKS = {
    "REPLY": "a reply to",
    "COUNTER": "a proposal to change",
    "DECLINECOUNTER": "a refusal to change",
    "REFRESH": "a request for",
}
#: How many events sharing a UID are compared for similarity. Exact matches are always found.
_CANDIDATES = 50


class _Traits(NamedTuple):
    title: str
    start: str
    organizer: str
    created: str
    sequence: int
    modified: str
    stamp: str
    is_new: bool

    @classmethod
    def of(cls, block: Block, *, is_new: bool) -> "_Traits":
        names = ("SUMMARY", "DTSTART", "ORGANIZER", "CREATED", "LAST-MODIFIED", "DTSTAMP")
        title, start, organizer, created, modified, stamp = (block.value(it) or "" for it in names)
        sequence = block.sequence
        return cls(title, start, organizer.lower(), created, sequence, modified, stamp, is_new)


def by_uid(found: Iterable[Block]) -> dict[str, list[Block]]:
    """Return each event's current components, by UID."""
    return {
        name: current_versions(versions)
        for uid, blocks in group_by_uid(found).items()
        for name, versions in split_reused_uid(uid, blocks, {}).items()
    }


def group_by_uid(found: Iterable[Block]) -> dict[str, list[Block]]:
    """Group event blocks by their stated UID, generating one where it is missing."""
    claims: dict[str, list[Block]] = {}
    for block in (it for it in found if it.kind == "VEVENT" and it.method not in REMARKS):
        if block.method == "CANCEL":
            block.put("STATUS", ":CANCELLED")
        if not (uid := block.value("UID")):
            block.put("UID", f":{(uid := f'hiro-{ics_text.digest(block.text)}')}")
        elif block.method == "ADD" and block.is_main and block.value("RRULE"):
            block.put("UID", f":{(uid := _own_uid(uid, block))}")
        elif block.method == "ADD" and block.is_main and block.value("DTSTART"):
            block.put("RECURRENCE-ID", block.line("DTSTART"))
        claims.setdefault(uid, []).append(block)
    return claims


def split_reused_uid(
    uid: str, blocks: list[Block], kept: Mapping[str, list[Block]]
) -> dict[str, list[Block]]:
    """Split blocks sharing `uid` into distinct events, each with its own UID. `kept` holds the
    stored events that came with `uid`."""
    if len(blocks) == 1 and not kept:
        return {uid: blocks}
    events = {
        name: [_Traits.of(it, is_new=False) for it in parts if it.is_main]
        for name, parts in kept.items()
    }
    exactly = {(it.title, it.start): name for name, known in events.items() for it in known}
    mains = [(it, _Traits.of(it, is_new=True)) for it in blocks if it.is_main]
    names: dict[int, str] = {}
    # Exact matches first, so that no other block is mistaken for an update to their event.
    for block, traits in sorted(mains, key=lambda it: (it[1].title, it[1].start) not in exactly):
        alike = {
            name: any(it.title == traits.title or it.start == traits.start for it in known)
            for name, known in islice(events.items(), _CANDIDATES)
            if not any(_are_unrelated(it, traits) for it in known)
        }
        unused = _own_uid(uid, block) if uid in events else uid
        nearest = max(alike, key=alike.__getitem__, default=unused)
        name = exactly.get((traits.title, traits.start)) or nearest
        names[id(block)] = exactly[traits.title, traits.start] = name
        events.setdefault(name, []).append(traits)
    # An exception goes with the series of its own calendar, or else with any.
    series = {id(it.settings): names[id(it)] for it, _ in mains[::-1] if it.value("RRULE")}
    earlier = (name for name, parts in kept.items() if any(it.value("RRULE") for it in parts))
    usual = next(earlier, next(iter(series.values()), uid))
    apart: dict[str, list[Block]] = {}
    for block in blocks:
        if (name := names.get(id(block)) or series.get(id(block.settings), usual)) != uid:
            block.put("UID", f":{name}")
        apart.setdefault(name, []).append(block)
    return apart


def may_answer(block: Block, event: Block) -> bool:
    """Guess whether `block`, lacking a METHOD, is a reply: one attendee and no later SEQUENCE."""
    if not (block.is_main and event.is_main) or block.sequence > event.sequence:
        return False
    organizers = {(it.value("ORGANIZER") or "").lower() for it in (block, event)} - {""}
    return len(organizers) < 2 and len(re.findall(r"(?im)^ATTENDEE\b", block.bare().text)) == 1


def first_uid(name: str) -> str:
    """Return the original UID, without the suffix that `_own_uid` adds."""
    return re.sub(r"-[0-9a-f]{32}\Z", "", name)


def _own_uid(uid: str, block: Block) -> str:
    own = ics_text.digest(f"{block.value('DTSTART')} {block.value('SUMMARY')}")
    return f"{uid}-{own}"


def _are_unrelated(one: _Traits, other: _Traits) -> bool:
    def differ(name: str) -> bool:
        mine, theirs = getattr(one, name), getattr(other, name)
        return bool(mine and theirs and mine != theirs)

    if differ("title") and differ("start") and differ("organizer"):
        return True
    if one.sequence != other.sequence:
        return False
    if differ("title") and differ("start"):
        return not (one.created and one.created == other.created and differ("modified"))
    # One import rarely holds two versions of an event with nothing to mark them as such.
    if not (one.is_new and other.is_new) or one.modified != other.modified:
        return False
    if differ("stamp"):
        return differ("start") and not (one.organizer and other.organizer)
    return differ("start") or (differ("title") and not one.organizer)
