"""Settings and the first visit, in Chromium at a phone's width."""

import re

import pytest
from playwright.sync_api import expect

from actors.model_agent.model.catalog import DEFAULT
from tests.support import hub
from tests.support.accounts import SANDBOX
from tests.support.browser import PHONE, button, require_accessible, signed_in
from tests.support.hiro import Hiro
from tests.support.model_server import Gate, ModelServer
from tests.support.servers import PASSWORD, message_text

pytestmark = pytest.mark.xdist_group("first visit")
INNER_WORDS = re.compile(r"[`{}]|--\w|\[\w+\]|None|null|embedd|\bgate|shadow|hiro (?!connect)")


def look(page):
    require_accessible(page)
    assert not INNER_WORDS.search(page.locator("main").inner_text())


def tab_to(page, target, then="Enter"):
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("it => it === document.activeElement"):
            return page.keyboard.press(then)
        page.keyboard.press("Tab")
    raise AssertionError(f"{target} cannot be reached by keyboard")


def step(page, title):
    expect(page.get_by_role("heading", name=title)).to_be_visible()
    page.wait_for_load_state()


def test_a_new_owner_is_led_through_it_all_by_keyboard(
    browser, tmp_path, vault, model_server, inbox, certificates
):
    inbox.deliver(message_text("bo@example.com", "Quote", "It is 40."))
    options = {"viewport": PHONE, "timezone_id": "Asia/Tokyo", "first_visit": True}
    with Hiro(tmp_path / "home") as hiro, hub.serving(hiro, DEFAULT.repo) as models:
        hiro.configure(f'[accounts]\nsandbox = "{SANDBOX}"')
        (trusted := tmp_path / "trusted.pem").write_text(certificates.authority)
        hiro.env["SSL_CERT_FILE"] = str(trusted)
        models.gate = Gate()
        with signed_in(browser, hiro, **options) as page:
            step(page, "About you")
            look(page)
            tab_to(page, page.get_by_label("Your name"), "A")
            tab_to(page, button(page, "Use this device's zone, Asia/Tokyo"))
            page.keyboard.press("Enter")

            step(page, "The model")
            assert models.starts == []
            tab_to(page, button(page, "Download (2.7 GB)"))
            expect(page.get_by_role("progressbar")).to_have_accessible_name(re.compile(r"\d%"))
            tab_to(page, page.get_by_text("Choose a model server"))
            tab_to(page, page.get_by_label("Server address"), "End")
            page.keyboard.type("http://127.0.0.1:1")
            consent = page.get_by_label("I agree that")
            tab_to(page, consent, "Space")
            page.get_by_label("Server address").fill(model_server.url)
            expect(consent).not_to_be_checked()
            expect(consent).to_have_accessible_name(re.compile(f":{model_server.server_port} is"))
            look(page)
            page.get_by_label("Key").fill("sk-typed")
            tab_to(page, consent, "Space")
            page.keyboard.press("Enter")
            expect(page.locator("#model-now")).to_contain_text("scripted ready")
            expect(page.get_by_label("Key")).to_have_value("")
            expect(consent).to_be_hidden()
            assert set(model_server.keys) == {"Bearer sk-typed"}
            tab_to(page, page.get_by_role("link", name="Next"))

            step(page, "Import files")
            with page.expect_file_chooser() as chooser:
                tab_to(page, page.get_by_label("Choose notes files"), "Space")
            files = {"Boiler.md": b"Serviced in May.", "<b>.md": b"caf\xe9"}
            chooser.value.set_files(
                [{"name": it, "mimeType": "text/plain", "buffer": files[it]} for it in files]
            )
            expect(page.get_by_role("log")).to_contain_text("<b>.md is not UTF-8")
            expect(page.get_by_role("log")).to_contain_text("1 added")
            look(page)
            tab_to(page, page.get_by_role("link", name="Next"))

            step(page, "Accounts")
            tab_to(page, page.get_by_text("Connect a mailbox"))
            form = page.get_by_role("form", name="Connect a mailbox")
            form.get_by_label("Mail address").fill(inbox.user)
            form.get_by_label("Password").fill(PASSWORD)
            tab_to(page, form.get_by_label("Hiro may read"), "Space")
            page.keyboard.press("Enter")
            expect(page.locator("#toast")).to_contain_text("does not know the servers")
            form.get_by_text("Another provider").press("Enter")
            form.get_by_label("Incoming server").fill(f"127.0.0.1:{inbox.tls_port}")
            page.keyboard.press("Enter")
            expect(page.locator("#account-mail")).to_contain_text("Synced")
            expect(form.get_by_label("Password")).to_have_value("")
            look(page)
            tab_to(page, page.get_by_role("link", name="Next"))

            step(page, "Notes in answers")
            tab_to(page, button(page, "Let answers use my notes"))
            expect(page.locator("#notes-now")).to_contain_text("Answers can use your notes")
            tab_to(page, button(page, "Finish"))
            step(page, "Today")

            page.visit("/settings")
            expect(page.get_by_label("Your name")).to_have_value("A")
            expect(page.get_by_label("Time zone")).to_have_value("Asia/Tokyo")
            look(page)
            button(page, "Stop using my notes").click()
            expect(page.locator("#notes-now")).to_contain_text("Answers do not use your notes")
            page.on("dialog", lambda it: it.accept())
            button(page, "Disconnect").click()
            expect(page.locator("#toast")).to_contain_text("0 events, 1 messages")
            button(page, "Use the built-in model instead").click()
            expect(button(page, "Download (2.7 GB)")).to_be_visible()
            assert vault.read_text() == "{}"
        models.gate.open()


def test_with_no_model_and_no_keyring_it_says_so_and_can_be_skipped_for_good(browser, hiro):
    hiro.env |= {"MEMORY_RECALL_MODE": "off"}
    hiro.env |= {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    with ModelServer() as gone:
        hiro.env["HIRO_MODEL_URL"] = gone.url
    with signed_in(browser, hiro, viewport=PHONE, first_visit=True) as page:
        page.get_by_role("link", name="Skip this step").click()
        expect(page.locator("#model-now")).to_contain_text("not working")
        expect(page.locator("#model-now")).to_contain_text("started with HIRO_MODEL_URL")
        require_accessible(page)
        page.visit("/")
        step(page, "About you")
        button(page, "Skip the rest").click()
        step(page, "Today")
        page.visit("/settings")
        expect(page.locator("#part-accounts")).to_contain_text(
            "keyring, which is missing or locked"
        )
        expect(page.locator("#part-notes")).to_contain_text("started with MEMORY_RECALL_MODE")

        token = {"Authorization": f"Bearer {hiro.home.web_token.read_text().strip()}"}
        account = {"kind": "mail", "url": "127.0.0.1:1", "user": "a", "password": "b"}
        for route, body, said in (
            ("settings/model", {"url": gone.url}, "HIRO_MODEL_URL"),
            ("settings/notes", {"allowed": True}, "MEMORY_RECALL_MODE"),
            ("accounts", account, "Unlock it, or install one"),
        ):
            url = page.url.replace("/settings", f"/api/{route}")
            assert (
                said in page.request.post(url, data=body, headers=token).json()["error"]["message"]
            )
        assert not hiro.home.settings.exists()
