"""The model-agent's handlers for MCP."""

from actors.model_agent.accounts.world import ConnectedWorld
from actors.model_agent.conversations import owner_of
from actors.model_agent.mcp import own_tools
from actors.runtime.loop import Actor
from actors.runtime.workers import Lane
from protocol import mcp

_GRACE_SECONDS = 2.0


def serve_mcp(actor: Actor, world: ConnectedWorld) -> None:
    servers, owner = world.servers, owner_of(actor.settings.assistant)
    actor.resources.callback(servers.close)
    world.tool_calls.recover()
    starting, using = Lane(threads=1, capacity=16), Lane(threads=1, capacity=64)
    actor.handle(
        mcp.AddServer,
        lambda it, call: servers.add(it, call.cancel),
        lane=starting,
        grace=_GRACE_SECONDS,
    )
    actor.handle(
        mcp.CheckServer,
        lambda it, call: servers.check(it.name, call.cancel),
        lane=starting,
        grace=_GRACE_SECONDS,
    )
    actor.handle(mcp.AgreeToTools, lambda it, _: servers.agree(it))
    actor.handle(mcp.RemoveServer, lambda it, _: servers.remove(it.name))
    actor.handle(mcp.ListServers, lambda *_: servers.listed())
    actor.handle(mcp.ListOwnTools, lambda it, _: own_tools.offered(it.sharing).specs)
    actor.handle(mcp.UseOwnTool, lambda it, call: own_tools.use(world, owner, it, call), lane=using)
