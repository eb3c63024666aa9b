"""The routes of Settings, on one running system that has a keyring and a key in its environment."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx2
import pytest

from actors.candidate_builder.scope import Scope
from actors.web.settings import allowed
from launcher.settings_file import load_settings
from protocol.completion import DescribeModel
from tests.support.account_fixtures import vault_in
from tests.support.accounts import SANDBOX, everything_kept
from tests.support.hiro import Hiro
from tests.support.model_server import ModelServer, raw, says
from tests.support.servers import PASSWORD, calendar_text, message_text
from tests.support.waiting import until
from tests.web.sample_home import NOW

pytestmark = pytest.mark.xdist_group("settings")
OUTER_KEY, TYPED_KEY = "sk-from-the-environment", "sk-typed-into-the-page"
FILE = """# Mine.
[model]
url = "{url}"  # The one downstairs.

[Assistant]
Owner_Name = "Ann"  # As I sign.
timezone = "Europe/Lisbon"  # Home.

[accounts]
sandbox = "{sandbox}"
"""
COMMENTS = ("# Mine.", "# The one downstairs.", "# As I sign.", "# Home.")


@pytest.fixture(scope="module")
def home(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("settings")
    with Hiro(folder / "home") as hiro:
        hiro.vault = vault_in(folder)
        hiro.env |= {"HIRO_MODEL_API_KEY": OUTER_KEY, "NO_PROXY": "*"}
        hiro.configure(FILE.format(url=model.url, sandbox=SANDBOX))
        yield hiro


def post(api, path, status=200, /, **body):
    reply = api.post(f"/api/{path}", json=body)
    assert reply.status_code == status, reply.text
    said = reply.json().get("error", reply.json())["message"]
    assert not re.search(r"--\w|`", said), said
    return said


def upload(api, kind, name, content, status=200):
    reply = api.post(f"/api/import/{kind}", params={"name": name}, content=content)
    assert reply.status_code == status, reply.text
    assert "uploads" not in reply.text
    return reply.json()


def origin(server):
    return server.url.removesuffix("/v1")


def ask(api, server, reply=None):
    server.will(reply or says("Hello."))
    asked = {"model": "hiro-words", "messages": [{"role": "user", "content": "Hi"}]}
    said = api.post("/v1/chat/completions", json=asked).text
    assert not server.script
    return said


def require_pages_in(api, zone):
    moment, shown = re.search(r'datetime="(.+?)">(\d\d:\d\d)', api.get("/system").text).groups()
    assert shown == f"{datetime.fromisoformat(moment).astimezone(ZoneInfo(zone)):%H:%M}"


def test_nothing_outside_the_allow_list_can_be_set(api, home, model):
    fields = (
        *("password_command", "token_command", "url_command", "credential", "test", "probe"),
        *("gbrain_path", "bun_path", "ca_file", "path", "key_entry", "sandbox", "promote"),
        *("allowed_hosts", "allow_host", "endpoints", "mcp", "servers", "client_id"),
        *("accounts", "improve", "canary", "scheduler", "web", "memory", "model", "ports"),
    )
    sound = {
        "settings": {"owner_name": "Bo"},
        "settings/model": {"url": model.url},
        "settings/model/embedded": {},
        "settings/notes": {"allowed": True},
        "accounts": {"kind": "feed", "url": model.url, "read": True},
        "accounts/mail/allow": {},
    }
    before = home.home.settings.read_text()
    for path, body in sound.items():
        for field in fields:
            assert f"no field {field!r}" in post(api, path, 400, **body, **{field: "x"})
    post(api, "settings/model/embedded", 400, name="/models/mine.gguf")
    assert api.post("/api/settings", json={"owner_name": 'x"\n[web]'}).status_code == 400
    assert api.post("/api/import/mail?name=a&path=/a").status_code == 400
    assert home.home.settings.read_text() == before
    assert api.get("/api/accounts").json() == []


def test_no_candidate_may_change_the_allow_list_or_what_asks_for_consent():
    root = Path(allowed.__file__).parents[3]
    files = [it for it in root.glob("actors/web/**/*.*") if "settings" in str(it.relative_to(root))]
    files += root.glob("actors/setup/*.py")
    assert Path(allowed.__file__) in files
    for file in files:
        assert Scope(is_hiro=True).refusal(file.relative_to(root).as_posix()), file


def test_a_profile_is_checked_takes_effect_and_leaves_the_comments(api, home):
    assert "Did you mean 'Asia/Tokyo'?" in post(api, "settings", 400, timezone="Asia/Tokio")
    assert "within one day" in post(api, "settings", 400, working_hours="18-9")
    post(
        api,
        "settings",
        owner_name='Zoë "Z" O\\Neil',
        timezone="asia/tokyo",
        working_hours="8-17:30",
    )
    saved = api.get("/api/settings").json()
    assert (saved["owner_name"], saved["zone"]) == ('Zoë "Z" O\\Neil', "Asia/Tokyo")
    assert "17:30:00" in api.get("/api/today").json()["agenda"]["working_hours"]
    require_pages_in(api, "Asia/Tokyo")
    assert "differ" not in home.run("tasks", "list").stderr

    home.configure(home.home.settings.read_text().replace("Asia/Tokyo", "Asia/Dubai"))
    assert "/api/settings/restart" in api.get("/settings").text
    post(api, "settings/restart")
    require_pages_in(api, "Asia/Dubai")
    assert not api.get("/api/settings").json()["needs_restart"]
    assert all(it in home.home.settings.read_text() for it in COMMENTS)


def test_a_new_server_needs_consent_and_never_gets_an_earlier_ones_key(api, home, model):
    with ModelServer() as second, ModelServer() as third:
        ask(api, model)
        assert set(model.keys) == {f"Bearer {OUTER_KEY}"}
        for consent in ("", origin(third), "true"):
            said = post(api, "settings/model", 409, url=second.url, consent=consent)
            assert origin(second) in said
            assert "mail, notes" in said
        assert second.keys == []

        new = {"url": second.url, "consent": origin(second), "key": TYPED_KEY}
        assert "has no model" in post(api, "settings/model", 502, **new, name="other")
        assert (load_settings(home.home).model.url, home.vault.read_text()) == (model.url, "{}")
        post(api, "settings/model", **new)
        ask(api, second)
        home.run("model", "use", second.url)
        assert set(second.keys) == {f"Bearer {TYPED_KEY}"}
        assert TYPED_KEY in home.vault.read_text()
        shown = (api.get(it).content for it in ("/settings", "/api/settings", "/api/status"))
        assert not re.search(f"{TYPED_KEY}|{OUTER_KEY}".encode(), everything_kept(home, *shown))

        listing, moved = second.routes["/v1/models"], {"Location": f"{third.url}/models"}
        second.routes["/v1/models"] = raw(307, {}, moved)
        post(api, "settings/model", 502, url=second.url)
        second.routes["/v1/models"] = raw(503, {"error": f"Not for {TYPED_KEY}"})
        assert TYPED_KEY not in post(api, "settings/model", 502, url=second.url)
        second.routes["/v1/models"] = listing
        assert "307" in ask(
            api, second, raw(307, {}, {"Location": f"{third.url}/chat/completions"})
        )
        assert third.keys == []

        # Nor does the kept key follow an address that is changed by hand.
        home.configure(home.home.settings.read_text().replace(second.url, third.url))
        post(api, "settings/restart")
        assert home.call(DescribeModel())
        assert set(third.keys) == {None}

        # Saved but not in use, as while a turn ends: saving it again must not lose its key.
        home.configure(home.home.settings.read_text().replace(third.url, second.url))
        post(api, "settings/model", url=second.url, consent=origin(second))
        assert set(second.keys) == {f"Bearer {TYPED_KEY}"}

        model.keys.clear()
        post(api, "settings/model", url=model.url, consent=origin(model))
        ask(api, model)
        assert (set(model.keys), home.vault.read_text()) == ({None}, "{}")


def test_the_builders_key_does_not_follow_the_assistant_to_a_new_server(tmp_path):
    hiro, keys = Hiro(tmp_path), {"HIRO_IMPROVE_API_KEY": "b", "HIRO_MODEL_API_KEY": "a"}
    chosen = '[model]\nurl = "http://127.0.0.1:1/v1"\nkey_entry = "none"\n[improve]\n'
    for more, key in (('model_name = "big"', None), ('model_url = "http://127.0.0.1:2/v1"', "b")):
        hiro.configure(chosen + more)
        found = load_settings(hiro.home, keys)
        assert (found.model.api_key, found.improve.model_api_key) == (None, key)
    assert load_settings(hiro.home, {**keys, "HIRO_MODEL_URL": "http://[::1]"}).model.api_key == "a"


@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [
        ("calendar", "é.ics", calendar_text(["UID:a", "SUMMARY:Tea", "DTSTART:20270301T090000Z"])),
        ("mail", "a.eml", message_text("bo@example.com", "Quote", "x " * 2_500_000)),
        ("tasks", "todo.txt", "\ufeff(A) Call the bank\r\n"),
        ("contacts", "a.vcf", "BEGIN:VCARD\r\nVERSION:3.0\r\nFN:Bo Li\r\nEND:VCARD\r\n"),
    ],
    ids=lambda it: it[:8],
)
def test_an_upload_is_read_and_reported_as_by_the_command(api, home, tmp_path, kind, name, text):
    assert upload(api, kind, name, text)["result"]["added"] == 1
    (file := tmp_path / name).write_bytes(text.encode())
    again = upload(api, kind, name, text)
    assert again["result"]["added"] == 0
    assert again["summary"] == home.run(kind, "import", file).stdout.strip()
    assert list((home.home.run / "uploads").iterdir()) == []


def test_the_memory_page_leads_to_settings_and_names_no_command(api):
    page = api.get("/memory").text
    assert "hiro memory" not in page
    assert all(f'"/settings#part-{it}"' in page for it in ("notes", "files"))


def test_an_uploaded_note_is_known_by_its_name_and_goes_once_it_is_marked_secret(api):
    assert upload(api, "notes", "Boiler.md", "Serviced in May")["result"]["added"] == 1
    assert upload(api, "notes", "Boiler.md", "Serviced in June")["result"]["updated"] == 1
    assert [it["id"] for it in api.get("/api/memory/notes").json()] == ["Boiler.md"]
    (remark,) = upload(api, "notes", "Boiler.md", "---\ntype: secret\n---\n1234")["remarks"]
    assert remark.startswith("Boiler.md is marked as a secret")
    assert api.get("/api/memory/notes").json() == []


def test_a_bad_upload_is_refused_by_its_name(api, home):
    for name in ("../hiro.toml", "/etc/a.md", "a\\b.md", "..", "", "a\0.md", "é" * 200):
        upload(api, "notes", name, "x", 400)
    upload(api, "programs", "a.md", "x", 400)
    assert "a.exe is no note" in upload(api, "notes", "a.exe", "x", 400)["error"]["message"]
    assert (
        "a.txt is not UTF-8" in upload(api, "tasks", "a.txt", b"caf\xe9", 400)["error"]["message"]
    )
    undeclared = (b"x" * 1_000_000 for _ in range(16))
    assert "15 MB" in upload(api, "tasks", "a.txt", undeclared, 413)["error"]["message"]
    url = api.base_url.join("/api/import/notes?name=a.md")
    assert httpx2.post(url, content="x", trust_env=False).status_code == 401
    assert list((home.home.run / "uploads").iterdir()) == []
    assert "web.failed" not in home.log()


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"kind": "mail", "address": "a@outlook.com"}, "needs a terminal"),
        ({"kind": "calendar", "address": "a@gmail.com"}, "as a calendar link"),
        ({"kind": "mail", "address": "a@own.example"}, "does not know the servers of own.example"),
        ({"kind": "mail", "url": "127.0.0.1:1"}, "your user name"),
        ({"kind": "mail", "url": "127.0.0.1:1", "user": "a", "write": True}, "outgoing server"),
        ({"kind": "mail", "url": "127.0.0.1:1", "user": "a"}, "password cannot be blank"),
        ({"kind": "calendar", "url": "webcal://127.0.0.1:1", "user": "a"}, "as a calendar link"),
        ({"kind": "feed", "url": "file:///a.ics"}, "starts https://"),
        ({"kind": "feed", "url": "http://127.0.0.1:1/a.ics", "write": True}, "only be read"),
    ],
)
def test_an_account_that_cannot_be_is_refused_in_the_pages_words(api, fields, said):
    assert said in post(api, "accounts", 400, **fields)


def test_an_account_needs_the_consents_and_gates_of_the_command(api, home, model, phone):
    elsewhere = model.url.replace("127.0.0.1", "127.1")  # Hiro does not take this for loopback.
    post(api, "settings/model", url=elsewhere, consent=elsewhere.removesuffix("/v1"))
    account = {"kind": "calendar", "url": f"http://127.0.0.1:{phone.port}", "user": phone.user}
    account |= {"password": PASSWORD}
    assert "not allowed it" in post(api, "accounts", 403, **account)
    assert "The model is at 127.1" in post(api, "accounts", 403, **account, read=True)
    post(api, "accounts", 409, **account, read=True, share_with="another.example")
    assert (api.get("/api/accounts").json(), home.vault.read_text()) == ([], "{}")

    post(api, "accounts", **account, read=True, share_with="127.1")
    assert list(json.loads(home.vault.read_text()).values()) == [PASSWORD]
    until(lambda: api.get("/api/accounts").json()[0]["synced_at"])
    phone.add("Dentist", NOW, NOW + timedelta(hours=1))
    assert post(api, "accounts/calendar/sync").startswith("Events: 1 added")
    post(api, "accounts/calendar/allow", share_with="")
    (listed,) = api.get("/api/accounts").json()
    assert (len(listed["gates"]), listed["write"], listed["shared_with"]) == (9, False, None)
    assert "until you agree that the model at 127.1" in (page := api.get("/settings")).text
    assert PASSWORD.encode() not in everything_kept(home, page.content, json.dumps(listed).encode())
    assert "Allow reading" not in page.text
    post(api, "accounts/calendar/allow", read=False)
    assert "Allow reading" in api.get("/settings").text
    post(api, "accounts/calendar/allow", read="true", share_with="127.1")
    assert "1 events" in post(api, "accounts/calendar/disconnect")
    assert home.vault.read_text() == "{}"


def test_a_home_that_has_records_is_not_led_through_the_first_visit(api):
    api.post("/api/tasks", json={"title": "Mine"}).raise_for_status()
    assert api.get("/", headers={"Accept": "text/html"}).status_code == 200
