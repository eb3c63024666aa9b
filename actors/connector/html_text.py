"""What a reader of an HTML mail would see. Text that its styles hide is left out."""

import re
from html.parser import HTMLParser
from typing import NamedTuple

_UNSEEN = {"script", "style", "title", "template"}
_EMPTY = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "wbr"}
_BLOCKS = {"p", "div", "br", "tr", "li", "hr", "table", "blockquote", "pre", "ul", "ol", "section"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
_ZERO = r"0(?:\.0+)?[a-z%]*(?:;|!|$)"
_HIDING = re.compile(rf"(?:^|;)(?:display:none|visibility:hidden|(?:opacity|max-height):{_ZERO})")
_NO_SIZE = re.compile(rf"font-size:{_ZERO}")
_MAX_DEPTH = 500


class _Open(NamedTuple):
    tag: str
    hidden: bool
    #: Layouts set a size of nothing on a container, and a real one on what it holds.
    sizeless: bool
    #: Where it leads, and how many pieces came before it.
    href: str = ""
    at: int = 0


def visible_text(html: str, *, links: bool = False) -> str:
    """With `links`, a link's address follows its words."""
    reader = _Reader(links)
    # Python's parser takes Word's conditional marks for an error.
    reader.feed(re.sub(r"<!\[(?!CDATA)", "<!x", html))
    reader.close()
    lines = (" ".join(line.split()) for line in "".join(reader.pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Reader(HTMLParser):
    def __init__(self, links: bool) -> None:
        super().__init__()
        self._links = links
        self.pieces: list[str] = []
        self._open = [_Open("", False, False)]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._part(tag)
        if tag in ("p", "li", "td", "tr") and self._open[-1].tag == tag:
            self._open.pop()
        if tag not in _EMPTY:
            given, outer = dict(attrs), self._open[-1]
            style = "".join((given.get("style") or "").lower().split())
            hidden = tag in _UNSEEN or "hidden" in given or bool(_HIDING.search(style))
            sizeless = bool(_NO_SIZE.search(style)) if "font-size" in style else outer.sizeless
            del self._open[_MAX_DEPTH:]
            href = (given.get("href") or "") if self._links else ""
            self._open.append(_Open(tag, outer.hidden or hidden, sizeless, href, len(self.pieces)))

    def handle_endtag(self, tag: str) -> None:
        for depth in range(len(self._open) - 1, 0, -1):
            if (it := self._open[depth]).tag == tag:
                if it.href.startswith("http") and it.href not in "".join(self.pieces[it.at :]):
                    self.handle_data(f" ({it.href})")
                del self._open[depth:]
                self._part(tag)
                return

    def handle_data(self, data: str) -> None:
        if not (self._open[-1].hidden or self._open[-1].sizeless):
            keeps_lines = self._open[-1].tag == "pre"
            self.pieces.append(data if keeps_lines else data.replace("\n", " "))

    def _part(self, tag: str) -> None:
        self.pieces.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")
