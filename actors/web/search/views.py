"""What the pages of the search of every record show."""

from actors.web.views import Page

PAGES: dict[str, Page] = {}
