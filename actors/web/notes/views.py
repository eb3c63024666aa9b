"""What the pages of notes show."""

from actors.web.views import Page

PAGES: dict[str, Page] = {}
