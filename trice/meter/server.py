"""The meter: one loopback server for every trial of this process, each at a URL of its own."""

import asyncio
import itertools
import re
import secrets
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from trice.context.history import HistoryPolicy
from trice.formats.metering import Call, Route
from trice.meter.exchange import Exchange, error_response
from trice.meter.listener import MAX_REQUEST_BYTES, Listener
from trice.meter.replies import Reply
from trice.meter.requests import Request, read_request
from trice.meter.session import Overseer, Reading, Session
from trice.meter.upstream import Remote, Upstream

GRACE_S = 2.0
"""How long a reply is still read, for its usage, after its agent has gone."""
CONNECT_TIMEOUT_S = 30.0

_LOOPBACK = re.compile(r"(https?://)?(127\.0\.0\.1|localhost)(:\d+)?")


class Meter(Listener):
    """Listens on `port` of the loopback address, and on the Unix socket at `socket`."""

    def __init__(self, port: int = 0, grace_s: float = GRACE_S) -> None:
        self._sessions: dict[str, Session] = {}
        self._in_flight: dict[asyncio.Task[web.StreamResponse], Session] = {}
        self._numbers, self._grace_s = itertools.count(), grace_s
        super().__init__(port)

    def open(
        self,
        route: Route,
        history: HistoryPolicy | None = None,
        upstream: Upstream | None = None,
        overseer: Overseer | None = None,
    ) -> Session:
        """An `upstream` answers in place of the route's provider."""
        token = secrets.token_hex(16)
        upstream = upstream or Remote(self._client, route)
        url = f"http://127.0.0.1:{self.port}/{token}"
        session = Session(url, route, upstream, history, overseer=overseer)
        self._sessions[token] = session
        return session

    def open_to_all(
        self,
        route: Route,
        history: HistoryPolicy | None,
        on_call: Callable[[Call, Request, Reply], None],
        password: str | None = None,
    ) -> Session:
        """For daily use: one session at the root, which keeps no conversation.

        Only a client that gives `password` as its key is lent the real one.
        """
        upstream = Remote(self._client, route, password or secrets.token_hex(16))
        url = f"http://127.0.0.1:{self.port}"
        self._sessions[""] = Session(url, route, upstream, history, None, on_call)
        return self._sessions[""]

    def finish(self, session: Session) -> Reading:
        """Call once the agent has stopped. Its URL stops working, and its open calls are ended."""
        self._await(self._end(session))
        return session.reading()

    async def _end(self, session: Session) -> None:
        self._sessions.pop(urlsplit(session.url).path[1:], None)
        session.end()
        if calls := [task for task, owner in self._in_flight.items() if owner is session]:
            await asyncio.wait(calls, timeout=self._grace_s)
            for task in calls:
                task.cancel()
            await asyncio.wait(calls)

    async def _start(self, port: int) -> int:
        port = await super()._start(port)
        self._folder = tempfile.TemporaryDirectory(prefix="trice-", dir="/tmp")
        self.socket = Path(self._folder.name, "meter")
        await web.UnixSite(self._runner, str(self.socket), backlog=1024).start()
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Content-Type", "User-Agent"),
        )
        return port

    async def _stop(self) -> None:
        await asyncio.gather(*map(self._end, list(self._sessions.values())))
        await super()._stop()
        await self._client.close()
        self._folder.cleanup()

    async def _handle(self, http: web.Request) -> web.StreamResponse:
        path = http.rel_url.raw_path
        token = "" if "" in self._sessions else path.split("/")[1]
        if token not in self._sessions or ".." in re.split(r"[/\\]", http.path):
            return error_response(404, "no trial is running at this URL")
        if not token and not _is_from_this_machine(http):
            return error_response(403, "the proxy does not serve web pages")
        if http.headers.get("Upgrade", "").lower() == "websocket":
            return error_response(426, "WebSockets can't be metered; use HTTP")
        session, path = self._sessions[token], path[len(token) + bool(token) :] or "/"
        try:
            request = read_request(http.method, path, await http.read())
        except web.HTTPRequestEntityTooLarge:
            detail = f"the request is larger than {MAX_REQUEST_BYTES // 2**20} MB"
            request = read_request(http.method, path, b"")
            session.record(next(self._numbers), request, Reply(413, "rejected", detail))
            return error_response(413, detail)
        request.headers = http.headers
        if token not in self._sessions:
            return error_response(404, "the trial has ended")
        # The call is a task of its own, so that it outlives an agent that hangs up.
        number = next(self._numbers)
        task = asyncio.create_task(Exchange(session, http, request).run(number))
        self._in_flight[task] = session
        task.add_done_callback(self._in_flight.pop)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            session.hang_up(number)
            self._loop.call_later(self._grace_s, task.cancel)
            raise


def _is_from_this_machine(http: web.Request) -> bool:
    """A page in the user's browser can reach loopback too, but it gives its own name."""
    return all(map(_LOOPBACK.fullmatch, (http.host, http.headers.get("Origin", http.host))))
