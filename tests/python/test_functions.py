"""Functions give the types and the values that DuckDB's do."""

import math
import random

import duckdb
import pyarrow as pa
import pytest

import skipstone as ss
from random_expressions import FORMS, LEAVES, ROWS, expression, fill, make_table
from support import connect, ids, write


class Pair:
    """One table, in files and in DuckDB's memory."""

    def __init__(self, folder, data):
        self.table = ss.open(write(folder / "t.parquet", data, row_group_size=8))
        self.duckdb = connect()
        self.duckdb.execute("SET TimeZone = 'UTC'")
        self.duckdb.register("given", data)
        # Its optimizer moves constants across comparisons, and reorders guards.
        self.duckdb.execute("CREATE TABLE t AS FROM given; PRAGMA disable_optimizer")

    def theirs(self, sql):
        """The ids of the rows on which DuckDB does not fail, and their values."""
        query = f"SELECT id, TRY({sql}) AS x FROM t WHERE TRY(({sql}) IS NULL) IS NOT NULL"
        found = self.duckdb.execute(f"{query} ORDER BY id").to_arrow_table()
        return found["id"].to_pylist(), found["x"]

    def ours(self, sql, rows):
        guarded = {"x": f"CASE WHEN id IN $rows THEN {sql} END"}
        scan = self.table.scan(
            "id IN $rows", columns={"id": "id", **guarded}, params={"rows": rows}
        )
        return scan.to_arrow().sort_by("id")["x"]

    def check_values(self, sql):
        rows, wanted = self.theirs(sql)
        if not rows:
            return
        got = self.ours(sql, rows)
        got.validate(full=True)
        assert plain_type(got.type) == plain_type(wanted.type), sql
        got, wanted = (each.cast(plain_type(each.type)).to_pylist() for each in (got, wanted))
        for row, a, b in zip(rows, got, wanted, strict=True):
            assert repr(a) == repr(b), f"{sql}, row {row}"

    def check_filter(self, sql):
        rows, outcomes = self.theirs(sql)
        wanted = [row for row, outcome in zip(rows, outcomes.to_pylist(), strict=True) if outcome]
        where = sql if len(rows) == ROWS else f"CASE WHEN id IN $rows THEN {sql} END"
        params = {"rows": rows} if where != sql else {}
        for skip in (True, False) if rows else ():
            scan = self.table.scan(where, columns=["id"], params=params, skip=skip)
            assert ids(scan) == wanted, sql


def plain_type(kind):
    """Without what DuckDB does not keep of an Arrow type."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind.storage_type
    if pa.types.is_dictionary(kind) or pa.types.is_large_string(kind):
        return pa.string()
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(plain_type(kind.value_type))
    return pa.timestamp(kind.unit, "UTC") if getattr(kind, "tz", None) else kind


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return Pair(tmp_path_factory.mktemp("functions"), make_table(random.Random(0)))


@pytest.mark.parametrize("kind", FORMS)
def test_every_form(pair, kind):
    rng = random.Random(kind)
    for form in FORMS[kind] * 2:
        pair.check_values(fill(rng, form, depth=1))


@pytest.mark.parametrize("seed", range(4))
def test_random_trees(pair, seed):
    rng = random.Random(seed)
    for _ in range(60):
        pair.check_values(expression(rng, rng.choice(list(FORMS)), depth=3))


@pytest.mark.parametrize("seed", range(4))
def test_random_filters(pair, seed):
    rng = random.Random(seed)
    for _ in range(50):
        pair.check_filter(expression(rng, "bool", depth=3))


@pytest.mark.parametrize("kind", ["int", "decimal", "float", "date", "timestamp"])
def test_ranges_of_functions(pair, kind):
    """These are the filters that may skip."""
    rng = random.Random(kind)
    for form in FORMS[kind]:
        bound = rng.choice(LEAVES[kind])
        pair.check_filter(f"{fill(rng, form, depth=1)} {rng.choice(LEAVES['order'])} {bound}")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("i8 + 1", r"127 \+ 1 does not fit in 8 bits"),
        ("u64 - 1", "0 - 1 does not fit in 64 bits"),
        ("d18 * 1000", r"does not fit in DECIMAL\(18,3\)"),
        ("i64 // -1", "overflow"),
        ("abs(i32)", "does not fit in INTEGER"),
        ("sqrt(d4)", "square root"),
        ("ln(u8)", "logarithm of 0"),
        ("f64::INTEGER", "out of range for INTEGER"),
        ("d30::DECIMAL(9, 2)", r"out of range for DECIMAL\(9,2\)"),
        ("coded::DATE", "cannot cast '.*' to DATE"),
        ("s -> 'a'", "is not JSON"),
        ("doc -> '$a'", "is not a JSON path"),
        ("regexp_matches(s, '(')", "regular expression"),
        ("array_distance(v, [1, 2]::FLOAT[2])", "differ in length: 3 and 2"),
        ("list_distance(v, [1, NULL, 2])", "cannot hold a null"),
        ("date_trunc('fortnight', ts)", "no unit 'fortnight'"),
        ("lower(i8)", r'"lower" does not take \(TINYINT\)'),
        ("s + 1", r'"\+" does not take \(VARCHAR, INTEGER\)'),
        ("substr(s)", "takes 2 to 3 arguments, not 1"),
        ("coalesce(d, i8)", "cannot mix DATE and TINYINT"),
        ("lenght(s)", 'did you mean "length"'),
    ],
)
def test_what_duckdb_refuses_is_an_error(pair, sql, message):
    with pytest.raises(duckdb.Error):
        pair.duckdb.execute(f"SELECT {sql} FROM t").fetchall()
    with pytest.raises(ss.Error, match=message):
        pair.table.scan(columns={"x": sql}).to_arrow()


@pytest.mark.parametrize("sql", ["repeat('ab', 1000000000)", "lpad('', 2000000000 + id, 'a')"])
def test_a_short_text_cannot_ask_for_gigabytes(pair, sql):
    with pytest.raises(ss.Error, match="more than 16 MiB"):
        pair.table.scan(columns={"x": sql}).to_arrow()


@pytest.mark.parametrize(
    "sql",
    [
        "replace(s, 'a', repeat('b', 100000))",
        "regexp_replace(s, 'a', repeat('b', 100000), 'g')",
        r"regexp_replace(repeat(s, 1000), '.*', repeat('\0', 1000))",
        "repeat(s, 10000)",
    ],
)
def test_text_grows_only_within_the_budget(tmp_path, sql):
    path = write(tmp_path / "t.parquet", {"s": ["a" * 1000 + str(n) for n in range(10)]})
    table = ss.open(path, context=ss.Context(memory=16 << 20))
    with pytest.raises(ss.Error, match="memory budget"):
        table.scan(columns={"x": sql}).to_arrow()
    rare = "length(regexp_replace(s, '7', repeat('b', 100000), 'g'))"
    assert table.scan(columns={"x": rare}).to_arrow()["x"].to_pylist()[6:8] == [1001, 101_000]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("median(id) > 1", "use to_duckdb"),
        ("hash(id) > 1", r'no function "hash" \(at'),
        ("WHERE id = 1", "give only the condition"),
        ("select * from t", "give only the condition"),
    ],
)
def test_advice_on_what_duckdb_would_take(pair, sql, message):
    with pytest.raises(ss.FilterError, match=message):
        pair.table.scan(sql)


def test_a_no_break_space_is_a_blank(tmp_path):
    table = ss.open(write(tmp_path / "t.parquet", {"id": [1, 2], "a\xa0b": ["x\xa0y", "x y"]}))
    assert ids(table.scan("id\xa0>\xa00\xa0AND\xa0\"a\xa0b\" = 'x\xa0y'")) == [1]
    assert table.scan(columns=["a\xa0b"]).schema.names == ["a\xa0b"]
    graph = ss.Graph([ss.Nodes("N", table)])
    assert graph.query("MATCH\xa0(a)\xa0RETURN\xa0max(a.id)\xa0AS\xa0n")["n"].to_pylist() == [2]


def test_infinite_and_distant_dates(tmp_path):
    days = [2**31 - 1, 1 - 2**31, -800_000, 3_000_000, None]
    pair = Pair(tmp_path, pa.table({"id": range(5), "d": pa.array(days, pa.date32())}))
    forms = "d; year(d); week(d); epoch(d); d + 1; d + INTERVAL 1 MONTH; date_trunc('decade', d)"
    for sql in forms.split(";"):
        pair.check_values(f"({sql})::VARCHAR")


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_the_parts_of_an_interval_are_added_in_duckdbs_order(tmp_path, zone):
    hours = range(474_000, 475_700, 23)  # From late January 2024 into April.
    times = pa.array([hour * 3_600_000_000 for hour in hours], pa.timestamp("us", zone))
    pair = Pair(tmp_path, pa.table({"id": range(len(times)), "ts": times}))
    for interval in ["1 month 1 day", "1 month -1 day", "1 month 1 day -26 hours"]:
        for operator in "+-":
            pair.check_values(f"ts {operator} INTERVAL '{interval}'")


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), 100)], ids=str)
def test_distances_between_long_vectors(tmp_path, kind):
    rng = random.Random(0)
    query, *rows = ([rng.randrange(-64, 64) / 8 for _ in range(100)] for _ in range(20))
    table = ss.open(write(tmp_path / "t.parquet", {"v": pa.array(rows, kind)}))
    products = [sum(a * b for a, b in zip(row, query, strict=True)) for row in rows]
    lengths = [math.hypot(*row) * math.hypot(*query) for row in rows]
    wanted = {
        "array_distance": [math.dist(row, query) for row in rows],
        "array_inner_product": products,
        "array_cosine_distance": [1 - a / b for a, b in zip(products, lengths, strict=True)],
    }
    columns = {name: f"{name}(v, $q)" for name in wanted}
    got = table.scan(columns=columns, params={"q": query}).to_arrow()
    assert got.schema.types == [pa.float32()] * 3
    for name, values in wanted.items():
        assert got[name].to_pylist() == pytest.approx(values, rel=1e-6)
