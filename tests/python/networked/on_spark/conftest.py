import contextlib
import itertools

import pytest

import local_spark
import s3_server
import skipstone as ss
from support import lacking

_CATALOGS = itertools.count()


@pytest.fixture(scope="package")
def spark():
    settings = {"spark.sql.session.timeZone": "America/New_York", **local_spark.FOR_TESTS}
    with contextlib.ExitStack() as stack:
        with pytest.MonkeyPatch.context() as only_for_the_jvm:
            only_for_the_jvm.setenv("AWS_ACCESS_KEY_ID", s3_server.KEY)
            only_for_the_jvm.setenv("AWS_SECRET_ACCESS_KEY", s3_server.SECRET)
            try:
                session = stack.enter_context(local_spark.session(2, **settings))
            except ImportError as error:
                lacking(str(error))
        yield session


@pytest.fixture
def lake(tmp_path):
    return ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)


@pytest.fixture
def shop(spark, lake):
    """The name of `lake` in Spark SQL."""
    import skipstone.spark

    name = f"shop{next(_CATALOGS)}"
    for key, value in skipstone.spark.config(lakes={name: lake.address}).items():
        if name in key:
            spark.conf.set(key, value)
    return name
