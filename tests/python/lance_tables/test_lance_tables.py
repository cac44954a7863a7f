"""A Lance dataset as a table: opening it, its row ids, what it costs, and what is refused."""

import datetime
import json
import pickle
import random
import shutil
from collections import Counter
from pathlib import Path

import lance
import lance.file
import polars as pl
import pyarrow as pa
import pytest

import skipstone as ss
from support import cold, connect, ids, measured, write


def numbers(first, end):
    return pa.table({"id": range(first, end), "text": [f"row {n}" for n in range(first, end)]})


def make(root, **options):
    """Ten fragments of 100 rows, then a version without every tenth row."""
    dataset = lance.write_dataset(numbers(0, 1000), root, max_rows_per_file=100, **options)
    dataset.delete("id % 10 = 0")
    return dataset


LIVE = [n for n in range(1000) if n % 10]


@pytest.fixture
def root(tmp_path):
    make(tmp_path / "t")
    return tmp_path / "t"


def test_versions_and_tags(root):
    lance.dataset(root).tags.create("whole", 1)
    table = ss.open(root)
    assert (table.format, table.snapshot_id, ids(table.scan())) == ("lance", 2, LIVE)
    for past in (ss.open(root, version=1), ss.open([f"file://{root}/"], tag="whole")):
        assert (past.snapshot_id, past.scan().count()) == (1, 1000)
    lance.write_dataset(numbers(1000, 1001), root, mode="append")
    assert table.scan().count() == 900
    table.refresh()
    assert (table.snapshot_id, table.scan().count()) == (3, 901)


def test_a_version_or_tag_that_is_not_there(root):
    with pytest.raises(ss.ArgumentError, match="no version 9; it has 1 to 2"):
        ss.open(root, version=9)
    with pytest.raises(ss.ArgumentError, match=r'no tag "\.\./x"; it has none'):
        ss.open(root, tag="../x")
    with pytest.raises(ss.ArgumentError, match="a version or a tag"):
        ss.open(root, version=1, tag="a")
    lance.dataset(root).cleanup_old_versions(datetime.timedelta(0), delete_unverified=True)
    with pytest.raises(ss.SnapshotExpired, match="no version 1 any more; it has 2"):
        ss.open(root, version=1)


def test_options_of_the_other_kind_of_table(root, tmp_path):
    plain = write(tmp_path / "plain/0.parquet", {"id": [1]}).parent
    assert ss.open(plain).format == "parquet"
    assert (
        ss.Lake(tmp_path / "lake.db", create=True).create_table("t", {"a": [1]}).format
        == "ducklake"
    )
    with pytest.raises(ss.ArgumentError, match="no versions"):
        ss.open(plain, version=1)
    with pytest.raises(ss.ArgumentError, match="its own schema"):
        ss.open(root, schema=pa.schema({"id": pa.int64()}))
    for source in ([root, plain], root / "data"):
        with pytest.raises(ss.ArgumentError, match="Lance dataset"):
            ss.open(source)


def test_a_branch_and_a_shallow_clone_find_their_parents_files(root, tmp_path):
    dataset = lance.dataset(root)
    clone = dataset.shallow_clone(str(tmp_path / "clone"), 2)
    clone.delete("id = 1")
    assert ids(ss.open(tmp_path / "clone").scan()) == LIVE[1:]
    branch = dataset.create_branch("trial")
    branch.delete("id < 3")
    dataset.tags.create("tried", ("trial", branch.version))
    assert ids(ss.open(root, tag="tried").scan()) == LIVE[2:]
    assert ids(ss.open(root).scan()) == LIVE


def test_a_relative_path_holds_after_chdir(root, monkeypatch):
    monkeypatch.chdir(root.parent)
    table = ss.open("t")
    monkeypatch.chdir("/")
    table.refresh()
    assert ids(table.scan()) == LIVE
    assert table.scan("filename = $f", params={"f": table.files[3]}).count() == 90


def test_a_count_reads_only_the_manifest(root):
    table = cold(root)
    assert table.scan().count() == 900
    stats = table.context.stats
    assert (stats.read_calls, stats.data_files_opened, stats.delete_files_opened) == (1, 0, 0)


@pytest.mark.parametrize("stable", [False, True])
def test_row_ids_open_only_their_fragments(tmp_path, stable):
    dataset = make(tmp_path / "t", enable_stable_row_ids=stable)
    dataset.update({"text": "'new'"}, "id IN (5, 995)")  # A fragment whose ids span all others.
    rows = dataset.to_table(filter="id IN (5, 455)", with_row_id=True)
    for row in rows.to_pylist():
        row_id = row.pop("_rowid")
        table = cold(tmp_path / "t")
        assert table.take([row_id]).to_pylist() == [row]
        assert table.context.stats.data_files_opened == 1
    found, stats = measured(cold(tmp_path / "t").scan(f"rowid = {rows['_rowid'][0]}"))
    assert (found["id"].to_pylist(), stats.data_files_opened) == ([455], 1)
    with pytest.raises(ss.RowIdError, match="no row with id 10;"):
        table.take([10])
    assert ("Row ids are stable" in str(table.info())) == stable


@pytest.mark.parametrize("stable", [False, True])
def test_a_gather_switches_from_takes_to_a_scan(tmp_path, stable):
    dataset = make(tmp_path / "t", enable_stable_row_ids=stable)
    dataset.update({"text": "'new'"}, "id % 7 = 0")
    rows = dataset.to_table(with_row_id=True).to_pydict()
    text_of = dict(zip(rows["_rowid"], rows["text"], strict=True))
    gather = cold(tmp_path / "t").gather(columns=["text"])
    chance = random.Random(0)
    for count in [1] + [300] * 20:
        wanted = chance.choices(rows["_rowid"], k=count)
        assert gather.take(wanted)["text"].to_pylist() == [text_of[each] for each in wanted]
    report = gather.report
    assert (report.takes > 0, report.rows_scanned) == (True, 900)


@pytest.mark.parametrize("stable", [False, True])
def test_handles_and_tasks_travel(tmp_path, stable):
    dataset = make(tmp_path / "t", enable_stable_row_ids=stable)
    dataset.optimize.compact_files(target_rows_per_fragment=300)
    dataset.delete("id = 1")
    expected = dataset.to_table(["id"], filter="id < 700", with_row_id=True).to_pylist()
    table = pickle.loads(pickle.dumps(ss.open(tmp_path / "t")))
    tasks = table.scan("id < 700", columns=["id", "_rowid"], ordered=True).plan(task_bytes=1)
    assert len(tasks) > 1
    parts = [pickle.loads(pickle.dumps(task)).read() for task in tasks]
    assert pa.concat_tables(parts).to_pylist() == expected


@pytest.mark.parametrize("stable", [False, True])
def test_other_verbs_work_as_on_any_table(tmp_path, stable):
    dataset = make(tmp_path / "t", enable_stable_row_ids=stable)
    dataset.create_scalar_index("id", "ZONEMAP")
    dataset.update({"id": "id + 1000", "text": "'new'"}, "id % 7 = 0")
    dataset.delete("id = 1994")
    rows = sorted((n, f"row {n}") if n % 7 else (n + 1000, "new") for n in LIVE if n != 994)
    high = [row for row in rows if row[0] >= 950]
    table = cold(tmp_path / "t")

    def tuples(result):
        return [tuple(row.values()) for row in result.to_pylist()]

    totals = {"n": "count(*)", "low": "min(id)", "high": "max(id)"}
    assert tuples(table.scan().aggregate(totals)) == [(899, 1, 1987)]
    groups = table.scan("id >= 950").aggregate({"n": "count(*)"}, group_by="text", sorted=True)
    assert tuples(groups) == sorted(Counter(text for _, text in high).items())
    for _ in range(3):  # Later runs have remembered bounds.
        assert tuples(table.scan(order_by="id", limit=9).to_arrow()) == rows[:9]
        assert tuples(table.scan(order_by="id DESC", limit=9).to_arrow()) == rows[:-10:-1]
    assert table.scan("id < 50").verify()
    assert table.to_duckdb(connect()).filter("id >= 950").order("id").fetchall() == high
    assert table.to_polars().filter(pl.col("id") >= 950).sort("id").collect().rows() == high


@pytest.mark.parametrize(
    ("column", "name"), [("id", "part.lance"), ("other", "0123456789abcdef" * 2 + ".lance")]
)
def test_a_dataset_made_again_with_a_file_of_the_same_name_and_size(tmp_path, column, name):
    """The column is in the fragment's first file, or in its second."""
    root, context, sizes = tmp_path / "t", ss.Context(), set()
    kept = "00000000-0000-4000-8000-000000000000.lance"
    for first in (1000.5, 3000.5):
        shutil.rmtree(root, ignore_errors=True)
        rows = pa.table({"id": [1.0, 2.0], "other": [1.0, 2.0]} | {column: [first, first + 1]})
        dataset = lance.write_dataset(rows.slice(0, 0), root, data_storage_version="2.1")
        entries = []
        for field, each in enumerate(rows.column_names):
            path, part = root / "data" / (name if each == column else kept), rows.select([each])
            with lance.file.LanceFileWriter(str(path), part.schema, version="2.1") as file:
                file.write_batch(part)
            entries.append(lance.fragment.DataFile(path.name, [field], [0], 2, 1))
        sizes.add((root / "data" / name).stat().st_size)
        append = lance.LanceOperation.Append([lance.FragmentMetadata(0, entries, 2)])
        lance.LanceDataset.commit(root, append, read_version=dataset.version)
        table = ss.open(root, context=context)
        assert table.scan(f"{column} = {first}").count() == 1
        assert table.create_index(column) == 1
        lance.dataset(root).update_config({"later": "version"})
        for handle in (cold(root), pickle.loads(pickle.dumps(table))):
            assert [index.files_covered for index in handle.indexes()] == [1]
    assert len(sizes) == 1


@pytest.mark.parametrize("mode", ["lazy", "memory"])
def test_a_graph_file_may_name_datasets(root, mode):
    lance.write_dataset(pa.table({"src": [1], "dst": [902]}), root.parent / "edges")
    declared = {
        "nodes": [{"label": "N", "path": "t", "key": "id"}],
        "relationships": [
            {"type": "R", "path": "edges", "from": "N", "to": "N", "src": "src", "dst": "dst"}
        ],
    }
    (root.parent / "graph.json").write_text(json.dumps(declared))
    graph = ss.Graph.load(root.parent / "graph.json", mode=mode)
    assert graph.query("MATCH (:N)-[:R]->(b:N) RETURN b.text AS t")["t"].to_pylist() == ["row 902"]


def test_fragments_of_one_value_are_shards_once_an_index_shows_it(tmp_path):
    lance.write_dataset(pa.table({"day": [1, 1, 2, 2]}), tmp_path / "t", max_rows_per_file=2)
    table = ss.open(tmp_path / "t")
    table.create_index("day")
    assert [shard.key for shard in table.shards("day")] == [1, 2]


def test_our_indexes_lie_outside_and_lapse_with_a_rewritten_column(root):
    before = set(root.rglob("*"))
    assert ss.open(root).create_index("text") == 10
    assert set(root.rglob("*")) == before
    rows, stats = measured(cold(root).scan("text = 'row 555'"))
    assert (rows["id"].to_pylist(), stats.data_files_opened) == ([555], 2)

    dataset = lance.dataset(root)
    dataset.delete("id = 301")
    fragment = dataset.get_fragment(1)
    changed, fields = fragment.update_columns(pa.table({"id": [101], "text": ["zebra"]}), "id")
    operation = lance.LanceOperation.Update(updated_fragments=[changed], fields_modified=fields)
    lance.LanceDataset.commit(root, operation, read_version=dataset.version).validate()
    table = cold(root)
    assert ids(table.scan("text = 'zebra'")) == [101]
    assert [index.files_covered for index in table.indexes()] == [9]
    assert table.refresh_indexes() == 1


def test_writes_are_refused_by_name(root):
    table = ss.open(root)
    for use in (
        lambda: table.append(numbers(0, 1)),
        lambda: table.delete("id = 1"),
        lambda: table.update({"text": "x"}, "id = 1"),
        lambda: table.drop_column("text"),
        table.compact,
    ):
        with pytest.raises(ss.ArgumentError, match=r'can be written to.*"lance"'):
            use()


def test_the_command_line(root, cli):
    lance.dataset(root).tags.create("whole", 1)
    assert cli("count", root).out.strip() == "900"
    assert cli("count", root, "--snapshot", 1).out.strip() == "1000"
    assert cli("count", root, "--tag", "whole").out.strip() == "1000"
    assert json.loads(cli("take", root, (2 << 32) + 1, "-f", "jsonl").out)["id"] == 201
    assert json.loads(cli("scan", root, "-w", "id = 7", "-f", "jsonl").out)["text"] == "row 7"
    assert cli("scan", root, "-o", root.parent / "all.parquet").code == 0
    assert ids(ss.open(root.parent / "all.parquet").scan()) == LIVE
    shown = " ".join(cli("info", root).out.split())
    assert "Its versions: 1 to 2." in shown
    assert "Row ids are not stable" in shown
    assert [cli(verb, root, "-w", "id = 7").code for verb in ("explain", "verify")] == [0, 0]


@pytest.mark.parametrize("folder", ["data", "_deletions"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"x" * 50)])
def test_a_lost_or_cut_file_is_an_error_that_names_it(root, folder, harm):
    victim = next((root / folder).iterdir())
    harm(victim)
    with pytest.raises(ss.FileError, match=victim.name):
        cold(root).scan().to_arrow()


def test_a_damaged_manifest_is_an_error_or_a_table(tmp_path):
    dataset = make(tmp_path / "t", enable_stable_row_ids=True)
    dataset.optimize.compact_files(target_rows_per_fragment=300)
    newest = min((tmp_path / "t/_versions").glob("*.manifest"))
    whole = newest.read_bytes()
    newest.write_bytes(whole[:-1])
    with pytest.raises(ss.FileError, match=f"{newest.name}.*truncated"):
        ss.open(tmp_path / "t")
    chance, errors = random.Random(0), 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[-chance.randint(1, 900)] ^= 1 << chance.randrange(8)
        newest.write_bytes(damaged)
        try:
            table = cold(tmp_path / "t")
            table.scan().to_arrow().validate(full=True)
            table.take(range(0, 1000, 9), missing="skip").validate(full=True)
        except ss.Error:
            errors += 1
    assert 20 < errors < 150
