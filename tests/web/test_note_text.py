"""A note's Markdown, its parts, and the marks in a search's results."""

import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.web.notes import parts, rendering
from actors.web.search.marking import marked

_TAGS = (
    "p|br|a|span|em|strong|s|code|pre|h[2-6]|hr|[uo]l|li|blockquote|div|table|t[rhd]|thead|tbody"
)
_PIECES = ("[[", "]]", "[", "](", ")", "!", "|", "#", " ", "\n", "<b>", '"', "`", "*", "a.md", "- ")


def html(text):
    return str(rendering.rendered(text, "Title", lambda it: dict.fromkeys(it - {"gone"}, "/note")))


@given(st.lists(st.sampled_from((*_PIECES, "javascript:", "/system", "<", ">")), max_size=30))
def test_no_text_becomes_markup_of_its_own_or_a_link_into_the_app(pieces):
    shown = html("".join(pieces))
    assert "<" not in re.sub(rf'</?({_TAGS})( [a-z-]+="[^"<>]*")*>', "", shown)
    assert not re.search(r'href="(/system|javascript:)| (src|style|on\w+)="', shown)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("# Title\n## A\n### B", '<h2 id="at-a">A</h2>\n<h3 id="at-b">B</h3>'),
        ("# A\n## A", '<h2 id="at-a">A</h2>\n<h3>A</h3>'),
        ("[[a#The end|so]]", '<p><a href="/note#at-the-end">so</a></p>'),
        ("[up](#state)", '<p><a href="#at-state">up</a></p>'),
        ("`[[a]]`", "<p><code>[[a]]</code></p>"),
        ("[[gone]]", '<p><span class="unknown" title="Hiro has no such note">gone</span></p>'),
    ],
)
def test_headings_keep_their_levels_and_links_lead_to_notes(text, shown):
    assert html(text).strip() == shown


@pytest.mark.parametrize(
    ("opening", "line", "found"),
    [
        ("````\n```\n", "# code\n\n", "<pre><code># code"),
        ("```\n```\n| A | B |\n|---|---|\n", "| 1 | 2 |\n", "<th>A</th>"),
        ("[it]: https://example.org\n\n", "See [it].\n\n", 'href="https://example.org"'),
    ],
)
def test_a_later_part_goes_on_with_what_an_earlier_one_began(monkeypatch, opening, line, found):
    monkeypatch.setattr(parts, "PART_CHARACTERS", 100)
    each = parts.parts_of(text := opening + line * 30)
    assert "".join(each) == text
    assert found in html(parts.standing_alone(each, 2))


def test_a_little_text_that_stands_for_a_great_deal_is_refused(monkeypatch):
    with pytest.raises(rendering.TooIntricateError):
        html(f"[a]: https://example.org/{'a' * 2000}\n\n{'[a] ' * 600}")
    monkeypatch.setattr(rendering, "_SECONDS", 0.01)
    with pytest.raises(rendering.TooIntricateError):
        html(("|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 100 + "\n") * 30)


@pytest.mark.parametrize(
    ("text", "words", "shown"),
    [
        ("Cafe\u0301s, CAFÉ, cafeteria", ["cafe"], "[Cafe\u0301s], [CAFÉ], cafeteria"),
        ("Booking a book-case", ["booked"], "[Booking] a [book]-case"),
        ("The Wi-Fi key", ["wifi"], "The [Wi-Fi] key"),
        ("Will will go", ["will"], "[Will] will go"),
        ("明天去東京都", ["東京", "京都"], "明天去[東京都]"),
        ("<b> & amp", ["amp", "b", "lt"], "&lt;[b]&gt; &amp; [amp]"),
    ],
)
def test_a_word_is_marked_in_any_form_that_the_search_takes_for_it(text, words, shown):
    assert str(marked(text, words)).replace("<mark>", "[").replace("</mark>", "]") == shown


@given(st.text('ab<>&"-é\u0301東 ', max_size=20), st.lists(st.text("ab東", max_size=2)))
def test_marking_changes_no_text(text, words):
    bare = re.sub("</?mark>", "", str(marked(text, words)))
    assert (unescape(bare), {*bare} & {*'<>"'}) == (text, set())
