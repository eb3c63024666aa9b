"""CalDAV client: incremental sync, and conditional writes that never overwrite others' changes."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

from msgspec.structs import replace

from actors.connector import ics_text
from actors.connector.dav import XMLNS, Dav, Resource
from actors.connector.fetching import Reply, refusal
from actors.connector.servers import account_of
from protocol.calendar_jobs import Adopt, Create, Gone, SyncCalendars, WriteEvent, Written
from protocol.connector import Order, Report, Synced
from protocol.errors import Code, HiroError

if TYPE_CHECKING:
    from actors.connector.ics import Reader

_OF_A_CALENDAR = (
    *("d:resourcetype", "d:displayname", "d:owner", "d:sync-token", "s:getctag"),
    *("c:supported-calendar-component-set", "d:current-user-privilege-set"),
)
IS_CALENDAR = "d:resourcetype/c:calendar"
_BATCH = 50
_WRITE_TRIES = 3
_WITHHELD = "An event that the server will not give", "the server refuses it"
_SUBSCRIBED = "the server keeps only this subscription's address, so connect that as a feed"
_CHANGED = "It was changed elsewhere meanwhile, and is left as it is."


def sync(order: Order, job: SyncCalendars) -> Iterator[Report]:
    """Report changes, skipping calendars with an unchanged token and entries with the same ETag."""
    dav, tokens = Dav(order), dict[str, str]()
    missing = set(job.etags)
    calendars, subscriptions = calendars_in(dav, account_of(order).calendars_url)
    if not calendars:
        raise HiroError(Code.UNAVAILABLE, "The server lists no calendar, so the copy is kept.")
    for it in subscriptions:
        missing.discard(it.url)
        stand_in = _stand_in(" ".join(it.name.split()), _SUBSCRIBED)
        if job.etags.get(it.url) != (digest := ics_text.digest(stand_in)):
            yield replace(_reader(order).whole(stand_in), href=it.url, etag=digest)
    for calendar in calendars:
        url = calendar.url
        token = tokens[url] = calendar.text("d:sync-token") or calendar.text("s:getctag")
        if token and token == job.tokens.get(url):
            missing -= {it for it in missing if it.startswith(url)}
            continue
        members = members_of(dav, url)
        missing -= set(members)
        changed = [it for it, etag in members.items() if not etag or job.etags.get(it) != etag]
        reader = _reader(order) if changed else None
        for start in range(0, len(changed), _BATCH):
            for href, text, etag in _fetch(dav, url, changed[start : start + _BATCH]):
                assert reader is not None
                if text is None:
                    missing.add(href)
                elif not text:
                    tokens[url] = ""  # Without a token or ETag, the next sync retries it.
                    yield replace(reader.whole(_stand_in(*_WITHHELD)), href=href)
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
        return Written(True, entry, untouched, order.years)

    if not job.href:
        yield written(wanted, "")
        return
    dav, may_have_arrived = Dav(order), False
    failure = HiroError(Code.CONFLICT, _CHANGED)
    for tries_left in range(_WRITE_TRIES, -1, -1):
        try:
            text, etag = _get(dav, job.href)
            # We chose the new event's URL, so anything found there is ours.
            is_ours = text and isinstance(job.edit, Create | Adopt) and job.ics is None
            if (same := alike(reader, text, wanted)) or is_ours:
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
                break  # The earlier try, whose reply was lost, may still have succeeded.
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
    """PUT or DELETE conditionally. Returns the new ETag (empty if the server rewrote the text), or
    None if the entry must be read again."""
    headers = {"If-None-Match": "*"} if job.ics is None else {"If-Match": job.etag}
    if job.is_quiet:
        headers["Schedule-Reply"] = "F"
    if text is None:
        reply = dav.request("DELETE", job.href, headers=headers)
    else:
        headers["Content-Type"] = "text/calendar; charset=utf-8"
        reply = dav.request("PUT", job.href, ics_text.folded(text), headers)
    if reply.status in (303, 412) or (text is None and reply.status == 404):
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
    """Yield (url, text, etag), retrying entries singly, since one bad entry can fail a batch.

    The text is None if the entry is gone, and empty if the server refuses to return it.
    """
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
            yield url, "", ""
        else:
            yield url, *_content(reply)


def members_of(dav: Dav, calendar: str) -> dict[str, str]:
    found = dav.properties(calendar, ("d:getetag", "d:resourcetype"), 1)
    if any(it.url.rstrip("/") == calendar.rstrip("/") and not len(it.properties) for it in found):
        raise HiroError(Code.UNAVAILABLE, f"The server does not list {calendar}.")
    return {it.url: it.text("d:getetag") for it in found if not it.has("d:resourcetype/*")}


def calendars_in(dav: Dav, listing: str) -> tuple[list[Resource], list[Resource]]:
    """Return the calendars, and the subscriptions for which the server stores only a URL."""
    found = dav.properties(listing, _OF_A_CALENDAR, 0)
    if not any(it.has(IS_CALENDAR) for it in found):
        found = dav.properties(listing, _OF_A_CALENDAR, 1)
    kinds = "c:supported-calendar-component-set/c:comp"
    found = [
        it._replace(url=f"{it.url.rstrip('/')}/")
        for it in sorted(found, key=lambda it: it.url)
        if not it.has(kinds) or it.has(f"{kinds}[@name='VEVENT']")
    ]
    subscribed = (it for it in found if it.has("d:resourcetype/s:subscribed"))
    calendars = [it for it in found if it.has(IS_CALENDAR)]
    return calendars, [it for it in subscribed if not it.has(IS_CALENDAR)]


def _stand_in(title: str, reason: str) -> str:
    """Build a placeholder for events that the server withholds, marking their time as unknown."""
    lines = ("UID:hiro-withheld", f"SUMMARY:{title}", f"{ics_text.UNREADABLE}:{reason}")
    return "\n".join([f"{ics_text.HEAD}BEGIN:VEVENT", *lines, "END:VEVENT", ics_text.TAIL])


def _reader(order: Order) -> "Reader":
    from actors.connector.ics import Reader  # Slow to import, and most syncs find no change.

    return Reader(order)
