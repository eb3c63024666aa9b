"""`mail list`, `calendar add` and `calendar show`, as the owner types them."""

from datetime import UTC, datetime
from email.utils import format_datetime

from tests.support.servers import message_text


def test_the_inbox_is_listed_and_an_event_is_booked_with_its_details(hiro, tmp_path):
    today = format_datetime(datetime.now(UTC))
    messages = (
        message_text("Jo <jo@example.com>", "Lunch", "Friday?\n-- \nJo Vale", date=today),
        message_text("noreply@example.com", "Receipt", "Paid.", "Status: RO"),
    )
    (file := tmp_path / "in.mbox").write_text("".join(f"From - \n{it}" for it in messages))
    hiro.run("mail", "import", file)
    assert [it["subject"] for it in hiro.json("mail", "list")] == ["Lunch", "Receipt"]
    digest = hiro.run("mail", "list", "--unread", "--awaiting-reply").stdout
    assert digest.split()[2:] == ["Jo", "<jo@example.com>", "(unread)", "Lunch", "Friday?"]

    details = ["--location", "Café", "--description", "One\nTwo", "--invite", "Jo <jo@example.com>"]
    booking = ["calendar", "add", "Lunch", "tomorrow 1-2pm", *details, "--invite"]
    refused = hiro.run(*booking, "al", code=2)
    assert "'al' is not an address" in refused.stderr
    approval = hiro.json(*booking, "al@example.com, JO@example.com")
    assert approval["scope"]["invitees"] == ["jo@example.com", "al@example.com"]
    hiro.run("approvals", "approve", str(approval["id"]))
    (event,) = hiro.json("calendar", "list")
    assert hiro.json("calendar", "show", str(event["id"]))["description"] == "One\nTwo"
    assert hiro.run("calendar", "show", str(event["id"])).stdout.endswith(
        "Where: Café\nWith: jo@example.com, al@example.com\n\nOne\nTwo\n"
    )
