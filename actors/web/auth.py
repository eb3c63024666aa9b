"""Middleware that checks every request's host, origin, size, token and CSRF header."""

import re
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from actors.web.markup import Markup
from actors.web.settings.uploads import UPLOADS
from launcher import web_token
from launcher.home import Home
from launcher.web_token import derived, same

MAX_BODY_BYTES = 4 * 1024 * 1024
#: An OpenAI client sends a chat's images again with every message.
_MAX_CHAT_BYTES = 64 * 1024 * 1024

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
#: All that is served without the token. Such a request never reaches the app's routes.
_PUBLIC = Starlette(
    routes=[Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))]
)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class _RefusedError(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        self.response = JSONResponse({"error": {"code": code, "message": message}}, status)
        if status == 401:
            self.response.headers["WWW-Authenticate"] = "Bearer"


class Guard:
    def __init__(self, app: ASGIApp, home: Home, hosts: Sequence[str], markup: Markup) -> None:
        self._app = app
        self._home = home
        self._named = {_host_of(it if "//" in it else f"//{it}") for it in hosts} - {None}
        self._markup = markup
        self._spent_links: set[str] = set()
        # Sign-in links issued before this time are refused, since they may have been used.
        self._started = time.time()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        is_public = scope["path"].startswith("/static/")
        unread: list[Message] = []

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def harden(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"Cache-Control": "no-cache" if is_public else "no-store"}
                MutableHeaders(scope=message).update({**_HEADERS, **caching})
            await send(message)

        try:
            self._check_source(request)
            answer = _PUBLIC if is_public else await self._admit(request)
            # An upload has a limit of its own, and goes to disk as it comes.
            if answer is None and not scope["path"].startswith(UPLOADS):
                unread.append({"type": "http.request", "body": await _body(request)})
        except _RefusedError as refusal:
            answer = refusal.response
        except ClientDisconnect:
            return
        await (answer or self._app)(scope, replay, harden)

    def _check_source(self, request: Request) -> None:
        host = request.headers.get("host", "")
        # A web page can reach loopback under its own name, by DNS rebinding.
        if _host_of(f"//{host}") not in (*_LOOPBACK, *self._named):
            message = "That host name is not allowed. Add it to [web] allowed_hosts."
            raise _RefusedError(403, "denied", message)
        # On loopback the port counts too: any program of any user can serve a page from another.
        own = {f"http://{host}".lower(), f"https://{host}".lower()}
        own |= {f"https://{name}" for name in self._named}
        if (origin := request.headers.get("origin")) is not None and origin.lower() not in own:
            raise _RefusedError(403, "denied", "A page from another origin may not call Hiro.")

    async def _admit(self, request: Request) -> Response | None:
        """Authenticate a request. Returns a response to send, or None to continue to its route."""
        secret, path = web_token.token(self._home), request.scope["path"]
        if path == "/sign-in":
            return await self._sign_in(request, secret)
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        request.state.csrf = csrf = derived(secret, "csrf")
        if not (scheme.lower() == "bearer" and same(given.strip(), secret)):
            if not _is_signed_in(request, secret):
                if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
                    return self._sign_in_page(None, _asked_for(request))
                message = "Send `Authorization: Bearer TOKEN`. `hiro token` prints the token."
                raise _RefusedError(401, "unauthorized", message)
            is_read = request.method in ("GET", "HEAD")
            if not (is_read or same(request.headers.get("x-csrf-token", ""), csrf)):
                raise _RefusedError(403, "denied", "The page is out of date. Reload it.")
        if (path, request.method) == ("/sign-out", "POST"):
            (response := JSONResponse({})).delete_cookie(_cookie(secret))
            return response
        return None

    async def _sign_in(self, request: Request, secret: str) -> Response:
        then = "/"
        if request.method == "POST":
            form = parse_qs((await _body(request)).decode(errors="replace"))
            then = local_path(form.get("then", ["/"])[0])
            if not same(form.get("token", [""])[0].strip(), secret):
                return self._sign_in_page("That is not the token.", then)
        else:
            code = request.query_params.get("code", "")
            is_fresh = web_token.is_valid_code(secret, "link", code, time.time(), self._started)
            if is_fresh and code not in self._spent_links:
                self._spent_links.add(code)
            elif _is_signed_in(request, secret):
                return RedirectResponse("/", 303)
            else:
                stale = "That link has been used, or is too old."
                return self._sign_in_page(stale if code else None)
        response = RedirectResponse(then, 303)
        response.set_cookie(
            _cookie(secret),
            web_token.new_code(secret, "cookie", time.time()),
            max_age=web_token.SECONDS["cookie"],
            httponly=True,
            # With "strict", a link that is followed from another site would arrive signed out.
            samesite="lax",
            secure=request.headers.get("origin", "").startswith("https:"),
        )
        return response

    def _sign_in_page(self, complaint: str | None, then: str = "/") -> Response:
        page = self._markup.render("sign_in.html", complaint=complaint, then=then)
        return HTMLResponse(page, 401, {"WWW-Authenticate": "Bearer"})


def local_path(given: str) -> str:
    """Return `given` if it is a local path, or else "/". Browsers treat //host, /\\host and
    slash-tab-slash as other sites."""
    return given if re.fullmatch(r"/(?![/\\])[!-~]*", given) else "/"


def _asked_for(request: Request) -> str:
    query = request.scope["query_string"].decode("latin-1")
    return local_path(quote(request.scope["path"]) + f"?{query}" * bool(query))


async def _body(request: Request) -> bytes:
    declared, body = request.headers.get("content-length", ""), bytearray()
    most = _MAX_CHAT_BYTES if request.scope["path"] == "/v1/chat/completions" else MAX_BODY_BYTES
    if not (declared.isdecimal() and int(declared) > most):
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                break
        else:
            return bytes(body)
    raise _RefusedError(413, "too-large", f"A request may have {most >> 20} MiB at most.")


def _is_signed_in(request: Request, secret: str) -> bool:
    code = request.cookies.get(_cookie(secret), "")
    return web_token.is_valid_code(secret, "cookie", code, time.time())


def _cookie(secret: str) -> str:
    """Return a cookie name unique to this home, since cookies are shared across ports."""
    return f"hiro-{derived(secret, 'name')[:8]}"


def _host_of(url: str) -> str | None:
    try:
        return None if "@" in url else urlsplit(url).hostname
    except ValueError:
        return None
