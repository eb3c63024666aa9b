"""The live World with connected accounts.
Requests that need no connector go straight to the rules."""

from contextlib import suppress
from typing import Protocol, cast

from msgspec.structs import replace

from actors.assistant.approvals import states
from actors.assistant.approvals.details import AnswerInvitationKind
from actors.assistant.approvals.kind import Route
from actors.assistant.approvals.registry import kind_of
from actors.assistant.rules import agenda
from actors.assistant.time import series
from actors.assistant.world import Result, World
from actors.model_agent.accounts.audiences import with_audience
from actors.model_agent.accounts.calendars import Calendars
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.events import Events
from actors.model_agent.accounts.invitations import with_the_event
from actors.model_agent.accounts.mailboxes import Mailboxes
from actors.model_agent.accounts.outbox import Outbox
from actors.model_agent.mcp.servers import Servers
from actors.model_agent.mcp.tool_calls import Calls
from actors.model_agent.search.searcher import Searcher
from launcher.gateway import remote_host
from protocol.accounts import AccountKind, AccountStatus
from protocol.agenda import Invitation, ListEvents, ListMail, Response, SearchMail, ShowMail, Slot
from protocol.approvals import Approval, Perform, Performed, RequestApproval
from protocol.cancel import Cancel
from protocol.codec import checked
from protocol.errors import Code, HiroError
from protocol.lists import AddReading, AddTask, ChangeReading
from protocol.mail import ReplyRecipients, ShowThread
from protocol.mcp import ReadTool
from protocol.message import R, Request
from protocol.people import Addressee, ResolveName
from protocol.search import KINDS, Findings, RecordKind, Search
from store.assistant.actions import has_happened
from store.assistant.mail import MailIndex

#: The requests that may have to wait for a server.
REACHING_OUT = (ListEvents, Perform)
#: The commonest changes. They leave nothing for a chore to do, so none is woken.
_OF_NO_CONCERN = (AddTask, AddReading, ChangeReading)
#: How long a turn's search waits for new mail.
_MAIL_SECONDS = 8.0
#: A withheld note counts as needed if it ranks this high.
_THE_BEST = 3
_ACCOUNTS: dict[RecordKind, AccountKind] = {"event": "calendar", "mail": "mail"}


class Carrier(Protocol):
    """Carries out approvals through one kind of account, or through MCP servers."""

    def perform(self, approval: Approval, key: str, cancel: Cancel) -> Result[Performed] | None:
        """Return None to leave it to the rules: it needs no connector,
        or there is nothing to do."""


class ConnectedWorld:
    def __init__(
        self, live: World, connectors: Connectors, searcher: Searcher | None = None
    ) -> None:
        self.connectors = connectors
        self.searcher = searcher
        self.calendars = Calendars(connectors)
        self.events = Events(connectors, self.calendars)
        self.mailboxes = Mailboxes(connectors)
        self.outbox = Outbox(connectors)
        seconds = connectors.settings.mcp.call_seconds
        self.servers = Servers(connectors, connectors.home, seconds)
        self.tool_calls = Calls(connectors, self.servers)
        self._carriers: dict[Route | None, Carrier] = {
            "server": self.tool_calls,
            "calendar": self.events,
            "mail": self.outbox,
        }
        self._live = live
        self._mail = MailIndex(connectors.database.rows)

    def for_turn(self, cancel: Cancel) -> World:
        return _TurnsWorld(self, cancel)

    def call(self, request: Request[R], key: str, cancel: Cancel | None = None) -> Result[R]:
        cancel = cancel or Cancel()
        if isinstance(request, ReadTool):
            return Result(cast(R, self.tool_calls.read(request, key, cancel)))
        if isinstance(request, SearchMail):
            return Result(cast(R, agenda.search_mail(self._mail, checked(request))))
        if isinstance(request, ListEvents):
            return Result(cast(R, self.calendars.agenda(checked(request), cancel)))
        try:
            if isinstance(request, Perform):
                return cast(Result[R], self._perform(checked(request), key, cancel))
            if isinstance(request, RequestApproval):
                asking = self.completed(checked(request), cancel)
                return cast(Result[R], self._live.call(asking, key))
            return self._live.call(request, key)
        finally:
            if request.work and not isinstance(request, _OF_NO_CONCERN):
                self.connectors.wake_chores()

    def completed(self, request: RequestApproval, cancel: Cancel) -> RequestApproval:
        """Fill in who would be notified, and expand the years in which a series may clash."""
        if isinstance(request.scope, Invitation):
            return with_the_event(self.connectors, self.calendars, request, cancel)
        if isinstance(request.scope, Slot) and request.scope.repeat:
            for _, end in series.times(request.scope)[-1:]:
                self.calendars.expand_series(ListEvents(request.scope.start, end), cancel)
        elif isinstance(request.scope, Response):
            span = AnswerInvitationKind(request.scope).span(self.connectors.now())
            self.calendars.expand_series(ListEvents(*span), cancel)
        return with_audience(self.connectors, request, cancel)

    def _perform(self, request: Perform, key: str, cancel: Cancel) -> Result[Performed]:
        with self.connectors.reading() as tables:
            approval = tables.get(Approval, request.approval)
            approval = approval and states.as_of_now(tables, approval)
        if approval is not None and not has_happened(self.connectors.database, key):
            carrier = self._carriers.get(kind_of(approval.scope).through)
            if carrier and (result := carrier.perform(approval, key, cancel)):
                return result
        return self._live.call(request, key)


class _TurnsWorld:
    """A turn's World. What a turn reads goes to the model, so this enforces the owner's consent."""

    def __init__(self, world: ConnectedWorld, cancel: Cancel) -> None:
        self._world = world
        self._cancel = cancel

    def call(self, request: Request[R], key: str) -> Result[R]:
        if isinstance(request, Search) and self._world.searcher:
            return Result(cast(R, self._search(self._world.searcher, checked(request))))
        if isinstance(request, ResolveName):
            return Result(cast(R, self._resolve(request)))
        scope = request.scope if isinstance(request, RequestApproval) else None
        is_an_invitation = isinstance(scope, Invitation)
        if isinstance(request, ListEvents):
            self._shared("calendar")
        elif isinstance(request, ShowMail | ShowThread | ReplyRecipients) or is_an_invitation:
            self._shared("mail")
        elif isinstance(request, SearchMail | ListMail):
            for status in self._shared("mail"):
                self._look_for_new_mail(status)
        return self._world.call(request, key, self._cancel)

    def _search(self, searcher: Searcher, request: Search) -> Findings:
        """Search, leaving out what the model may not see so that the rest can still be found."""
        refusals: dict[str, str] = {}
        asked = request.kinds or KINDS
        for kind in _ACCOUNTS.keys() & (_ACCOUNTS if "contact" in asked else asked):
            for status in self._accounts(_ACCOUNTS[kind]):
                if refusal := self._refusal(status):
                    refusals[status.account.name] = refusal
                elif kind == "mail":
                    self._look_for_new_mail(status)
        pool = searcher.gather(request, self._cancel, "turn", refusals)
        findings = pool.findings(for_prompt=True)
        if not pool.notes_allowed:
            is_needed = any(it.note for it in findings.matches[:_THE_BEST])
            others = pool.without_notes().findings(for_prompt=True)
            findings = replace(others, notes_withheld=is_needed)
        return replace(findings, gaps=(*sorted(refusals.values()), *findings.gaps))

    def _resolve(self, request: ResolveName) -> list[Addressee]:
        """Resolve a name. Refuse if a match is hidden,
        since omitting it would let a namesake win."""
        accounts = (*self._accounts("mail"), *self._accounts("calendar"))
        refusals = {it.account.name: self._refusal(it) for it in accounts}
        for it in accounts:
            if it.account.kind == "mail" and not refusals[it.account.name]:
                self._look_for_new_mail(it)
        found = self._world.call(request, "", self._cancel).value
        for refusal in filter(None, (refusals.get(it.contact.account or "") for it in found)):
            raise HiroError(Code.DENIED, refusal)
        return found

    def _shared(self, kind: AccountKind) -> list[AccountStatus]:
        for status in (accounts := self._accounts(kind)):
            if refusal := self._refusal(status):
                raise HiroError(Code.DENIED, refusal)
        return accounts

    def _accounts(self, kind: AccountKind) -> list[AccountStatus]:
        with self._world.connectors.reading() as tables:
            return tables.accounts.listed(kind)

    def _refusal(self, status: AccountStatus) -> str | None:
        host, account = remote_host(self._world.connectors.settings.model.url), status.account
        if host in (None, account.shared_with):
            return None
        return (
            f"The model is at {host}, and you have not let it see the account "
            f"{account.name}. Run `hiro accounts allow {account.name} --remote-model`."
        )

    def _look_for_new_mail(self, status: AccountStatus) -> None:
        """Sync stale mail briefly. A first sync, or a failing one, is left to the background."""
        connectors = self._world.connectors
        if not (status.on and status.account.read and status.synced_at) or status.trouble:
            return
        age = (connectors.now() - status.synced_at).total_seconds()
        if 0 <= age < connectors.settings.accounts.fresh_seconds:
            return
        brief, enough = Cancel(), HiroError(Code.CANCELLED, "That is long enough.")
        with (
            brief.time_limit(_MAIL_SECONDS, enough),
            suppress(HiroError),
            self._cancel.interrupting(lambda: brief.set(enough)),
        ):
            self._world.mailboxes.sync(status.account.name, brief)
        self._cancel.check()
