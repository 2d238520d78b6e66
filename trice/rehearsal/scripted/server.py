"""The scripted model as a provider on loopback, which keeps its own totals."""

from dataclasses import dataclass

from aiohttp import web

from trice.formats.metering import Api, Usage
from trice.meter.listener import Listener
from trice.meter.routes import PROVIDERS
from trice.rehearsal.scripted import Script, respond
from trice.rehearsal.scripted.billing import Account


@dataclass(frozen=True)
class Served:
    target: str
    """The path and the query."""
    headers: dict[str, str]
    """By their names in lower case."""
    body: bytes
    usage: Usage
    fault: str | None
    """Why the provider would refuse it."""


class ScriptedServer(Listener):
    def __init__(self, script: Script) -> None:
        self.script = script
        self.served: list[Served] = []
        self.account = Account()
        super().__init__()

    def upstream(self, api: Api) -> str:
        """The base URL, as that API's SDK and `--upstream` take it."""
        return f"http://127.0.0.1:{self.port}{PROVIDERS[api].url_suffix}"

    @property
    def total(self) -> Usage:
        return Usage.total(served.usage for served in self.served)

    @property
    def faults(self) -> list[str]:
        return [served.fault for served in self.served if served.fault]

    async def _handle(self, http: web.Request) -> web.StreamResponse:
        body = await http.read()
        reply = respond(self.script, http.path, body, headers=http.headers, account=self.account)
        headers = {name.lower(): value for name, value in http.headers.items()}
        self.served.append(Served(http.raw_path, headers, body, reply.usage, reply.fault))
        response = web.StreamResponse(status=reply.status, headers=reply.headers)
        response.content_type = reply.content_type
        await response.prepare(http)
        for chunk in reply.chunks:
            await response.write(chunk)
        if reply.cut and http.transport:
            http.transport.close()
        return response
