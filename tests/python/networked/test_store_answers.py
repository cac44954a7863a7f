"""Answers that object stores give besides the plain one: throttling, and pages that get lost."""

import ctypes
import http.server
import io
import json
import random
import signal
import threading
import urllib.parse
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from delta_logs import DeltaLog
from iceberg_files import IcebergFiles
from support import PATIENCE_SECONDS, ids, lacking, run_python


def parquet(values, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table({"id": values}), sink, **options)
    return sink.getvalue()


def error(code):
    return f"<Error><Code>{code}</Code><Message>Not now</Message></Error>".encode()


def page(keys, size, token=None):
    entries = "".join(
        f"<Contents><Key>{key}</Key><Size>{size(key)}</Size>"
        "<LastModified>2020-01-01T00:00:00.000Z</LastModified></Contents>"
        for key in keys
    )
    if token is not None:
        entries += f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}"
        entries += "</NextContinuationToken>"
    return f"<ListBucketResult><Name>b</Name>{entries}</ListBucketResult>".encode()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def read_body(self):
        def joined(stream):
            parts = []
            while size := int(stream.readline().partition(b";")[0], 16):
                parts.append(stream.read(size))
                stream.readline()
            while stream.readline().strip():
                pass
            return b"".join(parts)

        if "Transfer-Encoding" in self.headers:
            body = joined(self.rfile)
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_framed = "aws-chunked" in self.headers.get("Content-Encoding", "")
        return joined(io.BytesIO(body)) if is_framed else body

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query, keep_blank_values=True))
        key = urllib.parse.unquote(url.path).removeprefix("/b").removeprefix("/")
        status, body = self.server.answer(self.command, key, query, self.headers, self.read_body())
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("Last-Modified", "Wed, 01 Jan 2020 00:00:00 GMT")
        self.send_header("ETag", '"tag"')
        if status == 206:
            first = int(self.headers["Range"][6:].partition("-")[0])
            size = len(self.server.objects[key.removeprefix("storage/v1/b/b/o/")])
            self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{size}")
            self.send_header("x-goog-generation", 1)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET


class Bucket(http.server.ThreadingHTTPServer):
    """The bucket `b`. `trouble(kind, key)` may give a status and a body in place of the answer.

    A listing's kind is LIST, and its key is its prefix and the number of its first entry.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects, self.parts, self.requests = {}, {}, []
        self.page_size = 1000
        self.trouble = lambda kind, key: None
        self.options = {
            "endpoint_url": f"http://127.0.0.1:{self.server_port}",
            "region": "us-east-1",
            "access_key_id": "the-test-key",
            "secret_access_key": "the-test-secret",
        }

    def handle_error(self, request, client_address):
        pass  # A client that has what it wants hangs up.

    def open(self, **options):
        return ss.open("s3://b/t", context=ss.Context(storage_options=self.options | options))

    def answer(self, method, key, query, headers, body):
        first = int(query.get("continuation-token", 0))
        kind = method + ("-part" if "uploadId" in query else "")
        request = ("LIST", (query.get("prefix"), first)) if "list-type" in query else (kind, key)
        self.requests.append(request)
        if forced := self.trouble(*request):
            return forced
        if "list-type" in query:
            keys = sorted(k for k in self.objects if k.startswith(query.get("prefix", "")))
            end = first + self.page_size
            token = end if end < len(keys) else None
            return 200, page(keys[first:end], lambda k: len(self.objects[k]), token)
        if kind == "POST":
            name = "InitiateMultipartUploadResult"
            return 200, f"<{name}><UploadId>1</UploadId></{name}>".encode()
        if kind == "POST-part":
            if not self.parts:
                return 404, error("NoSuchUpload")
            self.objects[key] = b"".join(self.parts.pop(n) for n in sorted(self.parts))
            return 200, b"<CompleteMultipartUploadResult></CompleteMultipartUploadResult>"
        if kind == "PUT-part":
            self.parts[int(query["partNumber"])] = body
        elif kind == "PUT":
            self.objects[key] = body
        elif kind == "DELETE":
            self.objects.pop(key, None)
        elif key not in self.objects:
            return 404, b""
        elif "Range" in headers:
            start, last = map(int, headers["Range"][6:].split("-"))
            return 206, self.objects[key][start : last + 1]
        else:
            return 200, self.objects[key]
        return 200, b""


def serving(server):
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def bucket():
    """Holds a table of six files, listed two at a time."""
    server = Bucket()
    server.objects = {f"t/{number}.parquet": parquet([number]) for number in range(6)}
    server.page_size = 2
    yield from serving(server)


@pytest.mark.parametrize("form", ["delta", "iceberg", "parquet"])
def test_a_table_with_a_log_is_recognized_without_listing_its_files(bucket, tmp_path, form):
    if form == "delta":
        log = DeltaLog(tmp_path / "t", {"id": "long"})
        log.commit(*(log.ids(n, 1) for n in range(12)))
    elif form == "iceberg":
        files = IcebergFiles(tmp_path / "t", {"id": "long"})
        files.commit([files.ids(n, 1) for n in range(12)])
    paths = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
    bucket.objects = {str(path.relative_to(tmp_path)): path.read_bytes() for path in paths} or {
        f"t/{uuid.uuid4()}.parquet": parquet([n]) for n in range(12)
    }
    table = bucket.open()
    assert (table.format, ids(table.scan())) == (form, list(range(12)))
    firsts = {key[1] for kind, key in bucket.requests if kind == "LIST" and key[0] == "t/"}
    assert firsts == (set(range(0, 12, 2)) if form == "parquet" else {0})


def first_time(answer):
    seen = set()

    def trouble(*request):
        if request not in seen:
            seen.add(request)
            return answer
        return None

    return trouble


@pytest.mark.parametrize(
    "answer",
    [
        (429, error("TooManyRequests")),
        (429, error("TooManyRequestsException")),
        (429, error("too_busy")),
        (503, error("SlowDownWrite")),
        (503, error("QpsLimitExceeded")),
        (400, error("ThrottlingException")),
        (429, b""),
        (429, b"Too Many Requests"),
        (429, b'{"error": {"code": 429}}'),
        (429, b"<html><body>Too Many Requests</body></html>"),
    ],
    ids=str,
)
def test_throttling_is_retried_in_every_spelling(bucket, tmp_path, answer):
    bucket.trouble = first_time(answer)
    assert ids(bucket.open().scan()) == list(range(6))
    options = {"data_path": "s3://b/lake", "storage_options": bucket.options}
    table = ss.Lake(tmp_path / "lake.db", create=True, **options).create_table("t", {"id": [1]})
    assert ids(table.scan()) == [1]
    assert not [key for key in bucket.objects if "_skipstone-write" in key]
    assert {kind for kind, _ in bucket.requests} == {"LIST", "GET", "HEAD", "PUT", "DELETE"}


def test_throttling_is_retried_in_an_upload_of_several_parts(bucket, tmp_path):
    bucket.trouble = first_time((429, error("TooManyRequests")))
    rows = pa.table({"id": [1], "bytes": [random.Random(0).randbytes(11 << 20)]})
    options = {"data_path": "s3://b/lake", "storage_options": bucket.options}
    table = ss.Lake(tmp_path / "lake.db", create=True, **options).create_table("t", rows)
    assert table.scan().to_arrow().equals(rows)
    assert {"POST", "PUT-part", "POST-part"} <= {kind for kind, _ in bucket.requests}


@pytest.mark.parametrize("answer", [(403, "AccessDenied"), (400, "InvalidArgument")])
def test_a_wrong_request_is_not_made_again(bucket, answer):
    bucket.trouble = lambda kind, key: kind == "LIST" and (answer[0], error(answer[1]))
    with pytest.raises(ss.FileError, match="cannot list it"):
        bucket.open()
    assert bucket.requests.count(("LIST", ("t/", 0))) == 1


@pytest.mark.parametrize("start", [2, 4])
@pytest.mark.parametrize(
    "answer", [(200, b""), (200, b"<html></html>"), (404, error("NoSuchBucket"))], ids=str
)
def test_a_lost_page_is_not_the_end_of_a_listing(bucket, start, answer):
    once = first_time(answer)
    bucket.trouble = lambda kind, key: key == ("t/", start) and once(kind, key)
    assert ids(bucket.open().scan()) == list(range(6))
    bucket.trouble = lambda kind, key: key == ("t/", start) and answer
    with pytest.raises(ss.FileError, match="cannot list it"):
        bucket.open()


def test_a_lost_first_page_is_not_an_empty_folder(bucket):
    bucket.objects["u/0.parquet"] = parquet([6])
    once = first_time((200, b""))
    bucket.trouble = lambda kind, key: key == ("u/", 0) and once(kind, key)
    context = ss.Context(storage_options=bucket.options)
    assert ids(ss.open(["s3://b/t", "s3://b/u"], context=context).scan()) == list(range(7))


@pytest.mark.parametrize("stalled", ["LIST", "GET", "PUT"])
def test_ctrl_c_does_not_wait_for_a_store_that_has_stalled(bucket, tmp_path, stalled):
    options = {"data_path": "s3://b/lake", "storage_options": bucket.options}
    table = ss.Lake(tmp_path / "lake.db", create=True, **options).create_table("t", {"id": [1]})
    stalling, returned, answered = threading.Lock(), threading.Event(), threading.Event()

    def stall(kind, key):
        if kind == stalled and stalling.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            returned.wait(PATIENCE_SECONDS)
            answered.set()

    bucket.trouble = stall
    with pytest.raises(KeyboardInterrupt):
        table.append(bucket.open(request_timeout=3600).scan().to_arrow())
    assert not answered.is_set()
    returned.set()
    assert ids(bucket.open().scan()) == list(range(6))
    table.refresh()
    assert ids(table.scan()) == [1]


def test_pages_that_may_be_empty_are_no_error(bucket):
    assert len(bucket.open().files) == 6
    assert sum(kind == "LIST" and key[0] == "t/" for kind, key in bucket.requests) == 3

    bucket.trouble = lambda kind, key: key == ("t/", 2) and (200, page([], len, token=4))
    assert ids(bucket.open().scan()) == [0, 1, 4, 5]

    data = parquet([0])
    bucket.objects = {f"t/{number}.parquet": data for number in range(1000)}
    full = page(sorted(bucket.objects), lambda key: len(data), token=1000)
    bucket.trouble = lambda kind, key: key == ("t/", 0) and (200, full)
    assert len(bucket.open().files) == 1000


def test_a_writer_needs_rights_only_below_its_table(bucket, tmp_path):
    def policy(kind, key):
        name = key[0] if kind == "LIST" else key
        return not (name or "").startswith("main/u/") and (403, error("AccessDenied"))

    bucket.trouble = policy
    options = {"data_path": "s3://b", "storage_options": bucket.options}
    table = ss.Lake(tmp_path / "lake.db", create=True, **options).create_table("u", {"id": [1]})
    table.append({"id": [2, 3]})
    table.update({"id": 4}, "id = 2")
    table.compact(rewrite=True)
    table.create_index("id")
    assert ids(table.scan("id > 1")) == [3, 4]


def test_a_forked_child_with_more_threads_than_its_parent_exits(bucket):
    program = f"""
        import os, signal, sys, threading, skipstone as ss
        ss.open("s3://b/t", storage_options={bucket.options})
        if os.fork() == 0:
            signal.alarm(20)
            for _ in range(100):
                threading.Thread(target=threading.Event().wait, daemon=True).start()
            sys.exit()
        print(os.wait()[1])
    """
    assert run_python(program) == "0"


class GoogleBucket(Bucket):
    """Objects through the JSON interface of Google Cloud Storage. Records the ranges asked for."""

    def answer(self, method, key, query, headers, body):
        name = key.removeprefix("storage/v1/b/b/o/")
        if name not in self.objects:
            return (200, b"{}") if key.endswith(("/b/b", "/o")) else (404, b"{}")
        data = self.objects[name]
        if query.get("alt") != "media":
            about = {"bucket": "b", "name": name, "size": str(len(data)), "generation": "1"}
            return 200, json.dumps(about | {"updated": "2020-01-01T00:00:00Z"}).encode()
        self.requests.append(headers.get("Range", "bytes=0-"))
        start, last = self.requests[-1][6:].split("-")
        whole = (206, data[int(start) : int(last) + 1]) if last else (200, data)
        return self.trouble("GET", self.requests[-1]) or whole

    def open(self):
        options = {
            "endpoint_override": f"127.0.0.1:{self.server_port}",
            "scheme": "http",
            "retry_limit_seconds": "5",
        }
        context = ss.Context(storage_options=options)
        return ss.open("gs://anonymous@b/day 1/a&b.parquet", context=context)


@pytest.fixture
def google():
    try:
        ctypes.CDLL("libcurl.so.4")
    except OSError:
        lacking("libcurl is not installed")
    server = GoogleBucket()
    layout = {"use_dictionary": False, "compression": "none", "row_group_size": 20_000}
    server.objects["day 1/a&b.parquet"] = parquet(range(400_000), **layout)
    yield from serving(server)


@pytest.mark.parametrize("answer", [None, (429, b'{"error": {}}'), (503, b"")], ids=str)
def test_a_public_google_object_is_read_by_ranges(google, answer):
    google.trouble = first_time(answer)
    assert google.open().take([300_000, 7])["id"].to_pylist() == [300_000, 7]
    ranges = [asked[6:].split("-") for asked in set(google.requests)]
    assert all(last for _, last in ranges)
    assert sum(int(last) - int(start) for start, last in ranges) < 500_000  # Of 3,200,000 bytes.


@pytest.mark.parametrize("status", [200, 206, 403])
def test_other_bytes_than_were_asked_of_google_are_an_error(google, status):
    table = google.open()
    google.trouble = lambda kind, key: (status, b"other bytes")
    with pytest.raises(ss.FileError, match=f"cannot read it: .* HTTP status {status}"):
        table.take([7])
