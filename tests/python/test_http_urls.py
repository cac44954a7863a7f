"""Parquet at http:// and https:// URLs, from a server that the tests start on loopback."""

import contextlib
import hashlib
import http.server
import pickle
import re
import ssl
import subprocess
import threading
import urllib.parse

import pyarrow as pa
import pytest

import skipstone as ss
from support import cold, ids, measured, write


class Files(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        site = self.server
        site.asked.append(self.path)
        if site.troubles:
            return self.answer(*site.troubles.pop())
        file = site.root / urllib.parse.unquote(self.path.partition("?")[0][1:])
        if not file.is_file():
            return self.answer(404)
        data = file.read_bytes()
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        headers = {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
        if site.has_tags:
            headers["ETag"] = f'"{hashlib.sha256(data).hexdigest()}"'
        return self.answer(206, headers, data[first : last + 1])

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = "Content-Length" in (headers or {})

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(root, tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files) as site:
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        site.root, site.asked, site.troubles, site.has_tags = root, [], [], True
        site.url = f"http{'s' if tls else ''}://127.0.0.1:{site.server_port}/"
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write(tmp_path / "a.parquet", {"id": [1, 2]})
    with serving(tmp_path) as started:
        yield started


def test_only_the_ranges_that_a_query_needs_are_fetched(site):
    file = write(site.root / "big.parquet", {"id": pa.arange(0, 400_000)}, row_group_size=10_000)
    table = cold(site.url + "big.parquet")
    found, stats = measured(table.scan("id = 123456"))
    assert found["id"].to_pylist() == [123_456]
    assert stats.bytes_read < file.stat().st_size / 10
    assert set(site.asked) == {"/big.parquet"}
    assert pickle.loads(pickle.dumps(table)).take([7])["id"].to_pylist() == [7]


def test_several_urls_with_queries_and_odd_names(site, cli):
    write(site.root / "é b", {"id": [3]})
    urls = [site.url + "a.parquet?signature=x/y*z", site.url + "é b"]
    assert ids(cold(urls).scan()) == [1, 2, 3]
    assert "/a.parquet?signature=x/y*z" in site.asked
    assert cli("count", urls[0]).out == "2\n"


@pytest.mark.parametrize("has_tags", [True, False])
def test_a_file_that_is_replaced_by_one_of_its_size(site, has_tags):
    site.has_tags = has_tags
    context, url = ss.Context(), site.url + "a.parquet"
    old = ss.open(url, context=context)
    assert ids(old.scan("id < 3")) == [1, 2]
    old.create_index("id")
    write(site.root / "a.parquet", {"id": [3, 4]})
    assert ids(ss.open(url, context=context).scan("id > 2")) == [3, 4]
    if has_tags:
        with pytest.raises(ss.FileError, match="has changed since"):
            old.scan().to_arrow()


def test_redirects_and_passing_trouble(site):
    cut = (206, {"Content-Range": "bytes 0-0/99", "Content-Length": 1})
    site.troubles = [(302, {"Location": "/a.parquet"}, b"moved"), cut, (503,)]
    assert ids(cold(site.url + "a.parquet").scan()) == [1, 2]


@pytest.mark.parametrize(
    ("name", "trouble", "message"),
    [
        ("none.parquet?secret", None, "No such file"),
        ("a.parquet?secret", (403,), "HTTP status 403"),
        ("a.parquet", (200, {}, b"all of it"), "must support range requests"),
        ("a.parquet", (206, {"Content-Range": "bytes 1-1/9"}, b"x"), "not the bytes 0-0"),
        ("*.parquet", None, "give the URL of each file"),
        ("", None, "give the URL of each file"),
    ],
)
def test_errors(site, name, trouble, message):
    site.troubles = [trouble] if trouble else []
    with pytest.raises(ss.FileError, match=message) as raised:
        cold(site.url + name)
    assert "?secret" not in str(raised.value)


def test_a_password_is_refused(site):
    with pytest.raises(ss.ArgumentError, match="no user or password"):
        cold(site.url.replace("//", "//ada:secret@") + "a.parquet")
    assert site.asked == []


def test_a_certificate_must_be_trusted_and_no_redirect_drops_it(site, monkeypatch):
    key, certificate = site.root / "key.pem", site.root / "certificate.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    where = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *where], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(site.root, tls) as secure:
        with pytest.raises(ss.FileError, match="certificate"):
            cold(secure.url + "a.parquet")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert ids(cold(secure.url + "a.parquet").scan()) == [1, 2]
        secure.troubles = [(302, {"Location": site.url + "a.parquet"})]
        with pytest.raises(ss.FileError, match="protocol"):
            cold(secure.url + "a.parquet")
    assert site.asked == []
