"""The switch from takes to one scan: when it comes, what it holds, and that no row changes."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import skipstone as ss
from duck_lake import DuckLake
from support import cold

ROWS = 40_000
LOOKUPS = ["auto", "take", "scan"]


def scattered(count, seed=0):
    return random.Random(seed).choices(range(ROWS), k=count)


def test_it_takes_then_scans_and_then_reads_nothing(events):
    table = cold(events)
    with table.gather(["text", "id"]) as gather:
        for request in range(200):
            ids = scattered(40, request)
            assert gather.take(ids).to_pydict() == {"text": [f"event {i}" for i in ids], "id": ids}
        report, before = gather.report, table.context.stats
        assert 2 < report.takes < 100
        assert (report.rows_scanned, report.scan_refused) == (ROWS, False)
        assert gather.take(range(ROWS))["id"].to_pylist() == list(range(ROWS))
        assert table.context.stats == before
        held = table.context.memory_in_use
    assert held - table.context.memory_in_use == report.bytes_held > 8 * ROWS
    with pytest.raises(ss.ArgumentError, match="closed"):
        gather.take([1])


def test_the_pages_touched_decide_and_not_the_rows(events):
    def scans(requests):
        gather = cold(events).gather(["text"])
        for ids in requests:
            gather.take(ids)
        return gather.report.rows_scanned is not None

    assert not scans(range(first, first + 400) for first in range(0, 4000, 400))
    assert scans(scattered(400, seed) for seed in range(10))


def test_a_small_request_reads_only_its_pages(events):
    table = cold(events)
    gather = table.gather(["text"])
    gather.take([5, 7, 30_000])
    assert (gather.report.takes, gather.report.rows_scanned) == (1, None)
    assert table.context.stats.pages_read == 2


def test_foresight_spares_the_takes(events):
    gather = cold(events).gather(["text"], expected_rows=ROWS)
    gather.take(scattered(40))
    assert (gather.report.takes, gather.report.rows_scanned) == (0, ROWS)


def test_a_side_can_be_forced(events):
    takes, scans = (cold(events).gather(["id"], lookup=side) for side in ("take", "scan"))
    takes.take(range(ROWS))
    scans.take([1])
    assert (takes.report.rows_scanned, scans.report.takes) == (None, 0)


def test_threads_share_one_switch(events):
    table = cold(events)
    gather = table.gather(["id"])
    requests = [scattered(200, seed) for seed in range(60)]
    with ThreadPoolExecutor(4) as pool:
        assert [rows["id"].to_pylist() for rows in pool.map(gather.take, requests)] == requests
    assert gather.report.rows_scanned == ROWS
    assert table.context.stats.pages_read < 400 + 200 * gather.report.takes


@pytest.mark.parametrize("where", [None, "bucket >= 0"])
def test_the_budget_can_refuse_the_scan(events, where):
    table = ss.open(events, context=ss.Context(memory="1MiB"))
    gather = table.gather(["text", "key"], where=where, lookup="scan")
    ids = scattered(500)
    assert gather.take(ids)["text"].to_pylist() == [f"event {i}" for i in ids]
    report = gather.report
    assert (report.scan_refused, report.rows_scanned, report.bytes_held) == (True, None, 0)


@pytest.mark.parametrize("lookup", LOOKUPS)
@pytest.mark.parametrize("where", [None, "bucket < 50"])
@pytest.mark.parametrize("unknown", [-1, ROWS, 2**62])
def test_an_unknown_row_id_is_an_error(events, lookup, where, unknown):
    gather = cold(events).gather(["id"], where=where, lookup=lookup)
    with pytest.raises(ss.RowIdError, match=f"no row with id {unknown}"):
        gather.take([3, unknown])
    assert gather.take([]).schema == gather.schema
    assert gather.take([99, 3, 3])["id"].to_pylist() == ([3, 3] if where else [99, 3, 3])


@pytest.fixture(scope="module")
def fragmented(tmp_path_factory):
    """People in many files, with deleted, updated, merged and inlined rows, and null names."""
    folder = tmp_path_factory.mktemp("fragmented")
    lake = DuckLake(f"sqlite:{folder}/lake.db", folder)
    lake.sql("CREATE TABLE people (id BIGINT, name VARCHAR, age INT)")
    for part in range(12):
        lake.sql(
            "INSERT INTO people SELECT i * 7, if(i % 11 = 0, NULL, 'name ' || i % 900), i % 90 "
            f"FROM range({part * 1000}, {part * 1000 + 1000}) t(i)"
        )
        if part == 3:
            lake.sql("CALL ducklake_merge_adjacent_files('l')")
    lake.sql("DELETE FROM people WHERE id % 5 = 0")
    lake.sql("UPDATE people SET name = upper(name), age = age + 1 WHERE id % 13 = 0")
    lake.sql("UPDATE people SET name = NULL WHERE id IN (7, 14)")
    lake.sql("CREATE TABLE clubs AS SELECT i AS id FROM range(400) t(i)")
    lake.sql(
        "CREATE TABLE members AS SELECT i % 400 AS src, (hash(i) % 12000)::BIGINT * 7 AS dst "
        "FROM range(200000) t(i)"
    )
    yield lake
    lake.duckdb.close()


@pytest.mark.parametrize("where", [None, "age < 40 OR name IS NULL"])
def test_crossing_the_switch_on_a_fragmented_lake_table(fragmented, where):
    rows = fragmented.sql(f"SELECT rowid, {where or 'true'}, id, name FROM people")
    by_id = {row[0]: row for row in rows}
    gather = fragmented.table("people").gather(["id", "name"], where=where)
    chance = random.Random(1)
    for _ in range(60):
        ids = chance.choices(list(by_id), k=30)
        expected = [{"id": by_id[i][2], "name": by_id[i][3]} for i in ids if by_id[i][1]]
        assert gather.take(ids).to_pylist() == expected
    assert gather.report.takes > 0
    assert gather.report.rows_scanned == sum(bool(row[1]) for row in rows)
    assert len(gather.take(list(by_id))) == gather.report.rows_scanned
    deleted = min(set(range(100)) - set(by_id))
    with pytest.raises(ss.RowIdError, match=f"id {deleted}"):
        gather.take([deleted])


def clubs_graph(lake, **options):
    opened = lake.open()
    return ss.Graph(
        [ss.Nodes("Club", opened.table("clubs")), ss.Nodes("Person", opened.table("people"))],
        [ss.Relationships("has", opened.table("members"), "Club", "Person")],
        **options,
    )


@pytest.mark.filterwarnings("ignore:.*match nothing:skipstone.SkipstoneWarning")
@pytest.mark.parametrize("mode", ["lazy", "memory"])
@pytest.mark.parametrize("clubs", [[7], list(range(0, 400, 60)), list(range(400))])
@pytest.mark.parametrize(
    ("where", "items"),
    [
        ("true", "c.id AS a, p.name AS b"),
        ("p.age < 40", "p.id AS a, p.name AS b"),
        ("p.age < 40", "p.age AS a, count(DISTINCT p.name) AS b"),
    ],
)
def test_hops_into_a_fragmented_lake_table(fragmented, mode, clubs, where, items):
    expected = fragmented.sql(
        f"SELECT {items} FROM clubs c, members m, people p WHERE c.id = m.src AND m.dst = p.id "
        f"AND c.id IN {clubs} AND {where} {'GROUP BY 1' * ('count' in items)} ORDER BY a, b"
    )
    graph = clubs_graph(fragmented, mode=mode)
    query = f"MATCH (c)-[:has]->(p) WHERE c.id IN $ids AND {where} RETURN {items} ORDER BY a, b"
    for lookup in LOOKUPS:
        result = graph.query(query, params={"ids": clubs}, lookup=lookup)
        assert list(zip(*result.to_pydict().values(), strict=True)) == expected, lookup


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ("true", "t.id AS a, p.name AS b"),
        ("p.age < 40", "t.id AS a, p.name AS b"),
        ("p.age < 40 OR p.name IS NULL", "p.age AS a, count(DISTINCT p.name) AS b"),
        ("true", "count(DISTINCT p.name) AS a, count(DISTINCT p.age) AS b"),
    ],
)
def test_a_query_crosses_the_switch_on_a_fragmented_lake_table(fragmented, where, items):
    # Each person has three tickets, and all are for one event.
    tickets = fragmented.copy(
        "tickets",
        "SELECT row_number() OVER (ORDER BY n, p.id) AS id, 0 AS event, p.id AS holder "
        "FROM people p, range(3) r(n)",
    )
    people = fragmented.copy("everyone", "FROM people")
    expected = fragmented.sql(
        f"SELECT {items} FROM {tickets} t JOIN {people} p ON t.holder = p.id WHERE {where} "
        "GROUP BY ALL ORDER BY a, b"
    )
    sold = fragmented.duckdb.execute(f"FROM {tickets} ORDER BY id").to_arrow_table()
    fragmented.release()
    # The budget keeps chunks small.
    lake = ss.Lake(fragmented.address, context=ss.Context(memory="8MiB", threads=1))
    graph = ss.Graph(
        [
            ss.Nodes("Event", pa.table({"id": [0]})),
            ss.Nodes("Ticket", sold),
            ss.Nodes("Person", lake.table("people")),
        ],
        [
            ss.Relationships("sold", sold, "Event", "Ticket", src="event", dst="id"),
            ss.Relationships("holder", sold, "Ticket", "Person", src="id", dst="holder"),
        ],
    )
    # The planner expects few tickets to pass these conditions, and all do.
    query = (
        "MATCH (e:Event {id: 0})-[:sold]->(t)-[:holder]->(p) "
        f"WHERE t.event = e.id AND -t.event = e.id AND ({where}) RETURN {items} ORDER BY a, b"
    )
    for lookup, how in [("auto", "take, then scan"), ("take", "take"), ("scan", "scan")]:
        profile = graph.profile(query, lookup=lookup)
        assert next(step.lookups["p"] for step in profile.steps if "p" in step.lookups) == how
        assert list(zip(*profile.result.to_pydict().values(), strict=True)) == expected


def star(events, context):
    """Hub 0 has three events. Hub 1 has each event four times, in no order."""
    targets = [5, 7, 30_000, *scattered(4 * ROWS)]
    edges = pa.table({"src": [0] * 3 + [1] * (4 * ROWS), "dst": targets})
    graph = ss.Graph(
        [
            ss.Nodes("Hub", pa.table({"id": [0, 1]})),
            ss.Nodes("Event", ss.open(events, context=context)),
        ],
        [ss.Relationships("has", edges, "Hub", "Event")],
    )
    graph.info()
    return graph, targets[3:]


def lookups(report):
    return [how for step in report.steps for how in step.lookups.values()]


def test_a_narrow_hop_takes_and_a_broad_one_scans_once(events):
    graph, _ = star(events, ss.Context(threads=2))
    query = "MATCH (:Hub {id: $hub})-[:has]->(e) RETURN max(e.text)"
    for hub, how, pages in [(0, "take", 2), (1, "scan", 400)]:
        assert lookups(graph.explain(query, params={"hub": hub})) == [how]
        profile = graph.profile(query, params={"hub": hub})
        assert (lookups(profile), profile.stats.pages_read) == ([how], pages)
    graph.context.clear_caches()
    assert graph.context.memory_in_use == sum(table.bytes_held for table in graph.info())


def test_a_hop_that_outgrows_its_forecast_switches_on_the_way(events):
    graph, targets = star(events, ss.Context(threads=2))
    query = "MATCH (:Hub {id: 1})-[:has]->(e) WHERE e.text ENDS WITH '77' RETURN e.id LIMIT 1000000"
    profile = graph.profile(query, lookup="auto")
    assert sorted(profile.result["e.id"].to_pylist()) == sorted(t for t in targets if t % 100 == 77)
    assert "scan" in lookups(profile)[0]


def test_a_query_goes_on_with_takes_if_the_scan_does_not_fit(events):
    graph, targets = star(events, ss.Context(memory="7MiB", threads=2))
    query = "MATCH (:Hub {id: 1})-[:has]->(e) RETURN max(e.text), sum(e.key + e.bucket + e.part)"
    profile = graph.profile(query)
    assert lookups(profile) == ["take, scan refused"]
    total = sum(t * 7919 % 40_009 + t % 100 + t // 4000 for t in targets)
    assert list(profile.result.to_pylist()[0].values()) == [
        max(f"event {t}" for t in targets),
        total,
    ]


def test_columns_that_are_only_returned_are_fetched_after_the_limit(events):
    graph, targets = star(events, ss.Context(threads=2))
    profile = graph.profile("MATCH (:Hub {id: 1})-->(e) RETURN e.text ORDER BY e.id DESC LIMIT 1")
    assert profile.result["e.text"].to_pylist() == [f"event {max(targets)}"]
    assert profile.stats.pages_read == 1


def test_a_node_filter_skips(events):
    graph, _ = star(events, ss.Context(threads=2))
    profile = graph.profile(
        "MATCH (e:Event) WHERE e.part = 3 AND e.text < 'event 12001' RETURN e.id"
    )
    assert profile.result["e.id"].to_pylist() == [12_000]
    assert profile.stats.data_files_opened == profile.stats.pages_read == 1


@pytest.mark.filterwarnings("ignore:.*match nothing:skipstone.SkipstoneWarning")
def test_tables_of_one_lake_share_a_snapshot(tmp_path):
    lake = DuckLake(f"sqlite:{tmp_path}/lake.db", tmp_path)
    lake.sql("CREATE TABLE n AS FROM range(3) t(id); CREATE TABLE e AS SELECT 0 src, 1 dst")
    old, before = lake.table("n"), lake.newest()
    file = tmp_path / "graph.json"
    ends = {"from": "N", "to": "N", "src": "src", "dst": "dst"}
    declared = {
        "lake": "ducklake:sqlite:lake.db",
        "nodes": [{"label": "N", "table": "n", "key": "id"}],
        "relationships": [{"type": "e", "table": "e", **ends}],
    }
    file.write_text(json.dumps(declared))
    pinned = ss.Graph.load(file)
    lake.sql("INSERT INTO e VALUES (1, 2)")

    def count(graph):
        return graph.query("MATCH ()-->() RETURN count(*)")[0][0].as_py()

    assert (count(pinned), count(ss.Graph.load(file))) == (1, 2)
    file.write_text(json.dumps(declared | {"snapshot": before}))
    assert count(ss.Graph.load(file)) == 1
    with pytest.raises(ss.ArgumentError, match=f"at snapshot {before} and .* of one lake"):
        ss.Graph([ss.Nodes("N", old)], [ss.Relationships("e", lake.table("e"), "N", "N")])
    lake.duckdb.close()
