"""What the pages of tasks show."""

from actors.web.views import Page

PAGES: dict[str, Page] = {}
