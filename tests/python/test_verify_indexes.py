"""verify finds damage anywhere in an index segment."""

import pytest

import skipstone as ss
from support import cold, write


@pytest.mark.filterwarnings("ignore:ignoring the index segment")
@pytest.mark.parametrize("kind", ["zonemap", "bloom"])
@pytest.mark.parametrize("place", [0.5, 0.99])
def test_a_damaged_segment_is_named_until_a_refresh(tmp_path, kind, place):
    folder = tmp_path / "data"
    data = write(folder / "f.parquet", {"id": range(1000)})
    cold(folder).create_index("id", kind=kind)
    assert cold(folder).scan().verify()

    (segment,) = (path for path in tmp_path.rglob("*") if path.is_file() and path != data)
    damaged = bytearray(segment.read_bytes())
    damaged[int(len(damaged) * place)] ^= 1
    segment.write_bytes(damaged)
    with pytest.raises(ss.FileError, match=f"{segment.name}.*damaged.*refresh"):
        cold(folder).scan().verify()

    cold(folder).refresh_indexes()
    assert cold(folder).scan().verify()
