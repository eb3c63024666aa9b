"""The app with the real parts around it: a reverse proxy, and a brain that refuses a note."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from protocol.memory import ImportNotes, Note
from protocol.recall import ListDeadLetters, SyncMemory
from tests.support.browser import signed_in
from tests.support.hiro import Hiro
from tests.support.model_server import Gate, says
from tests.support.proxy import NGINX, Nginx

pytestmark = pytest.mark.xdist_group("integrations")
#: Chromium takes any such name for loopback. Hiro does not, so it has to be allowed.
HOST = "hiro.localhost"
POST = """([path, headers]) => fetch(path, {method: "POST", headers, body: '{"title": "Tea"}'})
    .then(it => it.status)"""


@pytest.fixture(scope="module")
def home(tmp_path_factory, model):
    with Hiro(tmp_path_factory.mktemp("integrations") / "home", model.url) as hiro:
        hiro.configure(f'[web]\nallowed_hosts = ["{HOST}"]')
        hiro.supervisor("start")
        yield hiro


@pytest.mark.skipif(NGINX is None, reason="nginx is not installed")
def test_behind_an_https_proxy_the_owner_signs_in_and_a_turn_streams(
    browser, home, model, tmp_path
):
    with (
        Nginx(tmp_path, home.status().web_url) as proxy,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        page, address = context.new_page(), f"https://{HOST}:{proxy.port}"
        assert page.goto(f"https://other.localhost:{proxy.port}/").status == 403
        assert page.goto(address).status == 401
        page.get_by_label("Token").fill(home.json("token")["token"])
        page.keyboard.press("Enter")
        expect(page.locator("#state")).to_have_text("running")
        (cookie,) = context.cookies()
        assert (cookie["domain"], cookie["secure"], cookie["httpOnly"]) == (HOST, True, True)
        assert page.url == f"{address}/welcome/you"

        csrf = {"X-CSRF-Token": page.locator("meta[name=csrf-token]").get_attribute("content")}
        assert [page.evaluate(POST, ["/api/tasks", it]) for it in ({}, csrf)] == [403, 200]
        assert home.titles() == ["Tea"]

        page.goto(f"{address}/chat")
        model.will(says("Once upon a time ", gate := Gate(), "it ended."))
        page.get_by_label("Message").fill("Tell me a story")
        with page.expect_response("**/api/chat") as streamed:
            page.keyboard.press("Enter")
        assert streamed.value.headers["content-type"].startswith("text/event-stream")
        expect(page.locator("main")).to_contain_text("Once upon")  # The proxy holds nothing back.
        gate.open()
        expect(page.locator("main")).to_contain_text("Once upon a time it ended.")

        page.goto(f"{address}/system")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        assert context.cookies() == []


def test_a_note_that_the_brain_refuses_is_shown_and_retried(browser, home):
    def found():
        home.call(SyncMemory())
        return sorted(it["id"] for it in home.json("memory", "search", "prune"))

    home.call(SyncMemory())
    with closing(sqlite3.connect(home.home.path / "brain" / "brain.db")) as brain:
        brain.execute(
            "CREATE TRIGGER fussy BEFORE INSERT ON texts WHEN NEW.text LIKE '%roses%' "
            "BEGIN SELECT RAISE(ABORT, 'no roses'); END"
        )
        notes = Note("roses.md", "Roses", "Prune roses."), Note("vine.md", "Vine", "Prune vines.")
        home.call(ImportNotes("me", notes))
        assert found() == ["vine.md"]
        assert [(it.note, it.code) for it in home.call(ListDeadLetters())] == [
            ("roses.md", "internal_error")
        ]
        assert "brain.lost" not in home.log()
        with signed_in(browser, home) as page:
            page.visit("/memory")
            retry = page.get_by_role("button", name="Retry roses.md")
            with page.expect_response("**/retry"):
                retry.click()
            assert found() == ["vine.md"]  # It is refused again, and so is not lost.

            brain.execute("DROP TRIGGER fussy")
            page.reload()
            retry.click()
            expect(retry).to_have_count(0)
    assert (found(), home.call(ListDeadLetters())) == (["roses.md", "vine.md"], [])
