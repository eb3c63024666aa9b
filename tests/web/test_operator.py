"""The operator's pages, in Chromium. They share one system, whose owner lives in Kathmandu."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from protocol.control import Pause
from tests.harness.test_observatory import run_of
from tests.support import loop, repos
from tests.support.browser import accepting_dialogs, button, require_accessible
from tests.support.hiro import Hiro

pytestmark = pytest.mark.xdist_group("operator")
ZONE = "Asia/Kathmandu"
INNER = r"`|hiro[ -](improve|supervisor)|\w+\(id=|\b([0-9a-f]{16}|[0-9a-f]{64})\b"


@pytest.fixture(scope="module")
def home(tmp_path_factory, model):
    with Hiro(tmp_path_factory.mktemp("operator") / "home", model.url) as hiro:
        more = f'[assistant]\ntimezone = "{ZONE}"\n[supervisor]\nrestart_budget = 0'
        hiro.repo = repos.make(hiro.home.path.parent / "sums")
        loop.init(hiro, hiro.repo, minutes=loop.QUICK, improve='promotion = "ask"', canary=more)
        yield hiro


@pytest.fixture(scope="module")
def page(browser, home):
    with accepting_dialogs(browser, home) as opened:
        yield opened


def press(page, name):
    button(page.locator("main"), name).click()


def require_plain_and_accessible(page):
    assert re.search(INNER, page.locator("main").inner_text()) is None
    require_accessible(page)


def test_the_log_is_in_the_owners_zone_and_outlives_a_torn_line(page, home):
    at = datetime(2026, 5, 3, 20, 30, 7, tzinfo=UTC)
    with home.home.log.open("a", encoding="utf-8") as log:
        log.write('2026-05-03T20:30:06+00:00 INFO web cut error="half\n')
        log.write(f'{at.isoformat()} ERROR web it.broke request={"a" * 16} error="a \\"b\\""\n')
    page.visit("/system")
    line = page.locator("#log li", has_text="it.broke")
    told = f"{at.astimezone(ZoneInfo(ZONE)):%T} Error: The web reports: it broke."
    expect(line.locator("summary")).to_have_text(told)
    assert "Add repository: done." in (shown := page.locator("#log").inner_text())
    assert not re.search(r"[a-z][A-Z]|=|[0-9a-f]{16}|reports: (?!it broke)", shown)
    line.locator("summary").click()
    expect(line.get_by_text(f"request={'a' * 16}")).to_be_visible()
    expect(page.locator("#log")).to_contain_text("Mon 4 May")
    expect(page.locator("#log")).to_contain_text('error="half')


def test_an_actor_that_was_given_up_on_is_restarted_by_a_button(page, home, api):
    page.visit("/system")
    home.process_of("gbrain-bridge").kill()
    expect(page.locator("#health")).to_contain_text("given up on the gbrain-bridge: it was killed")
    require_plain_and_accessible(page)
    press(page, "Restart the gbrain-bridge")
    expect(page.locator("#processes tr", has_text="gbrain-bridge").locator(".badge")).to_have_text(
        "up"
    )
    refused = [api.post(f"/api/actors/{it}/restart") for it in ("gbrain-bridge", "nobody")]
    assert [it.status_code for it in refused] == [409, 404]


def test_the_observatory_shows_new_runs_by_itself_and_compares_them_whole(page, home):
    page.visit("/observatory")
    home.call(run_of("before", 7, [True] * 260))
    home.call(run_of("after", 7, [True] * 259 + [False]))
    row = page.get_by_role("row").filter(has_text="after")
    expect(row).to_contain_text("public, seed 7")
    row.get_by_role("link", name="With the one before").click()
    expect(page.locator("tbody tr").first).to_have_text(
        re.compile(r"public-7-259\s*worse\s*1 of 1\s*0 of 1")
    )
    expect(page.locator(".figure", has_text="The same")).to_contain_text("259")
    page.get_by_role("link", name="More", exact=True).click()
    expect(page.locator("tbody .badge")).to_have_count(0)


def test_an_item_shows_its_pause_its_approval_and_its_rollback(page, home):
    item = loop.add(home, home.repo, {"src/sums.py": repos.FIXED})
    loop.waits_for(home, item, "your approval")
    page.visit(f"/improve/{item}")
    expect(page.locator("h2", has_text="Canary").locator(".badge")).to_have_text("passed")
    assert re.search(INNER, page.locator("main").inner_text()) is None

    home.call(Pause())
    press(page, "Approve promotion")
    expect(page.locator("#item")).to_contain_text("You have approved this fix")
    expect(page.locator("#item")).to_contain_text("the loop to be resumed")
    require_plain_and_accessible(page)
    press(page, "Resume")
    loop.reaches(home, item, "implemented")

    (home.repo / "src/sums.py").write_text("# Half typed\n")
    press(page, "Roll back")
    assert loop.waits_for(home, item, "clean").rolling_back
    expect(page.locator("#item")).to_contain_text("this change is still on the branch")
    page.visit("/improve")
    expect(page.locator("#loop .rows .badge")).to_have_text("rollback waiting")
    press(page, "Look for faults now")
    expect(page.locator("#toast")).to_contain_text("Hiro is looking")
