"""WebDAV requests to one account's server."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes, urlsplit
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import httpx2

from actors.connector import renewal, servers
from actors.connector.fetching import Reply, client, fetch, joined, refusal
from protocol.connector import Order
from protocol.errors import Code, HiroError

NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav", "s": "http://calendarserver.org/ns/"}
XMLNS = " ".join(f'xmlns:{short}="{name}"' for short, name in NAMES.items())


class Resource(NamedTuple):
    url: str
    properties: Element

    @property
    def name(self) -> str:
        """The collection's display name, or else the last segment of its URL."""
        return self.text("d:displayname") or self.url.rstrip("/").rpartition("/")[2]

    def has(self, path: str) -> bool:
        return self.properties.find(path, NAMES) is not None

    def text(self, path: str) -> str:
        return self.properties.findtext(path, "", NAMES).strip()

    def link(self, name: str) -> str:
        href = self.text(f"{name}/d:href")
        return href and _url_of(self.url, href)


class Dav:
    def __init__(self, order: Order) -> None:
        self._account = account = servers.account_of(order)
        self._order = order
        self._http = client(order)
        # Or else Nextcloud gives a subscribed calendar's address in place of its events.
        self._http.headers["X-NC-CalDAV-Webcal-Caching"] = "On"
        # A proxy that compresses a reply changes its ETag, each in its own way.
        self._http.headers["Accept-Encoding"] = "identity"
        if not account.credential.is_token:
            self._http.auth = httpx2.BasicAuth(account.user, order.secret)

    def request(
        self, method: str, url: str, body: str = "", headers: dict[str, str] | None = None
    ) -> Reply:
        return renewal.with_secret(
            self._order, lambda it: self._ask(it, method, url, body, headers)
        )

    def _ask(
        self, secret: str, method: str, url: str, body: str, headers: dict[str, str] | None
    ) -> Reply:
        if self._account.credential.is_token:
            self._http.headers["Authorization"] = f"Bearer {secret}"
        reply = fetch(self._http, method, url, body, headers)
        challenge = reply.headers.get("WWW-Authenticate", "").lower()
        if "digest" in challenge and isinstance(self._http.auth, httpx2.BasicAuth):
            self._http.auth = httpx2.DigestAuth(self._account.user, secret)
            reply = fetch(self._http, method, reply.url, body, headers)
        if reply.status == 401:
            raise servers.refused_sign_in(self._account, urlsplit(reply.url).hostname or "")
        return reply

    def properties(self, url: str, names: tuple[str, ...], depth: int) -> list[Resource]:
        wanted = "".join(f"<{name}/>" for name in names)
        body = f"<d:propfind {XMLNS}><d:prop>{wanted}</d:prop></d:propfind>"
        return self.query("PROPFIND", url, body, depth)

    def query(self, method: str, url: str, body: str, depth: int) -> list[Resource]:
        headers = {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"}
        reply = self.request(method, url, body, headers)
        if reply.status != 207:
            raise refusal(reply)
        try:
            root = ElementTree.fromstring(reply.body)
            if root.tag != "{DAV:}multistatus":
                raise ElementTree.ParseError
        except ElementTree.ParseError:
            raise HiroError(Code.UNAVAILABLE, f"{url} gave an answer that is not WebDAV.") from None
        return list(_resources(reply.url, root))


def _resources(base: str, root: Element) -> Iterator[Resource]:
    for response in root.iterfind("d:response", NAMES):
        found = Element("prop")
        for part in response.iterfind("d:propstat", NAMES):
            if " 200" in part.findtext("d:status", "", NAMES):
                found.extend(part.findall("d:prop/*", NAMES))
        statuses = (it.text or "" for it in response.iterfind(".//d:status", NAMES))
        if len(found) == 0 and any(re.search(" (?:5|408|423|429)", it) for it in statuses):
            # What a listing leaves out would be taken as deleted, and its time as free.
            raise HiroError(Code.UNAVAILABLE, f"{base} gave only a part of its answer.")
        yield Resource(_url_of(base, response.findtext("d:href", "", NAMES).strip()), found)


def _url_of(base: str, href: str) -> str:
    """Resolve `href` to a canonical URL, since servers percent-encode names inconsistently."""
    url = urlsplit(joined(base, href))
    path = "/".join(quote(unquote_to_bytes(part), safe="") for part in url.path.split("/"))
    return url._replace(path=path).geturl()
