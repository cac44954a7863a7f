"""A Ray cluster on this machine that talks to nothing else. Import Ray only from here."""

import contextlib
import http.server
import os
import tempfile
import threading
from pathlib import Path
from unittest import mock

import loopback
import skipstone as ss

if not loopback.is_confined():
    from support import lacking

    lacking(loopback.ADVICE)

# Ray reads these as it is imported. Despite its name, the first puts every node on loopback.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
os.environ.pop("RAY_ADDRESS", None)

import ray
import ray.cluster_utils
import ray.data
from ray.data.expressions import col, lit

__all__ = ["col", "lit", "ray", "running"]

# A killed node is noticed in about three seconds, not in twenty.
_QUICK_DEATHS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 5,
}


class _Sink(http.server.BaseHTTPRequestHandler):
    """Takes the report that Ray sends to say that its statistics are off."""

    def do_POST(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def _stub():
    with http.server.HTTPServer(("127.0.0.1", 0), _Sink) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def running(cpus, *, object_store_bytes=200 << 20):
    """A started cluster with a node for each entry of `cpus`. The driver is on the first."""
    # The path of a socket must be short, so this is not below pytest's folder.
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home,
        _stub() as url,
    ):
        # Without this file, Ray asks three clouds' metadata services where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_REPORT_URL": url,
            "PYTHONPATH": str(Path(ss.__file__).parents[1]),
            "AWS_ACCESS_KEY_ID": "nobody",
            "AWS_SECRET_ACCESS_KEY": "nothing",
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": url,
        }
        with mock.patch.dict(os.environ, settings):
            cluster = ray.cluster_utils.Cluster()
            try:
                head = {"include_dashboard": False, "_system_config": _QUICK_DEATHS}
                for number, count in enumerate(cpus):
                    cluster.add_node(
                        num_cpus=count,
                        object_store_memory=object_store_bytes,
                        **({} if number else head),
                    )
                    if number == 0:
                        ray.init(address=cluster.address, logging_level="ERROR")
                context = ray.data.DataContext.get_current()
                context.enable_progress_bars = context.print_on_execution_start = False
                yield cluster
            finally:
                ray.shutdown()
                cluster.shutdown()
