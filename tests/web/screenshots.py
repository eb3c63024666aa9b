"""Every page, in every state, theme and width: `python -m tests.web.screenshots FOLDER`."""

import re
import sys
import tempfile
from itertools import product
from pathlib import Path

from tests.support.browser import chromium, signed_in
from tests.support.hiro import Hiro
from tests.support.model_server import ModelServer
from tests.support.servers import Smtp
from tests.web import sample_calendar, sample_home, sample_inbox, sample_notes

SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 800}}


def shoot(browser, hiro, paths, folder):
    for (size, viewport), scheme in product(SIZES.items(), ("light", "dark")):
        with signed_in(browser, hiro, viewport=viewport, color_scheme=scheme) as page:
            for path in paths:
                page.visit(path)
                name = re.sub(r"\W+", "-", path).strip("-") or "today"
                page.screenshot(path=folder / f"{size}-{scheme}-{name}.png", full_page=True)


def main(folder):
    with tempfile.TemporaryDirectory() as name, ModelServer() as model, chromium() as browser:
        scratch = Path(name)
        with Hiro(scratch / "empty", model.url) as hiro:
            sections = [it for it in sample_home.pages(0) if it.count("/") == 1 and "?" not in it]
            sections += ["/calendar", "/tasks", "/inbox", "/notes", "/people", "/observatory/yours"]
            shoot(browser, hiro, sections, folder / "empty")
        with (
            Smtp() as smtp,
            Hiro(sample_home.with_a_mail_waiting(scratch, smtp), model.url) as hiro,
        ):
            sample_home.with_a_dead_letter(hiro)
            item = sample_home.with_candidates(hiro, scratch)
            hiro.supervisor("pause")
            sample_home.with_a_day(hiro, model, scratch)
            sample_home.with_changes_waiting(hiro)
            hiro.supervisor("resume")
            sample_home.with_runs(hiro)
            shoot(browser, hiro, sample_home.pages(item), folder / "full")
        (scratch := scratch / "owner").mkdir()
        with Smtp() as smtp, Hiro(sample_inbox.with_mail(scratch, smtp), model.url) as hiro:
            sample_notes.with_a_vault(hiro, scratch)
            sample_inbox.with_a_draft_and_contacts(hiro)
            sample_notes.with_one_of_each(hiro, scratch)
            week = sample_calendar.with_a_week(hiro, scratch), sample_calendar.with_tasks(hiro)
            paths = (*sample_calendar.pages(*week), *sample_inbox.PAGES, *sample_notes.PAGES)
            shoot(browser, hiro, paths, folder / "full")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
