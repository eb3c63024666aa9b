"""Whom a mail or an event makes known. The store and the simulated world both go by this."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from protocol.people import Contact, is_an_email, name_words, printable

#: So much of a mail's text is looked at.
OPENING_CHARACTERS = 120
ROBOT = re.compile(
    r"(?i)(?<![a-z])(?:(?:no|do[-_.]?not|dont)[-_.]?reply|mailer-daemon|postmaster|bounces?)"
    r"(?![a-z])[^@]*@"
)
#: Rooms and shared calendars are listed as attendees.
_CALENDAR = re.compile(r"[@.]calendar\.google\.com$")
#: A word, and then only names: "Dear Dr Shah,".
_GREETING = re.compile(r"\s*(\w{1,20})((?: [A-Z][\w.'-]{0,20}){0,3}),")
_NAME_CHARACTERS, _OTHER_NAMES = 80, 3

#: The owner's own address; one that the owner wrote to; one that wrote; or one in an event.
Role = Literal["owner", "recipient", "sender", "attendee"]


class Sighting(NamedTuple):
    email: str
    role: Role
    #: Of a recipient, it is how the owner greeted them.
    name: str
    #: Blank for what came from a file.
    account: str


def in_a_mail(
    status: str, sender: str, recipients: Sequence[str], opening: str, account: str | None
) -> Iterator[Sighting]:
    """For one that no list or program sent."""
    name, _, address = sender.rpartition("<")
    if status == "received":
        yield from _sighted(address, "sender", name, account)
        return
    yield from _sighted(address, "owner", "", account)
    for it in recipients:
        greeted = _greeted(opening, it) if len(recipients) == 1 else ""
        yield from _sighted(it.rpartition("<")[2], "recipient", greeted, account)


def in_an_event(
    attendees: Sequence[str], names: Sequence[str], account: str | None
) -> Iterator[Sighting]:
    for address, name in zip_longest(attendees, names, fillvalue=""):
        yield from _sighted(address, "attendee", name, account)


def gathered(number: int, sightings: Sequence[Sighting]) -> Contact | None:
    """From those of one address, in the order in which they were stored. None for the owner.

    The first name stays, so that a forged mail renames nobody.
    """
    roles = {it.role for it in sightings}
    if not roles or "owner" in roles:
        return None
    named = sorted((it for it in sightings if it.name), key=lambda it: it.role != "sender")
    # What is shown of them is erased with one account, so it may quote no other.
    account = next((it.account for it in named or sightings[:1] if it.account), "")
    named = [it for it in named if it.account in ("", account)]
    email = sightings[0].email
    name = next((it.name for it in named if it.role != "recipient"), email)
    others, words = list[str](), set(name_words(name) * (name != email))
    for it in sorted(named, key=lambda it: it.role != "recipient"):
        if len(others) < _OTHER_NAMES and not words.issuperset(own := name_words(it.name)):
            others.append(it.name)
            words.update(own)
    return Contact(
        name,
        (email,),
        nicknames=tuple(others),
        id=number,
        source="calendar" if roles == {"attendee"} else "mail",
        account=account or None,
        written_to="recipient" in roles,
    )


def _sighted(address: str, role: Role, name: str, account: str | None) -> Iterator[Sighting]:
    email = address.strip("> ").lower()
    if is_an_email(email) and not (ROBOT.search(email) or _CALENDAR.search(email)):
        # A name that looks like an address is made to deceive, or adds nothing.
        name = "" if "@" in name else re.sub("[<>]", "", name[:_NAME_CHARACTERS])
        yield Sighting(email, role, printable(name).strip("\"' "), account or "")


def _greeted(opening: str, address: str) -> str:
    if not (found := _GREETING.match(opening[:OPENING_CHARACTERS])):
        return ""
    # A word alone is as likely to be "Thanks" as a name.
    return found[2] or found[1] * address.lower().startswith(found[1].lower())
