"""A filter's parts are put in order by what they cost and drop."""

import pyarrow as pa
import pyarrow.compute as pc

from support import cold, measured, write


def test_a_part_that_drops_nothing_goes_last(tmp_path):
    ids = pa.arange(0, 200_000)
    odd = pc.bit_wise_and(ids, 1)
    data = {
        "small": pc.multiply(odd, 2).cast(pa.int32()),
        "large": pc.if_else(pc.equal(ids, 199_999), 1, pc.multiply(odd, 2)),
    }
    options = {"use_dictionary": False, "max_rows_per_page": 1000}
    table = cold(write(tmp_path / "f.parquet", data, **options))
    found, stats = measured(table.scan("small <> 1 AND large = 1", columns=["rowid"], skip=False))
    assert found["rowid"].to_pylist() == [199_999]
    assert stats.pages_read <= 200 + 20  # Of `small`, only those of the trial and of the match.
