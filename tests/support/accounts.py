"""The model-agent's accounts in this process, with real jobs and a clock that a test can move."""

from datetime import datetime, timedelta
from urllib.parse import urlsplit

from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.registry import Registry
from actors.model_agent.accounts.world import ConnectedWorld
from actors.model_agent.world import LiveWorld
from launcher import confinement
from launcher.account_settings import AccountSettings
from launcher.home import Home
from launcher.settings import Settings
from protocol.accounts import Account, AccountStatus, Credential, Endpoint
from protocol.agenda import AddDraft, Cancellation, ListEvents, Move, SearchMail
from protocol.approvals import (
    Decide,
    GetApproval,
    Perform,
    RequestApproval,
    UndoEvent,
)
from protocol.cancel import Cancel
from protocol.client import new_request_id
from protocol.reminders import ListNotifications
from store.schema import ASSISTANT
from tests.support.databases import new_database
from tests.support.servers import PASSWORD
from tests.support.turns import NOW

SANDBOX = "none" if confinement.unavailable_reason() else "required"


def printing(folder, secret):
    """A password command that does not itself hold the password."""
    (file := folder / f"secret-{new_request_id()}").write_text(f"{secret}\n")
    return f"cat '{file}'"


def everything_kept(hiro, *more):
    files = [it for it in hiro.home.path.rglob("*") if it.is_file()]
    return b"".join([*(it.read_bytes() for it in files), *more])


class Desk:
    def __init__(self, folder, now=NOW, **settings):
        self.folder, self.now, self.home = folder, now, Home(folder / "home")
        self.home.create()
        self.database = new_database(ASSISTANT, self.home.data)
        self.start(Settings(accounts=AccountSettings(**{"sandbox": SANDBOX, **settings})))

    def start(self, settings):
        """Again, as after a restart."""
        zone = self.now.tzinfo
        self.live = LiveWorld(self.database, zone, clock=lambda: self.now)
        self.connectors = Connectors(self.database, self.home, settings, zone, lambda: self.now)
        self.world = ConnectedWorld(self.live, self.connectors)
        self.registry = Registry(self.connectors)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.database.__exit__()

    def wait(self, **time):
        self.now = datetime.fromtimestamp(
            self.now.timestamp() + timedelta(**time).total_seconds(), self.now.tzinfo
        )

    def account(self, kind, url="", *, secret=PASSWORD, source="password-command", **fields):
        places = map(urlsplit, filter(None, (url, fields.get("smtp_url"))))
        fields = {"endpoints": tuple(Endpoint(it.hostname, it.port) for it in places), **fields}
        fields = {"name": kind, "read": kind != "phone", "write": True, **fields}
        credential = Credential(source, printing(self.folder, secret))
        return Account(kind=kind, credential=credential, url=url, **fields)

    def calendar_account(self, phone, port=None, **fields):
        root = f"http://127.0.0.1:{port or phone.port}/"
        places = {
            "calendars_url": f"{root}{phone.user}/",
            "calendar_url": f"{root}{phone.user}/home/",
            "surveyed": True,
        }
        return self.account("calendar", root, user=phone.user, calendar="home", **places, **fields)

    def mail_account(self, inbox, smtp_port, certificates, **fields):
        return self.account(
            "mail",
            fields.pop("url", f"imap://127.0.0.1:{inbox.port}"),
            smtp_url=fields.pop("smtp_url", f"smtp://127.0.0.1:{smtp_port}"),
            **{
                "user": inbox.user,
                "address": inbox.user,
                "authority": certificates.authority,
                **fields,
            },
        )

    def trust(self, account):
        """As if its gates had passed, for the tests that are not about them."""
        with self.connectors.writing() as tables:
            tables.accounts.save(AccountStatus(account, True, (), self.now))

    def do(self, request, key=None):
        return self.world.call(request, key or new_request_id()).value

    def decide(self, approval, decision):
        return self.live.decide(Decide(approval.id, decision), new_request_id())

    def ask_to_book(self, slot):
        return self.do(RequestApproval(slot))

    def ask_to_send(self, letter, **how):
        draft = self.do(AddDraft(letter, **how))
        return self.do(RequestApproval(draft.letter, draft.id))

    def carry_out(self, approval, key=None):
        self.decide(approval, "approved")
        return self.do(Perform(approval.id), key)

    def card(self, approval):
        return {it.label: it.value for it in self.do(GetApproval(approval.id)).card.fields}

    def undo_event(self, approval=None):
        """The approval's change to the calendar, or else the last one."""
        request, key = (
            (UndoEvent(approval.id), f"undo-{approval.id}")
            if approval
            else (UndoEvent(), new_request_id())
        )
        return self.world.events.undo(request, key, Cancel())

    def outcome(self, approval):
        return self.do(GetApproval(approval.id)).outcome

    def send_all(self):
        self.wait(minutes=11)
        self.world.outbox.send_due()

    def sync(self, kind):
        return self._copy_of(kind).sync(kind, Cancel())

    def take_in(self, kind, content, name=None):
        """A path, or what a new file is to hold."""
        if isinstance(content, str | bytes):
            data = content.encode() if isinstance(content, str) else content
            (content := self.folder / (name or new_request_id())).write_bytes(data)
        return self._copy_of(kind).take_in(str(content), Cancel(), lambda _: None)

    def agenda(self, first="2026-03-01", end="2026-06-01"):
        days = (datetime.fromisoformat(it).replace(tzinfo=self.now.tzinfo) for it in (first, end))
        return self.do(ListEvents(*days))

    def search(self, query):
        return self.do(SearchMail(query, 100))

    def notifications(self):
        with self.connectors.reading() as tables:
            return tables.notifications.page(ListNotifications(limit=500)).items[::-1]

    def audit(self):
        with self.connectors.reading() as tables:
            return [(it.action, it.outcome) for it in tables.accounts.audit_page(0)]

    def _copy_of(self, kind):
        return self.world.calendars if kind == "calendar" else self.world.mailboxes


def to_move(event, start, end):
    return RequestApproval(Move(event.title, start, end, event))


def to_cancel(event, whole_series=False):
    return RequestApproval(Cancellation(event.title, event, whole_series))
