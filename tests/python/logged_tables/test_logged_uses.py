"""Graphs, host engines and the rest of a table's members, on Delta and Iceberg tables."""

import polars as pl
import pytest

import skipstone as ss
from delta_logs import DeltaLog, removal
from iceberg_files import IcebergFiles
from support import cold, connect
from tables_with_deletes import DELETED, ROWS, WRITERS

MIDDLE = [row for row in ROWS if row["part"] == 1]


@pytest.fixture(params=WRITERS)
def table(request, tmp_path):
    return cold(request.param(tmp_path / "t"))


def test_duckdb(table):
    with connect() as connection:
        table.to_duckdb(connection).create_view("t")
        found = connection.sql("FROM t WHERE part = 1 ORDER BY id").to_arrow_table()
        assert (found.to_pylist(), table.context.stats.data_files_opened) == (MIDDLE, 1)
        assert connection.sql("SELECT count(*) FROM t").fetchall() == [(len(ROWS),)]


def test_polars(table):
    found = table.to_polars().filter(pl.col("part") == 1).sort("id").collect()
    assert (found.to_dicts(), table.context.stats.data_files_opened) == (MIDDLE, 1)
    assert table.to_polars().sort("id").collect().to_dicts() == ROWS


def test_a_graph(table):
    links = table.scan(f"next NOT IN {tuple(DELETED)}")

    def graph():
        return ss.Graph(
            [ss.Nodes("N", table, key="id")],
            [ss.Relationships("to", links, "N", "N", src="id", dst="next")],
        )

    query = "MATCH (a:N)-[r:to]->(b) RETURN a.id AS a, r.part AS r, b.part AS b ORDER BY a"
    wanted = [
        {"a": row["id"], "r": row["part"], "b": row["next"] // 10}
        for row in ROWS
        if row["next"] not in DELETED
    ]
    assert graph().query(query).to_pylist() == wanted
    graph().save_index()
    assert graph().query(query).to_pylist() == wanted


def test_health(table):
    health = table.health()
    assert (health.files, health.rows, health.deleted_rows) == (3, len(ROWS), len(DELETED))
    assert not health.missing_files


@pytest.mark.parametrize("form", ["delta", "iceberg"])
def test_positions_that_were_saved_hold_only_in_their_version(tmp_path, form):
    if form == "delta":
        log = DeltaLog(tmp_path / "t", {"id": "long"})
        log.commit(first := log.ids(0, 2), log.ids(2, 2))
        log.commit(removal(first))
    else:
        files = IcebergFiles(tmp_path / "t", {"id": "long"})
        files.commit([files.ids(0, 2), second := files.ids(2, 2)])
        files.commit([second], replace=True)
    saved = cold(tmp_path / "t", version=1).scan("id = 1", columns=["rowid"]).to_arrow()
    assert cold(tmp_path / "t", version=1).take(saved)["id"].to_pylist() == [1]
    with pytest.raises(ss.RowIdError, match="another version"):
        cold(tmp_path / "t").take(saved)
