"""What tables, scans, lakes and reports show, in a real notebook and as text."""

import base64
import dataclasses
import re

import nbformat
import pyarrow as pa
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

import skipstone as ss
from support import ENVIRONMENT, PATIENCE_SECONDS, cold, write

MARKUP = "<script>alert(1)</script>"


def run_notebook(folder, cells):
    """Each cell's outputs, and every HTML that replaced an earlier output."""
    replacements = []

    class Client(NotebookClient):
        def process_message(self, message, cell, index):
            if message["msg_type"] == "update_display_data":
                replacements.append(message["content"]["data"].get("text/html", ""))
            return super().process_message(message, cell, index)

    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    kernel = AsyncKernelManager(transport="ipc", ip=str(folder / "k"))
    client = Client(book, km=kernel, timeout=PATIENCE_SECONDS)
    home = {"IPYTHONDIR": str(folder / "ipython")}
    client.execute(cwd=folder, env=ENVIRONMENT | home, cleanup_kc=True)
    return [cell.outputs for cell in book.cells], replacements


def test_a_real_notebook(events, tmp_path_factory):
    start = f"""
import pyarrow as pa, skipstone as ss
table = ss.open({str(events)!r})
lake = ss.Lake("lake.db", create=True)
people = lake.create_table("people", {{"id": [1, 2]}})
knows = ss.Relationships("KNOWS", pa.table({{"src": [1], "dst": [2]}}), "P", "P")
graph = ss.Graph([ss.Nodes("P", people)], [knows])
"""
    shown = {
        "table": "of 10 files (parquet)",
        "table.scan('id < 5', columns=['text'])": "of 1 column",
        "lake": "people",
        "table.info()": "40,000 rows",
        "table.scan('id BETWEEN 1050 AND 9000').explain()": "data:image/svg+xml",
        "graph.profile('MATCH (a:P)-[:KNOWS]->(b) RETURN b.id')": "1 row in its result",
    }
    # The bar waits for no clock here, and the call lasts until the bar has been drawn.
    bar = """
import threading
from skipstone import _html, _progress
_progress._QUIET_SECONDS, drawn, draw = 0, threading.Event(), _html.progress
_html.progress = lambda *state: (drawn.set(), draw(*state))[1]
read_all = ss.Run.read_all
ss.Run.read_all = lambda run: drawn.wait() and read_all(run)
table.to_arrow(progress=True).num_rows
"""
    # A short name, since the paths of sockets are limited.
    outputs, replacements = run_notebook(tmp_path_factory.mktemp("nb"), [start, *shown, bar])
    for (output,), text in zip(outputs[1:-1], shown.values(), strict=True):
        assert text in output.data["text/html"]
    assert "<progress" in replacements[0]
    assert [each.data for each in outputs[-1]] == [{"text/plain": ""}, {"text/plain": "40000"}]


def test_showing_reads_nothing(endless):
    table = cold(endless)
    before = table.context.stats
    for each in (table, table.scan("text LIKE '%x%y'", order_by="id")):
        assert "int64" in each._repr_html_()
        assert "int64" in repr(each)
    assert table.context.stats == before


def test_names_are_never_markup(tmp_path):
    write(tmp_path / "t/<b>=1/t.parquet", {MARKUP: [1, 2], "s": [{MARKUP: 1}] * 2})
    table = ss.open(tmp_path / "t")
    scan = table.scan(f'"{MARKUP}" + "{MARKUP}" = 2')
    lake = ss.Lake(tmp_path / "<i>.db", create=True)
    lake.create_table("<script>", {"a": [1]})
    graph = ss.Graph([ss.Nodes(MARKUP, pa.table({"id": [1]}))])
    query = f"MATCH (a:`{MARKUP}`) RETURN a.id"
    for each in (table, scan, table.info(), lake, graph.explain(query), graph.profile(query)):
        page = each._repr_html_()
        assert "&lt;" in page
        assert not re.search("<script|<i>|<b>[,<]", page)
    picture = re.search('base64,([^"]*)', scan.explain()._repr_html_())[1]
    assert base64.b64decode(picture).decode() == scan.explain().to_svg()


def test_a_wide_table_stays_compact(tmp_path):
    table = ss.open(write(tmp_path / "t.parquet", {f"c{i}": [1] for i in range(500)}))
    assert table._repr_html_().count("<tr>") == 41
    assert "and 460 more" in table._repr_html_()


def test_reports_are_readable_at_a_prompt(events):
    table = ss.open(events)
    graph = ss.Graph([ss.Nodes("N", pa.table({"id": [1]}))])
    query = "MATCH (a:N) RETURN a.id"
    for each in (table.info(), table.scan().explain(), graph.explain(query), graph.profile(query)):
        assert repr(each) == str(each)


def test_names_are_never_typeset(tmp_path):
    table = ss.open(write(tmp_path / "t.parquet", {r"$a$ \(b\) \begin{c}": [1]}))
    assert not re.search(r"[$\\][^<]", table._repr_html_())


def test_the_picture_colours_as_much_as_is_read(events):
    explanation = ss.open(events).scan().explain()

    def coloured(*runs):
        strip = [ss.StripRun(*run) for run in runs]
        picture = dataclasses.replace(explanation, strip=strip).to_svg()
        return sum(map(float, re.findall(r'width="(\d+)" height="36" fill="#e8871a"', picture)))

    whole = coloured(("read", 1))
    assert 0.09 < coloured(*[("read", 0.0001), ("skipped", 0.0009)] * 1000) / whole < 0.11
    assert coloured(("skipped", 0.501), ("read", 1e-9), ("skipped", 0.499)) > 0


def test_an_empty_lake_says_so(tmp_path):
    assert "No tables" in ss.Lake(tmp_path / "lake.db", create=True)._repr_html_()
