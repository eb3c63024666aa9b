"""Files a code fix for a mistake that no lesson mends,
if the owner lets the builder see its case."""

from actors.model_agent.accounts.connectors import Connectors
from actors.runtime.loop import Actor, Call
from launcher.gateway import remote_host
from protocol.client import Client
from protocol.errors import Code, HiroError
from protocol.feedback import OWN_SCENARIO, FixInCode, GetSharedCase, SharedCase
from protocol.improve import SCENARIO, AddItem, Item, ListRepositories


class CodeFixes:
    def __init__(self, actor: Actor, connectors: Connectors) -> None:
        self._address, self._connectors = actor.address, connectors
        # The builder's model writes the fix, and the assistant's plays the case.
        urls = (actor.settings.improve.model_url, actor.settings.model.url)
        elsewhere = sorted(set(filter(None, map(remote_host, urls))))
        self.place = " and ".join(elsewhere) or "this machine"

    def fix_in_code(self, request: FixInCode, call: Call) -> Item:
        with self._connectors.reading() as tables:
            mark = tables.marks.get(request.number)
        if mark.meant is None or mark.expected is None or mark.learnt:
            raise HiroError(
                Code.CONFLICT,
                "That needs a turn whose lesson was rejected, though what it meant was understood.",
            )
        with Client(self._address) as client:
            checkout = next((it for it in client.call(ListRepositories()) if it.is_hiro), None)
            if checkout is None:
                raise HiroError(
                    Code.NOT_FOUND,
                    "The improvement loop is off for Hiro's own checkout. See `hiro improve init`.",
                )
            if not request.consent:
                raise HiroError(
                    Code.DENIED,
                    f"The builder's model, on {self.place}, would see that turn and the records "
                    "of its case. It needs your consent.",
                )
            with self._connectors.writing() as tables:
                tables.marks.share(mark.number, self.place)
            test = f"{SCENARIO}{OWN_SCENARIO}{mark.number}"
            item = AddItem(
                f"Understand the request of mark {mark.number}", test, repo=checkout.path
            )
            return client.call(item, request_id=f"{call.id}-item")

    def case(self, request: GetSharedCase, _: Call) -> SharedCase | None:
        with self._connectors.reading() as tables:
            if not tables.marks.is_shared(request.mark, self.place):
                return None
            mark, case = tables.marks.get(request.mark), tables.marks.case_of(request.mark)
        if case is None or mark.expected is None:
            return None
        return SharedCase(mark.said, mark.meant or "", mark.expected, case)
