"""Finding a CalDAV account's calendars, and what its server knows of the owner."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, urljoin, urlsplit

from msgspec.structs import replace

from actors.connector.caldav import IS_CALENDAR, calendars_in, members_of
from actors.connector.dav import NAMES, Dav, Resource
from actors.connector.fetching import NotHereError
from actors.connector.servers import account_of
from protocol.accounts import Account
from protocol.connector import Discover, Discovered, Order, Report
from protocol.errors import Code, HiroError

_ADDRESSES = "c:calendar-user-address-set"
_PRINCIPAL = "d:current-user-principal"
_MAILTO = re.compile(r"mailto:([\w.+'%-]{1,64}@[\w.-]{1,189})")


def discover(order: Order, job: Discover) -> Iterator[Report]:
    account, dav = account_of(order), Dav(order)
    listing = _find_listing(dav, account.url)
    calendars, subscriptions = calendars_in(dav, listing)
    target = _chosen(calendars, account)
    etags = members_of(dav, target.url).values()
    if account.write and any(not it or it.startswith("W/") for it in etags):
        raise HiroError(
            Code.DENIED,
            "The server gives no exact ETags, so a write could overwrite another's change. "
            "Connect without --write.",
        )
    principal = _principal(dav, target.url)
    aliases = _aliases(dav, principal or target.url)
    schedules = _schedules(dav, target.url)
    organizer = _organizer(account, aliases) if schedules else ""
    owners = {it.url: it.link("d:owner").rstrip("/") for it in calendars if principal and schedules}
    found = replace(
        account,
        calendar=target.name,
        calendar_url=target.url,
        calendars_url=listing,
        organizer=organizer,
        aliases=tuple(it.removeprefix("mailto:") for it in aliases),
        shared_calendars=tuple(
            url for url, it in owners.items() if it not in ("", principal.rstrip("/"))
        ),
        surveyed=True,
    )
    names = ", ".join(it.name for it in calendars)
    evidence = [f"Signed in to {urlsplit(listing).netloc}, which has {names}."]
    if account.write:
        invites = f"sends invitations as {organizer}" if organizer else "sends no invitations"
        evidence.append(f'New events go in "{target.name}". The server {invites}.')
    evidence += (
        f'It does not give the events of the subscription "{it.name}": connect that as a feed.'
        for it in subscriptions
    )
    yield Discovered(found, " ".join(evidence))


def _find_listing(dav: Dav, url: str) -> str:
    """Return `url` if it is a calendar, or else the URL of the user's calendar home."""
    names, troubles = ("d:resourcetype", _PRINCIPAL, "c:calendar-home-set"), []
    for place in (url, urljoin(url, "/.well-known/caldav")):
        try:
            for _ in range(2):
                for it in dav.properties(place, names, 0):
                    if found := it.url if it.has(IS_CALENDAR) else it.link("c:calendar-home-set"):
                        return found
                    place = it.link(_PRINCIPAL) or place
        except NotHereError:
            continue
        except HiroError as error:
            # A site's front page may fail or redirect even though its CalDAV service works.
            if error.code is not Code.UNAVAILABLE:
                raise
            troubles.append(error)
    if troubles:
        raise troubles[-1]
    raise HiroError(
        Code.DENIED,
        f"There is no CalDAV service at {urlsplit(url).netloc} by that URL. Check it, or for an "
        ".ics feed leave out --user.",
    )


def _chosen(calendars: list[Resource], account: Account) -> Resource:
    usable = [it for it in calendars if _is_writable(it) or not account.write]
    wanted = account.calendar.casefold()
    if not (chosen := [it for it in usable if wanted in ("", it.name.casefold())]):
        which = f' called "{account.calendar}"' if wanted else ""
        there = ", ".join(f'"{it.name}"' for it in usable)
        remedy = f"Give --calendar one of {there}" if there else "Make one there first"
        raise HiroError(Code.DENIED, f"The account has no calendar{which} to use. {remedy}.")
    return next((it for it in chosen if it.url == account.calendar_url), chosen[0])


def _is_writable(calendar: Resource) -> bool:
    rights = calendar.properties.findall("d:current-user-privilege-set/d:privilege/*", NAMES)
    return not rights or any(it.tag[6:] in ("all", "write", "bind") for it in rights)


def _principal(dav: Dav, calendar: str) -> str:
    return next((it.link(_PRINCIPAL) for it in dav.properties(calendar, (_PRINCIPAL,), 0)), "")


def _aliases(dav: Dav, principal: str) -> list[str]:
    """Return the user's calendar addresses. Even servers without scheduling may list them."""
    hrefs: list[str] = []
    with suppress(NotHereError):
        for user in dav.properties(principal, (_ADDRESSES,), 0):
            found = user.properties.iterfind(f"{_ADDRESSES}/d:href", NAMES)
            hrefs += (unquote(href.text or "").strip().lower() for href in found)
    return list(filter(None, hrefs))


def _schedules(dav: Dav, calendar: str) -> bool:
    """Whether the server sends invitations and updates itself (RFC 6638)."""
    features = dav.request("OPTIONS", calendar).headers.get("DAV", "")
    return "calendar-auto-schedule" in features.lower()


def _organizer(account: Account, aliases: list[str]) -> str:
    """Choose the organizer address. Servers send invitations only from the user's known ones."""
    addresses = [it[1] for it in map(_MAILTO.fullmatch, aliases) if it]
    given = (account.address or account.user).lower()
    return given if given in addresses else next(iter(addresses), "")
