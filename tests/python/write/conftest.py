import pytest
from our_lake import made_by_us

from lake.conftest import any_lake, duckdb_lake, lake, postgres, postgres_lake  # noqa: F401


@pytest.fixture
def ours(lake):  # noqa: F811
    """The SQLite lake of the `lake` fixture, made by Skipstone."""
    return made_by_us(lake)


@pytest.fixture(params=["lake", "postgres_lake"])
def shared_lake(request):
    """A lake that Skipstone made, of each kind that admits several writers."""
    duck = request.getfixturevalue(request.param)
    made_by_us(duck)
    return duck
