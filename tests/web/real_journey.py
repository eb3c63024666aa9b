"""An owner's morning on a phone, on the embedded model: `python -m tests.web.real_journey FOLDER`.

It downloads the models if need be, and leaves a picture of each step in FOLDER.
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import PHONE, button, chromium, require_accessible, say, signed_in
from tests.support.hiro import Hiro
from tests.support.servers import Smtp
from tests.support.waiting import until
from tests.web import sample_inbox

_TURN_MS = 300_000


def ask(page, text):
    """Gives its answer."""
    answers = page.locator("#transcript .answer")
    count = answers.count()
    say(page, text)
    expect(answers).to_have_count(count + 1, timeout=_TURN_MS)
    return answers.nth(count)


def link(within, name):
    return within.get_by_role("link", name=name).first


def journey(page, smtp, step):
    with step("a task, from its card to its page"):
        page.visit("/chat?name=morning")
        link(ask(page, "Add a task to service the boiler, due tomorrow"), "Open").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("boiler")
    with step("a booking, approved and found in the calendar"):
        page.visit("/chat?name=morning")
        button(ask(page, "Book lunch with Jo tomorrow at 1pm"), "Approve").click()
        expect(page.locator(".approval.pending")).to_have_count(0, timeout=_TURN_MS)
        page.visit("/calendar?view=agenda")
        expect(link(page.locator("main"), "lunch")).to_be_visible()
    with step("an answer, and its source"):
        page.visit("/chat?name=roof")
        answer = ask(page, "When does Kim want to start on the roof?")
        expect(answer).to_contain_text("Tuesday")
        link(answer.get_by_role("list", name="Sources"), "roof").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("roof")
    with step("a draft, sent under approval"):
        page.visit("/chat?name=draft")
        answer = ask(page, "Draft an email to kim@example.com saying that Tuesday is fine")
        button(answer, "Send this draft").click()
        button(page.locator(".approval.pending"), "Approve").click()
        until(lambda: any(b"Tuesday" in it.content for it in smtp.received), 120)
    with step("a misreading, undone and corrected"):
        page.visit("/chat?name=idiom")
        answer = ask(page, "chalk up rosin on the nightstand")
        if button(answer, "Undo").count():
            button(answer, "Undo").click()
        else:
            answer.get_by_text("Wrong", exact=True).click()
        page.get_by_label("What you meant").fill("add Rosin to my reading list")
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="Learnt", exact=True)).to_be_visible(timeout=_TURN_MS)
    with step("the same saying, understood"):
        answer = ask(page, "chalk up Middlemarch on the nightstand")
        expect(answer).to_contain_text("As you taught me")
        page.visit("/")
        expect(page.locator("#reading")).to_contain_text("Middlemarch")
    with step("a search"):
        page.get_by_label("Search everything").fill("boilers")
        page.keyboard.press("Enter")
        expect(page.locator("main mark").first).to_have_text("boiler", ignore_case=True)


def main(folder):
    with (
        tempfile.TemporaryDirectory() as scratch,
        Smtp() as smtp,
        Hiro(sample_inbox.with_mail(Path(scratch), smtp)) as hiro,
        chromium() as browser,
    ):
        del hiro.env["HIRO_MODEL_CACHE"], hiro.env["HIRO_MODEL_EMBEDDING"]
        hiro.configure("[accounts]\nsend_delay_seconds = 1")
        assert hiro.spawn("hiro", "model", "prepare", stdout=None, stderr=None).wait() == 0
        with signed_in(browser, hiro, viewport=PHONE) as page:

            @contextmanager
            def step(name):
                started = time.monotonic()
                try:
                    yield
                finally:
                    page.screenshot(path=folder / f"{name}.png", full_page=True)
                require_accessible(page)
                print(f"{name}: {time.monotonic() - started:.0f} s", flush=True)

            journey(page, smtp, step)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
