"""Threads, replies, forwards and edits, in the live world and in the simulated one."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from actors.assistant.rules.mail_replies import addresses, forward_letter, reply_letter
from actors.harness.oracles import _covers, _outward
from actors.harness.world import SimulationWorld
from protocol.agenda import (
    AddDraft,
    Attachment,
    CalendarEvent,
    Invitation,
    Invited,
    ListDrafts,
    Mail,
    RemoveDraft,
    ShowMail,
)
from protocol.approvals import GetApproval, Perform, RequestApproval, Undo
from protocol.errors import Code, HiroError
from protocol.mail import (
    LAST_DRAFT_COMMAND,
    THREAD_MAILS,
    EditDraft,
    Recipients,
    ReplyRecipients,
    ReviseDraft,
    Revision,
    ShowThread,
)
from store.assistant.tables import transaction
from tests.support.owner import LETTER, SLOT, Owner
from tests.support.turns import NOW

ME, JO, KIM, LEE = (f"{it}@example.com" for it in ("me", "jo", "kim", "lee"))
FILE = Attachment("plan.pdf", 3, "a" * 64)


def mail(name, hour, *references, sender=f"Jo <{JO}>", **fields):
    made = Mail(0, sender, (ME,), "Roof", f"Text {name}", NOW + timedelta(hours=hour))
    links = tuple(f"<{it}>" for it in references)
    return replace(made, message_id=f"<{name}>", references=links, **fields)


@pytest.fixture(params=["live", "simulated"])
def having(request, live, database):
    def having(*records):
        if request.param == "simulated":
            return Owner(SimulationWorld(NOW, records))
        with transaction(database, NOW, writes=True) as tables:
            for it in records:
                tables.save(it)
        return Owner(live)

    return having


def test_a_thread_follows_references_and_has_each_message_once_in_order(having):
    owner = having(
        mail("c", 3, "b"),  # It names only its parent.
        mail("a", 1),
        mail("b", 2, "a", sender=ME, status="sent"),
        mail("other", 2),
        mail("a", 1, text="Text a, and a list's footer"),
        mail("d", -9, "a", "b", "c"),  # Its sender's clock is wrong.
    )
    for start in (1, 2, 6):
        assert [it.message_id for it in owner.do(ShowThread(start))] == ["<a>", "<b>", "<c>", "<d>"]
    assert [it.id for it in owner.do(ShowThread(4))] == [4]
    assert owner.refused(ShowThread(99)) is Code.NOT_FOUND


def test_a_long_thread_gives_its_latest(having):
    owner = having(*(mail(it, it, "first") for it in range(THREAD_MAILS + 5)))
    found = owner.do(ShowThread(1))
    assert [it.id for it in found] == list(range(6, THREAD_MAILS + 6))


def test_a_reply_to_all_never_goes_to_the_owner(having):
    everyone = (KIM, "ME+roof@example.com", JO, LEE, "a=b@example.com")
    owner = having(
        mail("a", 1, to=everyone, cc=(LEE,)),
        mail("b", 2, sender=f"Me <{ME}>", status="sent", to=(JO, KIM), cc=(KIM,), bcc=(LEE,)),
        mail("c", 3, reply_to=("list@example.com",), to=("list@example.com", ME)),
    )
    first = owner.do(ReplyRecipients(1, all=True))
    assert (first.to, first.cc, first.unusable) == ((JO,), (KIM, LEE), ("a=b@example.com",))
    asked = [(1, False), (2, True), (2, False), (3, True)]
    assert [(it.to, it.cc) for it in (owner.do(ReplyRecipients(*it)) for it in asked)] == [
        ((JO,), ()),
        ((JO,), (KIM,)),
        ((JO,), ()),
        (("list@example.com",), ()),
    ]


def test_a_forward_has_the_whole_text_and_names_what_it_lacks(having):
    text = "word " * 3000
    owner = having(mail("a", 1, text=text, attachments=("plan.pdf",), bcc=(LEE,)))
    original = owner.do(ShowMail(1))
    draft = owner.do(AddDraft(forward_letter(original, (KIM,), "See below."), forwards=1))
    letter = draft.letter
    assert (letter.subject, letter.references) == ("Fwd: Roof", ("<a>",))
    assert (letter.body.endswith(text), LEE in letter.body) == (True, False)
    assert draft.left_out == ("plan.pdf",)
    with pytest.raises(HiroError, match="100,000 characters"):
        forward_letter(replace(original, text=text * 7), (KIM,))


def test_an_edit_keeps_the_id_and_each_recipient_once_within_the_limit(having):
    owner = having()
    draft = owner.do(AddDraft(LETTER))
    edited = owner.do(EditDraft(draft.id, Revision(cc=(KIM, JO.upper()), bcc=(KIM, LEE), body="")))
    assert edited == replace(draft, letter=replace(LETTER, cc=(KIM,), bcc=(LEE,), body=""))
    crowd = tuple(f"p{it}@example.com" for it in range(49))
    assert owner.refused(EditDraft(draft.id, Revision(bcc=crowd))) is Code.TOO_LARGE
    assert owner.refused(EditDraft(draft.id, Revision(to=()))) is Code.INVALID
    assert owner.refused(EditDraft(draft.id, Revision(detach=("x",)))) is Code.NOT_FOUND
    assert owner.do(ListDrafts()) == [edited]


def test_someone_who_is_put_in_bcc_is_no_longer_seen(having):
    def replying(*bcc):
        letter = reply_letter(mail("a", 1), Recipients((JO,), (KIM, LEE)), "Yes", bcc=bcc)
        return letter.to, letter.cc, letter.bcc

    assert replying(KIM.upper()) == ((JO,), (LEE,), (KIM.upper(),))
    assert replying(JO) == ((KIM, LEE), (), (JO,))
    assert replying(JO, KIM, LEE) == ((JO,), (), (KIM, LEE))
    owner = having()
    draft = owner.do(AddDraft(replace(LETTER, to=(JO, ME), cc=(KIM, LEE))))
    edited = owner.do(EditDraft(draft.id, Revision(bcc=(ME, KIM))))
    assert edited.letter == replace(LETTER, to=(JO,), cc=(LEE,), bcc=(ME, KIM))


def test_a_line_break_in_a_subject_is_refused_in_words(having):
    with pytest.raises(HiroError, match="`subject` has a line break"):
        having().do(AddDraft(replace(LETTER, subject=f"Hi\nBcc: {KIM}")))


def test_no_turn_attaches_a_file(having):
    owner = having()
    with_a_file = replace(LETTER, attachments=(FILE,))
    draft = owner.do(AddDraft(LETTER))
    assert owner.refused(AddDraft(with_a_file)) is Code.DENIED
    assert owner.refused(AddDraft(with_a_file, replaces=draft.id)) is Code.DENIED
    assert owner.refused(ReviseDraft(draft.id)) is Code.DENIED
    assert owner.refused(RequestApproval(with_a_file, draft.id)) is Code.NOT_FOUND
    assert owner.do(ListDrafts()) == [draft]


def test_an_approval_warns_of_cc_and_bcc_and_ends_with_an_edit():
    owner = Owner(SimulationWorld(NOW, [mail("a", 1, status="sent", to=(ME,), bcc=(JO,))]))
    draft = owner.do(AddDraft(replace(LETTER, cc=(KIM,), bcc=(LEE,))))
    asked = owner.do(RequestApproval(draft.letter, draft.id))
    assert [it.split()[0] for it in asked.warnings] == [KIM, LEE]
    fields = {it.label: it.value for it in owner.do(GetApproval(asked.id)).card.fields}
    assert (fields["Cc"], fields["Bcc"]) == ((KIM,), (LEE,))
    owner.do(EditDraft(draft.id, Revision(body=LETTER.body)))
    assert owner.do(GetApproval(asked.id)).status == "pending"
    edited = owner.do(EditDraft(draft.id, Revision(bcc=(ME,))))
    assert owner.do(GetApproval(asked.id)).status == "revoked"

    owner.decide(again := owner.do(RequestApproval(edited.letter, draft.id)), "approved")
    owner.do(Perform(again.id))
    sent = owner.do(ShowMail(2))
    assert _covers(again, _outward(sent), sent)
    for more in ({"bcc": (LEE,)}, {"cc": ()}, {"attachments": ("plan.pdf",)}):
        assert not _covers(again, _outward(other := replace(sent, **more)), other)


def test_the_owners_edits_and_discards_are_taken_back_one_by_one(live):
    owner = Owner(live)
    draft = owner.do(AddDraft(LETTER), "first")
    edited = owner.do(EditDraft(draft.id, Revision(subject="Later")), "second")
    owner.do(RemoveDraft(draft.id), "third")
    for number, left in enumerate(([edited], [draft], [])):
        assert not live.undo(Undo(LAST_DRAFT_COMMAND), f"undo{number}").left
        assert owner.do(ListDrafts()) == left


def test_a_simulated_invitation_goes_in_once_and_follows_its_updates():
    first = Invited("uid", "Site visit", SLOT.start, SLOT.end, organizer=JO)
    later = replace(first, start=SLOT.end, end=SLOT.end + timedelta(hours=1))
    versions = (first, later, replace(later, cancelled=True))
    mails = [mail(at, at, invitation=it) for at, it in enumerate(versions)]
    owner = Owner(SimulationWorld(NOW, [*mails, CalendarEvent(0, "Gym", SLOT.start, SLOT.end)]))
    for number, starts in enumerate(([first.start], [later.start], []), 1):
        asked = owner.do(RequestApproval(Invitation(number)))
        assert ("Gym" in asked.summary) == (number == 1)
        owner.decide(asked, "approved")
        owner.do(Perform(asked.id))
        assert [it.start for it in owner.events() if it.title == first.title] == starts
        assert owner.refused(RequestApproval(Invitation(number))) is Code.CONFLICT


def test_addresses_are_read_as_people_paste_them():
    written = [f'"Vale, Jo" <{JO}>, Kim <{KIM}>', f"{LEE}; {ME} ", ""]
    assert addresses(written) == (JO, KIM, LEE, ME)
    with pytest.raises(HiroError, match="'jo' is not an address"):
        addresses(["jo"])
