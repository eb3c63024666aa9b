"""WebDAV requests to one account's server."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import httpx2

from actors.connector import servers
from protocol.connector import Order
from protocol.errors import Code, HiroError

NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav", "s": "http://calendarserver.org/ns/"}
XMLNS = " ".join(f'xmlns:{short}="{name}"' for short, name in NAMES.items())
_MAX_REPLY_BYTES = 64 * 1024 * 1024
_MAX_REDIRECTS = 5


class NotHereError(HiroError):
    """The server is well, but will not do that at that URL."""


class Reply(NamedTuple):
    url: str
    status: int
    etag: str
    body: bytes
    #: What the server says that it can do.
    features: str


class Resource(NamedTuple):
    url: str
    properties: Element

    def has(self, path: str) -> bool:
        return self.properties.find(path, NAMES) is not None

    def text(self, path: str) -> str:
        return self.properties.findtext(path, "", NAMES).strip()

    def link(self, name: str) -> str:
        href = self.text(f"{name}/d:href")
        return href and _joined(self.url, href)


class Dav:
    def __init__(self, order: Order) -> None:
        self._account = account = servers.account_of(order)
        self._secret = order.secret
        self._http = httpx2.Client(
            verify=servers.tls(account), timeout=order.seconds, trust_env=False
        )
        # A proxy that compresses a reply changes its ETag, each in its own way.
        self._http.headers["Accept-Encoding"] = "identity"
        if account.credential.source == "token-command":
            self._http.headers["Authorization"] = f"Bearer {order.secret}"
        else:
            self._http.auth = httpx2.BasicAuth(account.user, order.secret)

    def request(
        self, method: str, url: str, body: str = "", headers: dict[str, str] | None = None
    ) -> Reply:
        for _ in range(_MAX_REDIRECTS):
            host = urlsplit(url).hostname or ""
            if urlsplit(url).scheme != "https":
                servers.require_loopback(host)
            try:
                with self._http.stream(method, url, content=body, headers=headers) as reply:
                    content = _limited(reply)
            except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
                raise servers.unreachable(host, error) from None
            challenge = reply.headers.get("WWW-Authenticate", "").lower()
            if reply.status_code in (301, 302, 307, 308) and "Location" in reply.headers:
                url = urljoin(url, reply.headers["Location"])
            elif "digest" in challenge and isinstance(self._http.auth, httpx2.BasicAuth):
                self._http.auth = httpx2.DigestAuth(self._account.user, self._secret)
            elif reply.status_code == 401:
                raise servers.refused_sign_in(self._account, host)
            else:
                etag, features = (reply.headers.get(it, "") for it in ("ETag", "DAV"))
                return Reply(url, reply.status_code, etag, content, features)
        raise HiroError(Code.DENIED, f"{url} redirects without end. Check the URL.")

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


def refusal(reply: Reply) -> HiroError:
    status = f"{reply.status} {httpx2.codes.get_reason_phrase(reply.status)}"
    message = f"{urlsplit(reply.url).hostname} answered {status}."
    if reply.status >= 500 or reply.status in (408, 423, 429):
        return HiroError(Code.UNAVAILABLE, message)
    return NotHereError(Code.DENIED, message)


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
        yield Resource(_joined(base, response.findtext("d:href", "", NAMES).strip()), found)


def _joined(base: str, href: str) -> str:
    """In one spelling, since a server may quote a name one way here and another way there."""
    url = urlsplit(urljoin(base, href))
    path = "/".join(quote(unquote_to_bytes(part), safe="") for part in url.path.split("/"))
    return url._replace(path=path).geturl()


def _limited(reply: httpx2.Response) -> bytes:
    content = bytearray()
    for chunk in reply.iter_bytes():
        content += chunk
        if len(content) > _MAX_REPLY_BYTES:
            raise HiroError(Code.TOO_LARGE, f"An answer is over {_MAX_REPLY_BYTES >> 20} MiB.")
    return bytes(content)
