"""The pages. Each only reads: whatever changes something is a form that calls a JSON route."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from actors.web import observatory, operator_views, views, wire
from actors.web.bus import Bus
from actors.web.chat_view import chat
from actors.web.markup import Markup
from actors.web.settings import first_visit
from actors.web.settings.views import settings
from actors.web.turns import Turns
from actors.web.views import Query, Reader
from launcher.home import Home
from protocol.approvals import ListApprovals
from protocol.errors import Code, HiroError
from protocol.reminders import ListNotifications, Notification

_JUST_RESUMED = timedelta(seconds=30)
#: No page waits longer than this for what is around it.
_FRAME_SECONDS = 1.0
_BANNERS = 2

_PAGES: dict[str, tuple[str, Callable[[Reader, Query], observatory.View]]] = {
    "/": ("today", views.today),
    "/chat": ("chat", chat),
    "/approvals": ("approvals", views.approvals),
    "/history": ("history", views.history),
    "/notifications": ("notifications", views.notifications),
    "/memory": ("memory", views.memory),
    "/memory/fact": ("fact", views.fact),
    "/improve": ("improve", operator_views.improve),
    "/improve/{id}": ("item", operator_views.item),
    "/observatory": ("observatory", lambda hiro, it: observatory.overview(hiro.ask, it.number)),
    "/observatory/run": ("run", lambda hiro, it: observatory.run(hiro.ask, it.run_id, it.number)),
    "/observatory/structures": (
        "structures",
        lambda hiro, it: observatory.structures(hiro.ask, it.mastered, it.number),
    ),
    "/observatory/compare": (
        "compare",
        lambda hiro, it: observatory.comparison(hiro.ask, it.first, it.second, it.number),
    ),
    "/system": ("system", operator_views.system),
    "/settings": ("settings/page", settings),
    **{f"/welcome/{step}": ("settings/welcome", settings) for step in first_visit.STEPS},
    "/live": ("live", lambda *_: {}),
}


class Pages:
    def __init__(self, bus: Bus, home: Home, markup: Markup, turns: Turns) -> None:
        self._turns = turns
        self._bus = bus
        self._home = home
        self._markup = markup

    def routes(self) -> list[Route]:
        return [Route(path, self._serving(*page)) for path, page in _PAGES.items()]

    def failure(self, request: Request, error: HiroError) -> str:
        may_pass = error.code not in (Code.NOT_FOUND, Code.INVALID, Code.INTERNAL)
        values = {"error": error, "may_pass": may_pass}
        try:
            return self._render(request, "failure", self._reader(request), values)
        except HiroError:
            return self._markup.render("sign_in.html", complaint=error.message, then="/")

    def _serving(
        self, name: str, view: Callable[[Reader, Query], observatory.View]
    ) -> Callable[[Request], Awaitable[Response]]:
        def render(request: Request, query: Query) -> Response:
            hiro = self._reader(request)
            if first_visit.is_due(request, hiro):
                return RedirectResponse(first_visit.FIRST_STEP, 303)
            return HTMLResponse(self._render(request, name, hiro, view(hiro, query)))

        async def serve(request: Request) -> Response:
            query = await wire.read(request, Query, ignores_unknown=True)
            return await run_in_threadpool(render, request, query)

        return serve

    def _reader(self, request: Request) -> Reader:
        return Reader(self._bus, self._home, self._turns, request)

    def _render(self, request: Request, name: str, hiro: Reader, values: dict[str, Any]) -> str:
        status, now, undecided = hiro.status, datetime.now(UTC), 0
        unseen: tuple[Notification, ...] = ()
        with suppress(HiroError):
            # Approvals are counted in the menu instead, for as long as they wait.
            news = ListNotifications(limit=_BANNERS + 1, only_unseen=True, without="approval")
            unseen = hiro.ask(news, seconds=_FRAME_SECONDS).items
            waiting = hiro.ask(ListApprovals(only_open=True), seconds=_FRAME_SECONDS)
            undecided = sum(it.status == "pending" for it in waiting)
        resumed = (
            status.resumed_at and now - datetime.fromisoformat(status.resumed_at) < _JUST_RESUMED
        )
        return self._markup.render(
            f"{name}.html",
            **values,
            status=status,
            state="just resumed" if resumed and status.state == "running" else status.state,
            unseen=unseen[:_BANNERS],
            has_more_unseen=len(unseen) > _BANNERS,
            undecided=undecided,
            now=now.astimezone(self._markup.zone),
            path=request.scope["path"],
            csrf=request.state.csrf,
            links=observatory.SERVED,
            exported=False,
        )
