"""Decimals and sums take a path of 64 bits where they fit. The answers are Python's."""

import decimal
import random
from decimal import Decimal

import pyarrow as pa
import pytest

import skipstone as ss
from support import write

OPERATORS = {"+": Decimal.__add__, "-": Decimal.__sub__, "*": Decimal.__mul__}
EDGES = [0, 1, -1, 2**63 - 1, -(2**63), 2**62, -(2**62)]


@pytest.fixture(autouse=True)
def exact():
    with decimal.localcontext(prec=80):
        yield


def column(units, precision, scale):
    values = [None if unit is None else Decimal(unit).scaleb(-scale) for unit in units]
    return pa.array(values, pa.decimal128(precision, scale))


@pytest.mark.parametrize("beyond", [[], [2**63], [-(2**63) - 1], [2**64]])
@pytest.mark.parametrize("operator", OPERATORS)
def test_arithmetic_at_the_edge_of_64_bits(tmp_path, operator, beyond):
    units = [*EDGES, None, *beyond]
    left = column([a for a in units for _ in EDGES], 21, 2)
    right = column(EDGES * len(units), 19, 5)
    whole = pa.array([edge % 1000 - 500 for edge in EDGES] * len(units), pa.int32())
    table = ss.open(write(tmp_path / "f.parquet", {"a": left, "b": right, "n": whole}))
    for name, values in [
        ("b", right.to_pylist()),
        ("n", whole.to_pylist()),
        ("3", [3] * len(left)),
    ]:
        pairs = list(zip(left.to_pylist(), values, strict=True))
        expected = [a if a is None else OPERATORS[operator](a, Decimal(b)) for a, b in pairs]
        scan = table.scan(columns={"x": f"a {operator} {name}"}, ordered=True)
        if any(x and len(x.as_tuple().digits) > 38 for x in expected):
            with pytest.raises(ss.Error, match="overflow"):
                scan.to_arrow()
        else:
            assert scan.to_arrow()["x"].to_pylist() == expected


@pytest.mark.parametrize("sign", [1, -1])
def test_a_result_of_18_digits_fits_and_one_of_19_does_not(tmp_path, sign):
    table = ss.open(write(tmp_path / "f.parquet", {"a": column([sign * (10**18 - 2)], 18, 0)}))
    fits = table.scan(columns={"x": f"a + {sign}"}).to_arrow()
    assert fits["x"].to_pylist() == [sign * (10**18 - 1)]
    with pytest.raises(ss.Error, match="overflow"):
        table.scan(columns={"x": f"a + {2 * sign}"}).to_arrow()


@pytest.mark.parametrize("groups", [1, 3, 64, 65])
@pytest.mark.parametrize("value", [2**52 - 1, -(2**52), 2**52, -(2**52) - 1, 2**63 - 1, -(2**63)])
def test_sums_of_few_groups_do_not_wrap(tmp_path, groups, value):
    keys = [row % groups for row in range(4099)]
    table = ss.open(write(tmp_path / "f.parquet", {"k": keys, "v": [value] * len(keys)}))
    sums = table.scan(skip=False).aggregate({"s": "sum(v)"}, group_by=["k"])
    assert sorted(zip(*sums.to_pydict().values(), strict=True)) == [
        (key, value * keys.count(key)) for key in range(groups)
    ]


@pytest.mark.parametrize("as_integer", [False, True])
def test_a_large_dictionary_of_decimals(tmp_path, as_integer):
    units = random.Random(0).sample(range(-(10**9), 10**9), 6000) * 2
    rows = pa.table({"n": [i % 50 for i in range(len(units))], "d": column(units, 15, 2)})
    path = write(tmp_path / "f.parquet", rows, store_decimal_as_integer=as_integer)
    table = ss.open(path, context=ss.Context())
    for _ in range(3):  # The later scans find it in the cache.
        assert table.scan("n = 7", ordered=True).to_arrow() == rows.take(
            pa.arange(7, len(rows), 50)
        )
        assert table.scan("d > 0").count() == sum(unit > 0 for unit in units)
        assert table.scan().aggregate({"s": "sum(d * 2)"})["s"][0].as_py() * 50 == sum(units)
