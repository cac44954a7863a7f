import pytest

import loopback
import s3_server
from support import lacking


@pytest.fixture(scope="session", autouse=True)
def confined():
    if not loopback.is_confined():
        lacking(loopback.ADVICE)


@pytest.fixture(scope="session")
def s3_store(confined):
    program = s3_server.find_program()
    if program is None:
        lacking(s3_server.ADVICE)
    with s3_server.running(program) as store:
        yield store


@pytest.fixture
def s3(s3_store):
    """The S3 server, with a proxy that has seen nothing and does no harm."""
    s3_store.proxy.reset()
    yield s3_store
    s3_store.proxy.reset()
