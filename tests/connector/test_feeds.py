"""A calendar that is published as one file, and whose address is a secret."""

import pytest
from msgspec.structs import replace

from protocol.cancel import Cancel
from protocol.errors import HiroError
from tests.support.accounts import to_cancel
from tests.support.servers import Front, Proxy, calendar_text

PATH = "/ical/private-5f1c0a9e77b2/basic.ics?key=1"
PAST = ["UID:past", "SUMMARY:Past", "DTSTART:20260302T100000Z"]
CHOIR = ["UID:choir", "SUMMARY:Choir", "DTSTART:20260326T190000Z", "RRULE:FREQ=WEEKLY;COUNT=2"]
TALK = ["UID:talk", "SUMMARY:Talk", "DTSTART:20260327T100000Z"]


@pytest.fixture
def site():
    with Front() as made:
        yield made


def publish(site, *events, **headers):
    site.answers[PATH] = (200, headers, calendar_text(*events).encode())


def feed(desk, address, **fields):
    root = address.removesuffix(PATH)
    return desk.account("calendar", root, secret=address, feed="1", **{"write": False, **fields})


def titles(desk):
    return [it.title for it in desk.agenda().events]


def test_a_feed_passes_the_gates_over_tls_and_its_address_is_kept_nowhere(desk, site, certificates):
    with Proxy(site.server_port, certificates.server) as secure:
        address = f"webcal://localhost:{secure.port}{PATH}"
        publish(site, [*TALK, f"DESCRIPTION:From https://localhost{PATH}"])
        account = feed(desk, address, authority=certificates.authority)
        status = desk.registry.connect(account, Cancel(), lambda _: None)
        assert (status.on, titles(desk)) == (True, ["Talk"])
        assert "Authorization" not in site.asked[0].headers
        site.answers[PATH] = (404, {}, b"")
        assert "Copy its address anew" in desk.agenda().trouble
    assert b"private-5f1c" not in b"".join(it.read_bytes() for it in desk.home.data.iterdir())


def test_a_feed_is_never_written_to(desk, site):
    publish(site, TALK)
    desk.trust(account := feed(desk, site.url + PATH))
    with pytest.raises(HiroError, match="may not write"):
        desk.do(to_cancel(*desk.agenda().events))
    status = desk.registry.connect(replace(account, write=True), Cancel(), lambda _: None)
    assert status.gates[-1].evidence.startswith("A feed can only be read")
    with pytest.raises(HiroError, match="Give this one a --name"):
        desk.registry.connect(replace(account, feed="2"), Cancel(), lambda _: None)


def test_a_sync_takes_only_what_changed_and_keeps_a_files_copy_of_the_past(desk, site):
    desk.take_in("calendar", calendar_text(PAST, TALK))
    publish(site, PAST, CHOIR, TALK)
    desk.trust(feed(desk, site.url + PATH))
    assert desk.sync("calendar").added == 3
    publish(site, CHOIR, ETag='"2"')
    tally = desk.sync("calendar")
    assert (tally.added, tally.updated, tally.removed) == (0, 0, 2)
    site.answers[PATH] = (304, {}, b"")
    assert titles(desk) == ["Past", "Choir", "Choir"]
    assert site.asked[-1].headers["If-None-Match"] == '"2"'


def test_an_answer_that_is_not_the_whole_feed_deletes_nothing(desk, site):
    publish(site, CHOIR, TALK)
    desk.trust(feed(desk, site.url + PATH))
    desk.sync("calendar")
    for answer, trouble in (
        ((200, {}, b"<html>Sign in</html>"), "not an .ics file"),
        ((200, {}, calendar_text(CHOIR).encode()[:-16]), "cut short"),
        ((503, {}, b""), "answered 503"),
        ((302, {"Location": "http://[broken/a.ics"}, b""), "a link that is no URL"),
        ((302, {"Location": "http://calendar.example/a.ics"}, b""), "not offered over TLS"),
    ):
        site.answers[PATH] = answer
        agenda = desk.agenda()
        assert (len(agenda.events), agenda.stale, trouble in agenda.trouble) == (3, True, True)


@pytest.mark.parametrize("key", ["77b25f1c0a9e4d03b6aa", "3e0c7a52-91bd-4f6e-8a14-d27b05c9e3f8"])
def test_the_key_in_a_feeds_address_is_struck_from_its_other_links(desk, site, key):
    host = "c9f04e1d2b7a83d655e0@group.example"
    path = f"/ical/{host.replace('@', '%40')}/private-{key}/basic.ics"
    lines = (f"DESCRIPTION:Leave at /off?token={key}", f"ORGANIZER:mailto:{host}")
    site.answers[path] = (200, {}, calendar_text([*TALK, *lines]).encode())
    desk.trust(desk.account("calendar", site.url, secret=site.url + path, feed="1", write=False))
    (talk,) = desk.agenda().events
    assert (talk.description, talk.attendees) == ("Leave at /off?token=[secret]", (host,))
    assert key.encode() not in b"".join(it.read_bytes() for it in desk.home.data.iterdir())
