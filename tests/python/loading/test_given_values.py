"""The values of --set and --default."""

import datetime as dt
import uuid
from decimal import Decimal

import pytest

UUID = uuid.UUID(int=7)


@pytest.fixture
def update(cli, address, load):
    def run(kind, text, *options):
        cli("create-table", address, "t", "n:int8", f"v:{kind}")
        load("n\n1\n")
        return cli("update", address, "t", "--set", f"v={text}", "--all", *options)

    return run


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("string", "'it''s'", "it's"),
        ("string", "'now()'", "now()"),
        ("string", "'NULL'", "NULL"),
        ("string", "''", ""),
        ("int64", "-1_000", -1000),
        ("int64", "'42'", 42),
        ("int8", "2.5::INT", 3),
        ("uint64", str(2**64 - 1), 2**64 - 1),
        ("decimal(38,20)", "0.10000000000000000001", Decimal("0.10000000000000000001")),
        ("float64", "0.1", 0.1),
        ("float64", "3.141592653589793238462643", 3.141592653589793),
        ("float32", "0.1", 0.10000000149011612),
        ("float64", "'-infinity'::DOUBLE", float("-inf")),
        ("bool", "TRUE", True),
        ("bool", "1", True),
        ("date", "DATE '2026-01-31'", dt.date(2026, 1, 31)),
        ("time", "TIME '12:00'", dt.time(12)),
        (
            "timestamp",
            "TIMESTAMP '9999-01-31 12:00:00.5'",
            dt.datetime(9999, 1, 31, 12, 0, 0, 500000),
        ),
        (
            "timestamptz",
            "TIMESTAMPTZ '2026-01-31 02:00+02'",
            dt.datetime(2026, 1, 31, tzinfo=dt.UTC),
        ),
        ("binary", r"'\x00a'", b"\0a"),
        ("uuid", f"UUID '{UUID}'", UUID),
    ],
)
def test_a_literal_means_what_it_does_in_a_filter(cli, address, update, column, kind, text, value):
    assert update(kind, text).err == ""
    assert column("v").to_pylist() == [value]
    assert cli("count", address, "t", "-w", f"v = {text}").out == "1\n"


def test_bare_text_is_stored_as_it_is(cli, address, update, column):
    update("string", "x")
    for text in [
        *("warn", "order cancelled", "O'Brien", "007", "1.50", "true", "", "2026-01-31", "n/a"),
        *("en-US", "a@b.c", "https://x.org/?q=a+b", "Paris (France)", "$5", "5 -- or so", "C++"),
    ]:
        assert cli("update", address, "t", "--set", f"v={text}", "--all").err == ""
        assert column("v").to_pylist() == [text]
    assert cli("update", address, "t", "--set", "v = null", "--all").err == ""
    assert column("v").to_pylist() == [None]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("int32", "n + 1", 2),
        ("int32", "n-1", 0),
        ("int32", "2*n", 2),
        ("int32", "(n)", 1),
        ("int32", "n * $k::INT", 7),
        ("string", "upper ('a') || n", "A1"),
        ("string", "coalesce(v, 'none')", "none"),
        ("bool", "CASE WHEN n THEN true END", True),
    ],
)
def test_an_expression_is_computed(update, column, kind, text, value):
    assert update(kind, text, "-p", "k=7").err == ""
    assert column("v").to_pylist() == [value]


def test_what_only_looks_like_an_expression_is_never_stored(cli, address, update, column):
    update("string", "x")
    for text in [
        *("now()", "uper(v)", "see f(x)", "lower('A'", "w || 'x'", "'a' 'b'", "'open", "n"),
        *("n + 1", "n-1", "2*n", "1 + 1", '"w"', "(none)", "v::int", "CURRENT_DATE", "$absent"),
        *("CASE WHEN n THEN 1 END", "DATE '2026-02-30'", "DAET '2026-01-01'", "DEFAULT"),
    ]:
        assert cli("update", address, "t", "--set", f"v={text}", "--all").code == 2, text
    assert column("v").to_pylist() == ["x"]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("date", "2026-01-31", dt.date(2026, 1, 31)),
        ("json", '{"a": "f(x)"}', '{"a": "f(x)"}'),
        ("list<float32>", "[0.5, null]", [0.5, None]),
        ("map<string,int8>", '{"a": 1}', [("a", 1)]),
        ("list<int8>", "NULL", None),
    ],
)
def test_bare_values_of_other_types(update, column, kind, text, value):
    assert update(kind, text).err == ""
    assert column("v").to_pylist() == [value]


def test_a_parameter_is_only_ever_data(update, column):
    assert update("string", "$text", "-p", "text='now()'").err == ""
    assert column("v").to_pylist() == ["'now()'"]


def test_defaults(cli, address, load):
    load("n\n1\n")
    for added, text in [("a:string", "'x'"), ("b:string", "NULL"), ("c:date", "DATE '2026-01-31'")]:
        assert cli("add-column", address, "t", added, "--default", text).err == ""
    assert cli("add-column", address, "t", "d:string", "--default", "uuid()").code == 2
    assert cli("scan", address, "t").out == "n,a,b,c\n1,x,,2026-01-31\n"
