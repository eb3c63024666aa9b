"""Contacts by command and by route, on the real processes."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("people")

SAMPLES = Path(__file__).parents[1] / "data" / "contacts"


def test_contacts_by_command(home, api, tmp_path):
    assert home.json("contacts", "import", SAMPLES / "apple.vcf")["added"] == 2
    (jo,) = home.json("contacts", "list", "joanna")
    assert (jo["name"], jo["phones"][0], len(jo["emails"])) == ("Joanna Smith", "07700 900123", 2)
    (hit,) = home.json("search", "Joanna's number", "--kind", "contact")
    assert (hit["id"], hit["snippet"][:25]) == (jo["id"], "mobile phone 07700 900123")
    flags = ("--drop", "02079460000", "--birthday", "none", "--note", "\x1b[31m")
    shown = home.run("contacts", "change", "joanna", *flags).stdout
    assert ("7946" in shown, "Birthday" in shown, "\\x1b[31m" in shown) == (False, False, True)
    assert home.run("contacts", "undo").stdout.endswith('"Joanna Smith" changed\n')
    assert re.search('undo +Contact .*"Joanna Smith" changed', home.run("history").stdout)
    assert home.json("contacts", "export", tmp_path / "a.vcf")["contacts"] == 2
    assert home.json("contacts", "import", tmp_path / "a.vcf")["unchanged"] == 2


def test_contacts_by_route(api):
    def post(path, **body):
        return api.post(f"/api/contacts{path}", json=body).raise_for_status().json()

    number = post("", name="Al Hill", emails=["al@example.com"])["id"]
    assert post(f"/{number}", phones=["work: 5550100"])["phone_labels"] == ["work"]
    assert api.get("/api/contacts/resolve?name=hill").json()[0]["email"] == "al@example.com"
    text = api.get("/api/contacts/export").json()["text"]
    assert post("/import", text=f"{text}BEGIN:VCARD\nFN:Cut")["unreadable"] == 1
    post(f"/{number}/remove")
    assert api.get(f"/api/contacts/{number}").status_code == 404
    post("/undo")
    assert [it["id"] for it in api.get("/api/contacts?query=hil&own=true").json()] == [number]
    assert api.post("/api/contacts", json={"name": "Bo", "birthday": "3/4/85"}).status_code == 400


def test_the_history_names_a_contact_and_a_booking_in_words(api):
    number = api.post("/api/contacts", json={"name": "Di Fox", "title": "Vet"}).json()["id"]
    api.post(f"/api/contacts/{number}", json={"note": "Cats"}).raise_for_status()
    api.post("/api/events", json={"title": "Jabs", "when": "3 May 2040 at 9am"}).raise_for_status()
    lines = re.findall("<strong>(.*)</strong> (.*)</span>", api.get("/history").text)
    asked, changed, added = map(" ".join, lines[:3])
    assert (changed, added) == ("Changed a contact Di Fox", "Added a contact Di Fox")
    assert asked.startswith("Asked to book")


def test_commands_take_a_name_for_a_recipient_or_ask_which(home, api):
    for name in ("Zoë Quill", "Zoë Marsh"):
        home.json("contacts", "add", name, "--email", f"{name.split()[1].lower()}@example.com")
    draft = home.json("mail", "draft", "quill, al@example.com", "Hi", "Hello", "--cc", "zoe marsh")
    assert (draft["letter"]["to"], draft["letter"]["cc"]) == (
        ["quill@example.com", "al@example.com"],
        ["marsh@example.com"],
    )
    booking = ("calendar", "add", "Tea", "in 40 days at 4pm", "--invite")
    assert "Which Zoe do you mean: " in home.run(*booking, "Zoe", code=2).stderr
    assert home.json(*booking, "Marsh")["scope"]["invitees"] == ["marsh@example.com"]


def test_someone_who_was_only_written_to_is_known_by_the_name_in_to(home, api, tmp_path):
    (sent := tmp_path / "Sent").mkdir()
    (sent / "1.eml").write_text(
        "From: me@example.com\nTo: ap@example.com, =?utf-8?q?Ann_L=C3=A9ger?= <al9@example.com>\n"
        "Subject: Hi\nDate: Mon, 5 Oct 2026 09:10:00 +0100\n\nHello both.\n"
    )
    home.json("mail", "import", sent)
    (ann,) = home.json("contacts", "list", "leger")
    assert (ann["name"], ann["emails"]) == ("Ann Léger", ["al9@example.com"])
