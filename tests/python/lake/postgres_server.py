"""A PostgreSQL server of the tests' own, reached only through a Unix socket."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PASSWORD = "s3cr3t-Pw"
# The server refuses to run as root.
USER = "nobody" if os.geteuid() == 0 else None


def find_programs():
    """The folder that holds initdb, or None. Debian keeps it off the path."""
    found = [
        shutil.which("initdb"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")),
        shutil.which("initdb", path=f"{sys.prefix}/bin"),
    ]
    return next((Path(path).resolve().parent for path in found if path), None)


class Server:
    def __init__(self, programs, folder):
        self._programs = programs
        self._folder = folder
        self._numbers = itertools.count()

    def run(self, program, *args):
        env = os.environ | {"PGPASSWORD": PASSWORD, "PGHOST": self._folder, "PGUSER": "lake"}
        command = [self._programs / program, *args]
        subprocess.run(
            command, user=USER, cwd=self._folder, env=env, check=True, stdout=subprocess.DEVNULL
        )

    def new_database(self):
        """The connection string of a new, empty database."""
        name = f"lake{next(self._numbers)}"
        self.run("createdb", name)
        return f"host={self._folder} dbname={name} user=lake password={PASSWORD}"


@contextlib.contextmanager
def running(programs):
    # Not under pytest's folder, which the server's user cannot enter.
    with tempfile.TemporaryDirectory(prefix="skipstone-pg-") as folder:
        if USER:
            shutil.chown(folder, USER)
        Path(folder, "password").write_text(PASSWORD)
        server = Server(programs, folder)
        login = ["--username=lake", "--auth=md5", "--pwfile=password"]
        server.run("initdb", "--pgdata=data", "--encoding=UTF8", "--no-locale", "--no-sync", *login)
        # None of these display settings may reach a value that we read.
        settings = (
            f"-k {folder} -c listen_addresses= -c fsync=off -c timezone=Asia/Kolkata "
            "-c extra_float_digits=0"
        )
        server.run("pg_ctl", "start", "--pgdata=data", "--log=log", "--options", settings)
        try:
            yield server
        finally:
            server.run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")
