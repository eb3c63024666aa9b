"""The queue of approvals being carried out. Their actions run one at a time.
An approval's turn may then follow up with the model without blocking the others."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from protocol.cancel import Cancel
from protocol.errors import Code, HiroError

#: Past this many, the oldest is cancelled, so that a thread is always free for an action.
MAX_FOLLOW_UPS = 8
#: Time for a cancelled follow-up to store its turn, which the next one should see.
_ENDING_SECONDS = 1.0
_POLL_SECONDS = 0.1


class Place:
    def __init__(self, conversation: str | None, approval: int) -> None:
        self.conversation = conversation
        self.approval = approval
        #: A command's approval has no conversation for the model to go on with.
        self.may_follow_up = conversation is not None
        self.has_acted = False
        #: Cancels only its model calls.
        self.follow_up = Cancel()

    def give_way(self) -> None:
        self.follow_up.set(HiroError(Code.BUSY, "A later approval has come."))


class ApprovalQueue:
    def __init__(self) -> None:
        self._line: list[Place] = []
        self._changed = threading.Condition()

    @contextmanager
    def place(self, conversation: str | None, approval: int, cancel: Cancel) -> Iterator[Place]:
        """Join the queue, and enter once the actions ahead are done."""
        place = Place(conversation, approval)
        try:
            with self._changed:
                self._line.append(place)
                while not all(it.has_acted for it in self._ahead_of(place)):
                    cancel.check()
                    self._changed.wait(_POLL_SECONDS)
                self._take_over(place)
            yield place
        finally:
            with self._changed:
                self._line.remove(place)
                self._changed.notify_all()

    @contextmanager
    def following_up(self, place: Place, cancel: Cancel) -> Iterator[Cancel]:
        """Wrap a model call, letting the next action start.
        The call must obey the yielded Cancel."""

        def give_up() -> None:
            place.follow_up.set(cancel.reason or HiroError(Code.CANCELLED, "Cancelled."))

        with self._changed:
            place.has_acted = True
            for oldest in [it for it in self._line if it.has_acted][:-MAX_FOLLOW_UPS]:
                oldest.give_way()
            self._changed.notify_all()
        try:
            with cancel.interrupting(give_up):
                yield place.follow_up
        except HiroError as error:
            if error.code is not Code.BUSY:
                raise
            raise HiroError(Code.MODEL, error.message) from None  # So that the receipt stands.

    def _take_over(self, place: Place) -> None:
        """Cancel the conversation's earlier follow-ups, or two could each take its next step."""
        earlier = [it for it in self._ahead_of(place) if it.conversation == place.conversation]
        if any(it.approval == place.approval for it in earlier):
            place.may_follow_up = False  # A second click.
            return
        for it in earlier:
            it.give_way()
        self._changed.wait_for(lambda: not set(earlier) & set(self._line), _ENDING_SECONDS)

    def _ahead_of(self, place: Place) -> list[Place]:
        return self._line[: self._line.index(place)]
