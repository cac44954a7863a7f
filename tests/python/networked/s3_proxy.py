"""An HTTP proxy on loopback that records requests, delays them, and makes some of them fail."""

import asyncio
import contextlib
import email.utils
import re
import threading
from dataclasses import dataclass

_BUSY = b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"


@dataclass
class Request:
    method: str
    target: str
    response_bytes: int = 0
    fault: str | None = None

    @property
    def kind(self):
        return "LIST" if "list-type=2" in self.target else self.method


class Proxy:
    """`fault(request)` gives None, or what goes wrong with that request:

    "busy"   a 503, and the server never sees it
    "drop"   the connection closes, and the server never sees it
    "cut"    the server does it, but the connection closes halfway through the response

    If `date` is set, every object seems to have been written then.
    """

    def __init__(self, server_port):
        self._server_port = server_port
        self._in_flight = 0
        self.port = None
        self.reset()

    def reset(self):
        self.delay = 0
        self.date = None
        self.fault = lambda request: None
        self.forget()

    def forget(self):
        self.requests = []
        self.most_in_flight = 0

    def count(self, kind, ending=""):
        return sum(r.kind == kind and r.target.endswith(ending) for r in self.requests)

    async def serve(self, reader, writer):
        upstream = await asyncio.open_connection("127.0.0.1", self._server_port)
        try:
            while await self._exchange(reader, writer, *upstream):
                pass
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()
            upstream[1].close()

    async def _exchange(self, from_client, to_client, from_server, to_server):
        """One request and its response. Returns whether the connection stays open."""
        head = await from_client.readuntil(b"\r\n\r\n")
        if _header(head, b"expect"):
            to_client.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = await _body(head, from_client)
        request = Request(*head.decode().split(" ", 2)[:2])
        request.fault = self.fault(request)
        self.requests.append(request)
        self._in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            await asyncio.sleep(self.delay)
        finally:
            self._in_flight -= 1

        if request.fault == "drop":
            return False
        if request.fault == "busy":
            response = b"HTTP/1.1 503 Slow Down\r\nContent-Length: %d\r\n\r\n" % len(_BUSY)
            to_client.write(response if request.method == "HEAD" else response + _BUSY)
            return True
        to_server.write(head + body)
        head = await from_server.readuntil(b"\r\n\r\n")
        if head.startswith(b"HTTP/1.1 100"):
            head = await from_server.readuntil(b"\r\n\r\n")
        body = b"" if request.method == "HEAD" else await _body(head, from_server)
        if self.date:
            head, body = _dated(head, body, self.date)
        request.response_bytes = len(body)
        if request.fault == "cut":
            to_client.write(head + body[: len(body) // 2] if body else b"")
            return False
        to_client.write(head + body)
        await to_client.drain()
        return _header(head, b"connection") != b"close"


def _header(head, name):
    found = re.search(rb"\r\n" + name + rb": *([^\r]*)", head, re.IGNORECASE)
    return found and found[1].lower()


def _dated(head, body, date):
    """Both stay as long as they were."""
    in_header = email.utils.format_datetime(date, usegmt=True).encode()
    in_listing = date.strftime("%Y-%m-%dT%H:%M:%S").encode()
    return (
        re.sub(rb"(?<=Last-Modified: )[^\r]*", in_header, head),
        re.sub(rb"(?<=<LastModified>).{19}", in_listing, body),
    )


async def _body(head, reader):
    """As it was sent."""
    if b"chunked" not in (_header(head, b"transfer-encoding") or b""):
        return await reader.readexactly(int(_header(head, b"content-length") or 0))
    parts = [await reader.readuntil(b"\r\n")]
    while size := int(parts[-1].split(b";")[0], 16):
        parts += [await reader.readexactly(size + 2), await reader.readuntil(b"\r\n")]
    while parts[-1] != b"\r\n":
        parts.append(await reader.readuntil(b"\r\n"))
    return b"".join(parts)


@contextlib.contextmanager
def running(server_port):
    proxy, ready = Proxy(server_port), threading.Event()
    loop = stop = None

    async def main():
        nonlocal loop, stop
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        loop.set_exception_handler(_unless_cancelled)
        server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0, backlog=1024)
        proxy.port = server.sockets[0].getsockname()[1]
        ready.set()
        await stop.wait()
        server.close()

    thread = threading.Thread(target=asyncio.run, args=[main()], daemon=True)
    thread.start()
    ready.wait()
    try:
        yield proxy
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


def _unless_cancelled(loop, context):
    if not isinstance(context.get("exception"), asyncio.CancelledError):
        loop.default_exception_handler(context)
