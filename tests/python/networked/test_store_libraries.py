"""What our own Arrow needs to reach a store, which pyarrow arranges only for its own."""

import http.server
import shutil
import ssl
import subprocess
import threading

import pytest

from support import lacking, run_python


class Refuser(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.was_reached = True
        self.send_error(403)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def tls_server(tmp_path):
    if not shutil.which("openssl"):
        lacking("openssl is not installed")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
    ]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request, "subjectAltName=IP:127.0.0.1", *files], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), Refuser) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.certificate, server.was_reached = certificate, False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("trusted", [True, False])
def test_s3_trusts_the_certificates_that_the_system_does(tls_server, trusted):
    code = """
        import os, sys
        os.environ.pop("AWS_CA_BUNDLE", None)
        os.environ.update(SSL_CERT_FILE=sys.argv[2], AWS_EC2_METADATA_DISABLED="true")
        import skipstone as ss
        options = {"endpoint_url": sys.argv[1], "anonymous": "true", "retries": "0"}
        try:
            ss.open("s3://b/t.parquet", context=ss.Context(storage_options=options))
        except ss.FileError as error:
            print(error)
    """
    address = f"https://127.0.0.1:{tls_server.server_port}"
    assert run_python(code, address, tls_server.certificate if trusted else "")
    assert tls_server.was_reached == trusted


@pytest.mark.parametrize(("uri", "name"), [("gs://b/t", "gcs"), ("abfs://b/t", "azure")])
def test_a_stores_library_is_loaded_when_it_is_first_named(uri, name):
    # The option is refused before anything is asked of any server.
    code = """
        import sys, pathlib, skipstone as ss
        def is_loaded():
            return f"arrow_{sys.argv[2]}.so" in pathlib.Path("/proc/self/maps").read_text()
        before = is_loaded()
        try:
            ss.open(sys.argv[1], context=ss.Context(storage_options={"unknown": "1"}))
        except ss.ArgumentError:
            print(before, is_loaded())
    """
    assert run_python(code, uri, name) == "False True"
