"""Wording that tells the owner who will be notified of a change to an event."""

from protocol.agenda import Act, Audience
from protocol.approvals import Field

_NEWS = {
    "move": "the new time",
    "cancel": "a cancellation",
    "reinstate": "a new invitation",
    "amend": "the change",
    "answer": "your answer",
}
_YOUR_COPY = {
    "move": "Only your copy moves, and the meeting stays where it is for everyone else.",
    "cancel": "Only your copy is cancelled, and the meeting goes ahead for everyone else.",
    "reinstate": "Only your copy comes back.",
    "amend": "Only your copy changes, and their next update may overwrite it.",
    "answer": "Only your copy has the answer.",
}


def fields(audience: Audience | None) -> list[Field]:
    if audience is None:
        return []
    perhaps = [Field("Perhaps", audience.perhaps)] if audience.perhaps else []
    return [
        Field("Told", audience.told or ("Nobody for certain" if perhaps else "Nobody")),
        *perhaps,
    ]


def warnings(audience: Audience | None, act: Act) -> tuple[str, ...]:
    if audience is None:
        return ()
    told, perhaps, said = ", ".join(audience.told), ", ".join(audience.perhaps), []
    if audience.organizer:
        said.append(f"{audience.organizer} organizes this.")
    is_sent = act == "answer" and told
    # If others may hear, it may be the organizer's own calendar.
    if audience.organizer and not (perhaps or is_sent):
        said.append(_YOUR_COPY[act])
    if told and audience.organizer and not is_sent:
        said.append(f"The server tells {told} that you decline.")
    elif told:
        said.append(f"The server sends {_NEWS[act]} to {told}.")
    if perhaps:
        said.append(f"The server may {'also ' * bool(told)}tell {perhaps} of this.")
    if not audience.hears:
        said.append("Nobody is told. Tell them yourself if they need to know.")
    return (" ".join(said),)


def receipt(audience: Audience | None) -> str:
    if audience is None or (audience.perhaps and not audience.told):
        return ""
    if audience.told:
        return f" The server tells {', '.join(audience.told)}."
    return (
        " Only your copy changed, and nobody was told."
        if audience.organizer
        else " Nobody was told."
    )
