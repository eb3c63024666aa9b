"""Messages with attachments and invitations, as bytes."""

from email.message import EmailMessage
from email.policy import SMTP

from tests.support.servers import calendar_text

ORGANIZER = 'ORGANIZER;CN="Ortiz, Kim":mailto:kim@example.com'


def with_files(subject, *files, **headers):
    """Each file is a name and its bytes."""
    message = EmailMessage(SMTP)
    usual = {"From": "Kim <kim@example.com>", "To": "me@example.com", "Subject": subject}
    for name, value in {**usual, "Date": "Wed, 25 Mar 2026 09:00:00 +0000", **headers}.items():
        message[name.replace("_", "-")] = value
    message.set_content("See attached.")
    for name, content in files:
        kind = ("text", "calendar") if name.endswith(".ics") else ("application", "octet-stream")
        message.add_attachment(content, *kind, filename=name)
    return message.as_bytes()


def inviting(*lines, method="REQUEST", uid="visit@example.com", **headers):
    text = calendar_text([f"UID:{uid}", *lines], head=[f"METHOD:{method}"])
    return with_files("Invitation", ("invite.ics", text.encode()), **headers)
