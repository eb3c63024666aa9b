"""Syncs a read-only .ics feed. Its URL is a secret, so no message may include it."""

import re
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from actors.connector import fetching, ics_identity, ics_text, servers
from actors.connector.channel import DISTINCT_SECRET, HIDDEN
from actors.connector.fetching import Reply
from actors.connector.ics import Reader
from actors.connector.ics_text import Block
from launcher.gateway import is_loopback
from protocol.calendar_jobs import Gone, SyncCalendars
from protocol.connector import Discover, Discovered, Order, Report, Synced
from protocol.errors import Code, HiroError

_ANEW = "Copy its address anew from the calendar's settings, and connect that."
#: A key in a feed URL: a UUID, or a long token with a digit. One before an @ is a calendar's name,
#: which may be an organizer.
_KEY = re.compile(
    r"(?i)(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-z]*\d)[a-z\d]{16,})(?![a-z\d@])"
)


def discover(order: Order, job: Discover) -> Iterator[Report]:
    reply = _get(order, "")
    count, host = len(_events(order, reply)), urlsplit(reply.url).hostname
    evidence = f"{host} serves a feed of {count:,} events. It is only ever read."
    yield Discovered(servers.account_of(order), evidence)


def sync(order: Order, job: SyncCalendars) -> Iterator[Report]:
    """Report changed events, detected by digest since few feeds send an ETag."""
    reply = _get(order, job.tokens.get("etag", ""))
    if reply.status == 304:
        yield Synced(job.tokens)
        return
    events, reader = _events(order, reply), Reader(order)
    for uid, parts in events.items():
        if (digest := ics_text.digest(ics_text.calendar_of(parts))) != job.etags.get(uid):
            yield replace(reader.entry(uid, parts), href=uid, etag=digest)
    yield from map(Gone, sorted(job.etags.keys() - events.keys()))
    yield Synced({"etag": reply.etag})


def _get(order: Order, etag: str) -> Reply:
    address = urlsplit((order.secret or servers.account_of(order).url).strip())
    http, headers = fetching.client(order), {"If-None-Match": etag} if etag else {}

    def by(scheme: str) -> Reply:
        return fetching.fetch(http, "GET", address._replace(scheme=scheme).geturl(), "", headers)

    try:
        reply = by("http" if address.scheme == "http" else "https")
    except HiroError as error:
        # webcal may mean http or https, but plain http is allowed only on loopback.
        may_be_plain = address.scheme == "webcal" and is_loopback(address.hostname or "")
        if not (may_be_plain and error.code is Code.UNAVAILABLE):
            raise
        reply = by("http")
    if reply.status == 200 or (etag and reply.status == 304):
        return reply
    failure = fetching.refusal(reply)
    remedy = "If it is a CalDAV server, connect with --user." if reply.status == 401 else _ANEW
    if failure.code is Code.DENIED:
        raise HiroError(Code.DENIED, f"{failure.message} {remedy}")
    raise failure


def _events(order: Order, reply: Reply) -> dict[str, list[Block]]:
    """Parse the feed, rejecting a truncated one, since missing events count as deleted."""
    text, host = _without(order.secret, ics_text.as_text(reply.body)), urlsplit(reply.url).hostname
    if not re.match(r"(?i)\W*BEGIN: ?VCALENDAR", text):
        raise HiroError(
            Code.UNAVAILABLE,
            f"{host} gave something that is not an .ics file. Give the calendar's iCal address, "
            "or for a CalDAV server add --user.",
        )
    edges = re.findall(r"(?im)^(BEGIN|END): ?VCALENDAR", text.lstrip("\ufeff"))
    if not edges or edges[-1].upper() != "END":
        raise HiroError(Code.UNAVAILABLE, f"The feed from {host} is cut short, and is not used.")
    found = list(ics_text.blocks(text))
    if any(it.kind == "VFREEBUSY" for it in found):
        raise HiroError(
            Code.DENIED, f"The feed from {host} lists busy times. Publish it with its events."
        )
    return ics_identity.by_uid(found)


def _without(secret: str, text: str) -> str:
    """Redact the feed's URL and key from its text, or they would end up in every backup."""
    address = urlsplit(secret.strip())
    private = address._replace(scheme="", netloc="", fragment="").geturl()
    for spelling in {private, unquote(private)} if len(private) >= DISTINCT_SECRET else ():
        text = text.replace(spelling, f"/{HIDDEN}")
    for key in _KEY.findall(unquote(f"{address.password or ''} {private}")):
        text = text.replace(key, HIDDEN)
    return text
