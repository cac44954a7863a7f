"""Tables on which careless skipping loses rows. tests/data/traps/README.md describes them."""

import json

import pytest

import skipstone as ss
from support import DECODERS, TRAPS, assert_tuned, ids

CASES = json.loads((TRAPS / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_trap(case):
    table = ss.open(TRAPS / case["table"], union_by_name=True)
    where, expected = case["where"], case["ids"]
    for skip in (True, False):
        for decoder in DECODERS:
            options = {"skip": skip, "decoder": decoder}
            why = f"{where} {options}: {case['why']}"
            assert ids(table.scan(where, **options)) == expected, why
            assert table.scan(where, **options).count() == len(expected), why
            for limit in {0, 1, 3, max(len(expected) - 1, 0), len(expected), len(expected) + 1}:
                scan = table.scan(where, limit=limit, **options)
                found = ids(scan)
                assert len(set(found)) == len(found) == min(limit, len(expected)), why
                assert set(found) <= set(expected), why
                assert scan.count() == len(found), why
    assert_tuned(table, where)
    assert table.scan(where).verify().lies == []
