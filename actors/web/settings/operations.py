"""The JSON routes for settings and accounts."""

from collections.abc import Callable
from typing import Any, Literal

from actors.web.bus import Bus
from actors.web.markup import Markup
from actors.web.operations import Operation
from actors.web.settings import accounts, first_visit
from actors.web.settings.allowed import Allowed, Named, NewAccount, Notes, Profile, Rights, Server
from actors.web.settings.changes import Changes
from actors.web.settings.form_messages import Done, plainly
from actors.web.settings.state import State
from launcher.home import Home
from protocol.errors import HiroError


def settings_operations(bus: Bus, home: Home, markup: Markup) -> tuple[Operation, ...]:
    changes = Changes(bus, home, markup)
    return (
        _route("settings", "The settings", Allowed, lambda _: changes.state(), "GET", State),
        _route("settings", "Set the name, zone or working hours", Profile, changes.set_profile),
        _route("settings/model", "Check a model server, and use it", Server, changes.use_server),
        _route(
            "settings/model/embedded",
            "Use the embedded model",
            Allowed,
            lambda _: changes.use_embedded(),
        ),
        _route(
            "settings/model/download",
            "Begin to fetch and load the model. The settings show how far that is",
            Allowed,
            lambda _: changes.download(),
        ),
        _route("settings/notes", "Let answers use notes, or not", Notes, changes.allow_notes),
        _route(
            "settings/notes/search",
            "Turn recall on, if it is off",
            Allowed,
            lambda _: changes.search_notes(),
        ),
        _route(
            "settings/restart", "Put what is saved in force", Allowed, lambda _: changes.restart()
        ),
        _route(
            "settings/welcomed", "End the first visit", Allowed, lambda _: first_visit.finish(home)
        ),
        _route(
            "accounts",
            "The accounts",
            Allowed,
            lambda _: accounts.listed(bus),
            "GET",
            list[accounts.Listed],
        ),
        _route(
            "accounts",
            "Connect an account, if it passes its gates",
            NewAccount,
            lambda it: accounts.connect(bus, it),
        ),
        _route(
            "accounts/{name}/allow",
            "Change what Hiro may do with it",
            Rights,
            lambda it: accounts.allow(bus, it),
        ),
        _route("accounts/{name}/check", "Run its gates", Named, lambda it: accounts.check(bus, it)),
        _route("accounts/{name}/sync", "Sync it now", Named, lambda it: accounts.sync(bus, it)),
        _route(
            "accounts/{name}/disconnect",
            "Erase it, its secret and Hiro's copy",
            Named,
            lambda it: accounts.disconnect(bus, it),
        ),
    )


def _route(
    path: str,
    summary: str,
    takes: type[Allowed],
    act: Callable[[Any], object],
    method: Literal["GET", "POST"] = "POST",
    gives: Any = Done,
) -> Operation:
    def perform(_: Bus, it: Allowed, __: str) -> object:
        try:
            return act(it)
        except HiroError as error:
            raise HiroError(error.code, plainly(error.message)) from None

    return Operation(method, f"/api/{path}", summary, takes, gives, perform)
