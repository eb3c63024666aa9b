"""Decides whether to show the first-visit setup wizard, and records that it is done."""

from contextlib import suppress

from starlette.requests import Request

from actors.web.settings.form_messages import Done
from actors.web.views import Reader
from launcher.files import write_private
from launcher.home import Home
from protocol.errors import Code, HiroError
from protocol.setup import HasRecords

#: Each is a part of the Settings page, and a step of the first visit.
STEPS = {
    "you": "About you",
    "model": "The model",
    "files": "Import files",
    "accounts": "Accounts",
    "notes": "Notes in answers",
}
FIRST_STEP = "/welcome/you"
_SECONDS = 2.0


def is_due(request: Request, hiro: Reader) -> bool:
    """Whether to start the wizard: only when a browser opens the front page of an empty Hiro."""
    is_opened = request.scope["path"] == "/" and "text/html" in request.headers.get("accept", "")
    if not is_opened or hiro.home.welcomed.exists():
        return False
    has_records = hiro.attempt(HasRecords(), seconds=_SECONDS)
    if has_records is True:
        with suppress(HiroError):
            finish(hiro.home)
    return has_records is False


def finish(home: Home) -> Done:
    try:
        write_private(home.welcomed, b"")
    except OSError as error:
        raise HiroError(Code.STORAGE, f"Cannot write in {home.path}: {error.strerror}.") from None
    return Done("The first visit is over.")
