"""The page of routines, in a real browser. The model is scripted."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, button, require_accessible, signed_in
from tests.support.model_server import says


def test_a_routine_is_added_run_and_cancelled(browser, home, api, model):
    with signed_in(browser, home, viewport=PHONE) as page:
        page.visit("/routines")
        page.get_by_label("Request").fill("Say <b>hello</b>")
        page.get_by_label("When").fill("every weekday at 8am")
        button(page, "Add").click()
        expect(page.locator("#routines")).to_contain_text("Say <b>hello</b>")
        require_accessible(page)
        model.will(says("Hello there."))
        button(page, "Run now").click()
        expect(page.locator("#banners")).to_contain_text("Hello there.")
        button(page.locator("#routines"), "Cancel").click()
        expect(page.locator("#routines")).to_contain_text("no routines")
