"""The shortcuts of the decoder and the evaluator, each against the rows in memory."""

import datetime
import random
from decimal import Context, Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from support import assert_same, cold, connect, ids, measured, run_python, write

ROWS = 3000
LAYOUTS = {
    "plain": {"use_dictionary": False},
    "dictionary": {},
    "both": {"dictionary_pagesize_limit": 300, "write_batch_size": 16},
}


def column(chance, values, type, null_share):
    drawn = (None if chance.random() < null_share else chance.choice(values) for _ in range(ROWS))
    return pa.array(drawn, type)


def check_selections(tmp_path, columns, **options):
    chance = random.Random(0)
    rows = pa.table({"pick": [chance.randrange(100) for _ in range(ROWS)]} | columns)
    table = cold(write(tmp_path / "t.parquet", rows, **{"max_rows_per_page": 700} | options))
    for share in (1, 30, 98, 100):
        found = table.scan(f"pick < {share}", ordered=True).to_arrow()
        assert_same(found, rows.filter(pc.field("pick") < share))


def duckdb_ids(rows, where):
    with connect() as oracle:
        found = oracle.from_arrow(rows).query("t", f"SELECT id, {where} FROM t").fetchall()
    return [id for id, matches in found if matches]


@pytest.mark.parametrize("as_integers", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_decimals_of_every_width(tmp_path, layout, as_integers):
    chance = random.Random(1)
    types = [pa.decimal128(digits, 1) for digits in range(1, 39)]
    types += [pa.decimal32(7, 1), pa.decimal64(15, 1), pa.decimal256(15, 1), pa.decimal256(50, 1)]
    columns = {}
    for number, type in enumerate(types):
        most = 10**type.precision - 1
        unscaled = [0, 1, -1, most, -most, *(chance.randint(-most, most) for _ in range(200))]
        values = [Decimal(n).scaleb(-1, Context(prec=60)) for n in unscaled]
        columns[f"d{number}"] = column(chance, values, type, 0.1 * (number % 2))
    check_selections(tmp_path, columns, store_decimal_as_integer=as_integers, **LAYOUTS[layout])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_bytes_of_one_size_and_of_nearly_one(tmp_path, layout):
    chance = random.Random(2)
    columns = {"empty": column(chance, [b""], pa.binary(), 0.1)}
    for size in [*range(1, 19), 40]:
        values = [chance.randbytes(size) for _ in range(30)]
        columns[f"fixed{size}"] = column(chance, values, pa.binary(size), 0.1 * (size % 2))
        columns[f"same{size}"] = column(chance, values, pa.binary(), 0.1 * (size % 2))
        columns[f"nearly{size}"] = column(chance, [*values, b"x" * (size + 1)], pa.binary(), 0)
    check_selections(tmp_path, columns, **LAYOUTS[layout])


@pytest.mark.parametrize(
    ("type", "values"),
    [
        (pa.int32(), [-(2**31), -1, 0, 1, 2**31 - 1]),
        (pa.uint32(), [0, 1, 2**31, 2**32 - 1]),
        (pa.int64(), [-(2**63), -1, 0, 2**32, 2**63 - 1]),
        (pa.date32(), [datetime.date(year, 1, 1) for year in (1900, 1970, 2030)]),
        (pa.timestamp("us"), [datetime.datetime(year, 1, 1) for year in (1900, 1970, 2030)]),
    ],
    ids=str,
)
def test_comparisons_between_columns(tmp_path, type, values):
    chance = random.Random(3)
    null_shares = {"a": 0, "b": 0, "c": 0.2, "d": 0.2}
    columns = {name: column(chance, values, type, share) for name, share in null_shares.items()}
    rows = pa.table({"id": range(ROWS)} | columns)
    tables = [
        cold(write(tmp_path / f"{len(encoded)}.parquet", rows, use_dictionary=encoded))
        for encoded in ([], ["a", "c"], [*columns])
    ]
    for left, right in ("ab", "ad", "cb", "cd"):
        for relation in ("<", "<=", "=", "<>", ">", ">=", "IS DISTINCT FROM"):
            for form in ("{}", "NOT ({})", "id > 6 AND ({}) IS NULL"):
                where = form.format(f"{left} {relation} {right}")
                expected = duckdb_ids(rows, where)
                for table in tables:
                    assert ids(table.scan(where, columns=["id"])) == expected, where


@pytest.mark.parametrize(
    ("type", "bits"), [(pa.int64(), 64), (pa.int32(), 32), (pa.int16(), 16), (pa.date32(), 18)]
)
@pytest.mark.parametrize("null_share", [0, 0.2])
def test_a_long_list_of_integers(tmp_path, type, bits, null_share):
    chance = random.Random(bits)
    half = 2 ** (bits - 1)
    values = [-half, half - 1, -1, 0, 1] + [chance.randrange(-half, half) for _ in range(2000)]
    rows = pa.table({"id": range(ROWS), "v": column(chance, values, type, null_share)})
    table = cold(write(tmp_path / "t.parquet", rows, use_dictionary=False))
    listed = pa.array(values[:300], type)
    found = pc.is_in(rows["v"], listed)
    others = pc.and_(pc.invert(found), rows["v"].is_valid())
    for test, mask in ("IN", found), ("NOT IN", others):
        scan = table.scan(f"v {test} $listed", params={"listed": listed})
        assert ids(scan) == rows["id"].filter(mask).to_pylist()


@pytest.mark.parametrize("null_share", [0, 0.2])
@pytest.mark.parametrize("page_rows", [700, ROWS])
def test_deltas_at_few_and_at_most_rows(tmp_path, null_share, page_rows):
    chance = random.Random(0)
    columns = {
        "wide": column(chance, [-(2**63), 2**63 - 1, 0, 5], pa.int64(), null_share),
        "narrow": column(chance, range(1000), pa.int32(), null_share),
        "even": pa.array(range(0, -3 * ROWS, -3)),
    }
    encodings = dict.fromkeys(columns, "DELTA_BINARY_PACKED")
    options = {"use_dictionary": False, "column_encoding": encodings}
    check_selections(tmp_path, columns, max_rows_per_page=page_rows, **options)


def test_branches_that_share_tests(tmp_path):
    chance = random.Random(4)
    columns = {name: column(chance, range(4), pa.int64(), 0.2) for name in "abcd"}
    rows = pa.table({"id": range(ROWS)} | columns)
    table = cold(write(tmp_path / "t.parquet", rows))
    tests = ["a = 1", "(a = 1 OR a IS NULL)", "a <> 1", "b = 1", "b < 2", "c IS NULL", "c < d"]
    for _ in range(150):
        shared = chance.sample(tests, chance.randint(0, 2))
        branches = [
            [*shared, *chance.sample(tests, chance.randint(0 if shared else 1, 2))]
            for _ in range(chance.randint(2, 4))
        ]
        either = " OR ".join(" AND ".join(chance.sample(b, len(b))) for b in branches)
        where = chance.choice(["{}", "d > 0 AND ({})", "NOT ({})"]).format(either)
        assert ids(table.scan(where)) == duckdb_ids(rows, where), where


def test_a_shared_test_spares_the_other_columns(tmp_path):
    rare = [int(i == 1234) for i in range(ROWS)]
    rows = {"id": range(ROWS), "rare": rare, "text": [f"text {i % 70}" for i in range(ROWS)]}
    path = write(tmp_path / "t.parquet", rows, max_rows_per_page=100, write_statistics=False)
    where = "(rare = 1 AND id > 5) OR (text = 'text 3' AND rare = 1)"
    found, stats = measured(cold(path).scan(where))
    assert found["id"].to_pylist() == [1234]
    assert stats.pages_read == ROWS // 100 + 2


@pytest.mark.parametrize("chosen", ["", "system"])
def test_an_allocator_that_the_user_chose_gets_the_results(tmp_path, chosen):
    path = write(tmp_path / "t.parquet", {"id": pa.arange(0, 1 << 20)}, use_dictionary=False)
    code = """
        import os, sys
        os.environ.pop("ARROW_DEFAULT_MEMORY_POOL", None)
        if sys.argv[2]:
            os.environ["ARROW_DEFAULT_MEMORY_POOL"] = sys.argv[2]
        import skipstone as ss
        rows = ss.open(sys.argv[1]).scan().to_arrow()
        print(ss._core._allocated()[0] >= rows.nbytes)
    """
    assert run_python(code, path, chosen) == str(bool(chosen))
