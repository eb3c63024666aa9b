"""What the pages of contacts show."""

from actors.web.views import Page

PAGES: dict[str, Page] = {}
