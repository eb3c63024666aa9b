"""Edits an event's organizer and attendees, and the owner's answer."""

from collections.abc import Collection, Iterable
from typing import Any

from actors.connector.ics_details import OWN_ANSWER, address_of, answer_in, listed
from protocol.agenda import Rsvp
from protocol.errors import Code, HiroError

STATUS: dict[Rsvp, str] = {"accept": "ACCEPTED", "decline": "DECLINED", "maybe": "TENTATIVE"}


def organize(event: Any, organizer: str) -> None:
    if organizer and "ORGANIZER" not in event:
        event.add("ORGANIZER", f"mailto:{organizer}")
        _add(event, organizer, {"PARTSTAT": "ACCEPTED"})


def invite(event: Any, addresses: Iterable[str], *, tells: bool) -> None:
    """Add attendees. Unless `tells`, ask the server not to notify them, as the approval stated."""
    how = {"PARTSTAT": "NEEDS-ACTION", "RSVP": "TRUE"} if tells else {"SCHEDULE-AGENT": "NONE"}
    for address in addresses:
        _add(event, address, how)


def uninvite(event: Any, addresses: Iterable[str]) -> None:
    gone, people = {it.lower() for it in addresses}, listed(event, "ATTENDEE")
    event.pop("ATTENDEE", None)
    for it in (it for it in people if address_of(it) not in gone):
        event.add("ATTENDEE", it)


def answer(events: list[Any], me: Collection[str], given: Rsvp, *, on_a_server: bool) -> None:
    """Set the owner's answer. Imported files rarely identify the owner, so it may go in the
    OWN_ANSWER property instead."""
    hosts = [address_of(it) for event in events for it in listed(event, "ORGANIZER")]
    if not hosts or hosts[0] in me:
        raise HiroError(Code.INVALID, "That is your own event, and no invitation to answer.")
    asked = [it for it in events if _own(it, me) or not on_a_server]
    if not asked:
        raise HiroError(
            Code.INVALID,
            "None of its guests has an address that I know as yours. Connect the calendar again "
            "with --address.",
        )
    if all(answer_in(it, me) == STATUS[given] for it in asked):
        raise HiroError(Code.INVALID, "That is your answer already.")
    for event in asked:
        event.pop(OWN_ANSWER, None)
        for person in _own(event, me):
            person.params["PARTSTAT"] = STATUS[given]
            person.params.pop("RSVP", None)
        if not _own(event, me):
            event.add(OWN_ANSWER, STATUS[given])


def _own(event: Any, me: Collection[str]) -> list[Any]:
    return [it for it in listed(event, "ATTENDEE") if address_of(it) in me]


def _add(event: Any, address: str, parameters: dict[str, str]) -> None:
    if not _own(event, {address.lower()}):
        event.add("ATTENDEE", f"mailto:{address}", parameters=parameters)
