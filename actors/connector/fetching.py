"""HTTP requests to one account's servers, with limits on redirects and on size."""

from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import httpx2

from actors.connector import servers
from protocol.connector import Order
from protocol.errors import Code, HiroError

_MAX_REPLY_BYTES = 64 * 1024 * 1024
_MAX_REDIRECTS = 5


class NotHereError(HiroError):
    """The server works, but does not support this request at this URL."""


class Reply(NamedTuple):
    url: str
    status: int
    headers: httpx2.Headers
    body: bytes

    @property
    def etag(self) -> str:
        return str(self.headers.get("ETag", ""))


def client(order: Order) -> httpx2.Client:
    tls = servers.tls(servers.account_of(order))
    return httpx2.Client(verify=tls, timeout=order.seconds, trust_env=False)


def fetch(
    http: httpx2.Client, method: str, url: str, body: str, headers: dict[str, str] | None
) -> Reply:
    # After a write, 303 says that it was dealt with, so the write must not be made again.
    onward = (301, 302, 307, 308, *([] if method in ("PUT", "DELETE") else [303]))
    for _ in range(_MAX_REDIRECTS + 1):
        host = urlsplit(url).hostname or ""
        if urlsplit(url).scheme != "https":
            servers.require_loopback(host)
        try:
            with http.stream(method, url, content=body, headers=headers) as reply:
                content = _limited(reply)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise servers.unreachable(host, error) from None
        if reply.status_code not in onward or "Location" not in reply.headers:
            return Reply(url, reply.status_code, reply.headers, content)
        url = joined(url, reply.headers["Location"])
    raise NotHereError(Code.DENIED, f"{host} redirects without end. Check the URL.")


def joined(base: str, reference: str) -> str:
    """Resolve a server-supplied link. Errors do not quote it, since it may contain a secret."""
    try:
        return urljoin(base, reference)
    except ValueError:
        message = f"{urlsplit(base).hostname} gave a link that is no URL. Check on the server."
        raise HiroError(Code.UNAVAILABLE, message) from None


def refusal(reply: Reply) -> HiroError:
    status = f"{reply.status} {httpx2.codes.get_reason_phrase(reply.status)}"
    message = f"{urlsplit(reply.url).hostname} answered {status}."
    # 501 is how a plain web server says that it knows no WebDAV.
    if (reply.status >= 500 and reply.status != 501) or reply.status in (408, 423, 429):
        return HiroError(Code.UNAVAILABLE, message)
    return NotHereError(Code.DENIED, message)


def _limited(reply: httpx2.Response) -> bytes:
    content = bytearray()
    for chunk in reply.iter_bytes():
        content += chunk
        if len(content) > _MAX_REPLY_BYTES:
            raise HiroError(Code.TOO_LARGE, f"An answer is over {_MAX_REPLY_BYTES >> 20} MiB.")
    return bytes(content)
