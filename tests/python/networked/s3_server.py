"""A MinIO server of the tests' own, on loopback, behind a proxy."""

import contextlib
import importlib.resources
import itertools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pyarrow.fs

import s3_proxy

KEY = "skipstone-key-id"
SECRET = "s3cr3t-Of-The-Store"
ADVICE = "there is no minio on the path; `make test` installs one"


def find_program():
    folders = os.pathsep.join([f"{sys.prefix}/bin", os.environ.get("PATH", "")])
    return shutil.which("minio", path=folders)


class Store:
    """`options` and `variables` lead through `proxy`. `files` goes straight to the server."""

    def __init__(self, port, proxy):
        self.proxy = proxy
        self.options = {
            "endpoint_url": f"http://127.0.0.1:{proxy.port}",
            "region": "us-east-1",
            "access_key_id": KEY,
            "secret_access_key": SECRET,
        }
        self.variables = {f"AWS_{name.upper()}": value for name, value in self.options.items()}
        self.files = pyarrow.fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=f"http://127.0.0.1:{port}",
            allow_bucket_creation=True,
            allow_delayed_open=True,
        )
        self._numbers = itertools.count()

    def new_bucket(self):
        """Its URI."""
        name = f"bucket{next(self._numbers)}"
        self.files.create_dir(name)
        return f"s3://{name}"

    def put(self, uri, data):
        with self.files.open_output_stream(uri.removeprefix("s3://"), compression=None) as out:
            out.write(data)

    def upload(self, folder, uri):
        def put(path):
            self.put(f"{uri}/{path.relative_to(folder)}", path.read_bytes())

        with ThreadPoolExecutor(8) as threads:
            list(threads.map(put, filter(Path.is_file, Path(folder).rglob("*"))))
        return uri

    def objects(self, uri):
        selector = pyarrow.fs.FileSelector(uri.removeprefix("s3://"), True, recursive=True)
        return sorted(f"s3://{i.path}" for i in self.files.get_file_info(selector) if i.is_file)

    def admit(self, connection):
        """Lets a DuckDB connection use the store, and returns it."""
        folder = importlib.resources.files("duckdb_extension_httpfs") / "extensions"
        connection.load_extension(str(folder / f"v{duckdb.__version__}/httpfs.duckdb_extension"))
        return connection.execute(
            f"CREATE SECRET (TYPE s3, KEY_ID '{KEY}', SECRET '{SECRET}', REGION 'us-east-1', "
            f"ENDPOINT '127.0.0.1:{self.proxy.port}', URL_STYLE 'path', USE_SSL false)"
        )


def _await_ready(server, port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1800):
        if server.poll() is not None:
            break
        with contextlib.suppress(OSError):
            direct.open(f"http://127.0.0.1:{port}/minio/health/cluster").close()
            return
        time.sleep(0.1)
    raise RuntimeError("minio did not start")


@contextlib.contextmanager
def running(program, folder=None):
    """The objects are kept in `folder`, or else thrown away."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="skipstone-s3-") as home:
        server = subprocess.Popen(
            [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", folder or f"{home}/d"],
            env={
                "HOME": home,
                "MINIO_ROOT_USER": KEY,
                "MINIO_ROOT_PASSWORD": SECRET,
                "MINIO_BROWSER": "off",
                "MINIO_UPDATE": "off",
                "MINIO_CI_CD": "on",  # Lets it use the disk that the system is on.
            },
            stdout=subprocess.DEVNULL,
        )
        try:
            _await_ready(server, port)
            with s3_proxy.running(port) as proxy:
                yield Store(port, proxy)
        finally:
            server.kill()
            server.wait()
