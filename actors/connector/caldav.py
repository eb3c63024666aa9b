"""CalDAV: finding the calendars, reading what has changed, and writing without overwriting."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote, urljoin, urlsplit
from xml.sax.saxutils import escape

from msgspec.structs import replace

from actors.connector import ics_text
from actors.connector.dav import NAMES, XMLNS, Dav, NotHereError, Reply, Resource, refusal
from actors.connector.servers import account_of
from protocol.accounts import Account
from protocol.connector import (
    Create,
    Discover,
    Discovered,
    Gone,
    Order,
    Report,
    SyncCalendars,
    Synced,
    WriteEvent,
    Written,
)
from protocol.errors import Code, HiroError

if TYPE_CHECKING:
    from actors.connector.ics import Reader

_OF_A_CALENDAR = (
    *("d:resourcetype", "d:displayname", "d:sync-token", "s:getctag"),
    *("c:supported-calendar-component-set", "d:current-user-privilege-set"),
)
_IS_CALENDAR = "d:resourcetype/c:calendar"
_ADDRESSES = "c:calendar-user-address-set"
_MAILTO = re.compile(r"mailto:([\w.+'%-]{1,64}@[\w.-]{1,189})")
_BATCH = 50
_WRITE_TRIES = 3
#: In place of an entry that the server will not give. All the time that it may take is unknown.
_WITHHELD = """BEGIN:VCALENDAR
BEGIN:VEVENT
UID:hiro-withheld
SUMMARY:An event that the server will not give
END:VEVENT
END:VCALENDAR
"""
_CHANGED = "It was changed elsewhere meanwhile, and is left as it is."


def discover(order: Order, job: Discover) -> Iterator[Report]:
    account, dav = account_of(order), Dav(order)
    listing = _find_listing(dav, account.url)
    calendars = _calendars(dav, listing)
    names = {it.url: it.text("d:displayname") or it.url.split("/")[-2] for it in calendars}
    usable = [it.url for it in calendars if _is_writable(it) or not account.write]
    wanted = account.calendar.casefold()
    chosen = [it for it in usable if wanted in ("", names[it].casefold())]
    known = [it for it in chosen if it == account.calendar_url]
    if not chosen:
        which = f' called "{account.calendar}"' if wanted else ""
        there = ", ".join(f'"{names[it]}"' for it in usable)
        remedy = f"Give --calendar one of {there}" if there else "Make one there first"
        raise HiroError(Code.DENIED, f"The account has no calendar{which} to use. {remedy}.")
    target = (known or chosen)[0]
    members = _members(dav, target)
    if account.write and any(not it or it.startswith("W/") for it in members.values()):
        raise HiroError(
            Code.DENIED,
            "The server gives no exact ETags, so a write could overwrite another's change. "
            "Connect without --write.",
        )
    organizer = _organizer(dav, target, account)
    invites = f"sends invitations as {organizer}" if organizer else "sends no invitations"
    found = replace(account, calendar=names[target], calendar_url=target, calendars_url=listing)
    yield Discovered(
        replace(found, organizer=organizer),
        f"Signed in to {urlsplit(listing).netloc}, which has {', '.join(names.values())}."
        + (f' New events go in "{names[target]}". The server {invites}.' if account.write else ""),
    )


def sync(order: Order, job: SyncCalendars) -> Iterator[Report]:
    """A calendar whose token is the same is not listed, nor an entry with the same ETag read."""
    dav, tokens = Dav(order), dict[str, str]()
    missing = set(job.etags)
    if not (calendars := _calendars(dav, account_of(order).calendars_url)):
        raise HiroError(Code.UNAVAILABLE, "The server lists no calendar, so the copy is kept.")
    for calendar in calendars:
        url = calendar.url
        token = tokens[url] = calendar.text("d:sync-token") or calendar.text("s:getctag")
        if token and token == job.tokens.get(url):
            missing -= {it for it in missing if it.startswith(url)}
            continue
        members = _members(dav, url)
        missing -= set(members)
        changed = [it for it, etag in members.items() if not etag or job.etags.get(it) != etag]
        reader = _reader(order) if changed else None
        for start in range(0, len(changed), _BATCH):
            for href, text, etag in _fetch(dav, url, changed[start : start + _BATCH]):
                assert reader is not None
                if text is None:
                    missing.add(href)
                elif text is _WITHHELD:
                    tokens[url] = ""  # With no token and no ETag, it is asked for again.
                    yield replace(reader.whole(text), href=href)
                else:
                    yield replace(reader.whole(text), href=href, etag=etag or members[href])
    yield from (Gone(it, is_deleted=it.startswith(tuple(tokens))) for it in sorted(missing))
    yield Synced(tokens)


def write(order: Order, job: WriteEvent) -> Iterator[Report]:
    from actors.connector.ics_edit import alike, edited

    reader = _reader(order)
    wanted = edited(reader, job.ics, job.edit, deletes=bool(job.href))

    def written(text: str | None, etag: str, *, untouched: bool = True) -> Written:
        entry = replace(reader.whole(text), href=job.href, etag=etag) if text else None
        return Written(True, entry, untouched)

    if not job.href:
        yield written(wanted, "")
        return
    dav, may_have_arrived = Dav(order), False
    failure = HiroError(Code.CONFLICT, _CHANGED)
    for tries_left in range(_WRITE_TRIES, -1, -1):
        try:
            text, etag = _get(dav, job.href)
            # Nobody else has the name of an event that we create.
            if (same := alike(reader, text, wanted)) or (text and isinstance(job.edit, Create)):
                yield written(text, etag, untouched=same)
                return
            if (text is None) != (job.ics is None) or (etag and etag != job.etag):
                raise HiroError(Code.CONFLICT, _CHANGED)
            if job.only_look:
                yield Written(done=False)
                return
            if not tries_left:
                break
            may_have_arrived = True
            if (given := _put(dav, job, wanted)) is None:
                continue
        except HiroError as error:
            if error.code is Code.DENIED and may_have_arrived and failure.code is Code.UNAVAILABLE:
                break  # This refusal says nothing of the try whose answer was lost.
            if error.code is not Code.UNAVAILABLE:
                raise
            failure = error
            continue
        text, etag = wanted, _strong(given)
        with suppress(HiroError):
            text, etag = _get(dav, job.href) if wanted and not etag else (text, etag)
        yield written(text, etag, untouched=alike(reader, text, wanted))
        return
    unsure = may_have_arrived and failure.code is Code.UNAVAILABLE
    raise HiroError(Code.NO_REPLY if unsure else failure.code, failure.message)


def _put(dav: Dav, job: WriteEvent, text: str | None) -> str | None:
    """The new ETag, which is empty if the server rewrote the text. None if it had changed."""
    headers = {"If-None-Match": "*"} if job.ics is None else {"If-Match": job.etag}
    if text is None:
        reply = dav.request("DELETE", job.href, headers=headers)
    else:
        headers["Content-Type"] = "text/calendar; charset=utf-8"
        reply = dav.request("PUT", job.href, ics_text.folded(text), headers)
    if reply.status == 412 or (text is None and reply.status == 404):
        return None
    if reply.status not in (200, 201, 204):
        raise refusal(reply)
    return reply.etag


def _get(dav: Dav, url: str) -> tuple[str | None, str]:
    return _content(dav.request("GET", url))


def _content(reply: Reply) -> tuple[str | None, str]:
    if reply.status in (404, 410):
        return None, ""
    if reply.status != 200:
        raise refusal(reply)
    return ics_text.as_text(reply.body), _strong(reply.etag)


def _strong(etag: str) -> str:
    """Some proxies weaken an ETag even when they do not compress."""
    return etag.removeprefix("W/")


def _fetch(dav: Dav, calendar: str, urls: list[str]) -> Iterator[tuple[str, str | None, str]]:
    """One bad entry can spoil the answer for a batch. Each is then asked for by itself."""
    hrefs = "".join(f"<d:href>{escape(urlsplit(it).path)}</d:href>" for it in urls)
    body = (
        f"<c:calendar-multiget {XMLNS}><d:prop><d:getetag/><c:calendar-data/></d:prop>{hrefs}"
        "</c:calendar-multiget>"
    )
    found: dict[str, Resource] = {}
    with suppress(HiroError):
        found = {it.url: it for it in dav.query("REPORT", calendar, body, 1)}
    for url in urls:
        if url in found and (text := found[url].text("c:calendar-data")):
            yield url, text, found[url].text("d:getetag")
        elif (reply := dav.request("GET", url)).status in (403, 500):
            yield url, _WITHHELD, ""
        else:
            yield url, *_content(reply)


def _members(dav: Dav, calendar: str) -> dict[str, str]:
    found = dav.properties(calendar, ("d:getetag", "d:resourcetype"), 1)
    if any(it.url.rstrip("/") == calendar.rstrip("/") and not len(it.properties) for it in found):
        raise HiroError(Code.UNAVAILABLE, f"The server does not list {calendar}.")
    return {it.url: it.text("d:getetag") for it in found if not it.has("d:resourcetype/*")}


def _calendars(dav: Dav, listing: str) -> list[Resource]:
    found = dav.properties(listing, _OF_A_CALENDAR, 0)
    if not any(it.has(_IS_CALENDAR) for it in found):
        found = dav.properties(listing, _OF_A_CALENDAR, 1)
    kinds = "c:supported-calendar-component-set/c:comp"
    return [
        it._replace(url=f"{it.url.rstrip('/')}/")
        for it in sorted(found, key=lambda it: it.url)
        if it.has(_IS_CALENDAR) and (not it.has(kinds) or it.has(f"{kinds}[@name='VEVENT']"))
    ]


def _is_writable(calendar: Resource) -> bool:
    rights = calendar.properties.findall("d:current-user-privilege-set/d:privilege/*", NAMES)
    return not rights or any(it.tag[6:] in ("all", "write", "bind") for it in rights)


def _find_listing(dav: Dav, url: str) -> str:
    """From a calendar's URL, that calendar. From any other, the folder of all the user's."""
    names = ("d:resourcetype", "d:current-user-principal", "c:calendar-home-set")
    for place in (url, urljoin(url, "/.well-known/caldav")):
        try:
            for _ in range(2):
                for it in dav.properties(place, names, 0):
                    if found := it.url if it.has(_IS_CALENDAR) else it.link("c:calendar-home-set"):
                        return found
                    place = it.link("d:current-user-principal") or place
        except NotHereError:
            continue
    raise HiroError(Code.DENIED, f"There is no CalDAV service at {url}. Check the URL.")


def _organizer(dav: Dav, calendar: str, account: Account) -> str:
    """A server that schedules (RFC 6638) invites only in a name that it knows for the user's."""
    hrefs: list[str] = []
    with suppress(NotHereError):
        if "calendar-auto-schedule" in dav.request("OPTIONS", calendar).features.lower():
            for it in dav.properties(calendar, ("d:current-user-principal",), 0):
                principal = it.link("d:current-user-principal") or calendar
                for user in dav.properties(principal, (_ADDRESSES,), 0):
                    found = user.properties.iterfind(f"{_ADDRESSES}/d:href", NAMES)
                    hrefs += (unquote(href.text or "").strip().lower() for href in found)
    addresses = [it[1] for it in map(_MAILTO.fullmatch, hrefs) if it]
    given = (account.address or account.user).lower()
    return given if given in addresses else next(iter(addresses), "")


def _reader(order: Order) -> "Reader":
    from actors.connector.ics import Reader  # Slow to import, and most syncs find no change.

    return Reader(order)
