import pytest

import loopback
from support import lacking


@pytest.fixture(scope="session", autouse=True)
def confined():
    if not loopback.is_confined():
        lacking(loopback.ADVICE)
