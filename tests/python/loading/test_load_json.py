"""JSON as people have it."""

import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pytest

from skipstone.cli.loading import json_file

ROWS = [{"k": 1, "v": "zü"}, {"k": 22, "v": 'a"}\n'}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def lines(*values):
    return "".join(f'{{"v": {value}}}\n' for value in values)


@pytest.mark.parametrize("chunk", [1, 7, 1 << 20])
@pytest.mark.parametrize(
    ("content", "options"),
    [
        (LINES, []),
        ("\ufeff" + LINES.replace("\n", "\r\n \r", 1), []),
        (LINES.replace('"k"', '"K"').replace('"K"', '"k"', 1), []),
        (json.dumps(ROWS, indent=2), []),
        (LINES.encode("cp1252"), ["--encoding", "cp1252"]),
    ],
)
def test_layouts(load, column, monkeypatch, content, options, chunk):
    monkeypatch.setattr(json_file, "_CHUNK_CHARACTERS", chunk)
    assert load(content, *options, name="a.json").err == ""
    assert (column("k").to_pylist(), column("v").to_pylist()) == ([1, 22], ["zü", 'a"}\n'])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + '{"k": 3', "line 3"),
        (LINES + '{"k": }\n' + LINES, "line 3"),
        (json.dumps(ROWS)[:-1], "never closed"),
        ("[1, 2]", "objects"),
        ('{"k": 1, "k": 2}', '"k" twice'),
        ('{"k": 1, "K": 2}', "case is ignored"),
        ('{"k": "\\ud800"}', "surrogate"),
        (lines("[" * 100_000), "line 1"),
        (lines("[" * 600 + "]" * 600), "line 1"),
        (lines(1, 2, '"n/a"'), "line 3"),
        (lines('"é"').encode("cp1252"), "--encoding"),
    ],
)
def test_bad_files(load, content, message):
    result = load(content, name="a.json")
    assert result.code in (2, 3)
    assert message in result.err


@pytest.mark.parametrize(
    ("given", "kind", "values"),
    [
        (['"12"', '"true"'], pa.string(), ["12", "true"]),
        (["12E3", "1"], pa.float64(), [12000, 1]),
        (["1.5", '"Infinity"', "-Infinity"], pa.float64(), [1.5, float("inf"), float("-inf")]),
        ([2**64 - 1], pa.uint64(), [2**64 - 1]),
        ([10**30 + 1], pa.decimal128(38, 0), [10**30 + 1]),
        ([2**53 + 1, "1.0"], pa.decimal128(38, 1), [2**53 + 1, 1]),
        (['"1970-01-01T01:00:00.5+01:00"'], pa.timestamp("us", "UTC"), [500_000]),
        (['"1970-01-01 00:00:00.000000001"'], pa.timestamp("ns"), [1]),
        (['["2026-01-02"]', "[]"], pa.list_(pa.date32()), [[dt.date(2026, 1, 2)], []]),
        (["[]"], pa.list_(pa.string()), [[]]),
        (
            ['{"a": 1}', "null", '{"b": null}'],
            pa.struct({"a": pa.int64(), "b": pa.string()}),
            [{"a": 1}, None, {}],
        ),
        (["1.10", '"1"', "[true]", "{}"], pa.json_(), ["1.10", '"1"', "[true]", "{}"]),
    ],
)
def test_a_new_column_gets_a_type_that_holds_every_value(load, column, given, kind, values):
    assert load(lines(*given), name="a.jsonl").err == ""
    assert column("v").type == kind
    assert column("v") == pa.array(values, kind)


@pytest.mark.parametrize(
    ("kind", "given", "values"),
    [
        ("int64", [2**53 + 1, "1.0", "2e3", '"4"'], [2**53 + 1, 1, 2000, 4]),
        ("decimal(38,18)", ["1.123456789012345678"], [Decimal("1.123456789012345678")]),
        ("list<decimal(20,2)>", ["[123456789012345678.12]"], [[Decimal("123456789012345678.12")]]),
        ("struct<x:float32,y:int8>", ['{"X": 0.1}'], [{"x": 0.10000000149011612, "y": None}]),
        ("map<int8,bool>", ['{"1": true}', "{}"], [[(1, True)], []]),
        ("string", ["1.10", "true", '{"a": [1e2]}'], ["1.10", "true", '{"a":[1e2]}']),
        ("json", ['"12"', '"null"', '"[1]"'], ['"12"', '"null"', '"[1]"']),
        ("list<json>", ['["12", 12]'], [['"12"', "12"]]),
        ("json", ['{"a": 1.10}', '"12"', '"word"'], ['{"a":1.10}', '"12"', '"word"']),
    ],
)
def test_an_existing_table_gives_the_types(cli, address, load, column, kind, given, values):
    cli("create-table", address, "t", f"v:{kind}")
    assert load(lines(*given), name="a.jsonl").err == ""
    assert column("v").to_pylist() == values


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        ("struct<x:int8>", '{"y": 1}'),
        ("list<int8>", '{"y": 1}'),
        ("list<int8>", "[1.5]"),
        ("map<int8,int8>", '[{"value": 1}]'),
        ("int8", "true"),
        ("date", "5"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(cli, address, load, kind, given):
    cli("create-table", address, "t", f"v:{kind}")
    assert 'line 2: column "v": ' in load(lines("null", given), name="a.jsonl").err
