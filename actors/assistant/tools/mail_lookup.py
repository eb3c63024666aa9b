"""Finds the mail that a request means, by its words, its sender or what was just read."""

from collections.abc import Callable

from actors.assistant.answering.cards import correspondent
from actors.assistant.rules.inbox import topic
from actors.assistant.time import dates
from actors.assistant.tools.people import address_of
from actors.assistant.tools.record_lookup import Candidate, find, is_a_pointer
from actors.assistant.tools.tool import Context, QuestionError, Reference, one_line
from actors.assistant.words import is_only_stop_words, key_words
from actors.text.addresses import lowercased
from protocol.agenda import Mail, SearchMail, ShowMail
from protocol.mail import ShowThread
from protocol.search import Findings, Search

_KIND = "mail email message thread"
_LOOKED_BACK, _CONSIDERED, _QUERY_CHARACTERS = 6, 20, 200
#: The share of the words that a mail must have, and how near the best match it must be.
_ENOUGH, _NEARLY = 0.35, 0.9


def meant(
    said: str, argument: str, context: Context, is_likely: Callable[[Mail], bool] = bool
) -> Mail:
    """Find the mail that `said` names.
    Ties go to `is_likely` ones, then shown ones, then the latest."""
    words = [it for it in said.split() if not set(key_words(it)) <= set(key_words(_KIND))]
    if is_a_pointer(said) or is_only_stop_words(" ".join(words)):
        return _pointed_to(said if is_a_pointer(said) else "", argument, context, is_likely)
    found: Findings = context.read(
        Search(" ".join(words)[:_QUERY_CHARACTERS], _CONSIDERED, ("mail",))
    )
    matches = [it for it in found.matches if it.words >= _ENOUGH]
    best = max((it.words for it in matches), default=0)
    if not (fitting := [it.mail for it in matches if it.mail and it.words >= _NEARLY * best]):
        raise QuestionError(f'I found no mail about "{one_line(said)}".')

    def rank(it: Mail) -> tuple[object, ...]:
        return is_likely(it), context.has_shown(it), _names(said, it), not _is_own(it), it.date

    return _whole(max(fitting, key=rank).id, context)


def to_answer(people: tuple[str, ...], context: Context, *, unread_too: bool) -> Mail | None:
    """The mail that a draft to those people answers or follows up."""
    read = just_read(context)
    if not people:
        latest = [it for it in _latest_group(read, context) if not _is_own(it)]
        # After a digest, there is no telling which mail is meant.
        is_plain = len({it.sender for it in latest}) == 1 or len({it.thread for it in latest}) == 1
        return _last_of_its_thread(latest[0], latest) if is_plain else None
    theirs = [it for it in read if not _is_own(it) and is_from(it, people)]
    own = [it for it in read if _is_own(it) and lowercased(people) & lowercased(it.to)]
    found = next(iter((*theirs, *own, *(latest_with(people, context) if unread_too else ()))), None)
    return found and _last_of_its_thread(found, theirs)


def to_answer_all(people: tuple[str, ...], subject: str, context: Context) -> Mail | None:
    """Return the mail to reply to all on: the last of the named thread, or of the current one."""
    request = " ".join(context.typed[-1:])
    for time in dates.mentions(request, context.now):  # It is part of the reply.
        request = request.replace(time, "")
    request = f"{topic(subject)} {request}"
    query = " ".join(it for it in request.split() if not is_only_stop_words(it))[:_QUERY_CHARACTERS]
    found: list[Mail] = context.read(SearchMail(query, _CONSIDERED)) if query else []
    hits = (it for it in found if not it.automated)
    named = [it for it in hits if not people or is_from(it, people) if _names(request, it)]
    named = [it for it in named if len(it.to) > 1] or named * bool(people)
    in_hand = to_answer(people, context, unread_too=True)
    shared = [it for it in _latest_group(just_read(context), context) if len(it.to) > 1]
    if not (in_hand or people) and len({it.thread for it in shared}) == 1:
        in_hand = shared[0]
    # What the reply is to say may well be the subject of another mail.
    if in_hand and (not named or context.has_shown(in_hand)):
        named = [it for it in named if _names(request, it) > 1 + _names(request, in_hand)]
    if not (mail := max(named, key=lambda it: _names(request, it), default=in_hand)):
        return None
    thread: list[Mail] = context.read(ShowThread(mail.id))
    return next((it for it in reversed(thread) if not _is_own(it)), thread[-1])


def just_read(context: Context) -> list[Mail]:
    ids = dict.fromkeys(it.id for group in context.recent for it in group if it.kind == "Mail")
    return [_whole(it, context) for it in list(ids)[:_LOOKED_BACK] if it]


def is_from(mail: Mail, people: tuple[str, ...]) -> bool:
    return bool(lowercased(people) & lowercased((*address_of(mail.sender), *mail.reply_to)))


def latest_with(people: tuple[str, ...], context: Context) -> list[Mail]:
    """Return mail exchanged with `people` on a subject the request names, or else all from them."""
    found = [it for one in people[:3] for it in context.read(SearchMail(one, _CONSIDERED))]
    words = set(key_words(" ".join(context.typed[-1:])))
    theirs = [it for it in found if is_from(it, people)]
    own = [it for it in found if _is_own(it) and lowercased(people) & lowercased(it.to)]
    named = [it for it in (*theirs, *own) if words & set(key_words(topic(it.subject)))]
    return sorted(named or theirs, key=lambda it: (it in theirs, it.date), reverse=True)


def _pointed_to(
    said: str, argument: str, context: Context, is_likely: Callable[[Mail], bool]
) -> Mail:
    if (number := said.rpartition("#")[2]).isdecimal() and "#" in said:
        return _whole(int(number[:18]), context)
    read = just_read(context)
    latest = _latest_group(read, context)
    likely = list(filter(is_likely, latest)) or latest
    if not any(map(str.isdigit, said)) and len({it.thread for it in likely}) == 1:
        return max(likely, key=lambda it: (not _is_own(it), it.date))
    return find(said, list(map(_candidate, read)), "mail", argument, context)


def _candidate(mail: Mail) -> Candidate[Mail]:
    label = one_line(f'"{mail.subject}" from {correspondent(mail)}')
    return Candidate(mail, mail.subject, label, _KIND)


def _latest_group(read: list[Mail], context: Context) -> list[Mail]:
    groups = (group for group in context.recent if any(it.kind == "Mail" for it in group))
    latest = next(groups, ())
    return [it for it in read if Reference.to(it) in latest]


def _last_of_its_thread(mail: Mail, others: list[Mail]) -> Mail:
    """Return the latest mail in `mail`'s thread, since a thread is shown oldest first."""
    return max((mail, *(it for it in others if it.thread == mail.thread)), key=lambda it: it.date)


def _names(request: str, mail: Mail) -> int:
    """How many words of its subject and its sender's name are in the request."""
    own = key_words(f"{topic(mail.subject)} {correspondent(mail)}")
    return len(set(own) & set(key_words(request)))


def _is_own(mail: Mail) -> bool:
    return mail.status != "received"


def _whole(mail_id: int, context: Context) -> Mail:
    mail: Mail = context.read(ShowMail(mail_id))
    return mail
