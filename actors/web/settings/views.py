"""The view function for the Settings page and the first-visit steps."""

import zoneinfo
from functools import cache

from actors.setup.accounts import RIGHTS, model_host
from actors.web.observatory import View
from actors.web.settings import state
from actors.web.settings.accounts import Listed
from actors.web.settings.changes import WHAT_A_MODEL_SEES
from actors.web.settings.first_visit import STEPS
from actors.web.settings.form_messages import NO_KEYRING, plainly
from actors.web.settings.uploads import KINDS
from actors.web.views import ASIDE_SECONDS, Query, Reader
from launcher import credentials
from protocol.accounts import ListAccounts
from protocol.errors import HiroError
from protocol.recall import GetMemoryStatus


def settings(hiro: Reader, _: Query) -> View:
    found = hiro.attempt(ListAccounts(), seconds=ASIDE_SECONDS)
    return {
        "steps": STEPS,
        "saved": state.read(hiro.home, hiro.status),
        "zones": () if hiro.has_already("profile") else _zones(),
        "no_keyring": None if credentials.has_keyring() else NO_KEYRING,
        "what_a_model_sees": WHAT_A_MODEL_SEES,
        "file_kinds": KINDS,
        "accounts": found if isinstance(found, HiroError) else [*map(Listed.of, found)],
        "rights": RIGHTS,
        "model_host": model_host(hiro.status),
        "recall": hiro.attempt(GetMemoryStatus(), seconds=ASIDE_SECONDS),
        "plainly": plainly,
    }


@cache
def _zones() -> list[str]:
    return sorted(it for it in zoneinfo.available_timezones() if "/" in it or it == "UTC")
