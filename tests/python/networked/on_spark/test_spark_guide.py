"""The guide's examples run, and its plan is as it says."""

import doc_examples


def test_the_examples_of_the_guide(spark, tmp_path, capsys):
    doc_examples.run_page("docs/guides/clusters.md", tmp_path, without="Ray")
    plan = capsys.readouterr().out
    assert "SortMergeJoin" in plan
    assert "Exchange" not in plan
    assert any("BatchScan" in line and "900" in line for line in plan.splitlines()), plan
