"""Pushes notifications to the desktop and phones. Each route advances its cursor before sending, so
a crash can lose a push but never repeat one. The notification itself is kept either way."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from datetime import datetime, timedelta

from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.outbox import Guard
from launcher import desktop
from protocol.accounts import Account
from protocol.cancel import Cancel
from protocol.connector import Push
from protocol.errors import HiroError
from protocol.reminders import ListNotifications, Notification

_ONE_BY_ONE = 3
_OLD = timedelta(minutes=5)
_RETRY = timedelta(minutes=1)
_MAX_LISTED = 15
_MAX_CHARACTERS = 3000
_DESKTOP = "push"


class Pusher:
    def __init__(self, connectors: Connectors) -> None:
        self._connectors = connectors
        self._failed_at: dict[str, datetime] = {}

    def to_desktop(self, guard: Guard = lambda: nullcontext(Cancel())) -> None:
        for last_id, push in self._waiting(_DESKTOP):
            with guard() as cancel:
                with self._connectors.writing() as tables:
                    tables.notifications.set_mark(_DESKTOP, last_id)
                if self._connectors.settings.reminders.desktop:
                    self._show(push, cancel)

    def to_phones(self, guard: Guard = lambda: nullcontext(Cancel())) -> None:
        with self._connectors.reading() as tables:
            phones = [it.account for it in tables.accounts.listed("phone") if it.on]
        for account in (it for it in phones if it.write):
            failed_at = self._failed_at.get(account.name)
            if failed_at and timedelta() <= self._connectors.now() - failed_at < _RETRY:
                continue
            try:
                for last_id, push in self._waiting(f"push:{account.name}"):
                    with guard() as cancel:
                        self._push(account, push, last_id, cancel)
            except HiroError as error:
                self._failed_at[account.name] = self._connectors.now()
                self._connectors.report_trouble(account.name, "push", error)

    def _show(self, push: Push, cancel: Cancel) -> None:
        try:
            desktop.show(push.title, push.text, cancel)
        except HiroError as error:
            title = "Notices do not reach your desktop"
            text = (
                f"{error.message} On Linux they need notify-send, from the package libnotify-bin "
                "or libnotify. To do without, set [reminders] desktop = false."
            )
            with self._connectors.writing() as tables:  # Its key makes this once a month at most.
                tables.notifications.add(f"desktop:{tables.now:%Y-%m}", "warning", title, text)
            self._connectors.wake_chores()

    def _push(self, account: Account, push: Push, last_id: int, cancel: Cancel) -> None:
        connectors, name = self._connectors, account.name

        def commit() -> None:
            with connectors.writing() as tables:
                tables.accounts.usable(name)
                tables.notifications.set_mark(f"push:{name}", last_id)
                tables.accounts.audit(name, "push", "started", detail=f"notification {last_id}")

        with connectors.reading() as tables:
            tables.accounts.require_room(name, connectors.settings.accounts.writes_per_hour)
        with connectors.job(push, account, cancel, before_commit=commit) as reports:
            list(reports)
        with connectors.writing() as tables:
            tables.accounts.troubled(name, None)
            tables.accounts.audit(name, "push", "done", detail=f"notification {last_id}")

    def _waiting(self, route: str) -> Iterator[tuple[int, Push]]:
        """Yield each pending push, with the id of the last notification that it covers."""
        with self._connectors.reading() as tables:
            request = ListNotifications(tables.notifications.mark(route), limit=500)
            items = tables.notifications.page(request).items[::-1]
        old = [it for it in items if tables.now - it.at > _OLD]
        if len(items) > _ONE_BY_ONE or len(old) > 1:
            yield items[-1].id, _folded(items, tables.now)
            return
        for it in items:
            at = it.at.astimezone(tables.now.tzinfo)
            title = f"{it.title} (from {at:%a %H:%M})" if it in old else it.title
            yield it.id, Push(title, it.text[:_MAX_CHARACTERS])


def _folded(items: Sequence[Notification], now: datetime) -> Push:
    lines = [
        f"{it.at.astimezone(now.tzinfo):%a %H:%M} {it.title}: {' '.join(it.text.split())[:160]}"
        for it in items[-_MAX_LISTED:]
    ]
    if len(items) > _MAX_LISTED:
        lines.append("`hiro notifications` has the earlier ones.")
    return Push(f"{len(items)} notifications", "\n".join(lines))
