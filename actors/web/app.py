"""Assembles the Starlette application from all the routes, with shared error handling."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from actors.web import wire
from actors.web.api import Api
from actors.web.bus import Bus, unforeseen
from actors.web.markup import Markup
from actors.web.openai import Completions
from actors.web.pages import Pages
from actors.web.turns import Turns
from launcher.home import Home
from protocol.errors import Code, HiroError

_NO_ROUTE = "There is no such page or route. /api/openapi.json lists the routes."


def application(bus: Bus, home: Home, markup: Markup) -> Starlette:
    turns = Turns(bus)
    pages, api = Pages(bus, home, markup, turns), Api(bus, home, markup, turns)

    def on_error(request: Request, raised: Exception) -> Response:
        is_a_route = request.scope["path"].startswith(("/api/", "/v1/"))
        if isinstance(raised, HiroError):
            error, status = raised, wire.status_of(raised)
        elif isinstance(raised, HTTPException):
            missing = _NO_ROUTE if is_a_route else "There is no such page."
            error, status = HiroError(Code.NOT_FOUND, missing), raised.status_code
        else:
            error, status = unforeseen(raised), 500
        if is_a_route:
            return wire.json(wire.problem(error, for_a_page=wire.is_from_a_page(request)), status)
        return HTMLResponse(pages.failure(request, error), status)

    return Starlette(
        routes=[*pages.routes(), *api.routes(), *Completions(bus).routes()],
        exception_handlers=dict.fromkeys((HiroError, HTTPException, Exception), on_error),
    )
