"""Derive contacts from the addresses in mail and events, for the store and the simulated world."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from protocol.people import Contact, is_an_email, name_words, printable

# How much of a mail's text is searched for a greeting.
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

# owner: the owner's address. recipient: one that the owner wrote to. addressee: the same, with its
# name from To or Cc. sender: one that wrote to the owner. attendee: one in an event.
Role = Literal["owner", "recipient", "addressee", "sender", "attendee"]


class Sighting(NamedTuple):
    email: str
    role: Role
    # For a recipient, the name that the owner greeted them by.
    name: str
    # Blank if it was imported from a file.
    account: str


def in_a_mail(
    status: str,
    sender: str,
    recipients: Sequence[str],
    opening: str,
    account: str | None,
    names: Sequence[str] = (),
) -> Iterator[Sighting]:
    """Yield the sightings in a mail. Not for mail sent by a list or a program."""
    name, _, address = sender.rpartition("<")
    if status == "received":
        yield from _sighted(address, "sender", name, account)
        return
    yield from _sighted(address, "owner", "", account)
    for it in recipients:
        greeted = _greeted(opening, it) if len(recipients) == 1 else ""
        yield from _sighted(it.rpartition("<")[2], "recipient", greeted, account)
    for it, written in zip(recipients, names, strict=False):
        yield from _sighted(it, "addressee", written, account) if written else ()


def in_an_event(
    attendees: Sequence[str], names: Sequence[str], account: str | None
) -> Iterator[Sighting]:
    for address, name in zip_longest(attendees, names, fillvalue=""):
        yield from _sighted(address, "attendee", name, account)


def gathered(number: int, sightings: Sequence[Sighting]) -> Contact | None:
    """Build a contact from one address's sightings, in stored order. None for the owner.

    The first name seen is kept, so that a forged mail cannot rename anyone.
    """
    roles = {it.role for it in sightings}
    if not roles or "owner" in roles:
        return None
    named = sorted((it for it in sightings if it.name), key=lambda it: it.role != "sender")
    # The contact is erased along with one account, so it must not use names from any other.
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
