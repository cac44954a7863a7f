"""A proxy for the tests' PostgreSQL server that cuts connections."""

import contextlib
import re
import select
import socket
import socketserver
import tempfile
import threading

_SOCKET = ".s.PGSQL.5432"
_READY = re.compile(rb"Z\0\0\0\x05[ITE]\Z")


class Proxy(socketserver.ThreadingUnixStreamServer):
    """Can lose the answer to each statement, and each COMMIT on its way to the server."""

    def __init__(self, address, folder):
        self.server_folder = re.search(r"host=(\S+)", address)[1]
        self.address = address.replace(self.server_folder, folder)
        self.mend()
        super().__init__(f"{folder}/{_SOCKET}", _Relay)

    def mend(self):
        self.cut_after(None)

    def cut_after(self, chances, lasting=False):
        """Lets so many chances pass. If `lasting`, the server is out of reach from then on."""
        self._chances, self._lasting = chances, lasting
        self.has_cut = self.cut_a_commit = False

    @property
    def is_down(self):
        return self.has_cut and self._lasting

    def cuts(self, is_commit):
        if self._chances is None or self.has_cut:
            return False
        self._chances -= 1
        if self._chances < 0:
            self.has_cut, self.cut_a_commit = True, is_commit
        return self.has_cut


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client = self.server, self.request
        with socket.socket(socket.AF_UNIX) as server, contextlib.suppress(ConnectionError):
            server.connect(f"{proxy.server_folder}/{_SOCKET}")
            is_commit = False
            while not proxy.is_down:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 20)
                if source is client:
                    is_commit = b"COMMIT\0" in data
                is_chance = is_commit if source is client else _READY.search(data)
                if not data or (is_chance and proxy.cuts(is_commit)):
                    return
                (server if source is client else client).sendall(data)


@contextlib.contextmanager
def running(address):
    """The proxy's `address` is that of the same lake, through it."""
    with (
        tempfile.TemporaryDirectory(prefix="skipstone-") as folder,
        Proxy(address, folder) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
