"""What the pages of mail and drafts show."""

from actors.web.views import Page

PAGES: dict[str, Page] = {}
