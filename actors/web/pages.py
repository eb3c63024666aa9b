"""Routes and renders the HTML pages. Pages only read; changes go through forms to JSON routes."""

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
from actors.web.calendar import views as calendar
from actors.web.chat_view import chat
from actors.web.feedback import views as feedback
from actors.web.inbox import views as inbox
from actors.web.markup import Markup
from actors.web.notes import views as notes
from actors.web.people import views as people
from actors.web.routines import views as routines
from actors.web.search import views as search
from actors.web.settings import first_visit
from actors.web.settings.views import settings
from actors.web.tasks import views as tasks
from actors.web.turns import Turns
from actors.web.views import MovedError, Page, Reader
from launcher.home import Home
from protocol.approvals import ListApprovals
from protocol.errors import Code, HiroError
from protocol.reminders import ListNotifications, Notification

_JUST_RESUMED = timedelta(seconds=30)
#: Timeout for the data in every page's frame: notification banners and the approvals count.
_FRAME_SECONDS = 1.0
_BANNERS = 2

_PAGES: dict[str, Page] = {
    "/": Page("today", views.today),
    "/chat": Page("chat", chat),
    "/approvals": Page("approvals", views.approvals),
    "/history": Page("history", views.history),
    "/notifications": Page("notifications", views.notifications),
    "/memory": Page("memory", views.memory),
    "/memory/fact": Page("fact", views.fact),
    "/improve": Page("improve", operator_views.improve),
    "/improve/{id}": Page("item", operator_views.item),
    "/observatory": Page("observatory", lambda hiro, it: observatory.overview(hiro.ask, it.number)),
    "/observatory/run": Page(
        "run", lambda hiro, it: observatory.run(hiro.ask, it.run_id, it.number)
    ),
    "/observatory/structures": Page(
        "structures",
        lambda hiro, it: observatory.structures(hiro.ask, it.mastered, it.number),
    ),
    "/observatory/compare": Page(
        "compare",
        lambda hiro, it: observatory.comparison(hiro.ask, it.first, it.second, it.number),
    ),
    "/system": Page("system", operator_views.system),
    "/settings": Page("settings/page", settings),
    **{f"/welcome/{step}": Page("settings/welcome", settings) for step in first_visit.STEPS},
    **feedback.PAGES,
    **calendar.PAGES,
    **tasks.PAGES,
    **inbox.PAGES,
    **people.PAGES,
    **routines.PAGES,
    **notes.PAGES,
    **search.PAGES,
    "/live": Page("live", lambda *_: {}),
}


class Pages:
    def __init__(self, bus: Bus, home: Home, markup: Markup, turns: Turns) -> None:
        self._turns = turns
        self._bus = bus
        self._home = home
        self._markup = markup

    def routes(self) -> list[Route]:
        return [Route(path, self._serving(page)) for path, page in _PAGES.items()]

    def failure(self, request: Request, error: HiroError) -> str:
        may_pass = error.code not in (Code.NOT_FOUND, Code.INVALID, Code.INTERNAL)
        values = {"error": error, "may_pass": may_pass}
        try:
            hiro = Reader(self._bus, self._home, self._turns, self._markup.zone, request)
            return self._render(request, "failure", hiro, values)
        except HiroError:
            return self._markup.render("sign_in.html", complaint=error.message, then="/")

    def _serving(self, page: Page) -> Callable[[Request], Awaitable[Response]]:
        def render(request: Request, query: object) -> Response:
            zone = self._markup.zone
            hiro = Reader(self._bus, self._home, self._turns, zone, request, page.takes)
            if first_visit.is_due(request, hiro):
                return RedirectResponse(first_visit.FIRST_STEP, 303)
            try:
                values = page.view(hiro, query)
            except MovedError as moved:
                return RedirectResponse(str(moved), 303)
            return HTMLResponse(self._render(request, page.template, hiro, values))

        async def serve(request: Request) -> Response:
            query = await wire.read(request, page.takes, ignores_unknown=True)
            return await run_in_threadpool(render, request, query)

        return serve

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
