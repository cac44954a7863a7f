"""Files with a large share of deleted rows, whose live rows are held as a bitmap."""

import numpy as np
import pytest
from our_lake import made_by_us


@pytest.mark.parametrize("rows", [63, 64, 65, 20_000])
@pytest.mark.parametrize("share", [0.002, 0.5, 0.99])
def test_scans_and_takes_see_the_live_rows(ours, rows, share):
    random = np.random.default_rng(rows)
    rounds = np.where(random.random(rows) < share, random.integers(1, 3, rows), 0)
    table = ours.create_table("t", {"id": np.arange(rows), "round": rounds})
    between = table.delete("round = 1").snapshot_id
    table.delete("round = 2")
    for handle, live in [(table, rounds == 0), (ours.table("t", snapshot=between), rounds != 1)]:
        expected = np.flatnonzero(live).tolist()
        assert handle.scan(ordered=True).to_arrow()["id"].to_pylist() == expected
        assert handle.take(range(rows + 70), missing="skip")["id"].to_pylist() == expected
        assert handle.scan("id >= 40").count() == live[40:].sum()


def test_a_delete_file_is_read_once_however_small_the_cache(ours, lake):
    rows = 2_400_000
    old = np.random.default_rng(1).integers(0, 2, rows, dtype="int8")
    ours.create_table("t", {"id": np.arange(rows) * 1000003 % 999331, "old": old}).delete("old = 1")

    def pages_read(memory):
        handle = made_by_us(lake, memory=memory)
        assert sum(map(len, handle.table("t").scan().to_batches())) == rows - old.sum()
        return handle.context.stats.pages_read

    assert pages_read("2MiB") == pages_read("4GiB")
