"""What the pages of the calendar show."""

from actors.web.views import Page

PAGES: dict[str, Page] = {}
