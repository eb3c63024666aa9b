"""Series, changes, answers and working hours, by command and by route."""

import httpx2
import pytest

from tests.support.accounts import printing
from tests.support.letters import ORGANIZER, inviting
from tests.support.servers import PASSWORD, Proxy, calendar_text
from tests.support.waiting import until

pytestmark = pytest.mark.slow

MAY = ("calendar", "list", "--from", "2040-05-01", "--to", "2040-06-01")
SERIES = ("add", "Choir", "4 May 2040 7-9pm", "--repeat", "every Friday, 3 times")


def approve(hiro, *command):
    return hiro.run("approvals", "approve", hiro.json("calendar", *command)["id"]).stdout


def test_a_week_is_kept_by_command(hiro, tmp_path):
    hiro.configure('[assistant]\nworking_hours = "18-9"')
    assert "working_hours" in hiro.run("calendar", "free", code=2).stderr
    hiro.configure('[assistant]\nworking_hours = "8:30-20:00"')
    assert "repeating every week on Friday at 19:00" in approve(hiro, *SERIES)
    assert hiro.json("calendar", "free", "11 May 2040") == [
        {"start": "2040-05-11T08:30:00+01:00", "end": "2040-05-11T19:00:00+01:00"}
    ]
    approve(hiro, "change", hiro.json(*MAY)[1]["id"], "--location", "Crypt")
    assert [it["location"] for it in hiro.json(*MAY)] == ["", "Crypt", ""]

    tea = ("calendar", "add", "Tea", "11 May 2040 at 8pm")
    assert "--anyway" in hiro.run(*tea, code=1).stderr
    assert 'It clashes with "Choir"' in hiro.run(*tea, "--anyway").stdout

    gala = ["UID:a", "SUMMARY:Gala", "DTSTART:20400501T120000Z", "ORGANIZER:mailto:jo@example.com"]
    (file := tmp_path / "gala.ics").write_text(calendar_text(gala))
    hiro.run("calendar", "import", file)
    assert approve(hiro, "answer", hiro.json(*MAY)[0]["id"], "decline").startswith("Declined")
    assert hiro.json(*MAY)[0]["busy"] is False
    assert "Your answer: decline" in hiro.run("calendar", "show", hiro.json(*MAY)[0]["id"]).stdout


def test_a_series_is_booked_changed_and_taken_back_by_route(running):
    headers = {"Authorization": f"Bearer {running.json('token')['token']}"}
    url = running.json("status", program="hiro-supervisor")["web_url"]
    with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=120) as api:

        def approved(path, **body):
            asked = api.post(path, json=body).json()
            return api.post(f"/api/approvals/{asked['id']}/approve").json()["approval"]["outcome"]

        approved("/api/events", title="Choir", when="4 May 2040 at 7pm", repeat="weekly")
        first, *_, last = (f"/api/events/{it['id']}" for it in running.json(*MAY))
        assert approved(first, title="<b>Song</b>", series=True)["state"] == "done"
        assert api.get(last).json()["title"] == "<b>Song</b>"
        assert api.get(last).json()["repeat"].startswith("FREQ=WEEKLY")
        assert api.get("/api/events/free", params={"days": "11 May 2040"}).json() == [
            {"start": "2040-05-11T09:00:00+01:00", "end": "2040-05-11T18:00:00+01:00"}
        ]
        assert "<b>Song" not in api.get("/approvals").text
        assert api.post(f"{first}/answer", json={"answer": "accept"}).status_code == 400
        assert api.post("/api/events/undo").is_success
        assert api.get(last).json()["title"] == "Choir"


def test_a_kill_while_a_series_is_with_the_server_leaves_one_series(hiro, phone, tmp_path):
    def approve_under_a_kill(*command):
        number = hiro.json(*command)["id"]
        agent = hiro.process_of("model-agent")
        killed = proxy.trap(b"BEGIN:VEVENT", "after", agent.kill)
        hiro.run("approvals", "approve", number, code=None)
        assert killed.is_set()
        hiro.await_replacement("model-agent", agent)
        until(lambda: hiro.json("approvals", "show", number)["outcome"]["state"] == "done")
        return len(phone.texts()), proxy.count(b"PUT "), len(hiro.json(*MAY))

    visits = ("SUMMARY:Visit", "DTSTART:20400508T100000Z", "RRULE:FREQ=WEEKLY;COUNT=2", ORGANIZER)
    (file := tmp_path / "visit.eml").write_bytes(inviting(*visits))
    with Proxy(phone.port) as proxy:
        hiro.run(
            *("connect", "calendar", f"http://127.0.0.1:{proxy.port}", "--user", phone.user),
            *("--password-command", printing(tmp_path, PASSWORD), "--read", "--write"),
        )
        assert approve_under_a_kill("calendar", *SERIES) == (1, 1, 3)
        hiro.run("mail", "import", file)
        assert approve_under_a_kill("mail", "add-event", 1) == (2, 2, 5)
        assert "in your calendar already" in hiro.run("mail", "add-event", 1, code=1).stderr
        hiro.run("calendar", "undo")
        assert (len(phone.texts()), len(hiro.json(*MAY))) == (1, 3)
