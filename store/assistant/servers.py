"""Store the owner's MCP servers, each with its last known list of tools."""

from sqlmodel import Field, Session, SQLModel, col, select

from protocol.errors import Code, HiroError
from protocol.mcp import Server
from store.columns import from_json, to_json


class ServerRow(SQLModel, table=True):
    __tablename__ = "mcp_servers"
    name: str = Field(primary_key=True)
    server: str


class StoredServers:
    def __init__(self, session: Session) -> None:
        self._session = session

    def listed(self) -> list[Server]:
        texts = self._session.exec(select(ServerRow.server).order_by(col(ServerRow.name)))
        return [from_json(it, Server) for it in texts]

    def get(self, name: str) -> Server:
        server: Server = from_json(self._row(name).server, Server)
        return server

    def save(self, server: Server) -> None:
        self._session.merge(ServerRow(name=server.name, server=to_json(server)))

    def remove(self, name: str) -> None:
        self._session.delete(self._row(name))

    def _row(self, name: str) -> ServerRow:
        if (row := self._session.get(ServerRow, name)) is None:
            raise HiroError(Code.NOT_FOUND, f"There is no server {name}. See `hiro mcp list`.")
        return row
