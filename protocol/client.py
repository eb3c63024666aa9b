"""Send a request over the bus and wait for its reply."""

import os
from collections.abc import Callable
from typing import Self, cast

from protocol.cancel import Cancel
from protocol.clock import AwakeClock
from protocol.codec import BadFrameError, Envelope, Kind, pack, seal, unpack, unseal
from protocol.control import GetStatus
from protocol.errors import Code, HiroError
from protocol.message import Address, Failure, R, Request, Update, reply_type
from protocol.sockets import Spoke

# The bus enforces deadlines. The client's own is later, and only matters if the bus is stuck.
_GRACE_SECONDS = 5.0
_POLL_SECONDS = 0.1


def new_request_id() -> str:
    return os.urandom(8).hex()


class Client:
    """A connection to the bus. Use it from one thread at a time."""

    def __init__(self, address: Address) -> None:
        self._key = address.key
        self._spoke = Spoke(address.port, watch=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._spoke.close()

    def call(
        self,
        request: Request[R],
        *,
        request_id: str = "",
        timeout: float | None = None,
        on_update: Callable[[Update], None] | None = None,
        cancel: Cancel | None = None,
    ) -> R:
        """Send a request and return its reply. A repeated `request_id` takes effect only once.

        Setting `cancel` asks the handler to stop; the call still waits for the outcome.
        """
        kind = type(request)
        request_id = request_id or new_request_id()
        timeout = kind.timeout if timeout is None else timeout
        body = pack(request)
        self._send(
            Envelope(Kind.REQUEST, request_id, body, kind.__name__, kind.to, timeout, kind.work)
        )
        clock = AwakeClock()
        while clock.advance() < timeout + _GRACE_SECONDS:
            if cancel is not None and cancel.reason is not None:
                self._send(Envelope(Kind.CANCEL, request_id))
                cancel = None
            envelope = self._receive(kind.work)
            if envelope is None or envelope.id != request_id:
                continue  # Nothing yet, or a late reply to an earlier request.
            if envelope.kind is Kind.REPLY:
                return cast(R, unpack(envelope.body, reply_type(kind)))
            if envelope.kind is Kind.FAILURE:
                failure: Failure = unpack(envelope.body, Failure)
                raise HiroError(failure.code, failure.message)
            if on_update is not None:
                on_update(unpack(envelope.body, Update))
        raise _lost(kind.work)

    def cancel(self, request_id: str) -> None:
        """Cancel any client's request. The bus keeps order, so a status reply confirms delivery."""
        self._send(Envelope(Kind.CANCEL, request_id))
        self.call(GetStatus())

    def _send(self, envelope: Envelope) -> None:
        if not self._spoke.send(seal(envelope, self._key)):
            raise _lost(work=False)

    def _receive(self, work: bool) -> Envelope | None:
        arrived, lost = self._spoke.wait(_POLL_SECONDS)
        if lost and not arrived:
            raise _lost(work)
        try:
            return unseal(self._spoke.receive(), self._key) if arrived else None
        except BadFrameError:
            # The runtime file is stale, and another home or release now has its port.
            raise _lost(work=False) from None


def _lost(work: bool) -> HiroError:
    doubt = " The request may have taken effect, so look before you repeat it." if work else ""
    return HiroError(
        Code.NOT_RUNNING, f"Hiro stopped answering.{doubt} See `hiro-supervisor status`."
    )
