"""Serves Hiro's tools to clients of `hiro mcp serve`. Policy treats each call as a program's."""

from typing import cast

from msgspec.structs import replace

from actors.assistant.policy.trust import marked
from actors.assistant.tools import mail, mail_drafts, memory, search
from actors.assistant.tools.registry import BUILT_IN, Registry
from actors.assistant.turn.session import Session
from actors.assistant.turn.state import Turn
from actors.assistant.world import Model, Result, World
from actors.model_agent.accounts.world import ConnectedWorld
from actors.runtime.loop import Call
from protocol.agenda import Invitation, ListDrafts, ListMail, SearchMail, ShowMail
from protocol.approvals import RequestApproval, Withdraw
from protocol.chat import Origin
from protocol.errors import Code, HiroError
from protocol.mail import ReplyRecipients, ShowThread
from protocol.mcp import Sharing, ToolResult, UseOwnTool
from protocol.memory import Claim, FindClaims
from protocol.message import R, Request
from protocol.people import Addressee, ResolveName
from protocol.search import KINDS, Search

_OF_MAIL = (ListMail, SearchMail, ShowMail, ShowThread, ReplyRecipients)


def offered(sharing: Sharing) -> Registry:
    hidden = {
        search.LookUp,  # The client has `search` in its place.
        *(mail.SearchMail, mail.Inbox, mail_drafts.SendEmail) * (not sharing.mail),
        *(memory.Recall,) * (not sharing.notes),
    }
    return Registry(*(it for it in BUILT_IN.tools.values() if it not in hidden))


def use(world: ConnectedWorld, owner: str, request: UseOwnTool, call: Call) -> ToolResult:
    now = request.at.astimezone(world.connectors.zone)
    turn = Turn(call.id, "", now, "native", origin=Origin("program", "mcp"))
    shared = _Shared(world.for_turn(call.cancel), request.sharing)
    turn, registry = replace(turn, owner=owner), offered(request.sharing)
    ran = Session(turn, cast(Model, None), shared, registry, lambda _: None).run(request.call)
    asked = " Only the owner can give it, in Hiro itself." * bool(ran.approvals)
    text = "\n".join([ran.text + asked, *ran.remarks])
    return ToolResult("done" if ran.status in ("ok", "held") else "failed", text)


class _Shared:
    """A World that hides unshared mail and notes, which even an offered tool may try to read."""

    def __init__(self, world: World, sharing: Sharing) -> None:
        self._world, self._sharing = world, sharing

    def call(self, request: Request[R], key: str) -> Result[R]:
        if isinstance(request, Search):
            kinds = tuple(it for it in request.kinds or KINDS if self._sharing.shows(it))
            if not kinds or (request.to_read and not self._sharing.notes):
                raise _hidden()
            return self._world.call(cast(Request[R], replace(request, kinds=kinds)), key)
        if not self._sharing.mail:
            scope = request.scope if isinstance(request, RequestApproval) else None
            if isinstance(request, _OF_MAIL) or isinstance(scope, Invitation):
                raise _hidden()
            if isinstance(request, ListDrafts):
                return Result(cast(R, []))
        if isinstance(request, Withdraw):
            raise HiroError(Code.DENIED, "Only the owner can withdraw an approval.")
        # Its text may be anyone's, so it is untrusted when it is read back.
        result = self._world.call(marked(request, "conversation") if request.work else request, key)
        if isinstance(request, FindClaims):
            facts = cast(list[Claim], result.value)
            return Result(cast(R, [it for it in facts if self._sharing.shows(it.source)]))
        people = cast(list[Addressee], result.value) if isinstance(request, ResolveName) else ()
        if not all(self._sharing.shows(it.contact.source) for it in people):
            raise _hidden()
        return result


def _hidden() -> HiroError:
    return HiroError(Code.DENIED, "The owner has not shared that. See `hiro mcp serve --help`.")
