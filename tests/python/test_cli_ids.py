"""Files of row ids, as people and spreadsheets save them."""

import pytest

import skipstone as ss
from skipstone.cli import ids


@pytest.mark.parametrize(
    "data",
    [
        b"7\n1234\n7\n",
        b"7\r\n1234\r\n\r\n7",
        b"7\r1234\r7\r",
        b"\xef\xbb\xbf 7 \n\t1234\n7\n",
        "7\r\n1234\r\n7\r\n".encode("utf-16"),
        b"# kept rows\n7\n1234\n7\n",
        b'"7"\n"1234"\n"7"\n',
        b"7.0\n1234.0\n7.00\n",
        b"7,\n1234,\n7,\n",
        b"7 1234 7",
        b"7, 1234, 7\n",
        b"7,1234,7\n",
        b"[\n  7,\n  1234,\n  7\n]\n",
        b"rowid\n7\n1234\n7\n",
        b'Caf\xe9 export\n\nnote;"RowId"\n"a;\n5";7\n;\nb;1234\nc;7;\n',
        b"id\trowid\n1\t7\n\t1234\n3\t7\n",
    ],
)
def test_forms(data):
    assert ids.from_file(data, "ids") == [7, 1234, 7]


def test_no_ids():
    assert ids.from_file(b"", "ids") == ids.from_file(b"rowid\n", "ids") == []


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"7\n1,234\n", "line 2: '1,234' could be one id or several"),
        (b"7\n1 234\n", "line 2: '1 234' has several numbers"),
        (b"7\n1.234\n", "line 2: '1.234' is not a row id"),
        (b"7\n1.000\n", "line 2: '1.000' is not a row id"),
        (b"7\n1.2E+11\n", "line 2: '1.2E+11' is not a row id; a number with an exponent"),
        (b"text,rowid\na,7\nb,8\nTotal,15\n", "line 4: this row is the total"),
        (b"7\n#N/A\n", "line 2: '#N/A' is not a row id"),
        (b"7\n1_000\n", "line 2: '1_000' is not a row id"),
        (b"id\n7\n", "line 1: 'id' is not a row id"),
        (b"rowid\n1,234\n", "line 2: the row has more fields"),
        (b"a,rowid\nx,\n", "line 2: '' is not a row id"),
        (b"rowid,_rowid\n1,2\n", "exactly one rowid column"),
        (b"PK\x15\x00\x15", "is not text"),
    ],
)
def test_what_could_be_misread_is_refused(data, cause):
    with pytest.raises(ss.ArgumentError) as caught:
        ids.from_file(data, "ids")
    assert cause in str(caught.value)
