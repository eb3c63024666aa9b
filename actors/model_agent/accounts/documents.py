"""Extracts the text of PDFs attached to mail, newest first, so that search can find it."""

from collections.abc import Callable
from datetime import datetime, timedelta

from actors.model_agent.accounts.attachments import Attachments
from actors.model_agent.accounts.connectors import Connectors
from actors.model_agent.accounts.mailboxes import DAILY_BYTES
from launcher import documents
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from protocol.mail_jobs import Fetched

LIMITS = documents.Limits(file_bytes=25_000_000, pages=500, seconds=30.0)
#: Of a longer text, the rest is not kept.
CHARACTERS = 100_000
#: Stop past this much in a day, leaving the rest of the allowance for syncing.
_DAILY_BYTES = DAILY_BYTES // 2
_AT_ONCE = 20
_REFUSALS = (Code.INVALID, Code.TOO_LARGE, Code.DENIED)


class Documents:
    def __init__(self, connectors: Connectors, attachments: Attachments) -> None:
        self._connectors = connectors
        self._attachments = attachments
        #: By account: when to retry after a failure, since providers lock out repeated attempts.
        self._resting: dict[str, datetime] = {}

    def read_all(self, cancel: Cancel, give_way: Callable[[], object] = lambda: None) -> None:
        """Read all pending PDFs. It has no outside effect, so needs no transaction.
        `give_way` may raise to stop it."""
        while True:
            give_way()
            with self._connectors.reading() as tables:
                here = tables.attachments.due(1)
            if here:
                self._read(here[0], None, cancel, give_way)
            elif not any(self._fetch_some(it, cancel, give_way) for it in self._accounts()):
                return

    def _accounts(self) -> list[str]:
        with self._connectors.reading() as tables:
            accounts = (it for it in tables.accounts.listed("mail") if it.on and not it.trouble)
            return [
                name
                for name in (it.account.name for it in accounts if it.account.read)
                if tables.mail.downloaded(name, tables.now) < _DAILY_BYTES
                and self._resting.get(name, tables.now) <= tables.now
            ]

    def _fetch_some(self, name: str, cancel: Cancel, give_way: Callable[[], object]) -> bool:
        """Fetch and read a batch of an account's PDFs. Return whether it made progress."""
        with self._connectors.reading() as tables:
            due = tables.attachments.due(_AT_ONCE, name)
        try:
            found = self._attachments.fetch(name, due, cancel)
        except HiroError:  # The account's sync says what is wrong.
            cancel.check()
            found = {}
        settled = [(mail_id, it) for mail_id, it in found.items() if not it.is_passing]
        for mail_id, fetched in settled:
            self._read(mail_id, fetched, cancel, give_way)
        if due and not settled:
            rest = timedelta(seconds=self._connectors.settings.accounts.sync_seconds)
            self._resting[name] = self._connectors.now() + rest
        return bool(settled)

    def _read(
        self, mail_id: int, fetched: Fetched | None, cancel: Cancel, give_way: Callable[[], object]
    ) -> None:
        with self._connectors.reading() as tables:
            due = [it for it in tables.attachments.of(mail_id) if it.due is not None]
        for row in due:
            give_way()
            if fetched is None:
                with self._connectors.reading() as tables:
                    if (content := tables.files.content(row.sha256 or "")) is None:
                        continue
            else:
                parts = fetched.message.parts if fetched.message else ()
                content = parts[row.number - 1].content if row.number <= len(parts) else None
            lack = (fetched.problem if fetched else "") or "It is not in the mail."
            text, problem = ("", lack) if content is None else _text(content, cancel)
            with self._connectors.writing() as tables:
                tables.attachments.note_read(mail_id, row.number, text, problem)


def _text(content: bytes, cancel: Cancel) -> tuple[str, str | None]:
    """Return a PDF's text, and the reason if that is empty or incomplete."""
    try:
        text = documents.text_of(content, cancel, LIMITS).strip()
    except HiroError as error:
        if error.code not in _REFUSALS:
            raise
        return "", error.message
    if len(text) > CHARACTERS:
        return text[:CHARACTERS], f"Only its first {CHARACTERS:,} characters are searched."
    return text, None if text else "It has no text."
