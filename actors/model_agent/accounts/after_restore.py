"""Disarms a restored backup, which does not know what happened later and must not act by itself."""

from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from actors.assistant.approvals import states
from actors.assistant.rules import approvals
from actors.model_agent.accounts.outcomes import record
from protocol.approvals import Decide, Outcome
from protocol.client import new_request_id
from store.assistant.tables import transaction
from store.database import Database
from store.schema import ASSISTANT

_DOUBT = "It was under way when the backup was made, and may have been done since."


def disarm(folder: Path) -> None:
    """Revoke the open approvals, and turn accounts and servers off until they are checked again."""
    now = datetime.now().astimezone()
    with Database(ASSISTANT, folder) as database, transaction(database, now, writes=True) as tables:
        for approval in (*tables.with_outcome("queued"), *tables.with_outcome("working")):
            record(tables, approval.id, Outcome("unknown", now, _DOUBT))
        for approval in states.still_open(tables):
            request = Decide(approval.id, "revoked")
            tables.remember(new_request_id(), request, approvals.decide(tables, request))
        for server in tables.servers.listed():
            tools = tuple(replace(it, state="new") for it in server.tools)
            tables.servers.save(replace(server, tools=tools))
        for status in tables.accounts.listed():
            name = status.account.name
            tables.accounts.save(replace(status, on=False))
            tables.accounts.outdate(name)
            tables.chats.remove(name)  # Its phone may since have been lost, and unpaired.
            tables.accounts.audit(name, "restore", "done", detail="It is off until it is checked.")
            tables.notifications.set_mark(f"push:{name}", tables.notifications.last_id())
