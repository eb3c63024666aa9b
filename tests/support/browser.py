import shutil
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

#: The first is the lightest.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "chrome")
CHROMIUM = next(filter(None, map(shutil.which, _NAMES)), None)
PHONE = {"width": 360, "height": 740}

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


@contextmanager
def signed_in(browser, hiro, *, first_visit=False, **options):
    """A page, on which no script may fail and no policy be broken."""
    with browser.new_context(**options) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
        opened = hiro.json("web", "--no-browser")
        if not first_visit:
            hiro.home.welcomed.touch()
        page.goto(opened["url"])
        page.visit = lambda path: page.goto(opened["web_url"] + path)
        yield page
        assert faults == []


@contextmanager
def accepting_dialogs(browser, hiro, **options):
    """A signed-in page of a phone's size, which accepts every confirmation."""
    with signed_in(browser, hiro, viewport=PHONE, **options) as page:
        page.on("dialog", lambda it: it.accept())
        yield page


def link(within, name):
    return within.get_by_role("link", name=name)


def button(within, name):
    return within.get_by_role("button", name=name)


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def require_accessible(page):
    """And no wider than its window."""
    found = Axe().run(page).response["violations"]
    serious = [it for it in found if it["impact"] in ("serious", "critical")]
    assert [(it["id"], it["nodes"][0]["html"]) for it in serious] == [], page.url
    width = page.evaluate("document.documentElement.scrollWidth")
    assert width <= page.viewport_size["width"], page.url
