"""Saved keys and adjacency: they spare reads while they hold, and never change an answer."""

import datetime
import json
import os
import random
import shutil
import warnings

import deltalake
import lance
import pyarrow as pa
import pytest

import skipstone as ss
from iceberg_files import IcebergFiles
from lake.conftest import lake  # noqa: F401
from support import CHECKOUT, write

QUERIES = [
    "MATCH (a)-[r]->(b) RETURN a.id, a.w, r.w, b.id",
    "MATCH (a)<-[r]-(b) WHERE a.w % 3 = 0 AND r.w > 5 RETURN a.id, b.w",
    "MATCH (a:N)-->(b)-->(a) WHERE a.w < 20 RETURN a.id, b.id",
    "MATCH (a:N) WITH a.id AS id MATCH (b:N {id: id})-[*1..2]->(c) RETURN id, count(c)",
]
COUNT = "MATCH ()-[r]->(b) RETURN count(r), max(b.id)"


def nodes(numbers, key=int):
    return pa.table({"id": [key(n) for n in numbers], "w": numbers})


def edges(first, count, among, key=int):
    chosen = random.Random(first)
    ends = {end: [key(chosen.randrange(among)) for _ in range(count)] for end in ("src", "dst")}
    return pa.table({**ends, "w": range(first, first + count)})


class Folders:
    def __init__(self, root):
        self.root = root

    def append(self, name, rows):
        write(self.root / name / f"{len(list(self.root.glob(f'{name}/*'))):03}.parquet", rows)

    def open(self, name, context):
        return ss.open(self.root / name, context=context)

    def delete(self, name, w):
        rows = self.open(name, None).scan(f"w <> {w}").to_arrow()
        shutil.rmtree(self.root / name)
        self.append(name, rows)


class Datasets(Folders):
    def append(self, name, rows):
        mode = "append" if (self.root / name).exists() else "create"
        lance.write_dataset(rows, self.root / name, mode=mode)

    def delete(self, name, w):
        lance.dataset(self.root / name).delete(f"w = {w}")


class DeltaTables(Folders):
    def append(self, name, rows):
        deltalake.write_deltalake(self.root / name, rows, mode="append")

    def delete(self, name, w):
        deltalake.DeltaTable(self.root / name).delete(f"w = {w}")


class Lake(Folders):
    def connect(self, context=None):
        address = f"ducklake:sqlite:{self.root}/lake.db"
        return ss.Lake(address, data_path=self.root / "data", create=True, context=context)

    def append(self, name, rows):
        if not (self.root / "data/main" / name).exists():
            self.connect().create_table(name, rows.schema)
        self.open(name, None).append(rows)

    def open(self, name, context):
        return self.connect(context).table(name)

    def delete(self, name, w):
        self.open(name, None).delete(f"w = {w}")


@pytest.fixture(params=[Folders, Datasets, DeltaTables, Lake])
def tables(request, tmp_path):
    return request.param(tmp_path)


def graph_of(tables, context=None, where=None, **options):
    context = context or ss.Context(threads=2)
    links = tables.open("e", context).scan(where)
    return ss.Graph(
        [ss.Nodes("N", tables.open("n", context))],
        [ss.Relationships("r", links, "N", "N")],
        **options,
    )


def answers(graph, queries=QUERIES):
    return [sorted(map(repr, graph.query(query).to_pylist())) for query in queries]


def saved_rows(tables, **options):
    """After checking the answers against those of memory mode, which uses no saved index."""
    graph = graph_of(tables, **options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* match nothing")
        assert answers(graph) == answers(graph_of(tables, mode="memory", **options))
    return [table.rows_saved for table in graph.info()]


def filled(tables, count=30, key=int):
    tables.append("n", nodes(range(count), key))
    tables.append("e", edges(0, 3 * count, count, key))
    graph_of(tables).save_index()
    return sorted(tables.root.rglob("*.adj"), key=lambda path: path.stat().st_size)


def rows_saved_of_nodes(table):
    graph = ss.Graph([ss.Nodes("N", table)], [])
    assert graph.query("MATCH (a:N {id: 3}) RETURN a.id").to_pylist() == [{"a.id": 3}]
    return graph.info()[0].rows_saved


def test_an_index_of_version_1_still_knows_its_files(tmp_path):
    """It holds digests of their descriptions. Never regenerate the fixture."""
    copy = shutil.copytree(CHECKOUT / "tests/data/adjacency_v1", tmp_path / "copy")
    assert rows_saved_of_nodes(ss.open(copy / "delta")) == 3


def test_it_outlives_an_append_to_a_table_with_equality_deletes(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"id": "long"})
    files.commit([files.ids(0, 5)])
    files.commit([files.equality_deletes({"id": [0]})])
    ss.Graph([ss.Nodes("N", ss.open(files.root))], []).save_index()
    files.commit([files.ids(5, 1)])
    assert rows_saved_of_nodes(ss.open(files.root)) == 4
    files.commit([files.equality_deletes({"id": [1]})])
    assert rows_saved_of_nodes(ss.open(files.root)) == 0


@pytest.mark.parametrize("key", [int, str])
def test_appended_files_extend_it_and_deletes_end_it(tables, key):
    filled(tables, key=key)
    assert saved_rows(tables) == [30, 90]
    assert graph_of(tables).profile(COUNT).stats.data_files_opened == 0

    tables.append("n", nodes(range(30, 35), key))
    assert saved_rows(tables) == [30, 90]
    tables.append("e", edges(90, 20, 35, key))
    assert saved_rows(tables) == [30, 90]
    graph = graph_of(tables)
    graph.save_index()
    assert saved_rows(tables) == [35, 110]

    tables.delete("e", 7)
    assert saved_rows(tables) == [35, 0]
    graph_of(tables).save_index()
    tables.append("n", nodes([35], key))
    assert saved_rows(tables) == [35, 109]
    tables.delete("n", 3)
    assert saved_rows(tables) == [0, 0]
    assert len(list(tables.root.rglob("*.adj"))) == 2


def test_only_appended_files_are_read(tmp_path):
    tables = Lake(tmp_path)
    filled(tables)
    tables.append("e", edges(90, 20, 30))
    assert graph_of(tables).profile(COUNT).stats.data_files_opened == 1


def test_expiry_removes_it_with_the_files_that_it_describes(tmp_path):
    tables = Lake(tmp_path)
    filled(tables)
    tables.open("e", None).delete("w >= 0")
    tables.connect().expire(older_than=datetime.timedelta(0))
    assert [path.relative_to(tmp_path).parts[2] for path in tmp_path.rglob("*.adj")] == ["n"]


def test_a_new_node_may_be_what_a_dangling_end_names(tables):
    tables.append("n", nodes(range(5)))
    tables.append("e", edges(0, 40, 6))
    with pytest.warns(ss.SkipstoneWarning, match="match nothing"):
        graph_of(tables).save_index()
    with pytest.warns(ss.SkipstoneWarning, match="match nothing"):
        assert graph_of(tables).info()[1].rows_saved == 40
    tables.append("n", nodes([5]))
    assert saved_rows(tables) == [5, 0]


def test_an_appended_key_that_is_saved_is_an_error(tables):
    filled(tables)
    tables.append("n", nodes([7]))
    with pytest.raises(ss.SchemaError, match="have the key 7"):
        graph_of(tables).query(COUNT)


def test_a_file_that_sorts_first_renumbers_a_folder(tmp_path):
    tables = Folders(tmp_path)
    filled(tables)
    write(tmp_path / "e/-early.parquet", edges(90, 5, 30))
    assert saved_rows(tables) == [30, 0]


def test_each_filter_has_its_own_and_either_width_serves(tmp_path):
    tables = Folders(tmp_path)
    filled(tables)
    assert saved_rows(tables, where="w % 2 = 0") == [30, 0]
    graph_of(tables, where="w % 2 = 0", wide_ids=True).save_index()
    assert saved_rows(tables, where="w % 2 = 0") == [30, 45]
    assert saved_rows(tables, wide_ids=True) == [30, 90]
    tables.append("e", edges(90, 10, 30))
    assert saved_rows(tables, where="w % 2 = 0") == [30, 45]


def test_a_filter_on_the_clock_is_another_each_time(tmp_path):
    tables = Folders(tmp_path)
    filled(tables)
    where = "w < epoch(CURRENT_TIMESTAMP)"
    graph_of(tables, where=where).save_index()
    assert saved_rows(tables, where=where) == [30, 0]


def test_nodes_in_memory_are_told_by_their_keys(tmp_path):
    links = ss.open(write(tmp_path / "e/0.parquet", edges(0, 20, 5)))

    def over(numbers):
        return ss.Graph([ss.Nodes("N", nodes(numbers))], [ss.Relationships("r", links, "N", "N")])

    expected = answers(over(range(5)))
    over(range(5)).save_index()
    for numbers, saved in [(range(5), 20), (range(4, -1, -1), 0)]:
        graph = over(numbers)
        assert answers(graph) == expected
        assert graph.info()[1].rows_saved == saved
    with pytest.raises(ss.ArgumentError, match="no table of this graph is in files"):
        ss.Graph([ss.Nodes("N", nodes([1]))]).save_index()


def test_what_duckdb_inlines_and_earlier_snapshots(lake):  # noqa: F811
    lake.sql("CREATE TABLE n AS SELECT range AS id, range AS w FROM range(30)")
    lake.sql("CREATE TABLE e AS SELECT range % 30 src, range % 7 dst, range w FROM range(90)")
    tables = Lake(lake.folder)
    graph_of(tables).save_index()
    for change, saved in [
        ("INSERT INTO e VALUES (1, 2, 90)", 90),
        ("UPDATE e SET dst = 3 WHERE w = 90", 0),
        ("DELETE FROM e WHERE w = 4", 0),
        ("DELETE FROM e WHERE w BETWEEN 10 AND 40", 0),
    ]:
        before = lake.newest()
        expected = answers(graph_of(tables))
        lake.sql(change)
        assert saved_rows(tables) == [30, saved]
        graph_of(tables).save_index()
        n, e = (tables.connect().table(name, snapshot=before) for name in "ne")
        earlier = ss.Graph([ss.Nodes("N", n)], [ss.Relationships("r", e, "N", "N")])
        assert answers(earlier) == expected


@pytest.mark.parametrize("key", [int, str])
def test_no_damage_changes_an_answer(tmp_path, key):
    tables = Folders(tmp_path)
    files = filled(tables, 8, key)
    expected = answers(graph_of(tables), QUERIES[:2])
    for file in files:
        sound = file.read_bytes()
        for place in range(0, len(sound), 29):
            flipped = sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :]
            file.write_bytes(flipped if place % 3 else sound[:place])
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "ignoring the graph's saved index")
                assert answers(graph_of(tables), QUERIES[:2]) == expected
        file.write_bytes(sound)


def test_only_the_blocks_in_use_are_checked_and_saving_mends_the_rest(tmp_path):
    tables = Folders(tmp_path)
    file = filled(tables, 2000)[-1]
    first = "MATCH (:N {id: 0})-->(b) RETURN b.id"
    every = "MATCH (a)<--(b) RETURN sum(a.id * b.id)"
    expected = answers(graph_of(tables), [first, every])
    content = bytearray(file.read_bytes())
    content[-5000] ^= 1
    file.write_bytes(content)
    graph = graph_of(tables)
    assert answers(graph, [first]) == expected[:1]
    with pytest.warns(ss.SkipstoneWarning, match=f"{file.name}: it is damaged"):
        answers(graph, ["MATCH (a:N) WITH a.id AS id MATCH (:N {id: id})<--(b) RETURN sum(b.id)"])
    assert answers(graph, [every]) == expected[1:]
    graph_of(tables).save_index()
    assert file.read_bytes()[-5000] == content[-5000] ^ 1


def test_a_file_that_is_cut_while_it_is_mapped(tmp_path):
    tables = Folders(tmp_path)
    files = filled(tables, 2000)
    graph = graph_of(tables)
    expected = answers(graph, [COUNT])
    files[0].write_bytes(b"")
    with pytest.warns(ss.SkipstoneWarning, match="it is damaged"):
        assert answers(graph, [COUNT]) == expected


def test_a_file_that_is_cut_and_then_replaced_while_it_is_mapped(tmp_path):
    tables = Folders(tmp_path)
    files = filled(tables, 2000)
    graph = graph_of(tables)
    expected = answers(graph, [COUNT])
    sound = files[0].read_bytes()
    files[0].write_bytes(b"")
    spare = files[0].with_name("spare")
    spare.write_bytes(sound)
    spare.replace(files[0])
    with pytest.warns(ss.SkipstoneWarning, match="it is damaged"):
        assert answers(graph, [COUNT]) == expected


def test_a_file_that_is_overwritten_after_its_blocks_were_checked(tmp_path):
    tables = Folders(tmp_path)
    file = filled(tables, 300)[-1]
    graph = graph_of(tables)
    queries = [
        *QUERIES,
        "MATCH ()-[r*2]->(c) WHERE all(e IN r WHERE e.w > 5) RETURN c",
    ]
    expected = answers(graph, queries)
    # After the header and the one row id come 301 offsets, and then the neighbours that they index.
    before = file.stat()
    with file.open("r+b") as out:
        out.seek(2048)
        out.write(b"\x7f" * 4096)
    # With the old time, queries see what one sees that is running when the bytes change.
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert answers(graph, queries) != expected
    os.utime(file)
    with pytest.warns(ss.SkipstoneWarning, match="it is damaged"):
        assert answers(graph, queries) == expected


def test_a_graph_larger_than_the_budget(tmp_path):
    tables = Folders(tmp_path)
    numbers = pa.arange(0, 600_000)
    tables.append("n", pa.table({"id": numbers}))
    tables.append("e", pa.table({"src": numbers, "dst": numbers[::-1]}))
    query = "MATCH (:N {id: 5})-->(b) RETURN b.id"
    with pytest.raises(ss.Error, match="memory budget"):
        graph_of(tables, ss.Context(memory=8 << 20)).query(query)
    graph_of(tables).save_index()
    tables.append("e", pa.table({"src": [5], "dst": [6]}))
    found = graph_of(tables, ss.Context(memory=8 << 20)).query(query)
    assert sorted(found["b.id"].to_pylist()) == [6, 599_994]


def test_the_command(cli, tmp_path):
    write(tmp_path / "n.parquet", nodes(range(5)))
    declared = []
    for name, count in ("a", 7), ("b", 9):
        write(tmp_path / f"{name}.parquet", edges(0, count, 5))
        link = {"type": "r", "from": "N", "to": "N", "src": "src", "dst": "dst"}
        declared.append(tmp_path / f"{name}.json")
        both = {
            "nodes": [{"label": "N", "path": "n.parquet", "key": "id"}],
            "relationships": [{**link, "path": f"{name}.parquet"}],
        }
        declared[-1].write_text(json.dumps(both))
        assert cli("graph", declared[-1], "--save-index").code == 0
    assert [ss.Graph.load(file).info()[1].rows_saved for file in declared] == [7, 9]
    assert "give a QUERY" in cli("graph", declared[0]).err
