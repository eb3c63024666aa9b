"""Turns a mailed invitation into an entry in the owner's calendar, without notifying anyone."""

import re
from collections.abc import Iterator
from typing import Any

import icalendar
from msgspec.structs import replace

from actors.connector import ics_details, ics_identity, ics_text
from actors.connector.ics import Reader
from actors.connector.ics_text import Block
from actors.connector.ics_versions import current_versions
from protocol.calendar_jobs import Adopt, Weighed, WeighInvitation
from protocol.connector import Order, Report
from protocol.errors import Code, HiroError

#: The only properties copied from an invitation. An alarm, for one, can make a server send mail.
_KEPT = re.compile(
    rf"(?i)(?:{ics_text.TIMES}|UID|DTSTAMP|CREATED|LAST-MODIFIED|SEQUENCE|STATUS|TRANSP|CLASS"
    "|SUMMARY|LOCATION|GEO|DESCRIPTION|X-ALT-DESC|URL|CATEGORIES|CONFERENCE|X-GOOGLE-CONFERENCE"
    "|X-MICROSOFT-CDO-ALLDAYEVENT)[;:][^\r]*"
)
_PERSON = re.compile(r"(?im)^(?:ORGANIZER|ATTENDEE)[;:].*")
_ADDRESS = re.compile(r"[\w.+'%=&-]+@[\w.-]+")
_MAX_PEOPLE = 200


def weigh(order: Order, job: WeighInvitation) -> Iterator[Report]:
    reader = Reader(order)
    reader.addresses = job.edit.own
    text = adopted(job.kept, job.edit)
    events = _events(text)
    yield Weighed(
        reader.whole(job.kept).occurrences if job.kept else (),
        reader.whole(text).occurrences,
        next(filter(None, map(_organizer, events)), ""),
        next(filter(None, (it.value("RRULE") for it in events)), ""),
        len(ics_identity.group_by_uid(list(ics_text.blocks(job.edit.ics)))) - 1,
    )


def adopted(kept: str | None, edit: Adopt) -> str:
    """Merge the invitation into `kept`, the stored entry with its UID. Older versions lose."""
    offered, *_ = ics_identity.group_by_uid(list(ics_text.blocks(edit.ics))).values()
    old, own = _events(kept or ""), {it.lower() for it in edit.own}
    if not all(it.is_whole for it in offered):
        raise HiroError(Code.INVALID, "The invitation is cut short. Use `hiro calendar add`.")
    host = next(filter(None, map(_organizer, old)), "")
    if host in own:
        raise HiroError(Code.CONFLICT, f'"{old[0].title}" is your own event, and is left as it is.')
    # An organizer without an email address was omitted from the stored entry.
    named = {it for it in map(_organizer, offered) if old and (host or _ADDRESS.fullmatch(it))}
    for other in named - {"", host, *own}:
        raise HiroError(
            Code.DENIED,
            f'The mail names {other} as the organizer of "{old[0].title}", and your calendar does '
            "not. So it is left as it is.",
        )
    new = [_harmless(it.bare(), old, own) for it in offered]
    parts = current_versions([*old, *new])
    ended = next((it for it in parts if it.is_main and it.is_cancelled), None)
    if ended and any(it is ended for it in new) and any(it.is_main for it in old):
        # A cancellation may omit the event's details, and servers refuse an event with no start.
        parts = old
        for it in parts:
            it.put("STATUS", ":CANCELLED")
            it.put("SEQUENCE", f":{max(it.sequence, ended.sequence)}")
            for name in filter(ended.line, ("DTSTAMP", "LAST-MODIFIED")):
                it.put(name, ended.line(name))
    return ics_text.calendar_of(parts)


def _harmless(block: Block, old: list[Block], own: set[str]) -> Block:
    """Strip a block to safe properties, keeping the stored organizer and the owner's answer."""
    lines = list(filter(_KEPT.fullmatch, block.text.split("\n")))
    host, people = _organizer(block), ics_details.others(_people(block), ())
    before = next((it for it in old if _organizer(it)), None)
    if before is not None:
        same = (it for it in old if it.value("RECURRENCE-ID") == block.value("RECURRENCE-ID"))
        theirs = _PERSON.findall(next(same, before).bare().text)
        lines.append(f"ORGANIZER{before.line('ORGANIZER')}")
        lines += [it for it in theirs if not own.isdisjoint(ics_details.others(_read([it]), ()))]
        people = {it: name for it, name in people.items() if it not in own}
    elif _ADDRESS.fullmatch(host) and host not in own:
        lines.append(_person("ORGANIZER", host, people[host]))
    else:  # If the owner is the organizer, a server would invite whomever the sender listed.
        people = {}
    guests = [it for it in people.items() if it[0] != host and _ADDRESS.fullmatch(it[0])]
    lines += [_person("ATTENDEE", *it) for it in guests[:_MAX_PEOPLE]]
    return replace(block, text="\n".join(["BEGIN:VEVENT", *lines, "END:VEVENT", ""]))


def _person(role: str, address: str, name: str) -> str:
    """Build a person's line with SCHEDULE-AGENT=CLIENT, so servers send nothing (RFC 6638)."""
    plain = "".join(it for it in name if it.isprintable() and it not in '"\\^')
    return f"{role};SCHEDULE-AGENT=CLIENT" + f';CN="{plain}"' * bool(plain) + f":mailto:{address}"


def _events(text: str) -> list[Block]:
    return [it for it in ics_text.blocks(text) if it.kind == "VEVENT"]


def _organizer(block: Block) -> str:
    return next(map(ics_details.address_of, ics_details.listed(_people(block), "ORGANIZER")), "")


def _people(block: Block) -> Any:
    return _read(_PERSON.findall(block.bare().text))


def _read(lines: list[str]) -> Any:
    return icalendar.Event.from_ical("\n".join(["BEGIN:VEVENT", *lines, "END:VEVENT"]))
