"""Mail by command and by route, on the real processes."""

import base64
import email
import email.policy
import random

import httpx2
import pytest

from protocol.approvals import GetApproval
from protocol.mail import PIECE_BYTES
from tests.support.accounts import SANDBOX, Desk
from tests.support.documents import pdf
from tests.support.hiro import Hiro
from tests.support.letters import inviting, with_files
from tests.support.servers import Smtp, message_text
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("mail")

PAGE = b"<script>alert(1)</script>"
LARGE = random.Random(1).randbytes(PIECE_BYTES + 5)


@pytest.fixture(scope="module")
def outside():
    with Smtp() as server:
        yield server


@pytest.fixture(scope="module")
def home(tmp_path_factory, model, outside):
    """Its mails are 1, with files; 2, which answers it; and 3, an invitation."""
    files = (("bill.pdf", pdf("Reference Quince, 240 euros")), ("../page é.html", PAGE))
    quoting = "Fine by me.\r\n\r\n> See attached."
    mails = (
        with_files("Roof", *files, Cc="lee@example.com", Message_ID="<roof@x>"),
        message_text("lee@example.com", "Re: Roof", quoting, "In-Reply-To: <roof@x>").encode(),
        inviting("SUMMARY:Site visit", "DTSTART:20400503T100000Z", "DURATION:PT1H"),
    )
    with Desk(tmp_path_factory.mktemp("mail")) as desk:
        sending = {"smtp_url": f"smtp://127.0.0.1:{outside.port}", "address": "me@example.com"}
        desk.trust(desk.account("mail", user="me@example.com", read=False, **sending))
        desk.take_in("mail", b"".join(b"From x\n" + it + b"\n" for it in mails))
    with Hiro(desk.home.path, model.url) as hiro:
        hiro.configure(f'[accounts]\nsandbox = "{SANDBOX}"\nsend_delay_seconds = 0\n')
        yield hiro


def test_reading_by_command(home, api, tmp_path):
    until(lambda: api.get("/api/mail/search?query=quince").json())
    assert "in bill.pdf: Reference Quince" in home.run("mail", "search", "quince").stdout
    (hit,) = api.get("/api/search?query=quince").json()
    assert (hit["id"], hit["snippet"]) == (1, "In bill.pdf: Reference Quince, 240 euros")
    shown = home.json("mail", "show", 1)
    assert [it["name"] for it in shown["attachments"]] == shown["attachment_names"]
    assert api.get("/api/mail").json()[-1]["attachments"] == shown["attachment_names"]
    thread = home.run("mail", "thread", 2).stdout
    assert thread.count("See attached.") == 1
    assert thread.index("Cc: lee@example.com") < thread.index("Fine by me.")

    home.run("mail", "save", 1, 2, "--to", tmp_path)
    assert "exists" in home.run("mail", "save", 1, 2, "--to", tmp_path, code=1).stderr
    assert {it.name: it.read_bytes() for it in tmp_path.iterdir()} == {"page é.html": PAGE}


def test_a_week_of_mail_by_route(api):
    def post(path, **body):
        return api.post(f"/api/mail/{path}", json=body).raise_for_status().json()

    got = api.get("/api/mail/1/attachment", params={"name": "../page é.html"})
    assert (got.content, got.headers["content-type"]) == (PAGE, "application/octet-stream")
    assert got.headers["content-disposition"] == "attachment; filename*=UTF-8''page%20%C3%A9.html"
    assert httpx2.get(got.url, trust_env=False).status_code == 401
    assert [it["id"] for it in api.get("/api/mail/1/thread").json()] == [1, 2]
    assert api.get("/api/mail/3").json()["invitation"]["title"] == "Site visit"
    assert post("3/add-event")["card"]["heading"] == "Add an invitation to the calendar"
    assert post("1/reply", body="Yes", all=True)["letter"]["cc"] == ["lee@example.com"]
    assert post("1/forward", to=["jo@example.com"])["left_out"] == ["bill.pdf", "page é.html"]

    draft = post("drafts", to=["Jo <jo@example.com>"], subject="Plan", body="Here.")["id"]
    asked = post(f"drafts/{draft}/send")
    first, rest = (base64.b64encode(it).decode() for it in (LARGE[:-5], LARGE[-5:]))
    pieces = [post("pieces", content=first)]
    letter = post(f"drafts/{draft}/attach", name="a.bin", pieces=pieces, content=rest)["letter"]
    assert [it["size"] for it in letter["attachments"]] == [len(LARGE)]
    assert api.get(f"/api/approvals/{asked['id']}").json()["state"] == "revoked"
    assert post(f"drafts/{draft}", detach=["a.bin"])["letter"]["attachments"] == []
    assert post(f"drafts/{draft}/discard")["status"] == "removed"
    post("drafts/undo")
    post("drafts/undo")
    assert api.get("/api/mail/drafts").json()[-1]["letter"] == letter
    assert api.post(f"/api/mail/drafts/{draft}", json={"cc": ["jo"]}).status_code == 400


def test_what_was_attached_survives_a_restore_and_a_kill_sends_it_once(home, outside, tmp_path):
    (file := tmp_path / "plan.bin").write_bytes(LARGE)
    draft = home.json("mail", "reply", 1, "Yes", "--all", "--attach", file)["id"]
    file.write_bytes(b"changed")
    assert "Bcc: jo@" in home.run("mail", "edit", draft, "--bcc", "jo@example.com").stdout
    home.supervisor("stop")
    home.supervisor("backup", tmp_path / "backup.zip")
    with Desk(tmp_path) as desk:
        restored = desk.home.path
    with Hiro(restored, home.env["HIRO_MODEL_URL"]) as hiro:
        hiro.supervisor("restore", tmp_path / "backup.zip", "--force")
        with Desk(tmp_path) as desk:  # A restore turns it off.
            desk.trust(desk.registry.listed()[0].account)
        hiro.run("mail", "save", 1, "bill.pdf", "--to", tmp_path / "bill.pdf")
        assert (tmp_path / "bill.pdf").read_bytes().startswith(b"%PDF")

        asked, agent = hiro.json("mail", "send", draft), hiro.process_of("model-agent")
        outside.on_data = agent.kill
        hiro.run("approvals", "approve", asked["id"], code=None)
        hiro.await_replacement("model-agent", agent)
        until(lambda: hiro.call(GetApproval(asked["id"])).outcome.state == "unknown")
    (envelope,) = outside.received
    assert envelope.rcpt_tos == ["kim@example.com", "lee@example.com", "jo@example.com"]
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert [it.get_content() for it in message.iter_attachments()] == [LARGE]
