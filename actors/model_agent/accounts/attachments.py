"""Lists and opens mail attachments.
Imported ones are stored; an account's are fetched on demand."""

import mimetypes
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from actors.assistant.rules.tables import require
from actors.model_agent.accounts.connectors import Connectors
from protocol.agenda import Attachment, Mail
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError
from protocol.file_names import file_name
from protocol.mail import PIECE_BYTES, Attached, OpenAttachment, ReadPiece, ShownMail
from protocol.mail_jobs import Fetched, FetchMail, Parsed
from store.assistant.attachments import AttachmentRow

#: One job stops fetching after the message that exceeds this.
_BATCH_BYTES = 20_000_000


class Attachments:
    def __init__(self, connectors: Connectors) -> None:
        self._connectors = connectors

    def show(self, mail_id: int) -> ShownMail:
        mail, rows = self._listed(mail_id)
        described = tuple(
            Attached(it.name, it.number, _type(it), it.size, bool(it.text), it.problem)
            for it in rows
        )
        more: dict[str, Any] = {"attachments": described, "attachment_names": mail.attachments}
        return ShownMail(**asdict(mail) | more)

    def open(self, request: OpenAttachment, cancel: Cancel) -> Attachment:
        mail, rows = self._listed(request.id)
        return self._held(mail, [_chosen(mail, rows, request.name)], cancel)[0]

    def all_of(self, mail_id: int, cancel: Cancel) -> list[Attachment]:
        return self._held(*self._listed(mail_id), cancel)

    def piece(self, request: ReadPiece) -> bytes:
        with self._connectors.reading() as tables:
            if (content := tables.files.content(request.sha256)) is None:
                raise HiroError(Code.NOT_FOUND, "Hiro no longer has that file. Ask for it again.")
        return content[request.offset : request.offset + PIECE_BYTES]

    def look_for_an_invitation(self, mail_id: int, cancel: Cancel) -> None:
        """Refetch a mail whose invitation may be stored only as text."""
        mail, _ = self._listed(mail_id)
        if mail.account and mail.invitation is None and "\nWhen: " in mail.text:
            self._whole(mail.account, mail.id, cancel)

    def fetch(self, name: str, mails: Sequence[int], cancel: Cancel) -> dict[int, Fetched]:
        """Fetch as many of `mails`, in order, as fit in one job.
        It runs independently of any sync."""
        connectors, found = self._connectors, dict[int, Fetched]()
        with connectors.reading() as tables:
            account = tables.accounts.usable(name)
            places = {it: place for it in mails if (place := tables.attachments.place_of(it))}
        if not account.read:
            raise HiroError(Code.DENIED, f"I may not read {name}. See `hiro accounts allow`.")
        if not places:
            return found
        job = FetchMail(tuple(places.values()), _BATCH_BYTES)
        with connectors.job(job, account, cancel) as reports:
            fetched = (it for it in reports if isinstance(it, Fetched))
            for it, mail_id in zip(fetched, places, strict=False):
                with connectors.writing() as tables:
                    tables.accounts.usable(name)  # It may have been disconnected meanwhile.
                    tables.mail.count_download(name, tables.now, it.spent)
                    if it.message is not None and tables.get(Mail, mail_id):
                        tables.attachments.describe(mail_id, it.message)
                found[mail_id] = it
        return found

    def _listed(self, mail_id: int) -> tuple[Mail, list[AttachmentRow]]:
        with self._connectors.reading() as tables:
            mail = require(tables, Mail, mail_id, "mail", "mail search")
            return mail, tables.attachments.of(mail_id)

    def _held(self, mail: Mail, rows: list[AttachmentRow], cancel: Cancel) -> list[Attachment]:
        if len(held := self._here(rows)) == len(rows):
            return held
        if mail.account is None:
            raise HiroError(
                Code.NOT_FOUND,
                f"Hiro has only the name of that attachment of mail {mail.id}. Import the mail "
                "again, or open it in your mail program.",
            )
        message = self._whole(mail.account, mail.id, cancel)
        if message.attachments != mail.attachments:
            raise HiroError(
                Code.CONFLICT,
                f"The server lists other attachments. See `hiro mail show {mail.id}`.",
            )
        with self._connectors.writing() as tables:
            require(tables, Mail, mail.id, "mail", "mail search")
            for it in rows:
                if (content := message.parts[it.number - 1].content) is None:
                    raise HiroError(Code.NOT_FOUND, f"{it.name} was taken out of the mail.")
                it.sha256 = tables.attachments.hold(mail.id, it.number, content)
        return self._here(rows)

    def _whole(self, account: str, mail_id: int, cancel: Cancel) -> Parsed:
        unplaced = f"Mail {mail_id} has not been found on its server. Run `hiro accounts sync`."
        fetched = self.fetch(account, [mail_id], cancel).get(mail_id, Fetched(None, 0, unplaced))
        if fetched.message is None:
            raise HiroError(Code.NOT_FOUND, fetched.problem)
        return fetched.message

    def _here(self, rows: list[AttachmentRow]) -> list[Attachment]:
        with self._connectors.reading() as tables:
            sizes = [(it, tables.files.size(it.sha256 or "")) for it in rows]
        return [
            Attachment(file_name(it.name), size, it.sha256)
            for it, size in sizes
            if it.sha256 and size is not None
        ]


def _type(row: AttachmentRow) -> str:
    return row.type or mimetypes.guess_type(file_name(row.name))[0] or "application/octet-stream"


def _chosen(mail: Mail, rows: list[AttachmentRow], name: str | None) -> AttachmentRow:
    if not rows:
        raise HiroError(Code.NOT_FOUND, f"Mail {mail.id} has no attachment.")
    named = [it for it in rows if name in (None, it.name)]
    named = named or [it for it in rows if name == str(it.number)]
    named = named or [it for it in rows if (name or "").casefold() == it.name.casefold()]
    if len(named) != 1:
        listed = ", ".join(f"{it.number} ({it.name})" for it in rows)
        raise HiroError(
            Code.AMBIGUOUS if named else Code.NOT_FOUND,
            f"Name one attachment of mail {mail.id}, or give its number: {listed}.",
        )
    return named[0]
