"""The builder's client for the model, which the model-agent runs."""

import hashlib
import threading
from functools import cached_property

import msgspec

from protocol.cancel import Cancel
from protocol.client import Client
from protocol.completion import Abilities, Complete, DescribeModel, Embed, Prompt, Reply
from protocol.feedback import GetSharedCase, SharedCase
from protocol.message import Address

_KEPT_REPLIES = 20_000
_replies: dict[bytes, Reply] = {}
_keeping = threading.Lock()


class ModelClient:
    def __init__(self, address: Address, cancel: Cancel, *, for_building: bool) -> None:
        self._address = address
        self._cancel = cancel
        self._for_building = for_building

    @cached_property
    def abilities(self) -> Abilities:
        with Client(self._address) as client:
            return client.call(DescribeModel(self._for_building), cancel=self._cancel)

    def complete(self, prompt: Prompt) -> Reply:
        with Client(self._address) as client:
            return client.call(Complete(prompt, self._for_building), cancel=self._cancel)

    def embed(self, request: Embed) -> list[bytes] | None:
        with Client(self._address) as client:
            return client.call(request, cancel=self._cancel)

    def own_case(self, mark: int) -> SharedCase | None:
        with Client(self._address) as client:
            return client.call(GetSharedCase(mark), cancel=self._cancel)

    def paired(self, prompt: Prompt, trial: int) -> Reply:
        """Complete a prompt, caching the reply per trial so base and candidate get the same one.

        Their runs then differ only where the code does, and most of the candidate's calls are free.
        """
        key = hashlib.sha256(msgspec.json.encode((self.abilities, trial, prompt))).digest()
        reply = _replies.get(key) or self.complete(prompt)
        with _keeping:
            _replies[key] = reply
            if len(_replies) > _KEPT_REPLIES:
                del _replies[next(iter(_replies))]
        return reply
