import pytest

import skipstone as ss


@pytest.fixture(scope="package", autouse=True)
def cluster():
    """The driver's node runs no tasks, so all work crosses to the two others."""
    import ray_cluster

    with ray_cluster.running([0, 1, 1]) as started:
        yield started


@pytest.fixture
def lake(tmp_path):
    return ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", data_path=tmp_path / "data", create=True)
